// Package usb mounts the sticks that are plugged into a board that has no other system to do so. It is for init alone.
package usb

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw"
)

const (
	// rescanEvery makes up for an event that was lost, and asks empty card readers again.
	rescanEvery = 2 * time.Second
	// startUp is how long a stick that was in at the start may take to show itself.
	startUp   = 5 * time.Second
	mostDisks = 16
)

// Options are what HotPlug needs.
type Options struct {
	// Dir gets a folder for each stay of a stick.
	Dir string
	// UID and GID own the sticks' files, as the kernel's first user namespace counts.
	UID, GID int
	// Bundle is the ending of an update's file. Of several partitions, one with such a file is preferred.
	Bundle string
	Log    *slog.Logger
}

type hub struct {
	o     Options
	began time.Time

	mu    sync.Mutex
	stays map[disk]*stick
	count int
	// ready are the sticks that have been looked at, and news is closed when one is added.
	ready []*stick
	news  chan struct{}
}

// HotPlug watches for sticks until ctx ends. It needs /dev, /proc and /sys.
func HotPlug(ctx context.Context, o Options) hw.Sticks {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	h := &hub{o: o, began: time.Now(), stays: map[disk]*stick{}, news: make(chan struct{})}
	go h.run(ctx)
	return h
}

// run takes an event only as a cue to look, so that neither their order nor their sender matters.
func (h *hub) run(ctx context.Context) {
	events, err := listen()
	if err != nil {
		h.o.Log.Warn("sticks are noticed a little late", "error", err)
	} else {
		defer events.Close()
	}
	for ctx.Err() == nil {
		h.scan()
		if events == nil {
			time.Sleep(rescanEvery)
			continue
		}
		_ = events.SetReadDeadline(time.Now().Add(rescanEvery))
		if _, err := events.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			time.Sleep(rescanEvery / 10) // events were lost
		}
	}
}

func listen() (*os.File, error) {
	const fromKernel = 1
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_KOBJECT_UEVENT)
	if err != nil {
		return nil, err
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: fromKernel}); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "uevents"), nil
}

// scan asks no disk anything, so one that hangs holds up no other.
func (h *hub) scan() {
	present := usbDisks()
	h.mu.Lock()
	defer h.mu.Unlock()
	for d, s := range h.stays {
		if !slices.Contains(present, d) {
			delete(h.stays, d)
			h.ready = slices.DeleteFunc(h.ready, func(other *stick) bool { return other == s })
			close(s.gone)
			go s.release()
		}
	}
	for _, d := range present {
		s := h.stays[d]
		if s == nil && len(h.stays) < mostDisks {
			h.count++
			s = &stick{o: h.o, disk: d, root: filepath.Join(h.o.Dir, strconv.Itoa(h.count)), gone: make(chan struct{}), seen: time.Now()}
			h.stays[d] = s
		}
		if s != nil && !s.taken {
			s.taken = true
			go h.admit(s)
		}
	}
}

func (h *hub) admit(s *stick) {
	there := s.open()
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.taken = there; there && h.stays[s.disk] == s {
		h.ready = append(h.ready, s)
		close(h.news)
		h.news = make(chan struct{})
	}
}

// Watch may be called by several at once. A stick outlives the watch that reported it.
func (h *hub) Watch(ctx context.Context, arrived func(hw.Stick)) {
	began := time.Now()
	var told []*stick
	for {
		h.mu.Lock()
		ready, news := slices.Clone(h.ready), h.news
		h.mu.Unlock()
		for _, s := range ready {
			if !slices.Contains(told, s) {
				arrived(watched{s, s.seen.Before(began) || s.seen.Sub(h.began) < startUp})
			}
		}
		told = ready
		select {
		case <-news:
		case <-ctx.Done():
			return
		}
	}
}

type watched struct {
	*stick
	wasIn bool
}

func (w watched) WasIn() bool { return w.wasIn }

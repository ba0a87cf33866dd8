package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"unseenet-box/hw"
)

// maxCalls at once keep init small, whatever the page does. Further ones wait.
const maxCalls = 64

var errNoSuchCall = errors.New("this board cannot do that")

// Serve answers calls until ctx ends, and closes l.
func Serve(ctx context.Context, l net.Listener, f Firmware) error {
	s := &server{Firmware: f}
	l = netutil.LimitListener(l, maxCalls)
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			go s.serve(ctx, conn)
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // short of memory or descriptors
			time.Sleep(100 * time.Millisecond)
		}
	}
}

type server struct {
	Firmware
	mu sync.Mutex
	// sticks are those of the latest watch. They outlast it, since a desk is still saving when a station ends.
	sticks map[int]hw.Stick
	lastID int
}

// caller is the other end of one call.
type caller struct {
	// Reader gives what follows the request.
	io.Reader
	mu  sync.Mutex
	out *json.Encoder
}

// tell reports no failure, for a caller that has gone is noticed by reading.
func (c *caller) tell(a answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.out.Encode(a)
}

// whileThere is a context that ends when the caller hangs up.
func (c *caller) whileThere(ctx context.Context) context.Context {
	ctx, hungUp := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, c)
		hungUp()
	}()
	return ctx
}

func (s *server) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c := &caller{out: json.NewEncoder(conn)}
	// If init dies, so does the kernel.
	defer func() {
		if fault := recover(); fault != nil {
			c.tell(answer{}.ending(fmt.Errorf("the firmware failed (%v); restart the box", fault)))
		}
	}()
	var r request
	in := json.NewDecoder(io.LimitReader(conn, maxRequest))
	if in.Decode(&r) != nil {
		c.tell(answer{}.ending(fmt.Errorf("the firmware takes requests of up to %d KiB, and cannot read this one", maxRequest>>10)))
		return
	}
	c.Reader = io.MultiReader(in.Buffered(), conn)
	a, err := s.carryOut(ctx, r, c)
	c.tell(a.ending(err))
}

func (s *server) carryOut(ctx context.Context, r request, c *caller) (a answer, err error) {
	switch r.Call {
	case callStatus:
		a.Status, err = s.Status(ctx)
	case callReport:
		err = s.Report(ctx, r.Health)
	case callReboot:
		err = s.Reboot(ctx)
	case callPowerOff:
		err = s.PowerOff(ctx)
	case callForget:
		err = s.Forget(ctx)
	case callSlots, callCheck, callInstall, callDiscard, callTrust:
		return s.useSlots(ctx, r, c)
	default:
		return s.useBoard(ctx, r, c)
	}
	return a, err
}

func (s *server) useSlots(ctx context.Context, r request, c *caller) (a answer, err error) {
	if s.Updater == nil {
		return a, errors.New("the box could not open its card for updates, and Home says why")
	}
	switch r.Call {
	case callSlots:
		a.Slots, err = s.Updater.Status(ctx)
	case callCheck:
		a.Release, err = s.Updater.Check(ctx, c)
	case callInstall:
		a.Release, err = s.Updater.Install(ctx, c)
	case callDiscard:
		err = s.Updater.Discard(ctx)
	default:
		err = s.Updater.Trust(ctx, r.List)
	}
	return a, err
}

func (s *server) useBoard(ctx context.Context, r request, c *caller) (a answer, err error) {
	switch b := s.Board; {
	case r.Call == callBoard:
		a.Board = boardParts{b.Sticks != nil, b.LED != nil, b.Button != nil, b.Sensors != nil, b.Boot}
	case r.Call == callShow && b.LED != nil:
		b.LED.Show(r.Pattern)
	case r.Call == callSense && b.Sensors != nil:
		a.Reading, err = b.Sensors.Read()
	case r.Call == callPresses && b.Button != nil:
		b.Button.Watch(c.whileThere(ctx), func(p hw.Press) { c.tell(answer{Press: p}) })
	case r.Call == callSticks && b.Sticks != nil:
		s.watchSticks(c.whileThere(ctx), c)
	case r.Call == callWrite, r.Call == callEject, r.Call == callMount:
		err = s.useStick(r, c)
	default:
		err = errNoSuchCall
	}
	return a, err
}

func (s *server) watchSticks(ctx context.Context, c *caller) {
	sticks := map[int]hw.Stick{}
	s.mu.Lock()
	s.sticks = sticks
	s.mu.Unlock()
	s.Board.Sticks.Watch(ctx, func(stick hw.Stick) {
		s.mu.Lock()
		s.lastID++
		id := s.lastID
		sticks[id] = stick
		s.mu.Unlock()
		c.tell(answer{Stick: stickFacts{id, stick.Label(), stick.Root(), stick.WasIn(), stick.Condition()}})
		go func() {
			select {
			case <-stick.Gone():
				c.tell(answer{Stick: stickFacts{ID: id}, Gone: true})
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(sticks, id)
			case <-ctx.Done():
			}
		}()
	})
}

func (s *server) useStick(r request, c *caller) error {
	s.mu.Lock()
	stick := s.sticks[r.Stick]
	s.mu.Unlock()
	switch {
	case stick == nil:
		return hw.ErrGone
	case r.Call == callEject:
		return stick.Eject()
	case r.Call == callMount:
		return stick.Mount()
	}
	// The caller hangs up when it has saved, and also by dying, so a stick never stays writable.
	return stick.Write(func() error {
		c.tell(answer{})
		_, err := io.Copy(io.Discard, c)
		return err
	})
}

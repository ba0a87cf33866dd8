package appliance

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/appliance/internal/web/settings"
	"unseenet-box/hw"
	"unseenet-box/internal/idle"
)

const (
	// roundPause is the time between two reports to init, and roundPatience how long one check or call may take.
	roundPause, roundPatience = 3 * time.Second, 10 * time.Second
	// farewell is the time that a browser gets to fetch its last screen before the box goes.
	farewell = 2 * time.Second
)

// machinePart is what the page's process keeps of the firmware, across stations.
type machinePart struct {
	// living is nil while the keys are shut, and between two stations.
	living           atomic.Pointer[station]
	locked, awaiting atomic.Bool
	onTrial          atomic.Bool
	status           atomic.Pointer[system.Status]
	// torTried holds how Tor's program ended when it was run for a trial.
	torTried atomic.Pointer[error]
	leaving  atomic.Pointer[settings.Leaving]
}

// mindMachine keeps init and the page told of each other until ctx ends.
func (h *host) mindMachine(ctx context.Context) {
	var parts sync.WaitGroup
	defer parts.Wait()
	h.machine.onTrial.Store(true) // until the slots say otherwise, so that no trial is judged leniently
	if h.askTrial(ctx) && !h.options.NoTor {
		parts.Go(func() { h.machine.torTried.Store(new(tryTor(ctx, h.options.Tor))) })
	}
	var server timeServer
	parts.Go(func() { rounds(ctx, func() { h.followMachine(ctx, &server) }) })
	var fitness health.Fitness
	rounds(ctx, func() {
		verdict := fitness.Judge(h.check(ctx))
		ctx, cancel := context.WithTimeout(ctx, roundPatience)
		defer cancel()
		_ = h.box.firmware.Report(ctx, verdict) // init takes silence for a fault
	})
}

func rounds(ctx context.Context, round func()) {
	for ctx.Err() == nil {
		round()
		idle.Sleep(ctx, roundPause)
	}
}

// askTrial goes by the last answer if there is none. A trial never begins while the box runs.
func (h *host) askTrial(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, roundPatience)
	defer cancel()
	if slots, err := h.box.firmware.Updater.Status(ctx); err == nil {
		h.machine.onTrial.Store(slots.OnTrial)
	}
	return h.machine.onTrial.Load()
}

// followMachine takes up the box's name, its network and the time.
func (h *host) followMachine(ctx context.Context, server *timeServer) {
	if h.machine.onTrial.Load() {
		h.askTrial(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, roundPatience)
	defer cancel()
	status, err := h.box.firmware.Status(ctx)
	if err != nil {
		return
	}
	h.machine.status.Store(&status)
	s := h.machine.living.Load()
	if h.page.Rename(status.Network.Name); !h.page.Certificate.Load().Names(h.page.LocalName()) {
		// A failure leaves the old certificate, and the next round tries again. Between two stations the folder is being replaced.
		if certify := func() error { return h.certify(h.page) }; s != nil {
			_ = s.alone(certify)
		} else if h.machine.awaiting.Load() {
			_ = certify()
		}
	}
	if server.hear(status.Network.Timed); s != nil {
		server.vouch(ctx, s)
	}
}

func (h *host) check(ctx context.Context) health.Checks {
	m := &h.machine
	c := health.Checks{Page: askPage(ctx, h.page.origins()[0]), OnTrial: m.onTrial.Load()}
	if tried := m.torTried.Load(); tried != nil {
		c.TorProgram = *tried
	} else {
		c.TorUntried = !h.options.NoTor
	}
	if s := m.living.Load(); s != nil {
		c.Seen = new(s.look(ctx).Observations)
		chosen := s.choicesNow()
		t := chosen.Settings.Tor()
		c.Bridged, c.OtherTor = len(t.Bridges) > 0, t.Control.IsSet() || t.Socks.IsSet()
	}
	c.Locked, c.AwaitsOwner = h.isLocked(), m.awaiting.Load()
	return c
}

// isLocked tells whether the box would need its passphrase after a restart.
func (h *host) isLocked() bool {
	if s := h.machine.living.Load(); s != nil {
		return s.choicesNow().Locked
	}
	return h.machine.locked.Load()
}

// askPage comes as a browser does: on a new connection, with TLS, to a screen.
func askPage(ctx context.Context, origin string) error {
	ctx, cancel := context.WithTimeout(ctx, roundPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.Replace(origin, "http:", "https:", 1)+"/login", nil)
	if err != nil {
		return err
	}
	// It is this process's own port, and nothing is sent.
	way := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := way.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusServiceUnavailable {
		return errors.New("it says " + response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// tryTor shows that the program and its libraries load. It opens no connection, so a box that has not joined stays unseen.
func tryTor(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	said, err := exec.CommandContext(ctx, cmp.Or(program, "tor"), "--version").CombinedOutput()
	switch {
	case errors.Is(ctx.Err(), context.Canceled): // the box is stopping
	case err != nil && len(said) > 0:
		return fmt.Errorf("%w (%.200s)", err, strings.TrimSpace(string(said)))
	case err != nil:
		return err
	case !strings.Contains(string(said), "Tor version"):
		return errors.New("its program is not Tor")
	}
	return nil
}

// machineStatus is nil on an ordinary machine.
func (h *host) machineStatus() *system.Status {
	if h.box.firmware == nil {
		return nil
	}
	return cmp.Or(h.machine.status.Load(), &system.Status{})
}

// leave restarts the machine or switches it off, once the owner's browser has its answer.
func (s *station) leave(how settings.Leaving) error {
	if s.light.saying(stickVoice) == hw.StickBusy {
		return errors.New("the box is working on a stick; try again when that is safe to remove")
	}
	if !s.machine.leaving.CompareAndSwap(nil, &how) {
		return nil
	}
	do := s.box.firmware.Reboot
	if how == settings.ShuttingDown {
		do = s.box.firmware.PowerOff
	}
	time.AfterFunc(farewell, func() {
		ctx, cancel := context.WithTimeout(context.Background(), roundPatience)
		defer cancel()
		if err := do(ctx); err != nil {
			s.box.Log.Error("the box could not restart or shut down; unplug it instead", "error", err)
			s.machine.leaving.Store(nil)
		}
	})
	return nil
}

// power is nil on an ordinary machine.
func (s *station) power() *settings.Power {
	if s.box.firmware == nil {
		return nil
	}
	return &settings.Power{Leave: s.leave, Leaving: func() settings.Leaving { return *cmp.Or(s.machine.leaving.Load(), new(settings.Staying)) }}
}

// factoryReset has init forget its share last, so that a reset that fails changes nothing.
func (s *station) factoryReset() error {
	return s.alone(func() error {
		if err := s.stageReset("", nil); err != nil || s.box.firmware == nil {
			return err
		}
		wipe := *s.between.Load()
		s.restart(func() error {
			if err := wipe(); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			if err := s.box.firmware.Forget(ctx); err != nil {
				s.box.Log.Error("the box was reset, but may still trust the publisher of updates whom you chose; reset it again before you give it away", "error", err)
			}
			return nil
		})
		return nil
	})
}

// Package tor starts and supervises Tor, or uses a running one. It publishes the box's onion
// service, says why Tor stalls, and dials through it. Nothing here ever dials around it.
package tor

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/torconf"
)

// After a failure the pause doubles from first to longest, and after a stall so does the patience.
// Both begin anew once Tor has been well for as long as the longest pause.
const (
	firstPause      = time.Second
	longestPause    = 5 * time.Minute
	longestPatience = time.Hour
)

// Service is an onion service.
type Service struct {
	// Key is in Tor's expanded form, and Address is the name that follows from it.
	Key     [64]byte
	Address string
}

// Options say which Tor to use, and for what.
type Options struct {
	// Program and TransportProgram are found on the path if they are "".
	Program, TransportProgram string
	Bridges                   []torconf.Bridge
	// Control is that of a running Tor, which is asked for its Socks if that is not set.
	// With Socks alone there can be no Service.
	Control, Socks torconf.Endpoint
	Password       string
	// Patience is how long the first try may go without progress.
	Patience time.Duration

	// Data is the folder by which FindDoor finds this Tor, or "" if nobody is to.
	Data string
	// State is the folder for the guards, or "" to forget them.
	State string
	// Places are for the scratch folder.
	Places  []string
	Service *Service
	// User is Tor's own, if it has one. Client is then the user that may dial through it.
	User, Client confine.User

	// Changed is told of each new Status, and Consensus of the network's time while Tor is up.
	// ClockInDoubt is asked when Tor stalls. Each may be nil, and none may take long.
	Changed      func(Status)
	Consensus    func(validAfter time.Time)
	ClockInDoubt func() bool

	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// Supervisor keeps one Tor at the box's service.
type Supervisor struct {
	Options
	scratch      *scratch
	state, cache string
	visitors     *os.File
	// target is where Tor is to bring visitors.
	target string
	start  func(context.Context) (instance, error)
	// troubledAt is how far Tor was when the present Cause began.
	troubledAt int

	mu     sync.Mutex
	status Status
}

// New makes the folder and the socket that Close removes. It starts nothing until Run.
func New(o Options) (*Supervisor, error) {
	prefix := "unseenet-dock-"
	if o.Data != "" {
		prefix = scratchPrefix(o.Data)
	}
	scratch, err := openScratch(o.Places, prefix)
	if err != nil {
		return nil, err
	}
	s := &Supervisor{Options: o, scratch: scratch}
	s.state, s.cache = s.own("state"), s.own("cache")
	if s.start = s.launch; o.Control.IsSet() {
		s.start = s.attach
	}
	if o.State != "" {
		if s.state, err = filepath.Abs(o.State); !scratch.holdsCache() {
			s.cache = filepath.Join(s.state, "cache")
			if !o.Control.IsSet() && !o.Socks.IsSet() {
				o.Log.Warn("Tor's cache has no room in memory, so it is written to the disk many times a day, which wears a card",
					"remedy", "mount a tmpfs of 128 MiB on /dev/shm; in Docker, give --shm-size=128m")
			}
		}
	}
	if err == nil && s.apart() {
		err = os.Chmod(scratch.path, 0o711)
	}
	if err == nil && o.Service != nil {
		err = s.listen()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.report(Status{}, torconf.Endpoint{})
	return s, nil
}

// Close is called after Run has returned.
func (s *Supervisor) Close() error {
	if s.visitors != nil {
		_ = s.visitors.Close()
	}
	return s.scratch.close()
}

// Door leads any process of this user's to the Tor.
func (s *Supervisor) Door() Door { return Door(s.scratch.path) }

// Status may be called from any goroutine.
func (s *Supervisor) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// errClockSet ends a try that began under another time. Tor would wait long before it tried again.
var errClockSet = errors.New("the clock was set")

// Run keeps trying until ctx ends, and then stops a Tor that it started.
func (s *Supervisor) Run(ctx context.Context) {
	if s.Socks.IsSet() && !s.Control.IsSet() {
		s.knock(ctx)
		return
	}
	pause, patience := firstPause, s.Patience
	for {
		cached, _ := os.ReadDir(s.cache)
		w := &watch{Supervisor: s, patience: patience}
		err := w.try(ctx)
		if ctx.Err() != nil {
			return
		}
		status := s.Status()
		if w.wellFor >= longestPause || errors.Is(err, errClockSet) {
			pause, patience, status.Tries = firstPause, s.Patience, 0
		}
		status.Up, status.Published, status.Tries = false, false, status.Tries+1
		if !errors.Is(err, errClockSet) {
			s.blame(&status, endOf(err), w.reached)
		}
		s.report(status, torconf.Endpoint{})
		if w.stalled {
			patience = min(2*patience, longestPatience)
		}
		// The guards lie elsewhere, and the onion key in no file of Tor's.
		if len(cached) > 0 && !w.connected && (w.stalled || status.Cause == Exited) && status.Cause != NoNetwork {
			s.Log.Info("Tor could not start from its cache, so that is cleared", "error", os.RemoveAll(s.cache))
		}
		// To look for a program or a port costs nothing, and is not worth a line.
		if status.Cause == NoProgram || status.Cause == NoTransport || status.Cause == NoControl {
			pause = min(pause, askWhileWell)
		} else {
			s.Log.Info("Tor will be tried again", "in", pause, "patience", patience)
		}
		if !idle.Sleep(ctx, pause) {
			return
		}
		pause = min(2*pause, longestPause)
	}
}

// knock is all that can be done for a Tor without a control port: see that its SOCKS port is open.
func (s *Supervisor) knock(ctx context.Context) {
	for {
		status, pause := s.Status(), askWhileWell
		if conn, err := new(net.Dialer).DialContext(ctx, s.Socks.Network, s.Socks.Address); err == nil {
			_ = conn.Close()
			s.report(Status{Percent: connected, Up: true}, s.Socks)
		} else if ctx.Err() == nil {
			status.Up, pause = false, askWhileStarting
			s.blame(&status, trouble{NoControl, err.Error()}, 0)
			s.report(status, torconf.Endpoint{})
		}
		if !idle.Sleep(ctx, pause) {
			return
		}
	}
}

// blame gives a status its cause. reached is how far this try has got.
func (s *Supervisor) blame(status *Status, t trouble, reached int) {
	if status.Cause != t.cause {
		status.Since = s.Now()
	}
	if status.Cause, status.Detail, s.troubledAt = t.cause, t.detail, reached; t.cause == Exited || t.cause == Outdated || t.cause == NoControl {
		s.troubledAt = min(reached, connected-1) // it is mended once it is connected again
	}
}

// report makes a status known, and logs what is new in it.
func (s *Supervisor) report(status Status, socks torconf.Endpoint) {
	s.mu.Lock()
	old := s.status
	s.status = status
	s.mu.Unlock()
	if status == old && status != (Status{}) {
		return
	}
	if !status.Up {
		socks = torconf.Endpoint{}
	}
	if err := s.scratch.post(notice{socks, Status{Cause: status.Cause, Percent: status.Percent}.String()}); err != nil {
		s.Log.Error("the node cannot be told whether Tor is up; free some space in that folder, and restart the box", "error", err)
	}
	switch what, remedy := status.Cause.Explain(); {
	case status.Cause != None && status.Cause != old.Cause:
		s.Log.Warn(what+"; "+remedy+". The box serves this machine meanwhile", "detail", status.Detail)
	case status.Up && (!old.Up || old.Cause != None) && status.Cause == None:
		s.Log.Info("Tor is connected")
	case status.Percent != old.Percent && !status.Up:
		s.Log.Info("Tor is connecting", "percent", status.Percent, "step", status.Step)
	}
	if s.Changed != nil && status != old {
		s.Changed(status)
	}
}

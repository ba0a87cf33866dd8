// Package supervise keeps a child process running. The child reads its order
// from its standard input, reports on its standard output, and stops when its
// input ends, so no secret passes through arguments or the environment.
package supervise

import (
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/internal/idle"
)

// The pause before a restart doubles from first to longest, and is first again
// after a child has lived as long as the longest.
const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// Options describe a child.
type Options struct {
	// Name is for the log.
	Name    string
	Command []string
	Env     []string
	User    confine.User
	// Files are the child's descriptors from 3 on.
	Files  []*os.File
	Stderr io.Writer
	// Order is one line, without its end.
	Order []byte
	// Changed is called whenever a child has come up or gone down.
	Changed func(Status)
	Now     func() time.Time
	Log     *slog.Logger
}

// Status is the state of a child. Before the first is ready, only Since is set.
type Status struct {
	// Address is where the child serves, and empty while it does not.
	Address string
	// Since is when it last came up or went down.
	Since time.Time
	// Why is what ended the last child, at Ended. They stay when the next is up.
	Why   string
	Ended time.Time
}

// Supervisor runs one child at a time.
type Supervisor struct {
	options Options

	mu     sync.Mutex
	status Status
}

// New starts nothing until Run.
func New(o Options) *Supervisor { return &Supervisor{options: o, status: Status{Since: o.Now()}} }

// Status may be called from any goroutine.
func (s *Supervisor) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Run keeps a child running until ctx ends, and then stops it. It never gives up: the page says why a child is down.
func (s *Supervisor) Run(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := s.options.Now()
		err := s.options.runOnce(ctx, func(address string) {
			if s.up(address); s.Status().Why != "" {
				s.options.Log.Info("running again", "part", s.options.Name)
			}
			s.options.Changed(s.Status())
		})
		if ctx.Err() != nil {
			return ignoreSignal(err)
		}
		if err == nil {
			err = errInterrupted
		}
		if s.options.Now().Sub(began) >= longestPause {
			pause = firstPause
		}
		s.down(err)
		s.options.Log.Error("stopped, and will be started again", "part", s.options.Name, "why", err, "in", pause)
		s.options.Changed(s.Status())
		if !idle.Sleep(ctx, pause) {
			return nil
		}
	}
}

func (s *Supervisor) up(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Address, s.status.Since = address, s.options.Now()
}

func (s *Supervisor) down(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Why, s.status.Ended = why.Error(), s.options.Now()
	if s.status.Address != "" {
		s.status.Address, s.status.Since = "", s.status.Ended
	}
}

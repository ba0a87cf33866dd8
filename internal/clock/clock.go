// Package clock decides whether the machine's clock is to be believed. A board has
// no battery: it may wake in 1970 or years ahead, and either would cost it articles.
package clock

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/machine"
)

const (
	// MaxJump is how far the clock may leap ahead without a second source.
	MaxJump = 30 * 24 * time.Hour
	// slack is a step too small to matter, such as NTP makes.
	slack = 5 * time.Minute
	// A witness agrees with a clock that is up to an hour behind it, or four ahead:
	// Tor's consensus is up to three hours old.
	witnessAhead, witnessBehind = time.Hour, 4 * time.Hour
	maxWitnesses                = 32
)

// Options are what a Guard works with.
type Options struct {
	// Machine reads the machine's clock. How much time passes is measured apart from it.
	Machine func() time.Time
	// Built is a time before which the program did not exist.
	Built time.Time
	// Saved holds the last time that was believed.
	Saved machine.Record
	Log   *slog.Logger
}

// Belief is as much of a Guard as those need who only go by it.
type Belief interface {
	Believed() bool
	Changed() <-chan struct{}
	Witness(who string, says time.Time)
}

// OrBelieved gives b, or for nil a Belief that never doubts.
func OrBelieved(b Belief) Belief {
	if b == nil {
		return (*Guard)(nil)
	}
	return b
}

// Guard is safe for concurrent use. A nil Guard believes the clock.
type Guard struct {
	o      Options
	saving sync.Mutex

	mu    sync.Mutex
	doubt Doubt
	// floor is the saved time, or the one that is about to be saved. It is zero if there is none.
	floor time.Time
	// last is the last time that was believed, or the build's.
	last      reading
	witnesses []witness
	changed   chan struct{}
}

// reading is a time that runs on, whatever is done to the machine's clock.
type reading struct{ time, taken time.Time }

func (r reading) now() time.Time { return r.time.Add(time.Since(r.taken)) }

type witness struct {
	who string
	reading
}

// Open reads the saved time, and writes nothing.
func Open(o Options) *Guard {
	g := &Guard{o: o, changed: make(chan struct{})}
	g.floor = g.load()
	g.last = reading{g.floor, time.Now()}
	if g.floor.IsZero() {
		g.last.time = o.Built
	}
	g.read()
	return g
}

// Now is the machine's time while that is believed. Otherwise it is the last time
// that was, running on: too early perhaps, so nothing looks older than it is.
func (g *Guard) Now() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.read().Now
}

// Believed tells whether things may expire, be signed, or be refused for their date.
func (g *Guard) Believed() bool { return g == nil || g.Status().Doubt == "" }

// Status says what the guard makes of the clock.
func (g *Guard) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.read()
}

// Changed is closed when Believed next changes, or the clock is seen to jump. Take it before asking.
func (g *Guard) Changed() <-chan struct{} {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}

// Witness reports what another source says the time is now. who is for the log.
// A witness can confirm the machine's clock, but never sets the time or casts doubt on it.
func (g *Guard) Witness(who string, says time.Time) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.witnesses = slices.DeleteFunc(g.witnesses, func(w witness) bool { return w.who == who })
	g.witnesses = append(g.witnesses[max(0, len(g.witnesses)+1-maxWitnesses):], witness{who, reading{says.Round(0), time.Now()}})
	g.read()
}

// Confirm takes the owner's word that the machine's clock is right, and saves it.
func (g *Guard) Confirm() error {
	g.mu.Lock()
	now := g.o.Machine().Round(0)
	possible := !now.Before(g.o.Built)
	if possible {
		g.floor, g.last = now, reading{now, time.Now()}
		g.read()
	}
	g.mu.Unlock()
	if !possible {
		return errors.New("the clock shows a time before this program was built, so it cannot be right; set it first")
	}
	return g.Save()
}

// read judges the clock anew. The caller holds mu.
func (g *Guard) read() Status {
	now, expected := g.o.Machine().Round(0), g.last.now()
	doubt, by := g.judge(now, expected), ""
	if doubt != "" && doubt != BeforeBuild {
		if by = g.confirmedBy(now); by != "" {
			doubt, g.floor = "", now
		}
	}
	status := Status{Now: now, Machine: now, Doubt: doubt}
	if doubt != "" {
		status.Now = expected
	} else if g.last = (reading{now, time.Now()}); g.floor.IsZero() {
		g.floor = now
	}
	if doubt != g.doubt || doubt == "" && now.Sub(expected).Abs() > slack {
		close(g.changed)
		g.changed = make(chan struct{})
	}
	switch was := g.doubt; {
	case doubt == was:
	case doubt != "":
		g.o.Log.Warn("the clock is in doubt, so new articles are put off and nothing expires", "cause", status.String())
	case by != "":
		g.o.Log.Info("the clock is believed again", "confirmed_by", by)
	default:
		g.o.Log.Info("the clock is believed again")
	}
	g.doubt = doubt
	return status
}

func (g *Guard) judge(now, expected time.Time) Doubt {
	switch {
	case now.Before(g.o.Built):
		return BeforeBuild
	case g.floor.IsZero():
		return ""
	case now.Before(g.floor.Add(-slack)):
		return WentBack
	case now.After(expected.Add(MaxJump)):
		return Jumped
	}
	return ""
}

func (g *Guard) confirmedBy(now time.Time) string {
	for _, w := range g.witnesses {
		if says := w.now(); !now.Before(says.Add(-witnessAhead)) && !now.After(says.Add(witnessBehind)) {
			return w.who
		}
	}
	return ""
}

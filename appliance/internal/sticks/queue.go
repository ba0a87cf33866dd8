// Package sticks gives the sticks that are plugged in their turns at the desk, one at a time.
// It never holds a vault's key, and opens no file on a stick.
package sticks

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/hw"
)

const (
	// longestWork is far above any postage that a desk pays. One that works longer is stuck.
	longestWork = 3 * time.Hour
	// lightFor is how long the light tells how a docking went, before it goes back to the box's own news.
	lightFor = time.Hour
	// lookAgain is for a stick without a vault, which may be getting one.
	lookAgain = 5 * time.Second
	// dockAgain is for a paired stick that is left in. It is well within the 30 days of a renewal's window.
	dockAgain = 7 * 24 * time.Hour
	// sendAgain is for one whose state had to wait for the hour (UN-RFC 0044 section 7.1), whose Date is rounded.
	sendAgain = 75 * time.Minute
	// A failed docking is tried again after firstPause, which doubles up to longestPause.
	firstPause, longestPause = 30 * time.Second, 24 * time.Hour
)

// Options are what a Queue is made from.
type Options struct {
	// Process, Node, Clock and Calls are those of desk.Host.
	Process desk.Process
	Node    func(context.Context) (string, error)
	Clock   func(context.Context) error
	Calls   *desk.Calls

	Records *records.Folder
	// OnByDefault holds until the owner has used the switch.
	OnByDefault func() bool
	Light       func(hw.Pattern)

	Now func() time.Time
	// Idle is how long a desk stays open without a request. It is a third of that if another stick waits.
	Idle time.Duration
	// Tick is how often Now is read while a stick is in.
	Tick   time.Duration
	Random io.Reader
	Log    *slog.Logger
}

// Queue is safe for concurrent use.
type Queue struct {
	o       Options
	kept    *keeping
	stir    chan struct{}
	running sync.WaitGroup
	// life ends every desk.
	life context.Context
	end  context.CancelFunc

	mu     sync.Mutex
	sticks []*stick
	count  int
	// turn is the desk that is running, or nil.
	turn *turn
	// pulledEarly is when a stick was last taken out with work left on it.
	pulledEarly time.Time
	// restores slows the guessing at the box's copies of vaults, whichever stick is in.
	restores *throttle.Throttle
}

// stick is one stay of a stick. Queue.mu guards what changes.
type stick struct {
	hw.Stick
	number  int
	arrived time.Time
	guesses *throttle.Throttle

	state   State
	since   time.Time
	problem string
	looking bool
	// lent is set while another stick's desk writes to it.
	lent bool
	// due is when the box is next to look at it or open it unasked, or zero for never.
	due time.Time
	// next is what it is then opened for, and wholeAt when a paired stick is due for a whole docking.
	next    desk.Order
	wholeAt time.Time
	pause   time.Duration
	paired  bool
	// finished is set once its journal has been played.
	finished bool
	ticket   *desk.Pairing

	// visitor is the cookie of the browser that last unlocked it, which may read the farewell.
	visitor  string
	farewell []string
}

// New reads the pairings. Nothing happens until Run.
func New(o Options) (*Queue, error) {
	kept, err := loadKept(o.Records, o.Log)
	if err != nil {
		return nil, err
	}
	q := &Queue{o: o, kept: kept, stir: make(chan struct{}, 1), restores: throttle.New(o.Now)}
	q.life, q.end = context.WithCancel(context.Background())
	return q, nil
}

// Arrived takes a stick that has been plugged in.
func (q *Queue) Arrived(plugged hw.Stick) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.life.Err() != nil {
		return
	}
	now := q.o.Now()
	q.count++
	s := &stick{Stick: plugged, number: q.count, arrived: now, since: now, due: now, guesses: throttle.New(q.o.Now)}
	q.sticks, q.pulledEarly = append(q.sticks, s), time.Time{}
	q.running.Go(func() {
		select {
		case <-plugged.Gone():
			q.pulled(s)
		case <-q.life.Done():
		}
	})
	q.nudge()
}

func (q *Queue) pulled(s *stick) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sticks = slices.DeleteFunc(q.sticks, func(other *stick) bool { return other == s })
	early := s.state == Waiting || !s.next.Until.IsZero()
	if t := q.turn; t != nil && t.stick == s {
		early = early || !t.safe()
		t.visitor = ""
		t.stop()
	}
	if early {
		q.pulledEarly = q.o.Now()
	}
	q.nudge()
}

func (q *Queue) nudge() {
	select {
	case q.stir <- struct{}{}:
	default:
	}
}

// Run works until ctx ends, and returns once the desk has saved what it has.
func (q *Queue) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var tick <-chan time.Time
		if q.step() {
			tick = time.After(q.o.Tick)
		}
		select {
		case <-ctx.Done():
		case <-q.stir:
		case <-tick:
		}
	}
	q.mu.Lock()
	q.end()
	q.mu.Unlock()
	q.running.Wait()
}

// step does what is due, and tells whether the passing of time can make more so.
func (q *Queue) step() bool {
	on := q.On()
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.o.Now()
	for _, s := range q.sticks {
		switch {
		case !on || s.due.IsZero() || s.due.After(now) || s.looking || s.lent || s.state == Open:
		case s.state == Looking || s.state == NoVault:
			s.looking = true
			q.running.Go(func() { q.look(s) })
		case q.turn == nil:
			order := s.next
			if !s.wholeAt.IsZero() && !s.wholeAt.After(now) && !order.Ejecting {
				order.Waking, order.LeftIn = false, true
			}
			q.begin(s, order)
		}
	}
	if q.turn != nil {
		q.mind(q.turn, on, now)
	}
	if now.Sub(q.pulledEarly) > lightFor {
		q.pulledEarly = time.Time{}
	}
	q.o.Light(q.light(on, now))
	return len(q.sticks) > 0 || q.turn != nil || !q.pulledEarly.IsZero()
}

// look finds out whether there is a vault, and whether it is worth trying the pairings.
func (q *Queue) look(s *stick) {
	_ = s.Mount() // if that fails, so does the search
	found := s.Condition()
	path, err := dock.Find(s.Root())
	paired := err == nil && len(q.kept.pairings()) > 0 && desk.MayBePaired(path)
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.looking = false; s.state == Open { // it is getting its vault
		return
	}
	now := q.o.Now()
	switch s.due, s.problem = (time.Time{}), ""; {
	case found.Unreadable != "":
		s.state, s.problem = NoVault, found.Unreadable
	case err != nil:
		s.state, s.due, s.problem = NoVault, now.Add(lookAgain), whyNoVault(s.Root(), dock.ProblemOf(err))
	case paired && found.Dirty: // writing can make damage worse, so a person must choose that
		s.state, s.since, s.problem = Failed, now, "it is paired, but the box does not write to it unasked"
	case paired:
		s.state, s.due, s.paired = Waiting, now, true
	default:
		s.state = Locked
	}
	q.nudge()
}

// Press is the button: it ejects the stick that is open, or else those that were left in for their renewals.
func (q *Queue) Press() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t := q.turn; t != nil {
		q.running.Go(func() { t.ask(q.life, (*desk.Remote).Eject) })
		return
	}
	for _, s := range q.sticks {
		if !s.next.Until.IsZero() {
			s.state, s.due, s.next.Ejecting = Waiting, q.o.Now(), true
		}
	}
	q.nudge()
}

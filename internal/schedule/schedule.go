// Package schedule holds a box's timers. They go by the date, and stand still
// while the clock is in doubt.
package schedule

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/machine"
)

const (
	firstRetry, slowestRetry = time.Minute, 6 * time.Hour
	// longestNap bounds how long a jump of the clock can go unnoticed.
	longestNap = time.Hour
	// slack is how late a timer can be without having been missed, and how far the clock can go back unheeded.
	slack = 10 * time.Minute
)

// Timer is something that is done from time to time. Its functions are called only
// while the clock is believed, one at a time, and may call the Scheduler.
type Timer struct {
	// Name is unique, and is shown to the owner.
	Name string
	// Kept timers outlast a restart, at the price of a write each time they are set.
	Kept bool
	// First is when a timer is due that has no date, or one set by a clock that has since gone back. Without it, that is at once.
	First func(now time.Time) time.Time
	// Missed gives a new date, once, to a timer that fell due while the box was off or in doubt,
	// so that such timers need not all run together. Without it, that is at once.
	Missed func(now time.Time) time.Time
	// Run does the work and gives the next date; the zero time waits for Wake or a restart. After an
	// error it is tried again, ever more slowly. ctx ends if the clock falls into doubt.
	Run func(ctx context.Context, now time.Time) (next time.Time, err error)
}

// Adder is as much of a Scheduler as those need who only have timers.
type Adder interface{ Add(Timer) }

// Options are what a Scheduler works with.
type Options struct {
	Now   func() time.Time
	Clock *clock.Guard
	// Saved holds the dates of the kept timers.
	Saved machine.Record
	Log   *slog.Logger
}

// Scheduler runs timers, each on a goroutine of its own. A nil Scheduler runs nothing.
type Scheduler struct {
	o    Options
	wake chan struct{}
	kept *kept

	mu     sync.Mutex
	timers []*timer
}

// timer is guarded by the Scheduler's mu, but for the Timer.
type timer struct {
	Timer
	date
	woken   bool
	stop    context.CancelFunc // set while it runs
	retry   time.Duration
	failure error
}

// Open reads the kept dates, and writes nothing.
func Open(o Options) *Scheduler {
	return &Scheduler{o: o, wake: make(chan struct{}, 1), kept: loadKept(o.Saved, o.Log)}
}

// Add may be called before or during Run.
func (s *Scheduler) Add(t Timer) {
	if s == nil {
		return
	}
	added := &timer{Timer: t}
	if t.Kept {
		added.date = s.kept.get(t.Name)
	}
	s.change(func() { s.timers = append(s.timers, added) })
}

// Wake makes a timer due now. One that is running runs again.
func (s *Scheduler) Wake(name string) {
	if s == nil {
		return
	}
	s.change(func() {
		for _, t := range s.timers {
			t.woken = t.woken || t.Name == name
		}
	})
}

func (s *Scheduler) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	idle.Wake(s.wake)
}

// Entry describes a timer.
type Entry struct {
	Name string
	// Due is zero for one that has no date.
	Due time.Time
	// Failure is why its last run failed, if it did.
	Failure string
}

// List gives the timers, the earliest first.
func (s *Scheduler) List() (list []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.timers {
		entry := Entry{Name: t.Name, Due: t.Due}
		if t.failure != nil {
			entry.Failure = t.failure.Error()
		}
		list = append(list, entry)
	}
	slices.SortStableFunc(list, func(a, b Entry) int { return a.Due.Compare(b.Due) })
	return list
}

// Package schedule holds a box's timers.
package schedule

import (
	"context"
	"time"
)

// Timer is something that is done from time to time.
type Timer struct {
	// Name is unique, and is shown to the owner.
	Name string
	// Kept timers outlast a restart, at the price of a write each time they are set.
	Kept bool
	// First is when a timer that has no kept date is due. Without it, that is at once.
	First func(now time.Time) time.Time
	// Run does the work and gives the next date. After an error it is tried again, ever more slowly.
	Run func(ctx context.Context, now time.Time) (next time.Time, err error)
}

// Scheduler runs timers, each on a goroutine of its own, while the clock is believed.
type Scheduler struct{}

// Add may be called before or during Run.
func (s *Scheduler) Add(t Timer) {}

// Wake makes a timer due now.
func (s *Scheduler) Wake(name string) {}

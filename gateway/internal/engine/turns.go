package engine

import (
	"context"
	"time"
)

const (
	// maxAhead is beyond any time that is journalled while the clock is right, delays and staggers aside.
	maxAhead = 2 * time.Hour
	// headStart is what each rank gives the one before it when both may have come back at once.
	headStart = 2 * time.Second
)

// wake asks for a pass at a time.
func (e *Engine) wake(at time.Time) { e.next = earlier(e.next, at) }

// turn is when this gateway's turn comes, if rank 0's comes at from (UN-RFC 0038 sections 4 and 5).
func (e *Engine) turn(from time.Time) time.Time {
	return from.Add(time.Duration(max(e.rank, 0)) * e.stagger)
}

// reached tells whether a time has come, and else asks for a pass then.
func (e *Engine) reached(at time.Time) bool {
	if at.After(e.o.Now()) {
		e.wake(at)
		return false
	}
	return true
}

// stamped gives a journalled time, or none if a clock that was far ahead wrote it.
func (e *Engine) stamped(t time.Time) time.Time {
	if t.After(e.o.Now().Add(maxAhead)) {
		return time.Time{}
	}
	return t
}

// yield leaves a backlog to a lower rank that is seen working on it, as after an outage of both. Otherwise
// they would race for every message. What it did before this pass began shows nothing, unless it is awaited.
func (e *Engine) yield(until *time.Time) {
	if now := e.o.Now(); e.acting || until.After(now) {
		*until = e.turn(now)
	}
}

// holdBack pauses before the first overdue message of a pass, and tells whether it did. A gateway that is late
// for its turn was down or cut off, and the lower ranks may be returning from the same trouble.
func (e *Engine) holdBack(ctx context.Context, turn time.Time) bool {
	if e.rank <= 0 || e.heldBack || e.o.Now().Sub(turn) < headStart {
		return false
	}
	e.heldBack = true
	e.o.Sleep(ctx, time.Duration(e.rank)*headStart)
	return true
}

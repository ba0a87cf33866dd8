package server

import (
	"context"
	"slices"
	"sync"
	"time"
)

// budget is memory that all connections share. While there is enough, a holder
// may be as slow as it likes. When there is not, the one furthest behind goes.
type budget struct {
	size int

	mu    sync.Mutex
	used  int
	holds map[*hold]struct{}
	queue []*hold // waiting in reserve, oldest first
}

// hold is one connection's part of a budget, and is guarded by its lock.
type hold struct {
	shed func()
	size int
	// paidTo starts when the hold does, and moves on with octets at fairRate but
	// never past the present. So a drip is no progress, and a burst buys no stall.
	paidTo time.Time
}

func newBudget(size int) *budget { return &budget{size: size, holds: map[*hold]struct{}{}} }

// charge records memory that is in use already, so it sheds at once and never waits.
func (b *budget) charge(h *hold, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set(h, size)
	for b.used > b.size && len(b.holds) > 1 {
		b.drop(b.slowest(nil))
	}
}

// reserve waits until h may grow to size, and sheds only holders that are more
// than grace behind. The newest waiter goes first, or a crowd of stallers would
// each have their grace ahead of it. Peers do not queue.
func (b *budget) reserve(ctx context.Context, h *hold, size int, grace time.Duration, peer bool) bool {
	const poll = 20 * time.Millisecond
	b.mu.Lock()
	defer b.mu.Unlock()
	if !peer {
		b.queue = append(b.queue, h)
		defer func() { b.queue = slices.DeleteFunc(b.queue, func(other *hold) bool { return other == h }) }()
	}
	for alive := true; alive; {
		ahead := 0
		if !peer {
			ahead = len(b.queue) - 1 - slices.Index(b.queue, h)
		}
		if ahead == 0 && b.grow(h, size, grace) {
			return true
		} else if ahead >= maxBlobQueue {
			return false
		}
		b.mu.Unlock()
		alive = sleep(ctx, poll)
		b.mu.Lock()
	}
	return false
}

// progress credits h with octets that were moved for it.
func (b *budget) progress(h *hold, octets int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	earned := time.Duration(octets) * time.Second / fairRate
	h.paidTo = h.paidTo.Add(min(earned, time.Since(h.paidTo)))
}

func (b *budget) grow(h *hold, size int, grace time.Duration) bool {
	for b.used-h.size+size > b.size {
		slowest := b.slowest(h)
		if slowest == nil || time.Since(slowest.paidTo) < grace {
			return false
		}
		b.drop(slowest)
	}
	b.set(h, size)
	return true
}

func (b *budget) set(h *hold, size int) {
	if size == 0 {
		delete(b.holds, h)
	} else if h.size == 0 {
		b.holds[h], h.paidTo = struct{}{}, time.Now()
	}
	b.used += size - h.size
	h.size = size
}

func (b *budget) slowest(except *hold) (slowest *hold) {
	for h := range b.holds {
		if h != except && (slowest == nil || h.paidTo.Before(slowest.paidTo)) {
			slowest = h
		}
	}
	return slowest
}

func (b *budget) drop(h *hold) {
	b.set(h, 0)
	h.shed()
}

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
	// grace is how far behind a holder must be before it is shed for a waiter.
	grace time.Duration

	mu     sync.Mutex
	used   int
	holds  map[*hold]struct{}
	queue  []*waiter // oldest first
	grants int
	retry  *time.Timer
}

// hold is one connection's part of a budget.
type hold struct {
	budget *budget
	shed   func()
	// asked is its owner's own note of size, which spares it the lock while it holds nothing.
	asked int

	size int
	// paidTo starts when the hold does, and moves on with octets at fairRate but
	// never past the present. So a drip is no progress, and a burst buys no stall.
	paidTo time.Time
	// excusedAt is set while the node keeps the holder waiting.
	excusedAt time.Time
}

type waiter struct {
	hold    *hold
	size    int
	peer    bool
	granted chan struct{}
}

func newBudget(size int, grace time.Duration) *budget {
	return &budget{size: size, grace: grace, holds: map[*hold]struct{}{}}
}

// resize always shrinks a hold, and lets it grow into room that is free and that nobody waits for.
func (h *hold) resize(size int) bool {
	if size == h.asked {
		return true
	}
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > h.size && (len(b.queue) > 0 || !b.fits(h, size)) {
		return false
	}
	h.asked = size
	b.set(h, size)
	b.serve()
	return true
}

// reserve waits until the hold may have that size.
func (h *hold) reserve(ctx context.Context, size int, peer bool) bool {
	b, w := h.budget, &waiter{h, size, peer, make(chan struct{})}
	b.mu.Lock()
	b.queue = append(b.queue, w)
	b.serve()
	b.mu.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.queue, w); i >= 0 {
		b.queue = slices.Delete(b.queue, i, i+1)
		return false
	}
	h.asked = size
	return true
}

// charge records memory that is in use already, so it cannot wait and gives no grace.
func (h *hold) charge(size int) {
	if size == h.asked {
		return
	}
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	h.asked = size
	b.set(h, size)
	for b.used > b.size && len(b.holds) > 1 {
		slowest, _ := b.slowest(nil)
		b.drop(slowest)
	}
}

// progress credits the hold with octets that were moved for it.
func (h *hold) progress(octets int) {
	h.change(func() {
		earned := time.Duration(octets) * time.Second / fairRate
		h.paidTo = h.paidTo.Add(min(earned, time.Since(h.paidTo)))
	})
}

// forfeit makes the hold the first to go.
func (h *hold) forfeit() { h.change(func() { h.paidTo = time.Now().Add(-24 * time.Hour) }) }

// excuse stops the hold's clock until resume.
func (h *hold) excuse() { h.change(func() { h.excusedAt = time.Now() }) }

func (h *hold) resume() {
	h.change(func() { h.paidTo, h.excusedAt = h.paidTo.Add(time.Since(h.excusedAt)), time.Time{} })
}

func (h *hold) change(do func()) {
	if h.asked > 0 {
		h.budget.mu.Lock()
		defer h.budget.mu.Unlock()
		do()
	}
}

func (h *hold) behind(now time.Time) time.Duration {
	if !h.excusedAt.IsZero() {
		now = h.excusedAt
	}
	return now.Sub(h.paidTo)
}

// serve grants what it can, and tries again soon, when some holder may have fallen behind.
func (b *budget) serve() {
	for len(b.queue) > 0 {
		i := b.next()
		w := b.queue[i]
		if !b.makeRoom(w.hold, w.size) {
			b.serveSoon()
			return
		}
		b.set(w.hold, w.size)
		b.queue = slices.Delete(b.queue, i, i+1)
		b.grants++
		close(w.granted)
	}
}

func (b *budget) serveSoon() {
	if b.retry == nil {
		b.retry = time.AfterFunc(20*time.Millisecond, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.retry = nil
			b.serve()
		})
	}
}

// next takes by turns the newest waiter, who would else sit out the grace of every
// staller before it; the oldest, whom a flood would else starve; and the oldest peer.
func (b *budget) next() int {
	switch b.grants % 3 {
	case 0:
		return len(b.queue) - 1
	case 1:
		return 0
	}
	return max(0, slices.IndexFunc(b.queue, func(w *waiter) bool { return w.peer }))
}

func (b *budget) fits(h *hold, size int) bool { return b.used-h.size+size <= b.size }

// makeRoom lets a lone holder have more than the whole budget.
func (b *budget) makeRoom(h *hold, size int) bool {
	for !b.fits(h, size) && b.used > h.size {
		slowest, behind := b.slowest(h)
		if behind < b.grace {
			return false
		}
		b.drop(slowest)
	}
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

func (b *budget) slowest(except *hold) (slowest *hold, behind time.Duration) {
	now := time.Now()
	for h := range b.holds {
		if h != except && (slowest == nil || h.behind(now) > behind) {
			slowest, behind = h, h.behind(now)
		}
	}
	return slowest, behind
}

func (b *budget) drop(h *hold) {
	b.set(h, 0)
	h.shed()
}

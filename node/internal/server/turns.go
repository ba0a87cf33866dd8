package server

import (
	"context"
	"runtime"
	"slices"
	"sync"
)

// turns lets only a few connections work at one time.
type turns struct {
	mu    sync.Mutex
	free  int
	queue []ticket // oldest first; empty while a turn is free
	calls int
}

type ticket struct {
	place  int
	called chan struct{}
}

func (t *turns) tryTake() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.free == 0 {
		return false
	}
	t.free--
	return true
}

// take waits for its place, and tells whether it got a turn before ctx ended.
func (t *turns) take(ctx context.Context, place int) bool {
	mine := ticket{place, make(chan struct{})}
	t.mu.Lock()
	t.queue = append(t.queue, mine)
	t.call()
	t.mu.Unlock()
	select {
	case <-mine.called:
		// Go runs a goroutine that was just woken ahead of those that the network woke.
		// Without this, turns handed from flood to flood keep a newcomer from ever asking.
		runtime.Gosched()
		return true
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.queue, mine)
	if i >= 0 {
		t.queue = slices.Delete(t.queue, i, i+1)
	}
	return i < 0
}

func (t *turns) give() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.free++
	t.call()
}

// call takes the lowest place, but now and then the oldest ticket, so that nobody starves.
func (t *turns) call() {
	if t.free == 0 || len(t.queue) == 0 {
		return
	}
	next := 0
	if t.calls++; t.calls%8 != 0 {
		for i := range t.queue {
			if t.queue[i].place < t.queue[next].place {
				next = i
			}
		}
	}
	t.free--
	close(t.queue[next].called)
	t.queue = slices.Delete(t.queue, next, next+1)
}

package tunnel

import (
	"slices"
	"sync"
	"time"
)

const (
	windowSize = 32
	// A packet that WireGuard drops is never seen again, so its place is given up after this.
	windowPatience = 25 * time.Millisecond
)

// window bounds the packets that are inside wireguard-go in one direction. It gives each a buffer of
// 64 KiB, queues 1,024 for a device, and has no cap on its pool. A packet is known by its buffer.
// One goroutine enters packets; any may see them leave.
type window struct {
	mu     sync.Mutex
	inside []passage // oldest first
	freed  chan struct{}
}

type passage struct {
	buffer *byte
	since  time.Time
}

func newWindow() *window { return &window{freed: make(chan struct{}, 1)} }

// enter waits for a place.
func (w *window) enter(buffer []byte) {
	for wait := w.try(&buffer[0]); wait > 0; wait = w.try(&buffer[0]) {
		select {
		case <-w.freed:
		case <-time.After(wait):
		}
	}
}

func (w *window) try(buffer *byte) (wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	// A buffer that comes again is done with its former packet, so junk takes no place.
	w.inside = slices.DeleteFunc(w.inside, func(p passage) bool { return p.buffer == buffer || now.Sub(p.since) >= windowPatience })
	if len(w.inside) >= windowSize {
		return windowPatience - now.Sub(w.inside[0].since)
	}
	w.inside = append(w.inside, passage{buffer, now})
	return 0
}

func (w *window) leave(buffer []byte) {
	w.mu.Lock()
	w.inside = slices.DeleteFunc(w.inside, func(p passage) bool { return p.buffer == &buffer[0] })
	w.mu.Unlock()
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

package tunnel

import (
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/idle"
)

const (
	windowSize = 32
	// A packet that WireGuard drops is never seen to leave. If none has left for this long, the rest are taken for dropped.
	windowPatience = 25 * time.Millisecond
)

// window bounds the packets that are inside wireguard-go in one direction. It gives each a buffer of
// 64 KiB, queues 1,024 for a device, and has no cap on its pool. A packet is known by its buffer.
// One goroutine enters packets; any may deliver them.
type window struct {
	mu         sync.Mutex
	inside     []*byte
	delivering int
	moved      time.Time
	freed      chan struct{}
}

func newWindow() *window { return &window{freed: make(chan struct{}, 1)} }

// enter waits for a place.
func (w *window) enter(buffer []byte) {
	for !w.try(&buffer[0]) {
		select {
		case <-w.freed:
		case <-time.After(windowPatience):
		}
	}
}

func (w *window) try(buffer *byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.delivering == 0 && time.Since(w.moved) >= windowPatience {
		w.inside, w.moved = nil, time.Now()
	}
	// A buffer that comes again is done with its former packet, so junk takes no place.
	if w.remove(buffer); len(w.inside) >= windowSize {
		return false
	}
	w.inside = append(w.inside, buffer)
	return true
}

func (w *window) remove(buffer *byte) {
	w.inside = slices.DeleteFunc(w.inside, func(other *byte) bool { return other == buffer })
}

// deliver frees a packet's place once it has been handed on, however long that takes.
func (w *window) deliver(buffer []byte, handOn func()) {
	w.mu.Lock()
	w.delivering++
	w.mu.Unlock()
	handOn()
	w.mu.Lock()
	w.delivering--
	w.moved = time.Now()
	w.remove(&buffer[0])
	w.mu.Unlock()
	idle.Wake(w.freed)
}

package server

import (
	"sync"
	"time"
)

// gathering lets POSTs that are under way together share one sync, which spares the
// card and costs less than a sync for each. One that is alone does not wait.
type gathering struct {
	mu       sync.Mutex
	expected int
	// over is closed when those who wait may go on. It is nil while nobody does.
	over  chan struct{}
	timer *time.Timer
}

// expect counts a POST as under way until the first call of arrive.
func (g *gathering) expect() (arrive func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expected++
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.expected--; g.expected == 0 {
			g.end()
		}
	})
}

// await returns when no POST is under way, or after gatherFor at most.
func (g *gathering) await() {
	g.mu.Lock()
	if g.expected > 0 && g.over == nil {
		g.over, g.timer = make(chan struct{}), time.AfterFunc(gatherFor, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.end()
		})
	}
	over := g.over
	g.mu.Unlock()
	if over != nil {
		<-over
	}
}

func (g *gathering) end() {
	if g.over != nil {
		g.timer.Stop()
		close(g.over)
		g.over = nil
	}
}

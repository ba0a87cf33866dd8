package keeper

import (
	"sync/atomic"
	"time"

	"unseenet-box/internal/clock"
)

// NodeClock goes by what the node last made of the machine's clock, and by the time that has passed
// since. So a jump of the machine's clock counts only once the node has believed it.
type NodeClock struct {
	// Machine is read, and not believed, until the node has answered.
	Machine func() time.Time
	last    atomic.Pointer[reading]
}

type reading struct {
	clock.Status
	taken time.Time
}

// Set takes the node's word.
func (c *NodeClock) Set(s clock.Status) { c.last.Store(&reading{s, time.Now()}) }

// Read is for Options.Clock.
func (c *NodeClock) Read() (now time.Time, believed bool) {
	last := c.last.Load()
	if last == nil {
		return c.Machine().Round(0), false
	}
	return last.Now.Add(time.Since(last.taken)).Round(0), last.Doubt == ""
}

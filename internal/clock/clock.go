// Package clock decides whether the machine's clock is to be believed.
package clock

import "time"

// Guard is safe for concurrent use. A nil Guard believes the clock.
type Guard struct{}

// Believed tells whether things may expire, be signed, or be refused for their date.
func (g *Guard) Believed() bool { return true }

// Changed is closed when Believed next changes. Take it before asking.
func (g *Guard) Changed() <-chan struct{} { return nil }

// Witness reports what another source says the time is now. who is for the log.
func (g *Guard) Witness(who string, says time.Time) {}

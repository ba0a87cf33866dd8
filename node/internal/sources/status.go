package sources

import (
	"fmt"
	"time"

	"unseenet-box/internal/onntp"
)

// maxCause is how many characters of an error the owner is shown.
const maxCause = 200

// Kind is how the box came by a source.
type Kind string

// The kinds.
const (
	Configured Kind = "configured" // named by the owner
	Published  Kind = "published"  // shipped with the box
	Listed     Kind = "listed"     // on the network's signed list
	Announced  Kind = "announced"  // on its own word
)

// State is how a source fares.
type State string

// The states.
const (
	Waiting State = "waiting" // for Tor, for the clock, or for its turn
	Filling State = "filling" // reached, and the first pull of this run is not whole yet
	Working State = "working"
	Failing State = "failing"
)

// Status is what the owner is shown of a source.
type Status struct {
	Source
	Kind  Kind
	State State
	// Title and Software are the node's own words, and may be "".
	Title, Software string
	// Outdated is set if the software is below the list council's minimum (UN-RFC 0020 section 6.5).
	Outdated bool
	// LastPull is zero before the first whole pull of this run.
	LastPull time.Time
	// Cause is why it is Failing.
	Cause string
}

// Delivering tells the set that articles are coming from a source, so that it is not shown as failing for all of a long pull.
func (s *Set) Delivering(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.seatOf(source); t != nil {
		t.delivering = true
	}
}

// Status describes the sources in use.
func (s *Set) Status() (list []Status) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.seats {
		status := Status{
			Source: t.Source, Kind: t.kind, State: Waiting, Title: onntp.Printable(t.title),
			Software: onntp.Printable(t.info.Software), Outdated: t.outdated, LastPull: t.pulledAt,
		}
		switch {
		case t.misses+t.failures > 0 && !t.delivering:
			status.State, status.Cause = Failing, fmt.Sprintf("%.*s", maxCause, onntp.Printable(t.cause.Error()))
		case !t.pulledAt.IsZero():
			status.State = Working
		case !t.checkedAt.IsZero() && s.o.Clock.Believed():
			status.State = Filling
		}
		list = append(list, status)
	}
	return list
}

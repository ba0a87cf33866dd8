package gatewayed

import (
	"fmt"
	"time"
)

// DirectoryName is the directory's name under any root list's publisher.
const DirectoryName = "unseenet.gateways"

// Ahead is how far in the future an announcement may be dated and yet count, for clocks differ.
const Ahead = 10 * time.Minute

// Service says whether a group's gateways announce it (UN-RFC 0038 section 7).
type Service string

// The services.
const (
	Served  Service = "active"
	Stopped Service = "stopped"
	// Untold is the word of a node that lacks the directory or doubts its clock.
	Untold Service = "unknown"
)

// Standing is what a node can tell of a group that says it is gatewayed.
type Standing struct {
	// Endorsed is by the maintainer of the network's hierarchy (UN-RFC 0023 section 3.4).
	Endorsed bool
	Service  Service
	// LastServed is zero if the node has seen no announcement of the group.
	LastServed time.Time
}

// String is the text of the answer to XUN-GATEWAYED.
func (s Standing) String() string {
	return fmt.Sprintf("%t %s %d", s.Endorsed, s.Service, max(s.LastServed.Unix(), 0))
}

// ParseStanding reads what String gives.
func ParseStanding(line string) (s Standing, err error) {
	var seconds int64
	if _, err := fmt.Sscan(line, &s.Endorsed, &s.Service, &seconds); err != nil {
		return Standing{}, fmt.Errorf("reading a group's standing: %w", err)
	}
	if seconds > 0 {
		s.LastServed = time.Unix(seconds, 0).UTC()
	}
	return s, nil
}

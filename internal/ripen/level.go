// Package ripen makes, reads and verifies the proofs by which a key shows that it has
// spent real time, and pays less postage for it (UN-RFC 0025).
package ripen

import (
	"fmt"
	"strconv"
)

// Level is a step on the ripening scale (UN-RFC 0025 section 4). Riper is
// greater, so a key meets a minimum if its level is at least that.
type Level int

const (
	// Unripe is below level 0, and is written "-".
	Unripe Level = -1
	// Top is the last level.
	Top Level = 4
)

// Threshold is the least number of iterations at a level.
func (l Level) Threshold() uint64 {
	return [...]uint64{0, 1 << 26, 1 << 29, 1 << 32, 1 << 35, 1 << 37}[l+1]
}

// LevelOf gives the level that t iterations reach.
func LevelOf(t uint64) Level {
	level := Top
	for t < level.Threshold() {
		level--
	}
	return level
}

// ParseLevel reads what String writes.
func ParseLevel(text string) (Level, error) {
	for level := Unripe; level <= Top; level++ {
		if text == level.String() {
			return level, nil
		}
	}
	return 0, fmt.Errorf(`%.20q is no ripening level: write 0 to %d, or "-" to allow unripe keys`, text, Top)
}

func (l Level) String() string {
	if l == Unripe {
		return "-"
	}
	return strconv.Itoa(int(l))
}

// Surcharge is what the level adds to postage, in bits. Where an unripe key may
// post at all, it pays as level 0 (UN-RFC 0025 section 3.5).
func (l Level) Surcharge() int { return 6 - 2*int(min(max(l, 0), Top)) }

// Minimum is the level that a node and a group ask for together. A "-" of either waives both, as on the network.
func Minimum(node, group Level) Level {
	if min(node, group) == Unripe {
		return Unripe
	}
	return max(node, group)
}

package ripen

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func planned(c Chain, goal Level) Chain {
	for length := c.NextLength(goal); length > 0; length = c.NextLength(goal) {
		c = append(c, Segment{T: length})
	}
	return c
}

func endsAtEachThreshold(c Chain, from Level) bool {
	for level := from + 1; level <= Top; level++ {
		if !c.Has(Point{T: level.Threshold()}) {
			return false
		}
	}
	return true
}

func TestRFC0025Section3_2TheAdvisedLengthsReachTheTopIn48(t *testing.T) {
	c := planned(nil, Top)
	if len(c) != 48 || !endsAtEachThreshold(c, Unripe) || c[0].T != 1<<24 || c[4].T != 1<<25 || c[47].T != 1<<32 {
		t.Errorf("%d segments, up to %d", len(c), c.End().T)
	}
	for goal := range Top {
		if part := planned(nil, goal); part.End().T != goal.Threshold() || !c.Extends(part) {
			t.Errorf("level %s ends at %d", goal, part.End().T)
		}
	}
}

func TestRFC0025Section3_2AChainOfShortSegmentsStillReachesTheTopIn64(t *testing.T) {
	rng := rand.New(rand.NewPCG(25, 2))
	for used := range MaxSegments {
		begun := slices.Repeat(Chain{{T: 1 + rng.Uint64N(1<<rng.IntN(28))}}, used)
		c := planned(begun, Top)
		if len(c) > MaxSegments || c.End().T != Top.Threshold() || used <= MaxSegments-5 && !endsAtEachThreshold(c, begun.Level()) {
			t.Errorf("after %d segments come %d, up to %d", used, len(c)-used, c.End().T)
		}
		if used <= 29 && slices.ContainsFunc(c, func(s Segment) bool { return s.T > longest }) {
			t.Errorf("after %d segments, one is longer than it need be", used)
		}
	}
	if length := slices.Repeat(Chain{{T: 1}}, MaxSegments).NextLength(Top); length != 0 {
		t.Errorf("a full chain goes on by %d", length)
	}
}

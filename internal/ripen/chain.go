package ripen

import (
	"iter"
	"math"
	"slices"

	"unseenet-box/internal/ripen/internal/classgroup"
)

// MaxSegments is the length of the longest chain (UN-RFC 0025 section 3.2).
const MaxSegments = 64

// Segment claims that squaring the end of the segment before it T times gives
// Y. Pi is the proof.
type Segment struct {
	T     uint64
	Y, Pi Form
}

// Chain is a key's segments, the first of which starts at the generator. It
// proves nothing until Verify has passed it.
type Chain []Segment

// Extends reports whether c is old, or begins with it (UN-RFC 0025 section 3.3).
func (c Chain) Extends(old Chain) bool {
	return len(c) >= len(old) && slices.Equal(c[:len(old)], old)
}

// Has reports whether a segment ends at exactly p (UN-RFC 0025 section 3.4).
func (c Chain) Has(p Point) bool {
	for i, t := range c.totals() {
		if t == p.T && c[i].Y == p.Y {
			return true
		}
	}
	return false
}

// End is where the next segment starts: for an empty chain, the generator at 0.
func (c Chain) End() Point {
	end := Point{Y: Form{classgroup.GeneratorFlag}}
	for i, t := range c.totals() {
		end = Point{t, c[i].Y}
	}
	return end
}

// UpTo gives the segments that end at t or before. They share c's memory, but
// appending to them leaves c alone.
func (c Chain) UpTo(t uint64) Chain {
	for i, total := range c.totals() {
		if total > t {
			return slices.Clip(c[:i])
		}
	}
	return slices.Clip(c)
}

// totals yields the iterations up to each segment's end. The sum never wraps
// round, whatever an unverified chain claims.
func (c Chain) totals() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		var total uint64
		for i := range c {
			total += min(c[i].T, math.MaxUint64-total)
			if !yield(i, total) {
				return
			}
		}
	}
}

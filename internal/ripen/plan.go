package ripen

import "math/bits"

// The lengths that UN-RFC 0025 section 3.2 advises.
const (
	firstLength = 1 << 24
	longest     = 1 << 32
)

// Level is what the whole chain reaches.
func (c Chain) Level() Level { return LevelOf(c.End().T) }

// NextLength gives the length of the segment that takes c towards goal, or 0 if
// it is there or full.
//
// The lengths are those of UN-RFC 0025 section 3.2, so whoever ripens a key makes
// the same segments, and two machines never fork its chain. Only a chain that has
// spent its segments on short ones gets longer ones, to keep the top in reach.
func (c Chain) NextLength(goal Level) uint64 {
	t, room := c.End().T, MaxSegments-len(c)
	if LevelOf(t) >= goal || room <= 0 {
		return 0
	}
	for least := uint64(1); least <= Top.Threshold(); least *= 2 {
		if segmentsToTop(t, least) <= room {
			return lengthAt(t, least)
		}
	}
	// There are more levels than segments left, so the last must pass some by.
	if room == 1 {
		return goal.Threshold() - t
	}
	return (LevelOf(t) + 1).Threshold() - t
}

// lengthAt is the advised length after t iterations, or least if that is more.
// It never passes a threshold.
func lengthAt(t, least uint64) uint64 {
	level, length := LevelOf(t), uint64(firstLength)
	if level > Unripe {
		length = min(uint64(1)<<(bits.Len64(t/2)-1), longest)
	}
	return min(max(length, least), (level+1).Threshold()-t)
}

func segmentsToTop(t, least uint64) (n int) {
	for ; LevelOf(t) < Top; n++ {
		t += lengthAt(t, least)
	}
	return n
}

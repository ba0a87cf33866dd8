package server

import (
	"slices"
	"time"
)

// recent are the times at which a connection lately did something that is rationed.
type recent []time.Time

// allow counts one more, unless there have been that many within the period.
func (r *recent) allow(now time.Time, most int, period time.Duration) bool {
	*r = slices.DeleteFunc(*r, func(at time.Time) bool { return now.Sub(at).Abs() >= period })
	if len(*r) >= most {
		return false
	}
	*r = append(*r, now)
	return true
}

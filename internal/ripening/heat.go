package ripening

import (
	"context"
	"time"

	"unseenet-box/internal/idle"
)

// A Raspberry Pi slows itself down from 80 °C, and the node with it.
const (
	hotFrom, coolFrom = 75, 65
	heatEvery         = 30 * time.Second
)

// MindHeat pauses the prover while the board is hot, and tells of each change, until ctx ends.
func (q *Queue) MindHeat(ctx context.Context, celsius func() (float64, error), tell func(hot bool)) {
	until := func(reached func(degrees float64, err error) bool) bool {
		for !reached(celsius()) {
			if !idle.Sleep(ctx, heatEvery) {
				return false
			}
		}
		return true
	}
	for until(func(degrees float64, err error) bool { return err == nil && degrees >= hotFrom }) {
		resume, err := q.Pause(ctx)
		if err != nil {
			if !idle.Sleep(ctx, heatEvery) {
				return
			}
			continue // nor can a prover start on such a disk
		}
		q.Log.Info("ripening is paused while the board is hot; give it more air")
		tell(true)
		// A sensor that has failed must not stop the work for good.
		cooled := until(func(degrees float64, err error) bool { return err != nil || degrees <= coolFrom })
		resume()
		if tell(false); !cooled {
			return
		}
	}
}

package server

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAPostWaitsOnlyForOthersAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gathering
		waits := func(want time.Duration) {
			t.Helper()
			began, arrive := time.Now(), g.expect()
			arrive()
			arrive()
			if g.await(); time.Since(began) != want {
				t.Errorf("waited %s, want %s", time.Since(began), want)
			}
		}
		waits(0)
		time.AfterFunc(gatherFor/2, g.expect())
		waits(gatherFor / 2)
		stalled := g.expect()
		waits(gatherFor)
		waits(gatherFor)
		stalled()
		waits(0)
	})
}

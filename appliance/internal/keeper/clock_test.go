package keeper

import (
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/clock"
)

func TestAJumpOfTheMachinesClockCountsOnlyOnceTheNodeBelievesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		right := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		c := NodeClock{Machine: func() time.Time { return right.AddDate(10, 0, 0) }}
		_, before := c.Read()
		c.Set(clock.Status{Now: right})
		time.Sleep(time.Hour)
		now, believed := c.Read()
		c.Set(clock.Status{Now: now, Doubt: clock.Jumped})
		if _, after := c.Read(); before || !believed || after || !now.Equal(right.Add(time.Hour)) {
			t.Errorf("%t, %t at %v, %t", before, believed, now, after)
		}
	})
}

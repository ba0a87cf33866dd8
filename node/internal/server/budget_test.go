package server

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// holders notes who is shed from a budget, in order.
type holders struct {
	*budget
	shed []string
}

func (all *holders) named(name string) *hold {
	return &hold{budget: all.budget, shed: func() { all.shed = append(all.shed, name) }}
}

func TestTheSlowestIsShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := holders{budget: newBudget(400, 0)}
		enter := func(name string) *hold {
			time.Sleep(time.Second)
			h := all.named(name)
			h.charge(100)
			return h
		}
		excused, steady, burst := enter("excused"), enter("steady"), enter("burst")
		burst.progress(1 << 30)
		drip := enter("drip")
		excused.excuse()
		for range 100 {
			time.Sleep(time.Second)
			steady.progress(2 * fairRate)
			drip.progress(1)
		}
		if excused.resume(); len(all.shed) > 0 {
			t.Fatalf("shed %v with room to spare", all.shed)
		}
		enter("first")
		enter("second").forfeit()
		enter("third")
		if got := fmt.Sprint(all.shed); got != "[burst drip second]" || all.used != 400 {
			t.Errorf("shed %s, and %d is used", got, all.used)
		}
	})
}

func TestWaitersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := holders{budget: newBudget(100, time.Second)}
		all.named("staller").resize(100)
		granted := make(chan string, 6)
		for _, name := range []string{"oldest", "old", "peer", "gives up", "new", "newest"} {
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: time.Millisecond, false: time.Hour}[name == "gives up"])
				defer cancel()
				if all.named(name).reserve(ctx, 100, name == "peer") {
					granted <- name
				}
			}()
			synctest.Wait()
		}
		for i, want := range []string{"newest", "oldest", "peer", "new", "old"} {
			began := time.Now()
			if got := <-granted; got != want || time.Since(began).Round(100*time.Millisecond) != time.Second {
				t.Errorf("grant %d went to %s after %v, want %s after the grace", i, got, time.Since(began), want)
			}
		}
	})
}

package boot

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/updates"
)

// watched is a vigil over a process that has just been started.
type watched struct {
	*vigil
	now time.Time
}

func watch(strikes int) *watched {
	w := &watched{now: time.Unix(1e9, 0)}
	w.vigil = newVigil(strikes, w.now)
	w.began = w.now
	return w
}

// until lets time pass, for two days at most, and gives how long it took the verdict to come.
func (w *watched) until(verdict func(time.Time) string, meanwhile ...func()) time.Duration {
	const step = 10 * time.Second
	for passed := step; passed <= 48*time.Hour; passed += step {
		w.now = w.now.Add(step)
		for _, do := range meanwhile {
			do()
		}
		if verdict(w.now) != "" {
			return passed - step
		}
	}
	return never
}

const never = -1

func (w *watched) cardAnswers() { w.answered = w.now }

func (w *watched) says(h updates.Health) func() { return func() { w.hear(h, w.now) } }

func (w *watched) reportsOnce(h updates.Health) {
	w.now = w.now.Add(time.Second)
	w.hear(h, w.now)
}

func TestSlowWorkAndWaitingTripNothing(t *testing.T) {
	for _, h := range []updates.Health{{}, {Starting: true}, {Locked: true, AwaitsOwner: true}, {Locked: true, Fault: "no node"}} {
		w := watch(0)
		if took := w.until(func(now time.Time) string { return w.hang(now) + w.ailment(now) }, w.cardAnswers, w.says(h)); took != never {
			t.Errorf("%+v is ended after %v", h, took)
		}
	}
}

func TestRunIsRestartedBeforeTheBoard(t *testing.T) {
	for h, want := range map[updates.Health]time.Duration{{}: longestSilence, {Locked: true}: longestLockedSilence, {Locked: true, AwaitsOwner: true}: longestSilence} {
		w := watch(0)
		w.reportsOnce(h)
		if took := w.until(w.ailment, w.cardAnswers); took != want || w.hang(w.now) != "" {
			t.Errorf("%+v: run is restarted after %v; the board: %q", h, took, w.hang(w.now))
		}
		if took := w.until(w.hang, w.cardAnswers); took < 3*time.Minute || took > longestAbsence {
			t.Errorf("%+v: the board is restarted %v later", h, took)
		}
	}
}

func TestAFaultRestartsRunEverMoreRarelyAndNeverTheBoard(t *testing.T) {
	w := watch(0)
	faulty := w.says(updates.Health{Fault: "no node"})
	for _, want := range []time.Duration{15 * time.Minute, 30 * time.Minute, time.Hour} {
		if took := w.until(w.ailment, w.cardAnswers, faulty); took.Round(time.Minute) != want {
			t.Errorf("after %v, not %v", took, want)
		}
		w.died("no node")
		w.began = w.now
	}
	if took := w.until(w.hang, w.cardAnswers, faulty); took != never {
		t.Errorf("the board is restarted after %v", took)
	}
}

func TestRestartsThatDoNotHelpGrowRare(t *testing.T) {
	for strikes, want := range map[int]time.Duration{0: time.Minute, 1: 4 * time.Minute, 3: 64 * time.Minute, 1000: 24 * time.Hour} {
		w := watch(strikes)
		if took := w.until(w.hang, w.says(updates.Health{})); took != want || !strings.Contains(w.hang(w.now), "card") {
			t.Errorf("after %d: %v, %q", strikes, took, w.hang(w.now))
		}
	}
}

func TestDamagedDataRestartsOnlyABoxThatIsNotLocked(t *testing.T) {
	for h, want := range map[updates.Health]time.Duration{{}: time.Minute, {Locked: true}: never} {
		w := watch(0)
		w.damaged = w.now
		if took := w.until(w.hang, w.cardAnswers, w.says(h)); took != want || w.well(w.now) {
			t.Errorf("%+v: %v", h, took)
		}
	}
}

func TestTheSlotsHearOfARunThatKeepsDying(t *testing.T) {
	w := watch(0)
	expect := func(want updates.Health) {
		t.Helper()
		if got := w.health(w.now); got != want {
			t.Errorf("%+v, not %+v", got, want)
		}
	}
	expect(updates.Health{Starting: true})
	w.reportsOnce(updates.Health{Locked: true})
	w.died("once")
	expect(updates.Health{Starting: true, Locked: true})
	w.died("twice")
	w.began = w.now
	w.reportsOnce(updates.Health{})
	expect(updates.Health{Fault: "the box's program keeps stopping: twice"})
	w.now = w.now.Add(steadyLife)
	w.reportsOnce(updates.Health{})
	expect(updates.Health{})
}

func TestARunThatHangsAfterOneGoodReportProvesNothing(t *testing.T) {
	w := watch(0)
	w.reportsOnce(updates.Health{Locked: true})
	if h := w.health(w.now.Add(15 * time.Second)); h.Starting {
		t.Errorf("after one slow round: %+v", h)
	}
	if h := w.health(w.now.Add(25 * time.Second)); h != (updates.Health{Locked: true, Starting: true}) {
		t.Errorf("before a trial would be over: %+v", h)
	}
}

func TestARunThatCrashesEveryFewMinutesIsAFault(t *testing.T) {
	w := watch(0)
	live := func(length time.Duration) (fault string) {
		w.began, w.now = w.now, w.now.Add(length)
		w.reportsOnce(updates.Health{})
		return w.health(w.now).Fault
	}
	for range mostShortLives {
		if fault := live(3 * time.Minute); fault != "" {
			t.Fatal("too soon:", fault)
		}
		w.died("it crashed")
	}
	if fault := live(3 * time.Minute); !strings.Contains(fault, "it crashed") || w.failing() {
		t.Errorf("fault %q, failing %v", fault, w.failing())
	}
	if fault := live(longLife); fault != "" {
		t.Error("after a long life:", fault)
	}
}

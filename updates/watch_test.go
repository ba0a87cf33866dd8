package updates

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/updates/internal/sample"
)

// onItsTrial has 1.1.0 in its first start.
func onItsTrial(t *testing.T) *box {
	b := newBox(t, firstList(t))
	sample.Must(t, b.install(signed(t, "1.1.0")))
	b.start()
	b.wantRunning("1.1.0", true)
	return b
}

func committed(t *testing.T) *box {
	b := newBox(t, firstList(t))
	b.update(signed(t, "1.1.0"))
	return b
}

// watch runs Watch for a while, and gives its reason for a restart.
func (b *box) watch(length time.Duration, health func() Health) (why string) {
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	b.Watch(ctx, health, func(reason string) { why = reason })
	return why
}

func TestAHealthyTrialIsCommittedWhateverTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // here it is the year 2000
		b := onItsTrial(t)
		began := time.Now()
		health := func() Health { return Health{Starting: time.Since(began) < 9*time.Minute} }
		b.watch(9*time.Minute+20*time.Second, health)
		b.wantRunning("1.1.0", true)
		if why := b.watch(time.Minute, health); why != "" || b.uncommitted() {
			t.Fatalf("restart %q, on trial %v", why, b.uncommitted())
		}
		b.start()
		b.wantRunning("1.1.0", false)
		b.wantLast(Committed, "1.1.0")
	})
}

func TestHowATrialEnds(t *testing.T) {
	fault := Health{Fault: "Tor does not start."}
	for name, c := range map[string]struct {
		end    func(*box) string
		why    string
		failed []string
	}{
		"a lasting fault":   {func(b *box) string { return b.run(trialFault, fault) }, "this box: Tor does not start.", []string{"1.1.0"}},
		"never up":          {func(b *box) string { return b.run(provenWithin, Health{Starting: true}) }, "ten minutes", []string{"1.1.0"}},
		"the watchdog":      {func(b *box) string { b.run(time.Second, fault); return "cut" }, "Tor does not start", []string{"1.1.0"}},
		"init gives up":     {func(b *box) string { b.Blame("no data"); b.run(time.Second, Health{}); _ = b.Leave(); return "cut" }, "no data", []string{"1.1.0"}},
		"without a word":    {func(*box) string { return "cut" }, "without a word", []string{"1.1.0"}},
		"the plug, if well": {func(b *box) string { b.run(provenAfter/2, Health{}); return "cut" }, "power was cut", nil},
		"up and down": {func(b *box) (why string) {
			for why == "" {
				why = b.run(20*time.Second, Health{}) + b.run(time.Second, fault)
			}
			return why
		}, "Tor does not start", []string{"1.1.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := onItsTrial(t)
			if c.end(b) == "" {
				t.Fatal("no restart")
			}
			for range 2 * homeStarts {
				b.start()
				b.wantRunning("1.0.0", false)
				b.wantLast(FailedTrial, c.why, c.failed...)
			}
			b.update(signed(t, "1.1.0")) // the owner may insist
			b.wantLast(Committed, "")
		})
	}
}

func TestATrialThatNeverReachesInit(t *testing.T) {
	b := newBox(t, firstList(t))
	sample.Must(t, b.install(signed(t, "1.1.0")))
	b.powerOn()
	b.start()
	b.wantLast(FailedTrial, "never got as far", "1.1.0")

	sample.Must(t, b.install(signed(t, "1.2.0")))
	delete(b.disk.kept, sample.At(3)/512)
	b.start()
	b.wantLast(FailedTrial, "could not load", "1.1.0", "1.2.0")
}

func TestPowerCutsExcuseATrialOnce(t *testing.T) {
	b := onItsTrial(t)
	b.run(time.Second, Health{})
	b.start()
	sample.Must(t, b.install(signed(t, "1.1.0")))
	b.start()
	b.run(time.Second, Health{})
	b.start()
	b.wantLast(FailedTrial, "power", "1.1.0")
}

func TestTheOwnersRestartRunsATrialAgain(t *testing.T) {
	b := onItsTrial(t)
	sample.Must(t, b.Leave())
	b.start()
	b.wantRunning("1.1.0", true)
}

func TestALockedBoxWaitsForItsOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := onItsTrial(t)
		var polls atomic.Int64
		why := b.watch(2*time.Hour, func() Health {
			if polls.Add(1) < 3600 {
				return Health{Locked: true, AwaitsOwner: true}
			}
			return Health{Fault: "the page has died"}
		})
		if notice := b.status().Notice; why != "" || !strings.Contains(notice, "the page has died. Restart the box to go back to version 1.0.0") {
			t.Fatalf("restart %q, notice %q", why, notice)
		}
		wantRefusal(t, b.install(signed(t, "1.2.0")), "on trial")
		sample.Must(t, b.Leave())
		b.start()
		b.wantRunning("1.0.0", false)
		b.wantLast(FailedTrial, "the page has died", "1.1.0")

		b.update(signed(t, "1.2.0"))
		if why := b.watch(time.Hour, func() Health { return Health{Locked: true, Fault: "it is ill"} }); why != "" {
			t.Fatal("a locked box restarts:", why)
		}
		if why := b.watch(time.Hour, func() Health { return Health{Fault: "it is ill"} }); !strings.Contains(why, "it is ill") {
			t.Fatalf("an unattended box restarts for %q", why)
		}
	})
}

// dieEarly uses up the committed slot's starts before init, and lets the other slot prove itself.
func (b *box) dieEarly() {
	for range homeStarts {
		if _, release := b.powerOn(); release.Version != "1.1.0" {
			b.t.Fatal("fell back too soon")
		}
	}
	b.start()
	b.wantRunning("1.0.0", false)
	b.run(provenAfter, Health{})
}

func TestACommittedSlotThatKeepsCrashingFallsBackForGood(t *testing.T) {
	b := committed(t)
	b.dieEarly()
	b.wantLast(FellBack, "once more")
	b.start()
	b.wantRunning("1.1.0", true)
	b.run(provenAfter, Health{})
	for range homeStarts {
		b.start()
		b.wantRunning("1.1.0", false)
		b.run(2*time.Minute, Health{})
		if b.run(homeFault, Health{Fault: "the node keeps stopping"}) == "" {
			t.Fatal("no restart")
		}
	}
	b.start()
	b.run(provenAfter, Health{})
	for range 2 * homeStarts {
		b.wantRunning("1.0.0", false)
		b.wantLast(FellBack, "(the node keeps stopping)", "1.1.0")
		b.start()
	}
}

func TestPullingThePlugRollsNothingBackForGood(t *testing.T) {
	b := committed(t)
	for _, end := range []func(){
		func() { b.run(settledAfter, Health{}) },
		func() { b.run(settledAfter, Health{AwaitsOwner: true}) },
		func() { sample.Must(t, b.Leave()) },
	} {
		for range homeStarts {
			b.start()
			b.wantRunning("1.1.0", false)
		}
		end()
	}
	for range 2 {
		b.dieEarly()
		b.start()
		b.run(forgivenAfter, Health{})
		b.wantRunning("1.1.0", false)
		b.wantLast(Committed, "")
	}
}

func TestAFaultThatBothSlotsHaveEndsAtTheNewer(t *testing.T) {
	b := committed(t)
	var starts []string
	for b.start(); b.run(time.Hour, Health{Fault: "the card is full"}) != ""; b.start() {
		if starts = append(starts, b.running.Version); len(starts) > homeStarts+1 {
			t.Fatal("it loops:", starts)
		}
	}
	b.wantRunning("1.1.0", false)
	b.wantLast(Committed, "")
	if starts[homeStarts] != "1.0.0" {
		t.Fatal("the other slot was not tried:", starts)
	}
}

func TestABoxWithOneSlotKeepsIt(t *testing.T) {
	b := newBox(t, firstList(t))
	for range 2 * (homeStarts + standInStarts) {
		b.start()
		b.wantRunning("1.0.0", false)
	}
	if why := b.run(time.Hour, Health{Fault: "it is ill"}); why != "" {
		t.Fatal("it restarts in vain:", why)
	}
}

func TestASlotThatRotsIsLeft(t *testing.T) {
	b := committed(t)
	delete(b.disk.kept, sample.At(3)/512)
	b.start()
	if why := b.run(time.Hour, Health{Fault: "it is ill"}); why != "" || !b.uncommitted() {
		t.Fatalf("restart %q, on trial %v", why, b.uncommitted())
	}
	b.run(provenAfter, Health{})
	b.wantLast(FellBack, "could not be loaded")
	b.update(signed(t, "1.1.0"))
}

func TestAStandInCanBeUpdated(t *testing.T) {
	b := committed(t)
	for range homeStarts + 1 {
		b.start()
	}
	sample.Must(t, b.install(signed(t, "1.2.0")))
	b.start()
	b.wantRunning("1.2.0", true)
	b.start()
	b.wantRunning("1.0.0", false)
}

func TestATrialMustFindTheNetworkThatTheBoxHad(t *testing.T) {
	offline := Health{Offline: true}
	b := newBox(t, firstList(t))
	try := func(before Health) {
		b.run(time.Second, before)
		sample.Must(t, b.install(signed(t, "1.1.0")))
		b.start()
	}
	for _, failed := range [][]string{nil, {"1.1.0"}} { // the first time, it may be the router
		try(Health{})
		if early := b.run(provenWithin-time.Second, offline); early != "" || !b.uncommitted() || b.run(time.Second, offline) == "" {
			t.Fatalf("restart %q, on trial %v", early, b.uncommitted())
		}
		b.start()
		b.wantRunning("1.0.0", false)
		b.wantLast(FailedTrial, "no network", failed...)
	}
	try(Health{})
	b.run(provenWithin/2, offline)
	b.run(time.Second, Health{})
	b.wantLast(Committed, "1.1.0")
	if why := b.run(time.Hour, offline); why != "" {
		t.Fatal("a dead line restarts a committed slot:", why)
	}

	b = newBox(t, firstList(t))
	try(offline)
	b.run(provenAfter, offline)
	b.wantLast(Committed, "1.1.0")
}

func TestAFaultThatComesLateFallsBackToo(t *testing.T) {
	b := committed(t)
	endLate := func(after time.Duration) {
		b.wantRunning("1.1.0", false)
		b.run(after, Health{})
		if b.run(homeFault, Health{Fault: "the node keeps stopping"}) == "" {
			t.Fatal("no restart")
		}
		b.start()
	}
	for range homeStarts + 1 {
		endLate(recoveredAfter)
	}
	for range homeStarts {
		endLate(2 * settledAfter)
	}
	b.run(provenAfter, Health{})
	b.wantRunning("1.0.0", false)
	b.wantLast(FellBack, "the node keeps stopping")
}

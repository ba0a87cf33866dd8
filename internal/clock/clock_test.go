package clock_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// board has a clock that is off by so much from the bubble's time, which is the true one.
type board struct {
	*clock.Guard
	off   atomic.Int64
	built time.Time
	saved machine.RecordInMemory
	stop  func()
}

func newBoard() *board { return &board{built: time.Now().Add(-year), stop: func() {}} }

func (b *board) set(off time.Duration) { b.off.Store(int64(off)) }

func (b *board) start(t *testing.T, off time.Duration) {
	b.stop()
	b.set(off)
	b.Guard = clock.Open(clock.Options{
		Machine: func() time.Time { return time.Now().Add(time.Duration(b.off.Load())) },
		Built:   b.built, Saved: &b.saved, Log: slog.New(slog.DiscardHandler),
	})
	ctx, cancel := context.WithCancel(t.Context())
	go b.Run(ctx)
	b.stop = func() { cancel(); synctest.Wait() }
	synctest.Wait()
}

func (b *board) want(t *testing.T, doubt clock.Doubt) {
	t.Helper()
	if got := b.Status(); got.Doubt != doubt || b.Believed() != (doubt == "") {
		t.Fatalf("%+v; want %q", got, doubt)
	}
}

func TestWhatIsBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		off            time.Duration
		unsaved, saved clock.Doubt
	}{
		"right":             {0, "", ""},
		"1970":              {-30 * year, clock.BeforeBuild, clock.BeforeBuild},
		"before the build":  {-year - time.Second, clock.BeforeBuild, clock.BeforeBuild},
		"at the build":      {-year, "", clock.WentBack},
		"ten minutes back":  {-10 * time.Minute, "", clock.WentBack},
		"a small step back": {-time.Minute, "", ""},
		"30 days ahead":     {30 * day, "", ""},
		"and a second":      {30*day + time.Second, "", clock.Jumped},
		"ten years ahead":   {10 * year, "", clock.Jumped},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fresh, restarted, running := newBoard(), newBoard(), newBoard()
				fresh.start(t, c.off)
				fresh.want(t, c.unsaved)
				restarted.start(t, 0)
				restarted.start(t, c.off)
				restarted.want(t, c.saved)
				running.start(t, 0)
				running.set(c.off)
				running.want(t, c.saved)
			})
		})
	}
}

func TestAWrongStartLeavesNoTrace(t *testing.T) {
	for _, off := range []time.Duration{-30 * year, 10 * year} {
		synctest.Test(t, func(t *testing.T) {
			b := newBoard()
			b.start(t, 0)
			b.stop()
			time.Sleep(day)
			b.start(t, off)
			time.Sleep(3 * day)
			if got, want := b.Now(), time.Now().Add(-day); !got.Equal(want) || b.Believed() {
				t.Errorf("in doubt the box goes by %v; want %v", got, want)
			}
			b.start(t, 0)
			b.want(t, "")
		})
	}
}

func TestAClockThatIsSetIsNoticedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard()
		b.start(t, -30*year)
		time.Sleep(10 * time.Minute)
		changed, setAt := b.Changed(), time.Now()
		b.set(0)
		if <-changed; time.Since(setAt) > 30*time.Second || !b.Now().Equal(time.Now()) {
			t.Errorf("after %v the box goes by %v", time.Since(setAt), b.Now())
		}
	})
}

func TestOnlyAWitnessThatAgreesConfirms(t *testing.T) {
	for lag, agrees := range map[time.Duration]bool{0: true, 3 * time.Hour: true, 5 * time.Hour: false, -2 * time.Hour: false, 60 * day: false} {
		synctest.Test(t, func(t *testing.T) {
			b := newBoard()
			b.start(t, 0)
			b.stop()
			time.Sleep(60 * day)
			b.start(t, 0)
			b.want(t, clock.Jumped)
			if b.Witness("a peer", time.Now().Add(-lag)); b.Believed() != agrees {
				t.Errorf("a witness %v behind: %+v", lag, b.Status())
			}
			synctest.Wait()
			if text, _ := b.saved.Load(); strings.HasPrefix(string(text), time.Now().UTC().Format(time.DateOnly)) != agrees {
				t.Errorf("a witness %v behind left %s saved", lag, text)
			}
		})
	}
}

func TestAWitnessIsRememberedUntilTheClockIsSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard()
		b.start(t, 10*year) // a first start, so this is believed and saved
		b.Witness("Tor", time.Now())
		b.want(t, "")
		time.Sleep(2 * day)
		b.set(0)
		b.want(t, "")
		b.start(t, 0)
		b.want(t, "")
	})
}

func TestNobodyCanConfirmATimeBeforeTheBuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard()
		b.start(t, -30*year)
		b.Witness("a peer", time.Now().Add(-30*year))
		if err := b.Confirm(); err == nil || !strings.Contains(err.Error(), "set it") {
			t.Error(err)
		}
		b.want(t, clock.BeforeBuild)
	})
}

func TestTheOwnersWordOutlastsAPowerCut(t *testing.T) {
	for _, off := range []time.Duration{-100 * day, 100 * day} {
		synctest.Test(t, func(t *testing.T) {
			b := newBoard()
			b.start(t, 0)
			b.start(t, off)
			b.stop()
			if err := b.Confirm(); err != nil {
				t.Fatal(err)
			}
			b.start(t, off)
			b.want(t, "")
		})
	}
}

func TestALongRunIsSavedAsItGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard()
		b.start(t, 0)
		time.Sleep(100*day + 30*time.Minute)
		synctest.Wait()
		text, _ := b.saved.Load()
		if saved, err := time.Parse(time.RFC3339, string(text)); err != nil || time.Since(saved) > time.Hour {
			t.Errorf("saved %s: %v", text, err)
		}
	})
}

func FuzzSavedTime(f *testing.F) {
	f.Add([]byte("2026-10-15T12:00:00Z"))
	f.Add([]byte("9999-12-31T23:59:59-23:00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var saved machine.RecordInMemory
		_ = saved.Save(text)
		g := clock.Open(clock.Options{Machine: time.Now, Saved: &saved, Log: slog.New(slog.DiscardHandler)})
		if err := g.Confirm(); err != nil || !g.Believed() {
			t.Fatalf("the owner cannot mend %q: %v", text, err)
		}
	})
}

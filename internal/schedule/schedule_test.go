package schedule_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/schedule"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// box has a clock that is off by so much from the bubble's time, which is the true one.
type box struct {
	*schedule.Scheduler
	guard       *clock.Guard
	off         atomic.Int64
	built       time.Time
	time, dates machine.RecordInMemory
	stop        func()
}

func newBox() *box { return &box{built: time.Now().Add(-day), stop: func() {}} }

func (b *box) start(t *testing.T, timers ...schedule.Timer) {
	b.stop()
	log := slog.New(slog.DiscardHandler)
	b.guard = clock.Open(clock.Options{
		Machine: func() time.Time { return time.Now().Add(time.Duration(b.off.Load())) }, Built: b.built, Saved: &b.time, Log: log,
	})
	b.Scheduler = schedule.Open(schedule.Options{Now: b.guard.Now, Clock: b.guard, Saved: &b.dates, Log: log})
	for _, timer := range timers {
		b.Add(timer)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { b.guard.Run(ctx) })
	running.Go(func() { b.Run(ctx) })
	b.stop = func() { cancel(); running.Wait() }
	synctest.Wait()
}

// runs notes when a timer ran, in true time since the test began.
type runs struct {
	began time.Time
	mu    sync.Mutex
	at    []time.Duration
}

func newRuns() *runs { return &runs{began: time.Now()} }

func (r *runs) note() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.at = append(r.at, time.Since(r.began))
	return len(r.at)
}

func (r *runs) every(name string, period time.Duration) schedule.Timer {
	return schedule.Timer{Name: name, Kept: true, Run: func(_ context.Context, now time.Time) (time.Time, error) {
		r.note()
		return now.Add(period), nil
	}}
}

func (r *runs) want(t *testing.T, at ...time.Duration) {
	t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.at, at) {
		t.Fatalf("ran at %v; want %v", r.at, at)
	}
}

func TestOnlyAKeptDateOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, kept, other := newBox(), newRuns(), newRuns()
		passing := other.every("passing", 10*day)
		passing.Kept = false
		b.start(t, kept.every("kept", 10*day), passing)
		time.Sleep(2 * day)
		b.start(t) // a run without the timer does not lose its date
		b.start(t, kept.every("kept", 10*day), passing)
		time.Sleep(11 * day)
		kept.want(t, 0, 10*day)
		other.want(t, 0, 2*day, 12*day)
		if list := b.List(); len(list) != 2 || list[0].Name != "kept" || !list[0].Due.Equal(kept.began.Add(20*day)) {
			t.Errorf("%+v", list)
		}
	})
}

func TestARandomMomentIsDrawnOnceAndPutOffOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := newBox(), newRuns()
		timer := r.every("renew", year)
		timer.First = func(now time.Time) time.Time { return now.Add(5 * day) }
		timer.Missed = func(now time.Time) time.Time { return now.Add(6 * time.Hour) }
		for range 8 { // on for an hour in each day
			b.start(t, timer)
			time.Sleep(time.Hour)
			b.stop()
			time.Sleep(day)
		}
		r.want(t, 6*(day+time.Hour))
	})
}

func TestAFailureIsTriedAgainEverMoreSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := newBox(), newRuns()
		b.start(t, schedule.Timer{Name: "post", Run: func(context.Context, time.Time) (time.Time, error) {
			if r.note() < 4 {
				return time.Time{}, errors.New("no source")
			}
			return time.Time{}, nil
		}})
		if list := b.List(); list[0].Failure != "no source" {
			t.Errorf("%+v", list)
		}
		time.Sleep(day)
		b.Wake("post")
		r.want(t, 0, time.Minute, 3*time.Minute, 7*time.Minute, day)
	})
}

func TestDoubtStopsWorkWhichGoesOnAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slow, quick := newBox(), newRuns(), newRuns()
		b.start(t, quick.every("quick", 2*time.Hour), schedule.Timer{Name: "slow", Run: func(ctx context.Context, _ time.Time) (time.Time, error) {
			slow.note()
			<-ctx.Done()
			return time.Time{}, ctx.Err()
		}})
		time.Sleep(150 * time.Minute)
		b.off.Store(int64(10 * year))
		time.Sleep(day - 150*time.Minute)
		b.Wake("quick")
		quick.want(t, 0, 2*time.Hour)
		b.off.Store(0)
		b.guard.Now()
		quick.want(t, 0, 2*time.Hour, day)
		slow.want(t, 0, day)
	})
}

func TestADateSetByAWrongClockIsSetAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := newBox(), newRuns()
		b.off.Store(int64(10 * year)) // with no saved time, this is believed
		b.start(t, r.every("renew", 20*day))
		time.Sleep(day)
		b.stop()
		b.off.Store(0)
		b.start(t, r.every("renew", 20*day))
		r.want(t, 0)
		b.guard.Witness("a peer", time.Now())
		time.Sleep(21 * day)
		r.want(t, 0, day, 21*day)
	})
}

func TestTenYears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, dice, began := newBox(), rand.New(rand.NewPCG(5, 6)), time.Now()
		between := func(least, most time.Duration) time.Duration {
			return least + time.Duration(dice.Int64N(int64(most-least)))
		}
		periods := []time.Duration{day, 25 * day, 545 * day}
		due, counts := make([]time.Time, len(periods)), make([]int, len(periods))
		var timers []schedule.Timer
		for i, period := range periods {
			timers = append(timers, schedule.Timer{Name: period.String(), Kept: true, Run: func(_ context.Context, now time.Time) (time.Time, error) {
				if !now.Equal(time.Now()) || now.Before(due[i]) {
					t.Errorf("the timer of %v, due %v, ran at %v and was told %v", period, due[i], time.Now(), now)
				}
				due[i] = now.Add(period)
				counts[i]++
				return due[i], nil
			}})
		}
		b.start(t, timers...)
		for time.Since(began) < 10*year {
			if dice.IntN(3) > 0 {
				b.stop()
				time.Sleep([]time.Duration{time.Minute, time.Hour, 3 * day, 45 * day}[dice.IntN(4)])
			}
			b.off.Store(int64([]time.Duration{0, 0, -30 * year, 10 * year}[dice.IntN(4)]))
			b.start(t, timers...)
			time.Sleep(between(time.Minute, 6*time.Hour))
			b.off.Store(0)
			b.guard.Witness("Tor", time.Now().Add(-2*time.Hour))
			time.Sleep(between(time.Minute, 60*day))
			synctest.Wait()
			for i := range due {
				if due[i].Before(time.Now()) {
					t.Fatalf("on %v the timer of %v is overdue since %v", time.Now(), periods[i], due[i])
				}
			}
		}
		if counts[0] < 2000 || counts[1] < 100 || counts[2] < 7 {
			t.Errorf("the timers ran %v times", counts)
		}
	})
}

func FuzzKeptDates(f *testing.F) {
	f.Add([]byte(`{"a":{"due":"2026-10-15T12:00:00Z","set":"2026-10-14T12:00:00Z","put_off":true}}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, file []byte) {
		synctest.Test(t, func(t *testing.T) {
			b, r := newBox(), newRuns()
			_ = b.dates.Save(file)
			b.start(t, r.every("a", day))
			b.Wake("a")
			if synctest.Wait(); !b.List()[0].Due.Equal(time.Now().Add(day)) {
				t.Fatalf("%+v", b.List())
			}
		})
	})
}

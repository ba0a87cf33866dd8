package schedule

import (
	"context"
	"sync"
	"time"
)

// Run runs the timers until ctx ends, and waits for those that are at work.
func (s *Scheduler) Run(ctx context.Context) {
	if s == nil {
		return
	}
	var working sync.WaitGroup
	defer working.Wait()
	for ctx.Err() == nil {
		changed := s.o.Clock.Changed()
		nap := s.startDue(ctx, &working)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-s.wake:
		case <-time.After(nap):
		}
	}
}

// startDue gives the time until the next timer is due.
func (s *Scheduler) startDue(ctx context.Context, working *sync.WaitGroup) (nap time.Duration) {
	// Asked twice, since a time read just before a doubt ends is not the true one.
	believed, now := s.o.Clock.Believed(), s.o.Now()
	believed = believed && s.o.Clock.Believed()
	s.mu.Lock()
	defer s.mu.Unlock()
	nap = longestNap
	for _, t := range s.timers {
		if t.stop != nil && !believed {
			t.stop()
		}
		if t.stop != nil || !believed {
			continue
		}
		if step := s.stepOf(t, now); step != nil {
			var stepCtx context.Context
			stepCtx, t.stop = context.WithCancel(ctx)
			working.Go(func() { s.finish(t, step(stepCtx)) })
		} else if !t.Due.IsZero() {
			nap = min(nap, t.Due.Sub(now))
		}
	}
	return nap
}

// outcome is what a step leaves: a date, or else a failure, or neither if it was cut short.
type outcome struct {
	date
	failure error
}

// stepOf gives what a timer has to do now, or nil. The caller holds mu.
func (s *Scheduler) stepOf(t *timer, now time.Time) func(context.Context) outcome {
	undated := t.Set.IsZero() || now.Before(t.Set.Add(-slack))
	switch {
	case t.woken:
	case undated && t.First != nil:
		return func(context.Context) outcome { return outcome{date: date{Due: t.First(now), Set: now}} }
	case undated:
	case t.Due.IsZero() || now.Before(t.Due):
		return nil
	case t.Missed != nil && !t.PutOff && now.After(t.Due.Add(slack)):
		return func(context.Context) outcome { return outcome{date: date{Due: t.Missed(now), Set: now, PutOff: true}} }
	}
	t.woken = false
	return func(ctx context.Context) outcome {
		next, err := t.Run(ctx, now)
		switch {
		case err == nil:
			return outcome{date: date{Due: next.Round(0), Set: now}}
		case ctx.Err() != nil:
			return outcome{}
		}
		return outcome{failure: err}
	}
}

func (s *Scheduler) finish(t *timer, o outcome) {
	now := s.o.Now()
	if o.failure != nil {
		s.o.Log.Warn("a timer's work failed, and will be tried again", "timer", t.Name, "error", o.failure)
	} else if t.Kept && !o.Set.IsZero() {
		s.kept.put(t.Name, o.date)
	}
	s.change(func() {
		t.stop()
		t.stop, t.failure = nil, o.failure
		switch {
		case o.failure != nil:
			// The kept date stays, so a restart tries again too.
			t.retry = min(max(2*t.retry, firstRetry), slowestRetry)
			t.date = date{Due: now.Add(t.retry), Set: now}
		case o.Set.IsZero():
			t.woken = true
		default:
			t.date, t.retry = o.date, 0
		}
	})
}

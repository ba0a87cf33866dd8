package desk_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
	"unseenet-box/internal/articletest"
)

var three = []string{"ann", "bob", "cat"}

// overdue is a stick of three identities that have 330 days left.
func overdue(h *desktest.Home) *desktest.Stick {
	s := stickOf(h, true, three...)
	h.Wait(400 * days)
	return s
}

// moments are in the order of the names, and zero for one that has none.
func moments(s *desktest.Stick, names ...string) (all []time.Time) {
	for _, name := range names {
		var moment time.Time
		if seconds, ok := s.Look("identities", name, "renew_at").Int64(); ok {
			moment = time.Unix(seconds, 0).UTC()
		}
		all = append(all, moment)
	}
	return all
}

// stay has it left in for a month, in which two moments all but never fall on one second.
func stay(h *desktest.Home, s *desktest.Stick) *desktest.Browser {
	h.Helper()
	b := h.Open(s)
	b.Post("/me/stay", "hours", "720")
	s.Becomes(sticks.Staying)
	return b
}

// rounds notes whom each round is for.
type rounds struct {
	mu  sync.Mutex
	all []string
}

func (r *rounds) part(d *desk.Desk) {
	d.AfterSync(func(_ context.Context, round *desk.Round) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		var names []string
		for _, id := range round.Identities {
			names = append(names, id.Name)
		}
		r.all = append(r.all, fmt.Sprint(names))
		return nil
	})
}

func (r *rounds) last() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all[len(r.all)-1]
}

// rests waits until a desk that the clock has called for has come and gone.
func rests(h *desktest.Home, s *desktest.Stick, done func() bool) {
	h.Helper()
	h.Until("the renewal is over", func() bool { return done() && s.View().State != sticks.Open })
}

func TestRFC0029Section11EachIdentityGetsItsOwnMomentWithinTheStay(t *testing.T) {
	seen := &rounds{}
	h := home(t, desktest.Options{Parts: []desk.Part{seen.part}})
	s := overdue(h)
	b := h.Open(s)
	b.Get("/me/").Says("Not safe to remove yet", "Leave it in", "Renew now", "could guess that they are one person's")
	shows(h, hw.StickBusy)
	expect(t, serials(h, three...), "1 1 1")

	began := h.Now()
	b.Post("/me/stay", "hours", "720")
	s.Becomes(sticks.Staying)
	expect(t, b.Get("/me/").Says("Leave the stick in", began.Add(30*days).Format("2 Jan 2006")).Lacks("bob").Path, "/sticks")
	shows(h, hw.Dark)
	h.Open(stickOf(h, true, "guest")).Eject() // the desk is free meanwhile

	drawn := moments(s, three...)
	want := []int{1, 1, 1}
	for _, moment := range slices.SortedFunc(slices.Values(drawn), time.Time.Compare) {
		if !moment.After(h.Now()) || moment.After(began.Add(30*days)) {
			t.Fatalf("the moments are %v", drawn)
		}
		i := slices.Index(drawn, moment)
		want[i]++
		h.Wait(moment.Sub(h.Now()))
		rests(h, s, func() bool { return moments(s, three[i])[0].IsZero() })
		expect(t, "["+serials(h, three...)+"]", fmt.Sprint(want))
		expect(t, seen.last(), "["+three[i]+"]")
	}
	s.Becomes(sticks.Done)
	shows(h, hw.SafeToRemove)
	expect(t, exists(pairingFile(s)), false)
	expect(t, len(h.Queue.Pairings()), 0)
}

func TestRenewNowSaysWhatItReveals(t *testing.T) {
	h := home(t, desktest.Options{})
	b := h.Open(overdue(h))
	b.Post("/me/stay", "hours", "9999").Says("choose a shorter one")
	b.Post("/me/renew")
	b.Settle().Get("/me/").Says("Safe to remove", "“ann”, “bob” and “cat” published at about the same time")
	expect(t, serials(h, three...), "2 2 2")
}

func TestOneIdentityThatIsDueIsNotAskedAbout(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, "ann", "bob")
	h.Wait(400 * days)
	h.Post(articletest.Manifest(t, articletest.Key("ann"), "inbox", h.Now(), `"type":"inbox","serial":5`))
	h.Open(s).Get("/me/").Says("Safe to remove").Lacks("same time")
	expect(t, serials(h, "ann", "bob"), "5 2")
}

func TestAStateWithNewsGoesOutAtOnceAndTheOthersWait(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann", "bob")
	h.Wait(400 * days)
	h.Open(s).Get("/me/").Says("one question")
	expect(t, serials(h, "ann", "bob"), "2 1")
}

func TestRFC0029Section4WhatIsOverdueIsNeverLeftToLapse(t *testing.T) {
	for name, leave := range map[string]func(*desktest.Home, *desktest.Stick){
		"ejected without an answer":  func(h *desktest.Home, s *desktest.Stick) { h.Open(s).Eject().Says("published at about the same time") },
		"left without an answer":     func(h *desktest.Home, s *desktest.Stick) { h.Open(s); h.Wait(time.Hour) },
		"ejected during the stay":    func(h *desktest.Home, s *desktest.Stick) { stay(h, s); h.Open(s).Eject() },
		"the button during the stay": func(h *desktest.Home, s *desktest.Stick) { stay(h, s); h.Queue.Press() },
		"the stay is over at a leap": func(h *desktest.Home, s *desktest.Stick) { stay(h, s); h.Wait(31 * days) },
		"pulled during the stay": func(h *desktest.Home, s *desktest.Stick) {
			stay(h, s)
			s.Pull()
			shows(h, hw.NeedsAttention)
			h.Browser().Get("/sticks").Says("taken out before the box had finished")
			h.Open(s.Plug().Becomes(sticks.Locked)).Eject()
		},
		"the box is restarted during the stay": func(h *desktest.Home, s *desktest.Stick) {
			stay(h, s)
			h.Restart()
			h.Open(s.Becomes(sticks.Locked)).Eject()
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := home(t, desktest.Options{Idle: 15 * time.Minute})
			s := overdue(h)
			leave(h, s)
			s.Becomes(sticks.Done)
			expect(t, serials(h, three...), "2 2 2")
			expect(t, exists(pairingFile(s)), false)
		})
	}
}

func TestAMomentComesBeforeTheExpiry(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, three...)
	h.Wait(730*days - 2*time.Hour)
	stay(h, s)
	for _, moment := range moments(s, three...) {
		if moment.IsZero() || moment.Sub(h.Now()) > time.Hour {
			t.Errorf("a moment is at %v, and it is now %v", moment, h.Now())
		}
	}
}

func TestAMomentThatFailsIsMadeUpWithoutALink(t *testing.T) {
	c, seen := &cable{}, &rounds{}
	h := home(t, desktest.Options{Dial: c.dial, Parts: []desk.Part{seen.part}})
	s := overdue(h)
	stay(h, s)
	until := s.View().Until
	c.out.Store(true)
	h.Wait(slices.MaxFunc(moments(s, three...), time.Time.Compare).Sub(h.Now()))
	s.Becomes(sticks.Troubled)
	c.out.Store(false)
	h.Wait(min(30*time.Second, until.Sub(h.Now())/2))
	if h.Now().Add(time.Hour).Before(until) { // else the stay is as good as over
		s.Becomes(sticks.Staying)
		expect(t, len(seen.last()), len("[ann]"))
	}
	h.Wait(31 * days)
	s.Becomes(sticks.Done)
	expect(t, serials(h, three...), "2 2 2")
}

func TestAPartWaitsForTheMomentToo(t *testing.T) {
	var mu sync.Mutex
	asked := map[string]time.Time{}
	h := home(t, desktest.Options{Parts: []desk.Part{func(d *desk.Desk) {
		d.AfterSync(func(_ context.Context, r *desk.Round) error {
			mu.Lock()
			defer mu.Unlock()
			for _, id := range r.Identities {
				if asked[id.Name].IsZero() && r.MayPublish(id) {
					asked[id.Name] = d.Now()
				}
			}
			return nil
		})
	}}})
	s := stickOf(h, true, "ann", "bob")
	stay(h, s)
	drawn := moments(s, "ann", "bob")
	for i, moment := range slices.SortedFunc(slices.Values(drawn), time.Time.Compare) {
		h.Wait(moment.Sub(h.Now()))
		rests(h, s, func() bool { mu.Lock(); defer mu.Unlock(); return len(asked) > i })
	}
	s.Becomes(sticks.Done)
	expect(t, fmt.Sprint(asked["ann"], asked["bob"]), fmt.Sprint(drawn[0], drawn[1]))
	expect(t, serials(h, "ann", "bob"), "1 1")
}

func TestAPairedStickUsesItsUsualStayButIsNotPutOffTwice(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, three...)
	pair(h, s, "hours", "8")
	h.Wait(300 * days)
	s.Plug().Becomes(sticks.Staying)
	drawn := moments(s, three...)
	for _, moment := range drawn {
		if !moment.After(h.Now()) || moment.Sub(h.Now()) > 8*time.Hour {
			t.Fatalf("the moments are %v, and it is now %v", drawn, h.Now())
		}
	}
	h.Restart()
	s.Becomes(sticks.Staying)
	expect(t, fmt.Sprint(moments(s, three...), serials(h, three...)), fmt.Sprint(drawn, "1 1 1"))
	s.Pull()
	h.Wait(300 * days)
	s.Plug().Becomes(sticks.Done)
	expect(t, serials(h, three...), "2 2 2")
}

func TestAPairedStickThatIsLeftInNeverLapses(t *testing.T) {
	c := &cable{}
	h := home(t, desktest.Options{Dial: c.dial})
	s := stickOf(h, true, "ann", "bob")
	pair(h, s)
	h.Wait(170 * days)
	s.Plug().Becomes(sticks.Done)
	for range 10 {
		dials := c.dials.Load()
		h.Wait(7 * days)
		rests(h, s, func() bool { return c.dials.Load() > dials })
	}
	expect(t, serials(h, "ann", "bob"), "2 2")
}

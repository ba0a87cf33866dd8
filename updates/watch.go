package updates

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	pollEvery = time.Second
	// provenAfter is how long a slot on trial, or standing in, must be well to be committed.
	provenAfter = 30 * time.Second
	// provenWithin is the time that it has for that (UN-RFC 0062 section 6.1, item 5).
	provenWithin = 10 * time.Minute
	// A fault fails a slot on trial after trialFault, and restarts a committed one after homeFault.
	trialFault = time.Minute
	homeFault  = 5 * time.Minute
	// settledAfter is how long a start must go well not to count as a crash.
	settledAfter = 10 * time.Minute
	// recoveredAfter takes its place after a fault, or one that comes late would restart the box for ever.
	recoveredAfter = time.Hour
	// forgivenAfter is how long a release must run well to earn a second chance again.
	forgivenAfter = 24 * time.Hour
	// maxNotes spares the card when a fault comes and goes.
	maxNotes = 12
)

// course is how this start has gone. It counts polls, so that no change of the clock matters.
type course struct {
	Health
	// wellFor and faultyFor are the present runs, and upFor is like wellFor but includes waiting for the owner.
	wellFor, faultyFor, upFor time.Duration
	// spent leaves out the waiting.
	spent     time.Duration
	lastFault string
	notes     int
	// reached is true once the box has had an address.
	reached bool
}

func (c *course) add(h Health) {
	// A box whose page has died cannot say that it is locked.
	h.Locked = h.Locked || h.AwaitsOwner || c.Locked && (h.Fault != "" || h.Starting)
	c.Health, c.lastFault, c.reached = h, cmp.Or(h.Fault, c.lastFault), c.reached || !h.Offline
	run := func(length *time.Duration, goesOn bool) {
		if *length += pollEvery; !goesOn {
			*length = 0
		}
	}
	waiting := h.Fault == "" && h.AwaitsOwner
	run(&c.faultyFor, h.Fault != "")
	run(&c.wellFor, h.Fault == "" && !h.Starting && !waiting)
	run(&c.upFor, c.wellFor > 0 || waiting)
	if !waiting {
		c.spent += pollEvery
	}
}

// failure is why a slot that has to prove itself has not, or empty while it still may.
func (c *course) failure() string {
	switch {
	case c.faultyFor >= trialFault:
		return clause(c.Fault)
	case c.spent >= provenWithin && c.wellFor == 0:
		return clause(cmp.Or(c.lastFault, "it was still starting after ten minutes"))
	}
	return ""
}

// Watch commits a slot that proves itself, and gives up one that does not. It returns when ctx ends or it has called restart.
// It never restarts a locked box: there the verdict waits for the next start, and Status has a Notice.
func (s *Slots) Watch(ctx context.Context, health func() Health, restart func(why string)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var c course
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.add(health())
		if why := s.judge(&c); why != "" && !c.Locked {
			restart(why)
			return
		}
	}
}

// judge gives the reason for a restart, if there is one. What it cannot save, it tries again at the next poll.
func (s *Slots) judge(c *course) (why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.online = !c.Offline; s.left || s.installing {
		return ""
	}
	switch s.role {
	case atHome:
		return s.judgeHome(c)
	case onTrial:
		return s.judgeTrial(c)
	case standingIn:
		return s.judgeStandIn(c)
	}
	return ""
}

func (s *Slots) judgeTrial(c *course) (why string) {
	failure := c.failure()
	if s.running != s.state.Spare {
		failure = clause(fmt.Sprintf("it turned out to be version %s for %s", s.running.Version, s.running.Board))
	}
	if failure == "" && s.cutOff(c) {
		return s.awaitNetwork(c)
	}
	if failure == "" && c.wellFor >= provenAfter {
		err := s.change(func(st *state) {
			if st.Last.Ending != FellBack {
				st.Excused = ""
			}
			st.swap()
			st.Fallback = true
			st.pardon(s.running.Version)
			st.Last = Outcome{s.running, Committed, fmt.Sprintf("Version %s passed its trial.", s.running.Version)}
		})
		if err == nil {
			s.role = atHome
		} else if c.wellFor >= provenWithin {
			failure = clause(err.Error())
		}
	}
	if failure == "" {
		s.note(c)
		return ""
	}
	_ = s.change(func(st *state) { st.failTrial(failure) }) // the script tries a slot once, whatever is saved
	return s.giveUp(failure)
}

// cutOff is true of a trial that may have lost the network, after which nobody could reach the box to replace it.
func (s *Slots) cutOff(c *course) bool { return s.state.WasOnline && !c.reached }

// awaitNetwork excuses the release once, since the router may be the cause.
func (s *Slots) awaitNetwork(c *course) (why string) {
	if c.spent < provenWithin {
		s.note(c)
		return ""
	}
	_ = s.change(func(st *state) { // the script tries a slot once, whatever is saved
		st.excuse(st.Spare.Version)
		st.endTrial(FailedTrial, "found no network in ten minutes. If the router was off or the cable out, install it again.")
	})
	return s.giveUp("it finds no network")
}

func (s *Slots) giveUp(failure string) (why string) {
	s.role = leaving
	why = fmt.Sprintf("Version %s does not work: %s.", s.running.Version, failure)
	s.notice = fmt.Sprintf("%s Restart the box to go back to version %s.", why, s.state.AtHome.Version)
	return why
}

func (s *Slots) judgeStandIn(c *course) (why string) {
	if c.wellFor >= provenAfter && s.change(s.fallBack) == nil {
		s.role = atHome
	}
	failure := c.failure()
	if failure == "" {
		return ""
	}
	// The fault is not the release's, so the box returns to the committed slot, if that loads at all, and stays.
	if s.neverLoaded() || s.change(func(st *state) { st.newRound(); st.Shared = true }) != nil {
		return ""
	}
	return s.giveUp(failure)
}

// neverLoaded is true of a stand-in that the script started before its turn.
func (s *Slots) neverLoaded() bool {
	round, starts := s.card.Tally()
	return !s.state.Fallback || round != s.state.Round || starts <= s.state.patience()
}

// fallBack commits the stand-in. A crash and a pulled plug look alike, so the newer release gets one more trial.
func (s *Slots) fallBack(st *state) {
	old := st.AtHome
	why := fmt.Sprintf("Version %s did not run well in %d starts in a row", old.Version, st.patience())
	neverLoaded := s.neverLoaded()
	if neverLoaded {
		why = fmt.Sprintf("Version %s could not be loaded from the card", old.Version)
	} else if st.Fault != "" {
		why += " (" + st.Fault + ")"
	}
	why += fmt.Sprintf(", so the box went back to version %s.", s.running.Version)
	st.swap()
	if neverLoaded {
		st.excuse(old.Version)
	} else if Newer(old.Version, s.running.Version) && st.excuse(old.Version) {
		st.Trial, st.WasOnline = true, s.online
		why += " Power cuts may be the cause, so it is tried once more at the next start."
	}
	st.Last = Outcome{old, FellBack, why}
}

func (s *Slots) judgeHome(c *course) (why string) {
	if s.state.Trial { // the round and the last words are the staged release's
		return ""
	}
	s.note(c)
	if c.upFor > 0 && c.upFor%settledAfter == 0 && (!s.afterFault || c.upFor >= recoveredAfter) {
		s.blamed, s.afterFault = false, false
		_ = s.change(func(st *state) {
			if round, _ := s.card.Tally(); round == st.Round || st.Fault != "" {
				st.newRound()
			}
			st.Shared = false
			if c.upFor >= forgivenAfter && st.Excused == s.running.Version {
				st.Excused = ""
			}
		})
	}
	// A restart is worth it only as a step towards a slot that may do better.
	if c.faultyFor >= homeFault && s.state.Fallback && !s.state.Shared {
		s.blamed = true
		return fmt.Sprintf("Version %s does not work: %s.", s.running.Version, clause(c.Fault))
	}
	return ""
}

// note leaves last words on the card, in case there is no time for them later.
func (s *Slots) note(c *course) {
	seen, fault := s.state.Seen, clause(c.Fault)
	switch {
	case s.role == onTrial && c.upFor > 0:
		seen = well
	case s.role == atHome && (fault == "" || !s.state.Fallback):
		return
	}
	if !s.blamed && c.notes < maxNotes && (seen != s.state.Seen || fault != s.state.Fault) {
		c.notes++
		_ = s.change(func(st *state) { st.Seen, st.Fault = seen, fault })
	}
}

// Blame leaves the reason for a restart that a fault is about to cause, so that the other slot can give it.
func (s *Slots) Blame(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.role == onTrial || s.role == atHome && s.state.Fallback {
		s.blamed = true
		_ = s.change(func(st *state) { st.Fault = clause(why) })
	}
}

// Leave comes before a restart or power-off that the owner asked for. Such a start is no crash, and a trial that it cuts short is run again.
func (s *Slots) Leave() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = true
	if s.blamed || s.role == leaving || s.role == standingIn {
		return nil
	}
	return s.change(func(st *state) {
		if st.Fault == "" || s.role == atHome {
			st.newRound()
		}
	})
}

package boot

import (
	"fmt"
	"time"

	"unseenet-box/updates"
)

const (
	// The page's process reports every few seconds, whatever else it does.
	longestSilence = 90 * time.Second
	// A locked box loses its keys with that process.
	longestLockedSilence = 10 * time.Minute
	// longestFault is how long that process has to mend a fault of its own.
	longestFault = 15 * time.Minute
	// longestAbsence is how long restarting that process is tried before the board is.
	longestAbsence = 5 * time.Minute
	// longestStall is far more than the slowest card takes over a read.
	longestStall = time.Minute
	// steadyLife is how long a process lives before its earlier deaths are forgotten.
	steadyLife = time.Minute
	// freshFor is how long a report vouches for a release: less than a trial must be well, so that one is not enough.
	freshFor = 20 * time.Second
	// mostShortLives in a row, each under longLife, are a fault of the release though the page is mostly there.
	mostShortLives, longLife = 5, 20 * time.Minute
)

// vigil is what init has seen of the page's process and of the card. It does no I/O, and is told the time.
type vigil struct {
	// strikes are the restarts in a row that did not help.
	strikes int

	// began is when the process was started, and zero while there is none.
	began time.Time
	// heard is the last report, or else the beginning of the vigil.
	heard   time.Time
	report  updates.Health
	faulted time.Time
	// faults counts the times that it was restarted for one.
	faults int
	// deaths counts those in a row, and why is the cause of the last.
	deaths int
	why    string
	// shortLives counts those in a row.
	shortLives int

	// answered is when the card last did.
	answered time.Time
	// damaged is when the kernel was first seen to have stopped writing to the data partition.
	damaged time.Time
}

func newVigil(strikes int, now time.Time) *vigil {
	return &vigil{strikes: strikes, heard: now, answered: now}
}

// up is true once the process that now runs has reported.
func (v *vigil) up() bool { return !v.began.IsZero() && v.heard.After(v.began) }

// failing is true of a process that restarting has not helped.
func (v *vigil) failing() bool { return v.deaths >= 2 }

func (v *vigil) hear(report updates.Health, now time.Time) {
	if report.Fault == "" || v.report.Fault == "" || !v.up() {
		v.faulted = now
	}
	if v.heard, v.report = now, report; v.up() && now.Sub(v.began) >= steadyLife {
		v.deaths = 0
	}
	if v.up() && now.Sub(v.began) >= longLife {
		v.shortLives = 0
	}
}

func (v *vigil) died(why string) {
	if v.up() && v.report.Fault != "" {
		v.faults++
	}
	v.began, v.why = time.Time{}, why
	v.deaths++
	v.shortLives++
}

// growing doubles a wait for each time that it was in vain.
func growing(first time.Duration, times int, longest time.Duration) time.Duration {
	return min(first<<min(max(times, 0), 16), longest)
}

func (v *vigil) silenceAllowed() time.Duration {
	if v.report.Locked && !v.report.AwaitsOwner {
		return longestLockedSilence
	}
	return longestSilence
}

// ailment says why the page's process should be restarted, and is "" while it should not.
func (v *vigil) ailment(now time.Time) string {
	switch {
	case v.began.IsZero():
		return ""
	case min(now.Sub(v.began), now.Sub(v.heard)) > v.silenceAllowed():
		return "it stopped answering"
	case v.up() && v.report.Fault != "" && !v.report.Locked && now.Sub(v.faulted) > growing(longestFault, v.faults, 24*time.Hour):
		return v.report.Fault
	}
	return ""
}

// hang says why the watchdog must no longer be fed, and is "" while it may be.
func (v *vigil) hang(now time.Time) string {
	patience := func(first time.Duration) time.Duration { return growing(first, 2*v.strikes, 24*time.Hour) }
	switch {
	case now.Sub(v.answered) > patience(longestStall):
		return "the card had stopped answering"
	case now.Sub(v.heard) > patience(longestAbsence)+v.silenceAllowed()-longestSilence:
		return "its program had stopped answering, and starting that again did not help"
	// The next start checks the file system. A locked box still serves what it has, and its owner is told.
	case !v.damaged.IsZero() && !v.report.Locked && now.Sub(v.damaged) > patience(longestStall):
		return "the data on the card needed a check"
	}
	return ""
}

// health is what the slots are judged by.
func (v *vigil) health(now time.Time) updates.Health {
	h := v.report
	switch {
	case v.failing() || v.shortLives >= mostShortLives:
		return updates.Health{Locked: h.Locked, Fault: fmt.Sprintf("the box's program keeps stopping: %s", v.why)}
	case !v.up() || h.Fault == "" && now.Sub(v.heard) > freshFor:
		return updates.Health{Locked: h.Locked, Starting: true}
	}
	return h
}

// well is a box that has no need of the patience that it has earned.
func (v *vigil) well(now time.Time) bool {
	return v.up() && v.deaths == 0 && v.damaged.IsZero() && now.Sub(v.began) > time.Hour
}

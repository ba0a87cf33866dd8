package card

import (
	"cmp"
	"time"

	"unseenet-box/internal/manifest"
)

// The assumptions behind the card's life, unless its maker's endurance is set: a cheap card's
// cells take this many erasures, and it writes this many octets for each that it is given.
const (
	cycles        = 500
	amplification = 10

	// leastCounted is how long must have been counted before there is a rate.
	leastCounted = time.Hour
	daysInRate   = 30
)

// Status is how the card is doing.
type Status struct {
	// Size is what the store may take. Chosen is set if that is the owner's, and not what the disk has.
	Size   int64
	Chosen bool
	// Days is the window now, and FullDays the one that the owner set.
	Days, FullDays int64
	// GivenUpTo is the Date of the newest post that went for want of room, or zero.
	GivenUpTo time.Time
	// Archive is set for one. Remembered is set if only the store says so.
	Archive, Remembered bool
	// Cause says why new articles are put off, and what helps; "" if they are not.
	Cause string
	Wear  Wear
}

// Wear is what the card has been through, in octets.
type Wear struct {
	// Days counts the last on which the node ran, as far as they are kept.
	Days         int
	Today, Total int64
	// PerDay is the mean for 24 hours of running, and 0 until an hour has been counted.
	PerDay int64
	// Endurance is what the card is taken to bear in all.
	Endurance int64
	// Years is how long the rest of that lasts at PerDay; without that it means nothing.
	Years float64
}

// Status writes nothing.
func (c *Card) Status() Status {
	s, window := c.o.Settings, c.o.Judge.Retention()
	status := Status{
		Days: int64(window / manifest.Day), FullDays: int64(s.Retention / manifest.Day), GivenUpTo: c.o.Store.Floors().Posts,
		Archive: s.Card.Archive, Remembered: s.Card.Archive && !s.Card.ArchiveSaid,
	}
	full := c.o.Store.Stats().Full
	c.mu.Lock()
	defer c.mu.Unlock()
	if status.Size, status.Chosen = c.size, c.size == s.Card.Size && c.size > 0; full {
		status.Cause = causeOf(c.pressure)
	}
	c.ledger.book(c.o.Meter(), c.o.Now())
	status.Wear = c.ledger.wear(cmp.Or(s.Card.Endurance, c.ledger.last.Capacity*cycles/amplification))
	return status
}

func (l *ledger) wear(endurance int64) Wear {
	w := Wear{Days: len(l.Days), Today: l.today().written(), Total: l.Total, Endurance: endurance}
	var written, seconds float64
	for _, day := range l.Days[max(0, len(l.Days)-daysInRate):] {
		written, seconds = written+float64(day.written()), seconds+float64(day.Seconds)
	}
	if seconds >= leastCounted.Seconds() {
		w.PerDay = int64(written / seconds * manifest.Day.Seconds())
	}
	if w.PerDay > 0 {
		w.Years = float64(max(endurance-l.Total, 0)) / float64(w.PerDay) / 365.25
	}
	return w
}

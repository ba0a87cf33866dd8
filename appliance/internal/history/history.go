// Package history remembers a day and a month of a box's figures, for its charts.
package history

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	day                   = 24 * time.Hour
	hoursShown, daysShown = 24, 30
	// More are kept than shown, so that a spell of a wrong date pushes out nothing that counts.
	hoursKept, daysKept = 28, 34
	// A box that takes articles is writing to its card anyway. An idle one is spared.
	saveWhenBusy, saveWhenIdle = time.Hour, 6 * time.Hour
)

// Version is that of Saved.
const Version = 1

// Sample is one look at the node.
type Sample struct {
	At time.Time
	// Believed is set if At is to be.
	Believed bool
	// Taken and Written count articles and octets since the store was made. Used is its size.
	Taken, Written, Used int64
	// TakenBefore is what Taken was when the node started.
	TakenBefore int64
	// Repairs changes with each.
	Repairs uint64
}

// Span is an hour or a day, by UTC.
type Span struct {
	// Start is in Unix seconds.
	Start int64 `json:"start"`
	// Taken and Written are what was added during it, and Used is the size at its end.
	Taken   int64 `json:"taken"`
	Written int64 `json:"written"`
	Used    int64 `json:"used"`
	// Seen is false if the box was off all the while, or its clock in doubt.
	Seen bool `json:"-"`
}

// Saved is what outlasts a restart.
type Saved struct {
	Hours      []Span    `json:"hours"`
	Days       []Span    `json:"days"`
	Repairs    uint64    `json:"repairs"`
	RepairedAt time.Time `json:"repaired_at,omitzero"`
}

// Store keeps a Saved.
type Store interface {
	Load() (Saved, error)
	Save(Saved) error
}

// History is safe for concurrent use.
type History struct {
	store Store
	log   *slog.Logger
	// saving is taken first, so that a slow card holds up no reader.
	saving sync.Mutex

	mu   sync.Mutex
	kept Saved
	// last is the sample that the counts go on from, and nil before the first of this run.
	last    *Sample
	savedAt time.Time
	// due is how long after savedAt what has changed is to be saved, or 0 if nothing has.
	due time.Duration
}

// Open begins anew if what was saved cannot be read.
func Open(store Store, log *slog.Logger) *History {
	saved, err := store.Load()
	if err != nil {
		saved = Saved{}
		log.Warn("the figures behind the charts cannot be read, so the charts begin anew", "error", err)
	}
	return &History{store: store, log: log, kept: saved, savedAt: time.Now()}
}

// Add books a sample, and never waits for the card. What happens while the clock is in doubt is booked once it is believed.
func (h *History) Add(s Sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A node takes articles before anybody has looked at it.
	h.last = cmp.Or(h.last, &Sample{Taken: s.TakenBefore, Written: s.Written})
	// A repair is dated again until the clock is believed, or its notice might be over before anybody saw it.
	repaired := s.Repairs > h.kept.Repairs
	if repaired {
		h.kept.RepairedAt = s.At
	}
	if !s.Believed {
		return
	}
	// A node that was killed may go on from lower counts.
	more := Span{Taken: max(s.Taken-h.last.Taken, 0), Written: max(s.Written-h.last.Written, 0), Used: s.Used}
	h.kept.Hours = add(h.kept.Hours, s.At.Truncate(time.Hour).Unix(), more, hoursKept)
	h.kept.Days = add(h.kept.Days, s.At.Truncate(day).Unix(), more, daysKept)
	h.last, h.kept.Repairs = &s, s.Repairs
	if h.due = cmp.Or(h.due, saveWhenIdle); more.Taken > 0 {
		h.due = saveWhenBusy
	}
	if repaired {
		h.savedAt = time.Time{} // so that saving is due at once
	}
}

// SaveIfDue spares the card.
func (h *History) SaveIfDue() {
	h.mu.Lock()
	due := h.due != 0 && time.Since(h.savedAt) >= h.due
	h.mu.Unlock()
	if due {
		h.Save()
	}
}

// add drops spans in the order in which they came, and not by their dates, which a wrong clock may have given.
func add(spans []Span, start int64, more Span, keep int) []Span {
	i := slices.IndexFunc(spans, func(s Span) bool { return s.Start == start })
	if i < 0 {
		spans = append(spans[max(0, len(spans)+1-keep):], Span{Start: start})
		i = len(spans) - 1
	}
	spans[i].Taken += more.Taken
	spans[i].Written += more.Written
	spans[i].Used = more.Used
	return spans
}

// Save writes what has changed. A failure is only logged, and made good by the next.
func (h *History) Save() {
	h.saving.Lock()
	defer h.saving.Unlock()
	h.mu.Lock()
	saved, changed := h.kept, h.due != 0
	saved.Hours, saved.Days = slices.Clone(h.kept.Hours), slices.Clone(h.kept.Days)
	h.savedAt, h.due = time.Now(), 0
	h.mu.Unlock()
	if !changed {
		return
	}
	if err := h.store.Save(saved); err != nil {
		h.log.Warn("the figures behind the charts cannot be saved; check that the card has room", "error", err)
	}
}

// Day gives the hours up to now, the oldest first.
func (h *History) Day(now time.Time) []Span {
	h.mu.Lock()
	defer h.mu.Unlock()
	return upTo(now, h.kept.Hours, time.Hour, hoursShown)
}

// Month gives the days up to now, the oldest first.
func (h *History) Month(now time.Time) []Span {
	h.mu.Lock()
	defer h.mu.Unlock()
	return upTo(now, h.kept.Days, day, daysShown)
}

func upTo(now time.Time, known []Span, length time.Duration, count int) []Span {
	spans := make([]Span, count)
	for i := range spans {
		start := now.Truncate(length).Add(time.Duration(i+1-count) * length).Unix()
		spans[i].Start = start
		if at := slices.IndexFunc(known, func(s Span) bool { return s.Start == start }); at >= 0 {
			spans[i] = known[at]
			spans[i].Seen = true
		}
	}
	return spans
}

// Repaired is when the store was last seen to have mended itself, or zero.
func (h *History) Repaired() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.kept.RepairedAt
}

package engine

import (
	"cmp"
	"time"

	"unseenet-box/internal/manifest"
)

const (
	// Pairs are remembered for leastMemory, and for memoryMargin beyond the group's retention.
	leastMemory  = 400 * manifest.Day
	memoryMargin = 30 * manifest.Day
	// A retraction of an unknown message is mostly for another group.
	retractionLife = 30 * manifest.Day
	asideLife      = 90 * manifest.Day
)

// prune forgets, once a day, what no node or inbox can still hold. Export records and opt-outs are kept for good.
func (e *Engine) prune() {
	now := e.o.Now()
	if now.Sub(e.pruned).Abs() < manifest.Day {
		return
	}
	e.pruned = now
	memory := max(leastMemory, e.manifest.Retention+memoryMargin)
	// What was restored has no time yet.
	stale := func(seen time.Time) bool { return !seen.IsZero() && now.Sub(seen) > memory }
	for id, o := range e.origins.All() {
		if o.Seen.IsZero() {
			e.putOrigin(id, o)
		} else if stale(later(o.Seen, o.Time)) && o.Queued == "" {
			e.state.Forgotten = later(e.state.Forgotten, cmp.Or(o.Time, o.Seen)) // a pair from the group has no foreign time
			e.origins.Delete(id)
		}
	}
	for id, n := range e.notes.All() {
		if n.Seen.IsZero() {
			n.Seen = now
			e.notes.Put(id, n)
		} else if stale(n.Seen) {
			e.notes.Delete(id)
		}
	}
	for key, s := range e.sequels.All() {
		if stale(s.Seen) {
			e.sequels.Delete(key)
		}
	}
	for key, t := range e.tallies.All() {
		if stale(t.Seen) {
			e.tallies.Delete(key)
			e.unshown.Delete(key)
		}
	}
	for key, seen := range e.retracted.All() {
		if now.Sub(seen) > retractionLife {
			e.retracted.Delete(key)
			e.state.Retracted--
		}
	}
	for id, imported := range e.watched.All() {
		if now.Sub(imported) > e.profile.Authority {
			e.watched.Delete(id)
		}
	}
	for key, a := range e.asides.All() {
		if now.Sub(a.At) > asideLife {
			e.forgetAside(key, a)
		}
	}
}

package engine

import (
	"slices"
	"time"

	"unseenet-box/internal/keys"
)

// lastWords is how long a removed gateway's cancels may still be on their way here.
const lastWords = 6 * time.Hour

// noteLeavers follows a reading of the group to its end.
func (e *Engine) noteLeavers() {
	for _, key := range e.state.Gateways {
		name := key.Fingerprint()
		if slices.Contains(e.gateways, key) {
			delete(e.state.Left, name)
		} else if e.state.Left[name].IsZero() {
			if e.state.Left == nil {
				e.state.Left = map[string]time.Time{}
			}
			e.state.Left[name], e.stateMatters = e.o.Now(), true
		}
	}
}

// cancelsAsGateway tells whether a key's cancel is believed. A node takes anybody's for an article that it lacks.
func (e *Engine) cancelsAsGateway(key keys.Public) bool {
	left := e.state.Left[key.Fingerprint()]
	return slices.Contains(e.gateways, key) || e.wasGateway(key) && (left.IsZero() || e.o.Now().Sub(left) < lastWords)
}

// noteAbsence finds the time in which other gateways' imports may have come and expired while this one was away.
func (e *Engine) noteAbsence() {
	s, now := &e.state, e.o.Now()
	if now.Sub(s.Looked).Abs() < e.manifest.Retention/8 {
		return
	}
	if kept := now.Add(time.Hour - e.manifest.Retention); s.Looked.After(now) { // the clock was ahead
		s.UnseenFrom, s.UnseenTo = time.Time{}, time.Time{}
	} else if !s.Looked.IsZero() && s.Looked.Before(kept) && len(s.Gateways) > 1 {
		s.UnseenFrom, s.UnseenTo = s.Looked.Add(-listingMargin), kept
		var waited []string
		for _, w := range e.queue.All() {
			waited = append(waited, w.ID)
		}
		for _, id := range waited {
			if o, _ := e.origins.Get(id); e.unseen(o.Time) {
				e.park(id, aside{Aside: Aside{Releasable: true, Why: whileAway}})
			}
		}
	}
	s.Looked, e.stateMatters = now, true
}

const whileAway = "it is from when this gateway was away, and another's import of it may have expired since"

func (e *Engine) unseen(t time.Time) bool {
	return t.After(e.state.UnseenFrom) && t.Before(e.state.UnseenTo)
}

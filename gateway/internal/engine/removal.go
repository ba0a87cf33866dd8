package engine

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// maxAsked ids go into one question to the source.
	maxAsked = 500 - maxAnchors
	// The source is asked about watchedPerInterval imports in each interval, on average.
	watchedPerInterval = 100
	maxMissing         = 1000
	// fresh is how long a listing stands for what the source has now.
	fresh = 2 * time.Second
)

// unserved gives those of the ids that the source lacks. A source that serves nothing at all proves nothing.
func (e *Engine) unserved(ctx context.Context, ids []string) (missing []string, err error) {
	alive := false
	for part := range slices.Chunk(ids, maxAsked) {
		asked := slices.Concat(part, e.state.Anchors)
		slices.Sort(asked)
		served, err := e.o.Source.Serves(ctx, slices.Compact(asked))
		if err != nil {
			return nil, fmt.Errorf("asking the source what it still has: %w", err)
		}
		alive = alive || len(served) > 0
		for _, id := range part {
			if !slices.Contains(served, id) {
				missing = append(missing, id)
			}
		}
	}
	if !alive {
		return nil, nil
	}
	return missing, nil
}

// checkServed cancels imports that the source has not served on two passes in a row (UN-RFC 0023 section 4.5).
func (e *Engine) checkServed(ctx context.Context) error {
	now := e.o.Now()
	if e.profile.Authority == 0 || e.asked || e.stamped(e.checked).After(now) {
		return nil
	}
	e.asked = true
	var ids []string
	for id, imported := range e.watched.All() {
		if now.Sub(imported) < e.profile.Authority {
			ids = append(ids, id)
		}
	}
	missing, err := e.unserved(ctx, ids)
	var once []string
	for _, id := range missing {
		if slices.Contains(e.state.Missing, id) {
			e.withdraw(id, bySource, now)
		} else if len(once) < maxMissing {
			once = append(once, id)
		}
	}
	e.stateMatters = e.stateMatters || !slices.Equal(once, e.state.Missing)
	if e.state.Missing = once; err == nil {
		// A busy source wakes the gateway often, and two looks in one second are one.
		e.checked = now.Add(min(e.o.Policy.Interval*time.Duration(1+len(ids)/watchedPerInterval), time.Hour))
	}
	return err
}

// stillThere leaves out of a batch what the source has lost since it was listed, as after a stagger or slow postage.
func (e *Engine) stillThere(ctx context.Context, batch []signed) ([]signed, error) {
	if e.o.Now().Sub(e.listed) > fresh {
		if err := e.list(ctx); err != nil {
			return nil, err
		}
	}
	var ids []string
	for _, s := range batch {
		if _, w, ok := e.waitingFor(s.id); ok && e.profile.Authority > 0 && (w.Missed || e.o.Now().Sub(w.Seen) > fresh) {
			ids = append(ids, s.id)
		}
	}
	missing, err := e.unserved(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		key, w, _ := e.waitingFor(id)
		lacks := slices.Contains(missing, id)
		if lacks && w.Missed {
			e.withdraw(id, bySource, e.o.Now())
			continue
		}
		w.Missed = lacks
		e.queue.Put(key, w)
	}
	return slices.DeleteFunc(batch, func(s signed) bool { return slices.Contains(missing, s.id) }), nil
}

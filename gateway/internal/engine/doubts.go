package engine

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
)

// A node drops a cancelled article with its origin pair. If the owner cancels an import, and no gateway that knew
// the pair has named it since, the cancel is all that is left. It is a doubt, and the messages that it may
// mean are set aside rather than imported again.

const (
	maxDoubts = 256
	// decoys are messages with a wrong time, which can stand where the cancelled one is looked for.
	decoys = 8
)

func (e *Engine) doubt(target article.ID, date time.Time, n *note) {
	if len(e.state.Doubts) < maxDoubts {
		e.state.Doubts, n.Doubted = append(e.state.Doubts, doubt{target, date, !e.state.Listed}), true
	}
}

// explain ends the doubt about a Message-ID, and frees the messages that no other doubt holds.
func (e *Engine) explain(id article.ID, n *note) {
	if !n.Doubted {
		return
	}
	n.Doubted = false
	e.state.Doubts = slices.DeleteFunc(e.state.Doubts, func(d doubt) bool { return d.Target == id })
	e.release(func(a aside) bool {
		return len(a.Doubts) > 0 && !slices.ContainsFunc(a.Doubts, func(other article.ID) bool { return other != id && e.note(other).Doubted })
	})
}

func (e *Engine) cover(t time.Time) {
	if !t.After(e.o.Now()) {
		e.state.CoveredFrom, e.state.CoveredTo = earlier(e.state.CoveredFrom, t), later(e.state.CoveredTo, t)
	}
}

// resolveDoubts tells whether there were any. Gateways import in order, so a cancelled import is a gap among
// the others, or else lies next to them.
func (e *Engine) resolveDoubts() bool {
	if len(e.state.Doubts) == 0 {
		return false
	}
	var targets []article.ID
	var last time.Time
	room := len(e.state.Doubts)
	// No other gateway will put a lone one's wrong guess right, so one that has lost its journal guesses widely.
	if len(e.state.Gateways) == 1 && slices.ContainsFunc(e.state.Doubts, func(d doubt) bool { return d.Rebuilding }) {
		room += decoys
	}
	for _, d := range e.state.Doubts {
		targets, last = append(targets, d.Target), later(last, d.Date.Add(dateStep))
	}
	var before, gaps, after []string
	for _, w := range e.queue.All() {
		switch o, _ := e.origins.Get(w.ID); {
		case w.Released || !o.Time.Before(last):
		case o.Time.Before(e.state.CoveredFrom):
			before = append(before[max(0, len(before)+1-room):], w.ID)
		case !o.Time.After(e.state.CoveredTo) && len(gaps) < maxDoubts:
			gaps = append(gaps, w.ID)
		case len(after) < room:
			after = append(after, w.ID)
		}
	}
	left := max(0, room-len(gaps))
	before = before[max(0, len(before)-left):]
	after = after[:min(len(after), left-len(before))]
	for _, id := range slices.Concat(before, gaps, after) {
		e.park(id, aside{Doubts: targets, Aside: Aside{
			Releasable: true, Why: "the group's owner has cancelled an article that this gateway never saw, and it may have been this one",
		}})
	}
	e.state.Doubts, e.stateMatters = nil, true
	return true
}

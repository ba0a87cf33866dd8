package peering

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
)

// expressSize is how many of the newest arrivals may pass a backlog at a time.
const expressSize = 256

// express lets new articles pass a backlog if they need nothing that is in it.
// It promises nothing: the queue comes to the same articles in its time.
type express struct {
	queue   *queue
	read    uint64
	waiting []*offer
}

// ready gives what is to be offered now, and else how long it is until something may be.
// answered is what the peer is known to have had its say on.
func (e *express) ready(now time.Time, answered map[article.ID]bool) (batch []*offer, wait time.Duration, err error) {
	if err := e.fill(now); err != nil {
		return nil, 0, err
	}
	wait = day
	e.waiting = slices.DeleteFunc(e.waiting, func(o *offer) bool {
		switch {
		case o.Seq <= e.queue.read:
		case o.due.After(now):
			wait = min(wait, o.due.Sub(now))
			return false
		case e.mayPass(o, answered):
			batch = append(batch, o)
		}
		return true
	})
	return batch, wait, nil
}

func (e *express) fill(now time.Time) error {
	q, last := e.queue, e.queue.node.Store.LastSeq()
	if !q.full() && last < q.read+window {
		return nil
	}
	e.read = max(e.read, q.read, last-min(last, expressSize))
	entries, err := q.node.Store.Arrivals(e.read, expressSize)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		e.read = entry.Seq
		o, err := q.offerOf(entry)
		if err != nil {
			return err
		}
		if o != nil && o.role == plain && len(e.waiting) < window/2 {
			o.due = q.ownTime(o, o.Received, now)
			e.waiting = append(e.waiting, o)
		}
	}
	return nil
}

// mayPass says no in doubt.
func (e *express) mayPass(o *offer, answered map[article.ID]bool) bool {
	q := e.queue
	group, err := q.node.Store.Group(o.Group)
	if err != nil || q.node.Judge.Awaits(o.ID) {
		return false
	}
	state := []article.ID{group.Manifest}
	if o.encrypted {
		if state, err = q.node.Judge.State(group); err != nil {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Concat(state, o.needs), func(id article.ID) bool {
		entry, err := q.node.Store.Entry(id)
		return q.byID[id] != nil || err == nil && entry.Seq > q.read && !answered[id]
	})
}

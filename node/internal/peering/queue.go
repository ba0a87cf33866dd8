package peering

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

const (
	// window is how many offers a queue holds in memory. The rest wait in the store.
	window = 8192
	// firstRetry doubles up to lastRetry for an article that the peer puts off.
	firstRetry, lastRetry = 15 * time.Second, time.Hour
	// keepTrying is twice as long as any node is known to wait for a missing manifest.
	keepTrying = 12 * time.Hour
	// loyalTries is how often an article is put off before those that only name it go on without it.
	loyalTries = 3
	blobPoll   = time.Second
)

// queue decides what a peer is offered and when. It is a cursor over the store's
// arrivals, with those that were read and are not settled.
type queue struct {
	*peer
	// read is the last Seq that was looked at.
	read    uint64
	waiting []*offer // by Seq
	byID    map[article.ID]*offer
	groups  map[string]groupOrder
	// taken counts the articles that the peer took.
	taken int
}

// groupOrder is what the next article of a group must not overtake.
type groupOrder struct {
	ruling *offer
	// latest is when the last of its articles is due, and cancelled when the last cancel is.
	latest, cancelled time.Time
}

func newQueue(p *peer, b bookmark) (*queue, error) {
	q := &queue{peer: p, read: min(uint64(b.Cursor), p.node.Store.LastSeq()), byID: map[article.ID]*offer{}, groups: map[string]groupOrder{}}
	var behind []*offer
	for _, item := range b.putOff {
		o, err := p.describe(item.ID)
		if err != nil {
			return nil, err
		}
		if o == nil || o.Seq > q.read || !p.sends(o) {
			continue
		}
		if o.putOffAt = p.node.Now(); item.Since != 0 {
			o.putOffAt = time.Unix(item.Since, 0)
		}
		behind = append(behind, o)
	}
	slices.SortFunc(behind, func(a, b *offer) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, o := range slices.CompactFunc(behind, func(a, b *offer) bool { return a.ID == b.ID }) {
		q.add(o, p.node.Now())
	}
	return q, nil
}

// sends follows UN-RFC 0005 section 5.2.
func (p *peer) sends(o *offer) bool { return !o.fromPeer && p.sendsGroup(o.Group) }

// sendsGroup lets no pattern leave out the network's own groups (UN-RFC 0055 section 6).
func (p *peer) sendsGroup(group string) bool {
	return p.Groups.Match(group) || p.node.Judge.Mandatory(group)
}

// offerOf gives nil for an arrival that is not for this peer.
func (p *peer) offerOf(e store.Entry) (*offer, error) {
	if !p.sendsGroup(e.Group) {
		return nil, nil // without reading it
	}
	o, err := p.describe(e.ID)
	if o == nil || !p.sends(o) {
		return nil, err
	}
	return o, nil
}

// bookmark stops before the first offer that was never put off, or that is one too many to list.
func (q *queue) bookmark() bookmark {
	b := bookmark{bookmarkHead: bookmarkHead{Cursor: int64(q.read)}}
	for _, o := range q.waiting {
		if o.putOffAt.IsZero() || len(b.putOff) == maxPutOff {
			b.Cursor = int64(o.Seq) - 1
			break
		}
		b.putOff = append(b.putOff, putOff{o.ID, o.putOffAt.Unix()})
	}
	return b
}

func (q *queue) full() bool { return len(q.waiting) > window-batchSize }

// fill reads a batch of arrivals, and tells whether it could read more at once.
func (q *queue) fill(now time.Time) (more bool, err error) {
	if q.full() {
		return false, nil
	}
	entries, err := q.node.Store.Arrivals(q.read, batchSize)
	if err != nil {
		return false, err
	}
	for _, e := range entries {
		o, err := q.offerOf(e)
		if err != nil {
			return false, err
		}
		if o != nil {
			q.add(o, now)
		}
		q.read = e.Seq
	}
	return len(entries) == batchSize, nil
}

// ownTime is when an article that is free to go since then has waited its random delay.
func (p *peer) ownTime(o *offer, since, now time.Time) time.Time {
	if o.prompt {
		return now // UN-RFC 0008 section 3.2
	}
	delay := p.dice.delay(o.ID)
	return now.Add(min(since.Add(delay).Sub(now), delay)) // since is ahead if the clock was set back
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// add queues an offer for its own time, or for that of the last one that it must follow.
func (q *queue) add(o *offer, now time.Time) {
	o.due, o.blobsLate = q.ownTime(o, o.Received, now), q.node.Judge.Awaits(o.ID)
	group := q.groups[o.Group]
	if group.ruling != nil {
		o.needs = append(o.needs, group.ruling.ID)
	}
	if chain := q.groups[o.ripe].ruling; chain != nil && !o.prompt {
		o.needs = append(o.needs, chain.ID) // a chat line does not wait, but takes the chain along
	}
	o.needs = slices.DeleteFunc(o.needs, func(id article.ID) bool { return q.byID[id] == nil })
	for _, id := range o.needs {
		if need := q.byID[id]; need.tries == 0 {
			o.due = latest(o.due, need.due)
		}
	}
	switch o.role {
	case cancelling:
		group.cancelled = latest(group.cancelled, o.due)
	case reacting:
		o.due = latest(o.due, group.cancelled)
	case ruling, founding:
		o.due, group.ruling = latest(o.due, group.latest), o
	case plain:
	}
	group.latest = latest(group.latest, o.due)
	q.groups[o.Group], q.byID[o.ID], q.waiting = group, o, append(q.waiting, o)
}

// ready gives what is to be offered now, in order, and else how long it is until something may be.
func (q *queue) ready(now time.Time) (batch []*offer, wait time.Duration) {
	wait = day
	going := map[article.ID]bool{}
	holdsBack := func(id article.ID) bool {
		need := q.byID[id]
		return need != nil && !going[id] && (need.role == founding || need.tries < loyalTries)
	}
	for _, o := range q.waiting {
		if o.blobsLate && !o.due.After(now) {
			q.awaitBlobs(o, now)
		}
		if o.due.After(now) {
			wait = min(wait, o.due.Sub(now))
		} else if !slices.ContainsFunc(o.needs, holdsBack) {
			going[o.ID] = true
			if batch = append(batch, o); len(batch) == batchSize {
				break
			}
		}
	}
	return batch, wait
}

// awaitBlobs starts the delay anew once the blobs have come or are given up (UN-RFC 0027 section 6.3).
func (q *queue) awaitBlobs(o *offer, now time.Time) {
	if q.node.Judge.Awaits(o.ID) {
		o.due = now.Add(blobPoll)
	} else {
		o.due, o.blobsLate = q.ownTime(o, now, now), false
	}
}

// settle takes in the verdicts on a batch, and tells whether any offer moved on.
func (q *queue) settle(batch []*offer, got verdicts, now time.Time) (moved bool) {
	isWaiting := func(id article.ID) bool { return q.byID[id] != nil }
	for _, o := range batch {
		v := got[o.ID]
		switch {
		case v == refused && (got.putOffAny(o.needs) || slices.ContainsFunc(o.needs, isWaiting)):
			q.putOff(o, now) // the peer judged it without what it needs
		case v.final():
			delete(q.byID, o.ID)
		case v == later, v == brokeOff && o.suspect:
			q.putOff(o, now)
		default:
			o.suspect = o.suspect || v == brokeOff
			continue
		}
		if moved = true; v == taken {
			q.taken++
		}
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(o *offer) bool { return !isWaiting(o.ID) })
	maps.DeleteFunc(q.groups, func(_ string, g groupOrder) bool {
		return !g.latest.After(now) && (g.ruling == nil || !isWaiting(g.ruling.ID))
	})
	return moved
}

// putOff gives up on an article only if the peer has been taking others: one that
// takes nothing, as on a full disk, loses nothing however long that lasts.
func (q *queue) putOff(o *offer, now time.Time) {
	if o.putOffAt.IsZero() {
		o.putOffAt = now
	}
	if o.tries > 0 && q.taken > o.takenThen {
		o.singledOut++
	}
	if o.singledOut >= loyalTries && now.Sub(o.putOffAt) > keepTrying {
		q.node.Log.Info("the peer has put an article off for too long, so it is offered no more", "article", o.ID.String())
		delete(q.byID, o.ID)
		return
	}
	o.due, o.takenThen = now.Add(doubled(firstRetry, o.tries, lastRetry)), q.taken
	o.tries++
}

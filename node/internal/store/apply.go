package store

import (
	"encoding/binary"
	"math"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seal"
)

// tally is what the store counts.
type tally struct {
	articles, groups, keyBound, blobs int64
	live                              map[uint32]int64 // the weight of each segment's live records
}

// shift is a change in a segment's live weight.
type shift struct {
	segment uint32
	weight  int64
}

func (t *tally) add(counts *tally, shifts []shift) {
	t.articles += counts.articles
	t.groups += counts.groups
	t.keyBound += counts.keyBound
	t.blobs += counts.blobs
	for _, s := range shifts {
		if t.live[s.segment] += s.weight; t.live[s.segment] == 0 {
			delete(t.live, s.segment)
		}
	}
}

// rise is what a group showed before a transaction gave it an article or a higher mark.
type rise struct {
	group       seal.Hash
	txn         uint64
	high, count int64
}

// effect turns ops into changes of the index. Transactions, replay and rebuilding all go
// through it. What it makes of the live rows does not depend on their order, since the
// cleaner changes that.
type effect struct {
	view
	batch    index.Batch
	tally    tally
	shifts   []shift
	rises    []rise
	summands []summand // for the digests
	relisted bool      // ordinary groups came or went
}

func (e *effect) apply(o *op) {
	if o.verb == withdraw {
		e.batch.Set(numbered(wipes, pack(o.at)), binary.AppendUvarint(nil, uint64(o.size)))
	}
	if o.verb == put && o.in(articles) && o.seq() > e.s.written.lastSeq { // spares a look-up
		e.link(o.row)
		return
	}
	old, held := e.row(o.key)
	switch {
	case o.verb == put && held && old.in(articles) && old.id == o.id: // the cleaner's copy
		old = e.reflag(old, o.flags)
		e.weigh(&old, -1)
		old.at = o.at
		e.weigh(&old, 1)
		e.batch.Set(old.key, old.value())
	case o.verb == put:
		if held { // a fact, a mark or the like takes the place of the last
			e.unlink(&old)
		}
		e.link(o.row)
	case !held || old.at != o.at:
	case o.verb == reflag:
		e.reflag(old, o.flags)
	default:
		e.unlink(&old)
	}
}

func (e *effect) weigh(r *row, sign int64) {
	e.shifts = append(e.shifts, shift{r.at.Segment, sign * r.weight()})
}

func (e *effect) putGroup(h seal.Hash, g *groupState) {
	if g.rows == 0 {
		e.batch.Delete(hashed(groups, h))
	} else {
		e.batch.Set(hashed(groups, h), g.value())
	}
}

func (e *effect) link(r row) {
	if r.has(grouped) {
		e.join(&r)
	}
	e.batch.Set(r.key, r.value())
	e.weigh(&r, 1)
	if r.in(blobs) {
		e.tally.blobs++
	}
	if !r.in(articles) {
		return
	}
	if !r.has(grouped) {
		e.tally.articles++
	}
	e.batch.Set(hashed(ids, r.id), binary.AppendUvarint(nil, r.seq()))
	for _, tag := range r.tags {
		e.batch.Set(numbered(hashed(tags, tag), r.seq()), nil)
	}
	e.countArrival(&r, 1)
}

// join enters a row in its group.
func (e *effect) join(r *row) {
	g := e.group(r.group)
	if r.era > g.era || r.has(current) || r.in(articles) && r.number <= g.high {
		e.stirred = append(e.stirred, r.group)
	}
	if g.manifest != 0 && (r.era > g.era || r.era == g.era && r.has(current)) {
		if old, ok := e.articleRow(g.manifest); ok {
			e.reflag(old, old.flags&^current)
		}
		g.manifest = 0
	}
	if r.era > g.era {
		e.tally.articles -= g.count
		g = groupState{rows: g.rows, era: r.era}
	}
	g.rows++
	if r.era < g.era {
		r.flags &^= current
	} else if !r.in(facts) {
		if r.in(articles) || r.number > g.high {
			e.rises = append(e.rises, rise{group: r.group, high: g.high, count: g.count})
		}
		g.high = max(g.high, r.number)
	}
	if r.era == g.era && r.in(articles) {
		g.count++
		e.tally.articles++
		e.batch.Set(numberKey(r.group, r.era, r.number), r.listing().value())
	}
	if r.has(current) {
		g.manifest, g.terms = r.seq(), r.terms
		e.announce(r, 1)
	}
	e.putGroup(r.group, &g)
}

func (e *effect) unlink(r *row) {
	if r.has(grouped) {
		e.leave(r)
	}
	e.batch.Delete(r.key)
	e.weigh(r, -1)
	if r.in(blobs) {
		e.tally.blobs--
	}
	if !r.in(articles) {
		return
	}
	if !r.has(grouped) {
		e.tally.articles--
	}
	if e.seqOf(r.id) == r.seq() {
		e.batch.Delete(hashed(ids, r.id))
	}
	for _, tag := range r.tags {
		e.batch.Delete(numbered(hashed(tags, tag), r.seq()))
	}
	e.countArrival(r, -1)
}

func (e *effect) leave(r *row) {
	g := e.group(r.group)
	g.rows--
	if r.in(articles) && e.numbers(r) {
		e.batch.Delete(numberKey(r.group, r.era, r.number))
	}
	if r.in(articles) && r.era == g.era {
		e.thinned = append(e.thinned, place{r.group, r.number})
		g.count--
		e.tally.articles--
	}
	if r.has(current) {
		e.stirred = append(e.stirred, r.group)
		g.manifest = 0
		e.announce(r, -1)
	}
	e.putGroup(r.group, &g)
}

// numbers reports whether a number still stands for this article. Only damage makes two share one.
func (e *effect) numbers(r *row) bool {
	l, _ := decodeListing(e.get(numberKey(r.group, r.era, r.number)))
	return l.seq == r.seq()
}

// reflag can keep and release an article, and end its time as the current manifest.
func (e *effect) reflag(r row, to flags) row {
	to = r.flags&^(kept|current) | to&kept | r.flags&to&current
	if to == r.flags || !r.in(articles) {
		return r
	}
	if r.has(current) && to&current == 0 {
		g := e.group(r.group)
		g.manifest = 0
		e.putGroup(r.group, &g)
		e.announce(&r, -1)
	}
	e.stirred = append(e.stirred, r.group)
	e.weigh(&r, -1)
	r.flags = to
	e.weigh(&r, 1)
	e.batch.Set(r.key, r.value())
	if r.has(grouped) && e.numbers(&r) {
		e.batch.Set(numberKey(r.group, r.era, r.number), r.listing().value())
	}
	return r
}

// announce lists a current manifest's group, or with a sign of -1 takes it off.
func (e *effect) announce(r *row, sign int64) {
	var value codec.Writer
	key := hashed(ordinary, r.group)
	if r.terms.keyBound {
		if e.tally.keyBound += sign; r.terms.local {
			return
		}
		key = keyBound + string(r.item.Key[:])
		value.Fixed(r.item.Manifest[:])
		value.Time(r.terms.expires)
		e.summands = append(e.summands, summand{r.item, r.terms.expires, sign < 0})
	} else {
		e.tally.groups += sign
		e.relisted = true
	}
	if sign > 0 {
		e.batch.Set(key, value)
	} else {
		e.batch.Delete(key)
	}
}

func (e *effect) countArrival(r *row, sign int64) {
	key := numbered(arrivals, r.seq()/arrivalBlock)
	count, latest := int64(0), int64(math.MinInt64)
	if in := codec.Read(e.get(key)); in.More() {
		count, latest = in.Int(), in.Int()
	}
	if count += sign; count == 0 {
		e.batch.Delete(key)
		return
	}
	w := make(codec.Writer, 0, 8)
	w.Int(count)
	w.Int(max(latest, r.received))
	e.batch.Set(key, w)
}

// effectOf applies a frame's ops. The caller is the writer, and holds the lock at least for reading.
func (s *Store) effectOf(ops []op) (*effect, error) {
	e := &effect{view: view{s: s}, batch: s.scratch.applied}
	s.scratch.applied = index.Batch{}
	return e, e.look(&e.batch, func(*view) {
		for i := range ops {
			e.apply(&ops[i])
		}
	})
}

// publish shows an effect to readers. The caller holds the lock for writing.
func (s *Store) publish(e *effect) {
	s.index.Publish(&e.batch)
	s.scratch.applied = e.batch.Emptied()
	s.tally.add(&e.tally, e.shifts)
	for _, group := range e.stirred {
		s.outlines.Remove(group)
	}
	for _, gone := range e.thinned {
		if o, ok := s.outlines.Peek(gone.group); ok && o.low == gone.number {
			o.first = listing{}
			s.outlines.Add(gone.group, o)
		}
	}
	if e.relisted {
		s.directory.ids = nil
	}
	s.digests.follow(e.summands)
}

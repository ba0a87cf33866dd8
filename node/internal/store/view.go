package store

import (
	"encoding/binary"
	"math"
	"time"

	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seal"
)

// view reads the index at one moment, under the store's read lock. After an error
// it finds nothing, and whoever made it discards what came of that.
type view struct {
	s     *Store
	index index.View
	now   time.Time
	tx    bool   // it sees what is not synced, too
	data  []byte // the records of that transaction
	err   error

	// What its own writes, which are not committed, have done to the outlines.
	stirred []seal.Hash // these no longer hold
	thinned []place     // these articles are gone
}

type place struct {
	group  seal.Hash
	number int64
}

// look runs fn on the index with top laid over it. The caller holds the lock.
func (v *view) look(top *index.Batch, fn func(*view)) error {
	if v.s.closed {
		return errClosed
	}
	v.index = v.s.index.View(top)
	return index.Guard(func() error {
		fn(v)
		return v.err
	})
}

func (v *view) check(ok bool) bool {
	if !ok {
		v.err = index.ErrDamaged
	}
	return ok
}

func (v *view) get(key string) []byte {
	value, err := v.index.Get(key)
	v.check(err == nil)
	return value
}

func (v *view) scan(prefix, from string, visit func(key, value []byte) bool) {
	v.check(v.index.Scan(prefix, from, visit) == nil)
}

func (v *view) row(key string) (row, bool) {
	value := v.get(key)
	if value == nil {
		return row{}, false
	}
	r, ok := decodeValue(key, value)
	return r, v.check(ok)
}

// rows visits the rows at or after from whose keys begin with prefix.
func (v *view) rows(prefix, from string, visit func(*row) bool) {
	var r row
	v.scan(prefix, from, func(key, value []byte) bool {
		if prefix == ids && len(key) != historyLen {
			return true
		}
		var ok bool
		r, ok = decodeValue(string(key), value)
		return v.check(ok) && visit(&r)
	})
}

// articleRow is for a Seq that the index itself has given.
func (v *view) articleRow(seq uint64) (row, bool) {
	r, ok := v.row(articleKey(seq))
	return r, v.check(ok)
}

func (v *view) manifest(g *groupState) (row, bool) {
	if g.manifest == 0 {
		return row{}, false
	}
	return v.articleRow(g.manifest)
}

// group is the zero state for a group that nothing belongs to.
func (v *view) group(h seal.Hash) groupState {
	value, err := v.index.GetOften(hashed(groups, h))
	if !v.check(err == nil) || value == nil {
		return groupState{}
	}
	g, ok := decodeGroup(value)
	v.check(ok)
	return g
}

func (v *view) seqOf(id seal.Hash) uint64 {
	seq, _ := binary.Uvarint(v.get(hashed(ids, id)))
	return seq
}

// held finds an article, visible or not, with the state of its group.
func (v *view) held(id seal.Hash) (r row, g groupState, ok bool) {
	seq := v.seqOf(id)
	if seq == 0 {
		return r, g, false
	}
	if r, ok = v.articleRow(seq); ok {
		g = v.groupOf(&r)
	}
	return r, g, ok && r.era == g.era
}

func (v *view) groupOf(r *row) groupState {
	if !r.has(grouped) {
		return groupState{}
	}
	return v.group(r.group)
}

// removed reports whether a record went with its group, and only waits for Expire.
func (v *view) removed(r *row) bool { return r.era != v.groupOf(r).era }

// oldest is the earliest Date within a group's window (UN-RFC 0012 section 3).
func (v *view) oldest(g *groupState) int64 {
	if g.manifest == 0 {
		return math.MinInt64
	}
	return v.now.Add(-min(g.terms.retention, v.s.retention)).Unix()
}

// past reports whether an article has left its window.
func (v *view) past(r *row, g *groupState) bool {
	return !r.has(kept|current) && r.date.Unix() < v.oldest(g)
}

// archives reports whether a group's articles outlast their window (UN-RFC 0012 section 5.2).
func (v *view) archives(g *groupState) bool { return v.s.archive && !g.terms.fleeting }

func (v *view) overdue(r *row, g *groupState) bool {
	return v.past(r, g) && (!v.archives(g) || r.has(fleeting))
}

// shows is overdue's opposite, for a listing in a window that begins at oldest.
func (v *view) shows(l listing, g *groupState, oldest int64) bool {
	return l.date >= oldest || l.exempt || v.archives(g) && !l.fleeting
}

func (v *view) visible(r *row, g *groupState) bool {
	return r.era == g.era && !g.terms.lapsed(v.now) && !v.overdue(r, g)
}

// listed visits a group's visible articles from a number on.
func (v *view) listed(h seal.Hash, g *groupState, from, to int64, visit func(number int64, l listing) bool) {
	if g.terms.lapsed(v.now) {
		return
	}
	prefix, oldest := numbersPrefix(h, g.era), v.oldest(g)
	v.scan(prefix, numbered(prefix, uint64(max(from, 0))), func(key, value []byte) bool {
		l, ok := decodeListing(value)
		number := int64(lastNumber(key))
		if !v.check(ok) || number > to {
			return false
		}
		hidden := !v.shows(l, g, oldest) || !v.tx && l.seq > v.s.synced.lastSeq
		return hidden || visit(number, l)
	})
}

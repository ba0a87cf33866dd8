package store

import (
	"time"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

type flags uint8

const (
	grouped flags = 1 << iota // belongs to a group; an article that does not is unlisted
	kept
	current
	fleeting // an archive does not keep it
	spared   // MakeRoom leaves it its window
)

func (f flags) when(set bool) flags {
	if set {
		return f
	}
	return 0
}

// row is all that the index knows of a record. It stands in the head of the record's
// frame as well, so the index is rebuilt without opening a record. It holds no text.
type row struct {
	key   string
	at    seglog.Position
	size  uint32
	front uint32 // length of the first of the record's two sealed parts
	flags flags

	group seal.Hash
	era   uint32 // how often the group had been removed; a row of an earlier era is dead

	number int64     // an article's number, a mark's high mark, a blob's size
	date   time.Time // an article's Date, a fact's Until, when a blob or a history entry was stored

	// Articles only.
	id       seal.Hash
	received int64
	tags     []seal.Hash
	terms    terms // if current
	item     Item  // if current and reconciled
}

// terms are the Settings that decide what is visible.
type terms struct {
	retention         time.Duration
	expires           time.Time
	local, keyBound   bool
	fleeting, private bool
}

func (t terms) reconciled() bool          { return t.keyBound && !t.local }
func (t terms) lapsed(now time.Time) bool { return reached(t.expires, now) }

// reached takes the zero time for never.
func reached(moment, now time.Time) bool { return !moment.IsZero() && !now.Before(moment) }

func (t terms) encode(w *codec.Writer) {
	w.Int(int64(t.retention))
	w.Time(t.expires)
	w.Bits(t.local, t.fleeting, t.private)
	w.Bool(t.keyBound)
}

func decodeTerms(r *codec.Reader) terms {
	t := terms{retention: time.Duration(r.Int()), expires: r.Time()}
	r.Bits(&t.local, &t.fleeting, &t.private)
	t.keyBound = r.Bool()
	return t
}

func (r *row) in(table string) bool { return r.key[0] == table[0] }
func (r *row) has(f flags) bool     { return r.flags&f != 0 }
func (r *row) seq() uint64          { return lastNumber([]byte(r.key)) }

// secret reports whether a withdrawn copy of the record must be overwritten.
func (r *row) secret() bool { return r.in(articles) || r.in(blobs) }

// weight is a little more than the record takes in a segment, so that one that
// the cleaner has just written never looks worth cleaning.
func (r *row) weight() int64 {
	weight := int64(r.size) + 80 + int64(len(r.tags)*seal.HashSize)
	if r.has(current) {
		weight += 80
	}
	return weight
}

func (r *row) class() seglog.Class {
	switch {
	case r.has(current), r.in(facts), r.in(marks):
		return seglog.State
	case r.in(articles) && (r.has(kept) || !r.has(grouped)):
		return seglog.Lasting
	}
	return seglog.Posts
}

// encode leaves out the key and the position.
func (r *row) encode(w *codec.Writer) {
	w.Uint32(r.size)
	w.Uint32(r.front)
	w.Byte(byte(r.flags))
	w.Int(r.number)
	w.Time(r.date)
	if r.has(grouped) {
		w.Fixed(r.group[:])
		w.Uint32(r.era)
	}
	if !r.in(articles) {
		return
	}
	w.Fixed(r.id[:])
	w.Int(r.received - r.date.Unix())
	w.Count(len(r.tags))
	for _, tag := range r.tags {
		w.Fixed(tag[:])
	}
	if r.has(current) {
		if r.terms.encode(w); r.terms.reconciled() {
			w.Fixed(r.item.Key[:])
			w.Fixed(r.item.Manifest[:])
		}
	}
}

func decodeRow(key string, in *codec.Reader) row {
	r := row{key: key, size: in.Uint32(), front: in.Uint32(), flags: flags(in.Byte()), number: in.Int(), date: in.Time()}
	if !isRecordKey(key) || r.front > r.size {
		in.Fail()
		return r
	}
	if r.has(grouped) {
		in.Fill(r.group[:])
		r.era = in.Uint32()
	}
	if !r.in(articles) {
		r.flags &= grouped
		return r
	}
	in.Fill(r.id[:])
	r.received = in.Int() + r.date.Unix()
	if n := in.Count(); n > 0 {
		r.tags = make([]seal.Hash, n)
		for i := range r.tags {
			in.Fill(r.tags[i][:])
		}
	}
	if r.has(current) {
		if r.terms = decodeTerms(in); r.terms.reconciled() {
			in.Fill(r.item.Key[:])
			in.Fill(r.item.Manifest[:])
		}
	}
	return r
}

// value is the row as the index holds it.
func (r *row) value() []byte {
	w := make(codec.Writer, 0, 64)
	w.Uint32(r.at.Segment)
	w.Uint32(r.at.Offset)
	r.encode(&w)
	return w
}

func decodeValue(key string, value []byte) (row, bool) {
	in := codec.Read(value)
	at := seglog.Position{Segment: in.Uint32(), Offset: in.Uint32()}
	r := decodeRow(key, &in)
	r.at = at
	return r, in.Done()
}

// groupState follows from the rows that belong to a group.
type groupState struct {
	rows     int64 // of every era and kind; the entry goes with the last
	era      uint32
	high     int64
	count    int64
	manifest uint64 // its Seq, or 0
	terms    terms
}

func (g *groupState) value() []byte {
	w := make(codec.Writer, 0, 32)
	w.Int(g.rows)
	w.Uint32(g.era)
	w.Int(g.high)
	w.Int(g.count)
	if w.Uint(g.manifest); g.manifest != 0 {
		g.terms.encode(&w)
	}
	return w
}

func decodeGroup(value []byte) (groupState, bool) {
	in := codec.Read(value)
	g := groupState{rows: in.Int(), era: in.Uint32(), high: in.Int(), count: in.Int(), manifest: in.Uint()}
	if g.manifest != 0 {
		g.terms = decodeTerms(&in)
	}
	return g, in.Done()
}

// listing is what a scan by number needs to know of an article.
type listing struct {
	seq              uint64
	date             int64
	exempt, fleeting bool
}

func (r *row) listing() listing {
	return listing{seq: r.seq(), date: r.date.Unix(), exempt: r.has(kept | current), fleeting: r.has(fleeting)}
}

func (l listing) value() []byte {
	w := make(codec.Writer, 0, 16)
	w.Uint(l.seq)
	w.Int(l.date)
	w.Bits(l.exempt, l.fleeting)
	return w
}

func decodeListing(value []byte) (listing, bool) {
	in := codec.Read(value)
	l := listing{seq: in.Uint(), date: in.Int()}
	in.Bits(&l.exempt, &l.fleeting)
	return l, in.Done()
}

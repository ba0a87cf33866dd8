package store

import (
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"time"

	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seal"
)

// Selection says what Export takes. Unless All is set, that is every local group, every unlisted
// article, and of the other groups those articles that have no Source, with the group's state.
type Selection struct {
	All bool
	// BlobTag gives the tag of the articles that keep a blob.
	BlobTag func(name string) string
}

// Piece is one step of an export. One field is set, but a current manifest comes with its High.
type Piece struct {
	Article *Saved
	// Gone is the Seq of an earlier Article that was removed while the export ran.
	Gone uint64
	High *High
	Fact *Fact
	Blob *SavedBlob
	End  *End
}

// Saved is an article with its place in the order of arrival, which peers' queues go by.
type Saved struct {
	New
	Seq uint64
}

// High is the last number that a group has given out. Readers remember numbers, so none may be used again.
type High struct {
	Group  string
	Number int64
}

// SavedBlob is a blob with its octets.
type SavedBlob struct {
	Name   string
	Data   []byte
	Stored time.Time
}

// End is the last piece.
type End struct {
	LastSeq, Losses uint64
	// Damaged counts the records that were to be taken, and could not be read.
	Damaged int64
}

type export struct {
	Selection
	s    *Store
	emit func(Piece) error
	// own are the groups with an article that has no Source.
	own map[seal.Hash]bool
	// taken has a bit for each Seq that was emitted, 64 to an entry.
	taken map[uint64]uint64
	// next is the key from which articles are yet to be looked at.
	next    string
	damaged int64
}

// Export hands emit what Restore needs, hidden or not. It changes nothing, and holds no lock while emit runs.
// Articles may come and go meanwhile; the order of the steps sees to it that one which is replaced
// never goes missing together with its replacement.
func (s *Store) Export(ctx context.Context, which Selection, emit func(Piece) error) error {
	x := &export{Selection: which, s: s, emit: emit, own: map[seal.Hash]bool{}, taken: map[uint64]uint64{}, next: articles}
	for _, step := range []func(context.Context) error{x.findOwn, x.articles, x.gone, x.articles, x.facts, x.blobs} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	written, _ := s.reached()
	return emit(Piece{End: &End{LastSeq: written.lastSeq, Losses: written.losses, Damaged: x.damaged}})
}

// look runs fn a second time if the index had to be rebuilt: a failing card is when a backup is needed.
func (x *export) look(fn func(*view)) error {
	err := x.s.look(fn)
	if errors.Is(err, index.ErrDamaged) && x.s.mend() == nil {
		return x.s.look(fn)
	}
	return err
}

// walk goes through a table from a key on, in looks that are short and take little memory.
// visit gives a piece with the size of its record, or a size of 0.
func (x *export) walk(ctx context.Context, table string, from *string, visit func(*view, *row) (Piece, uint32)) error {
	const octetsPerLook = 256 << 10
	for more := true; more; {
		var pieces []Piece
		start, damaged := *from, x.damaged
		if err := x.look(func(v *view) {
			looked, octets := 0, uint32(0)
			pieces, more, x.damaged = nil, false, damaged
			v.rows(table, start, func(r *row) bool {
				if piece, size := visit(v, r); size > 0 {
					pieces, octets = append(pieces, piece), octets+size
				}
				looked++
				*from, more = r.key+"\x00", looked == rowsPerLook/8 || octets >= octetsPerLook
				return !more
			})
		}); err != nil {
			return err
		}
		for _, piece := range pieces {
			if err := x.emit(piece); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (x *export) findOwn(ctx context.Context) error {
	if x.All {
		return nil
	}
	return x.walk(ctx, articles, new(articles), func(v *view, r *row) (Piece, uint32) {
		if r.has(grouped) && !x.own[r.group] && !v.removed(r) {
			if f, ok := v.front(r); ok && f.source == "" {
				x.own[r.group] = true
			}
		}
		return Piece{}, 0
	})
}

func (x *export) articles(ctx context.Context) error {
	return x.walk(ctx, articles, &x.next, func(v *view, r *row) (Piece, uint32) {
		g := v.groupOf(r)
		whole := x.All || g.terms.local || !r.has(grouped)
		switch {
		case r.era != g.era:
		case whole, x.own[r.group] && r.has(kept|current|spared):
			return x.article(v, r, &g)
		case x.own[r.group]:
			if f, ok := v.front(r); ok && f.source == "" {
				return x.article(v, r, &g)
			}
		case r.has(current) && (!g.terms.keyBound || g.terms.private && g.high > 1):
			if f, ok := v.front(r); ok {
				return Piece{High: &High{f.group, g.high}}, r.front
			}
		}
		return Piece{}, 0
	})
}

func (x *export) article(v *view, r *row, g *groupState) (Piece, uint32) {
	b, raw, opened := v.open(r, r.size)
	f, ok := decodeFront(b)
	if !opened || !ok {
		x.damaged++
		return Piece{}, 0
	}
	a := &Saved{Seq: r.seq(), New: New{
		ID: f.id, Group: f.group, Date: r.date, Raw: raw, Overview: f.overview, Source: f.source, Tags: f.tags,
		Kept: r.has(kept), NoArchive: r.has(fleeting), Spared: r.has(spared), Unlisted: !r.has(grouped),
		Number: r.number, Received: time.Unix(r.received, 0),
	}}
	x.taken[a.Seq/64] |= 1 << (a.Seq % 64)
	if t := r.terms; r.has(current) {
		a.Current = &Settings{
			Title: f.title, Retention: t.retention, Expires: t.expires, Local: t.local, KeyBound: t.keyBound, NoArchive: t.fleeting, Private: t.private,
		}
		return Piece{Article: a, High: &High{f.group, g.high}}, r.size
	}
	return Piece{Article: a}, r.size
}

func (x *export) gone(ctx context.Context) error {
	for _, block := range slices.Sorted(maps.Keys(x.taken)) {
		var gone []uint64
		if err := x.look(func(v *view) {
			gone = nil
			for set := x.taken[block]; set != 0; set &= set - 1 {
				seq := block*64 + uint64(bits.TrailingZeros64(set))
				if r, ok := v.row(articleKey(seq)); !ok || v.removed(&r) {
					gone = append(gone, seq)
				}
			}
		}); err != nil {
			return err
		}
		for _, seq := range gone {
			x.taken[block] &^= 1 << (seq % 64)
			if err := x.emit(Piece{Gone: seq}); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// facts leaves out those of no group that lapse anyway, and the floors, which follow from this disk's size.
func (x *export) facts(ctx context.Context) error {
	floors := x.s.factKey(floorsSubject, "")
	return x.walk(ctx, facts, new(facts), func(v *view, r *row) (Piece, uint32) {
		wanted := r.date.IsZero() && r.key != floors
		if g := v.groupOf(r); r.has(grouped) {
			wanted = r.era == g.era && (x.All || g.terms.local || x.own[r.group])
		}
		if !wanted {
			return Piece{}, 0
		}
		b, _, _ := v.open(r, r.front)
		f, ok := decodeFact(b)
		if !ok {
			x.damaged++
			return Piece{}, 0
		}
		f.Until = r.date
		return Piece{Fact: &f}, r.size
	})
}

func (x *export) blobs(ctx context.Context) error {
	return x.walk(ctx, blobs, new(blobs), func(v *view, r *row) (Piece, uint32) {
		info, ok := v.blobInfo(r)
		if !ok || !x.tookTagged(v, x.BlobTag(info.Name)) {
			return Piece{}, 0
		}
		_, data, ok := v.open(r, r.size)
		if !ok {
			x.damaged++
			return Piece{}, 0
		}
		return Piece{Blob: &SavedBlob{info.Name, data, info.Stored}}, r.size
	})
}

func (x *export) tookTagged(v *view, tag string) (took bool) {
	prefix := hashed(tags, x.s.tagHash(tag))
	v.scan(prefix, prefix, func(key, _ []byte) bool {
		seq := lastNumber(key)
		took = x.taken[seq/64]&(1<<(seq%64)) != 0
		return !took
	})
	return took
}

package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

const (
	// privateShare is how much of the budget, in hundredths, Private groups have without giving up anything.
	privateShare = 25
	// victimsPerScan bounds memory: twice as many take 3 MiB.
	victimsPerScan = 1 << 16
)

// Shedding says what MakeRoom may give up. It never takes what is exempt from retention or in a local group.
type Shedding struct {
	// Recent posts, those no older than this, stay.
	Recent time.Duration
	// Spared groups keep their window, as do articles that were added as Spared.
	Spared []string
	// BlobTag gives the tag of the articles that keep a blob. It may be nil.
	BlobTag func(name string) string
	// Each, which may be nil, is called inside the transaction that removes an article.
	Each func(*Tx, Shed) error
}

// Shed is an article that was given up.
type Shed struct {
	Entry
	Tags []Tag
}

// GiveUp removes an article that goes with a Shed one, unless it is exempt from retention.
// Unlike Delete it leaves nothing in the history.
func (tx *Tx) GiveUp(id article.ID) error {
	return tx.look(func(v *view) {
		if r, _, ok := v.held(tx.s.idHash(id)); ok && !r.has(kept|current) {
			tx.remove(v, &r, false)
		}
	})
}

// victim is an article that may be given up.
type victim struct {
	date    int64
	seq     uint64
	private bool
}

func oldestFirst(a, b victim) int {
	return cmp.Or(cmp.Compare(a.date, b.date), cmp.Compare(a.seq, b.seq))
}

// shedder is one run over the oldest posts.
type shedder struct {
	Shedding
	s      *Store
	spared map[seal.Hash]bool
	// need is the weight yet to be freed, and freed what has been.
	need, freed int64

	// From the last scan.
	victims        []victim
	more           bool  // there are others after them
	posts, private int64 // the weight of all that could go in time, and of the private part
}

func (s *Store) newShedder(p Shedding) *shedder {
	x := &shedder{Shedding: p, s: s, spared: map[seal.Hash]bool{}}
	for _, group := range p.Spared {
		x.spared[s.groupHash(group)] = true
	}
	return x
}

// rank tells whether an article can be given up, and as what. Past its window it is
// only an archive's, and nothing special.
func (x *shedder) rank(v *view, r *row) (ok, private bool) {
	g := v.groupOf(r)
	switch {
	case r.has(kept|current) || g.manifest == 0 || r.era != g.era || g.terms.local:
		return false, false
	case v.past(r, &g):
		return true, false
	}
	return !r.has(spared) && !x.spared[r.group], g.terms.private
}

// blobWeights gives each blob's weight under its tag.
func (x *shedder) blobWeights(ctx context.Context) (map[seal.Hash]int64, error) {
	weights := map[seal.Hash]int64{}
	if x.BlobTag == nil {
		return weights, nil
	}
	return weights, x.s.sweep(ctx, blobs, func(v *view, r *row) bool {
		if info, ok := v.blobInfo(r); ok {
			weights[x.s.tagHash(x.BlobTag(info.Name))] = r.weight()
		}
		return false
	}, nil)
}

// scan weighs the posts, and finds the oldest that come after one.
func (x *shedder) scan(ctx context.Context, after victim) error {
	attached, err := x.blobWeights(ctx)
	if err != nil {
		return err
	}
	x.victims, x.more, x.posts, x.private = x.victims[:0], false, 0, 0
	defer x.keepOldest()
	return x.s.sweep(ctx, articles, func(v *view, r *row) bool {
		ok, private := x.rank(v, r)
		if !ok {
			return false
		}
		weight := r.weight()
		for _, tag := range r.tags {
			weight += attached[tag]
			delete(attached, tag)
		}
		if x.posts += weight; private {
			x.private += weight
		}
		if c := (victim{r.date.Unix(), r.seq(), private}); r.date.Before(v.now.Add(-x.Recent)) && (after.seq == 0 || oldestFirst(after, c) < 0) {
			if x.victims = append(x.victims, c); len(x.victims) == 2*victimsPerScan {
				x.keepOldest()
			}
		}
		return false
	}, nil)
}

func (x *shedder) keepOldest() {
	slices.SortFunc(x.victims, oldestFirst)
	if len(x.victims) > victimsPerScan {
		x.victims, x.more = x.victims[:victimsPerScan], true
	}
}

// run gives up what is needed, and whatever has come to lie under the floors. It follows a scan.
func (x *shedder) run(ctx context.Context) error {
	for len(x.victims) > 0 {
		for lot := range slices.Chunk(x.victims, rowsPerTx) {
			if x.done(lot[0]) {
				return nil
			}
			err := cmp.Or(ctx.Err(), x.transact(lot))
			if errors.Is(err, ErrFull) {
				if err = x.s.clean(ctx); err == nil {
					err = x.transact(lot)
				}
			}
			if err != nil {
				return err
			}
		}
		if !x.more {
			break
		}
		if err := x.scan(ctx, x.victims[len(x.victims)-1]); err != nil {
			return err
		}
	}
	return nil
}

func (x *shedder) done(next victim) bool {
	return !x.s.believed() || x.freed >= x.need && next.date >= x.s.Floors().Posts.Unix()
}

func (x *shedder) transact(lot []victim) error {
	floors, freed, private := x.s.Floors(), x.freed, x.private
	err := x.s.update(func(tx *Tx) error {
		defer func() { tx.need = seglog.Removing }()
		for _, c := range lot {
			floor, needed := &floors.Posts, freed < x.need
			if c.private {
				floor, needed = &floors.Private, needed && private > x.s.mark(privateShare)
			}
			if !needed && c.date >= floor.Unix() {
				continue
			}
			weight, err := x.remove(tx, c)
			if err != nil {
				return err
			}
			if freed += weight; c.private {
				private -= weight
			}
			if weight > 0 && c.date > floor.Unix() {
				*floor, floors.Size = time.Unix(c.date, 0).UTC(), x.s.room.size.Load()
			}
		}
		if floors.Private.After(floors.Posts) {
			floors.Posts = floors.Private
		}
		if floors == x.s.Floors() {
			return nil
		}
		return floors.put(tx)
	})
	if err == nil {
		x.freed, x.private = freed, private
		x.s.floors.Store(&floors)
		x.s.room.announce()
	}
	return err
}

// remove gives the weight of an article and of all that went with it, or 0 if it is to stay after all.
func (x *shedder) remove(tx *Tx, c victim) (weight int64, err error) {
	var gone *Shed
	err = tx.each([]string{articleKey(c.seq)}, func(v *view, r *row) {
		if ok, _ := x.rank(v, r); !ok {
			return
		}
		if f, ok := v.front(r); ok && x.Each != nil {
			gone = &Shed{v.entryOf(r, &f), f.tags}
		}
		tx.remove(v, r, false)
		weight = r.weight()
	})
	if err != nil || gone == nil {
		return weight, err
	}
	before := len(tx.ops)
	err = x.Each(tx, *gone)
	for _, o := range tx.ops[before:] {
		if o.verb >= kill {
			weight += int64(o.size)
		}
	}
	return weight, err
}

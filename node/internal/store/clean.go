package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

const (
	octetsPerMove = 128 << 10 // copied in one transaction, while other writers wait
	opsPerMove    = 512
	wipesPerSync  = 4096
	// Removing a segment frees the notes about it, which can empty others.
	cleaningRounds = 4
)

// worthCleaning says whether to copy live octets to be rid of a segment. With room to spare
// it pays to wait, since most of a segment dies at about the same time.
func worthCleaning(seg seglog.Segment, live int64, full bool) bool {
	end := int64(seg.End)
	if full {
		return live <= end-end/8 && (!seg.Head || end-live >= 8<<10)
	}
	return live <= end/3 && !seg.Head
}

func (s *Store) liveIn(id uint32) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tally.live[id]
}

// clean frees segments, the emptiest first. The caller holds s.upkeep.
func (s *Store) clean(ctx context.Context) (err error) {
	if s.Stats().Full {
		s.index.DropAside()
	}
	for round, freed := 0, true; freed && round < cleaningRounds; round++ {
		segments, live := s.log.Segments(), map[uint32]int64{}
		for _, seg := range segments {
			live[seg.ID] = s.liveIn(seg.ID)
		}
		slices.SortStableFunc(segments, func(a, b seglog.Segment) int { return cmp.Compare(live[a.ID], live[b.ID]) })
		freed, err = false, nil
		full := s.Stats().Full
		for _, seg := range segments {
			if !worthCleaning(seg, live[seg.ID], full) || !worthCleaning(seg, live[seg.ID]+s.notesIn(seg.ID), full) {
				continue
			}
			if err = s.free(ctx, seg.ID); err != nil {
				break
			}
			freed = true
		}
		if err != nil && !errors.Is(err, ErrFull) {
			return err
		}
	}
	if s.stalled.Load() {
		_ = s.checkpointIf(0) // there may be room for it now
	}
	return err
}

// needed reports whether a note in a segment must outlive that segment.
func (s *Store) needed(o *op, in uint32) bool {
	return o.verb != put && o.at.Segment != in && s.log.Exists(o.at.Segment)
}

func (s *Store) notesIn(id uint32) (size int64) {
	var w codec.Writer
	_ = s.log.Frames(id, func(f seglog.Frame) error {
		_, ops, _ := decodeHead(f)
		for i := range ops {
			if s.needed(&ops[i], id) {
				ops[i].encode(&w)
				size, w = size+int64(len(w))+2, w[:0]
			}
		}
		return nil
	})
	return size
}

// free moves all that matters out of a segment, and removes it.
func (s *Store) free(ctx context.Context, id uint32) error {
	defer s.room.announce()
	s.writer.Lock()
	seg := s.log.Retire(id)
	s.writer.Unlock()
	if err := s.moveOut(ctx, id); err != nil {
		return err
	}
	if s.liveIn(id) != 0 { // records whose frames have lost their heads
		if err := s.evacuate(ctx, func(r *row) bool { return r.at.Segment == id }); err != nil {
			return err
		}
	}
	// A removed file's blocks keep their content, and a copied article may be withdrawn later.
	if err := cmp.Or(s.wipe(), s.Sync()); err != nil {
		return err
	}
	if seg.LastTxn > s.indexed.Load() {
		_ = s.checkpointIf(0) // without it, a power cut now costs a rebuild
	}
	s.writer.Lock()
	s.log.Condemn(id)
	s.writer.Unlock()
	if err := s.settle(); err != nil {
		return err
	}
	s.writer.Lock()
	defer s.writer.Unlock()
	if s.broken.Load() || s.liveIn(id) != 0 {
		return index.ErrDamaged
	}
	defer s.log.Refill()
	return s.log.Remove(id)
}

// lot is what one transaction of the cleaner takes along.
type lot struct {
	ops  []op
	size uint32
}

// destination is where the cleaner puts a record: a fact or a mark that has outlived its segment is likely to stay.
func destination(o *op) seglog.Class {
	switch {
	case o.verb != put:
		return seglog.State
	case o.in(marks), o.in(facts) && o.date.IsZero():
		return seglog.Lasting
	}
	return o.class()
}

func (s *Store) moveOut(ctx context.Context, id uint32) error {
	var lots [seglog.Classes]lot
	err := s.log.Frames(id, func(f seglog.Frame) error {
		_, ops, _ := decodeHead(f)
		for _, o := range ops {
			live := s.needed(&o, id)
			if o.verb == put {
				if err := s.look(func(v *view) { r, _ := v.row(o.key); live, o.flags = r.at == o.at, r.flags }); err != nil {
					return err
				}
			}
			if !live {
				continue
			}
			class := destination(&o)
			l := &lots[class]
			if l.ops = append(l.ops, o); o.verb == put {
				l.size += o.size
			}
			if l.size >= octetsPerMove || len(l.ops) == opsPerMove {
				if err := s.move(class, l); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
	for class := range seglog.Classes {
		if err == nil {
			err = s.move(class, &lots[class])
		}
	}
	return err
}

func (s *Store) move(class seglog.Class, l *lot) error {
	ops := l.ops
	*l = lot{}
	return s.update(func(tx *Tx) error {
		defer func() { tx.class, tx.need = class, seglog.Cleaning }()
		return tx.look(func(v *view) {
			for _, o := range ops {
				tx.catchUp()
				r, held := v.row(o.key)
				switch here := held && r.at == o.at; {
				case o.verb == put && here:
					tx.relocate(v, &r)
				case o.verb == reflag && here: // as it is now: a later note may have overruled this one
					tx.note(reflag, &r)
				case o.verb >= kill && !here:
					tx.bury(&o.row, v.get(numbered(wipes, pack(o.at))) != nil)
				}
			}
		})
	})
}

// relocate copies a live record into the transaction, still sealed.
func (tx *Tx) relocate(v *view, r *row) {
	if v.removed(r) {
		tx.bury(r, r.secret())
		return
	}
	record := []byte{0}
	if r.front > 0 {
		record = v.sealed(r, r.size)
	}
	if _, _, ok := v.unseal(r, slices.Clone(record)); !ok {
		tx.forget(v, r)
		return
	}
	start := len(v.data)
	v.data = append(v.data, record...)
	tx.put(*r, start)
	tx.bury(r, r.secret())
}

// evacuate relocates the chosen records, found by the index instead of by their frames.
func (s *Store) evacuate(ctx context.Context, choose func(*row) bool) (err error) {
	for _, table := range []string{articles, blobs, facts, ids, marks} {
		err = cmp.Or(err, s.sweep(ctx, table, func(_ *view, r *row) bool { return choose(r) }, func(keys []string) error {
			return s.transact(func(tx *Tx) error {
				defer func() { tx.need = seglog.Cleaning }()
				return tx.each(keys, tx.relocate)
			})
		}))
	}
	return err
}

// wipe overwrites what was withdrawn, and the originals of what was copied.
func (s *Store) wipe() error {
	for {
		var extents []seglog.Extent
		var done index.Batch
		err := s.look(func(v *view) {
			v.scan(wipes, wipes, func(key, value []byte) bool {
				size, _ := binary.Uvarint(value)
				extents = append(extents, seglog.Extent{At: unpack(lastNumber(key)), Size: uint32(size)})
				done.Delete(string(key))
				return len(extents) < wipesPerSync
			})
		})
		if err != nil || len(extents) == 0 {
			return err
		}
		if err := s.settle(); err != nil {
			return err
		}
		if err := s.log.Wipe(extents); err != nil {
			return writeError(err)
		}
		s.mu.Lock()
		s.index.Publish(&done) // needs no frame: if it is lost, they are overwritten twice
		s.mu.Unlock()
	}
}

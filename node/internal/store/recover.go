package store

import (
	"context"
	"errors"
	"slices"

	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

// recover brings the index up to the end of the logs. Nothing else runs yet.
func (s *Store) recover() error {
	var state saved
	var usable bool
	v := view{s: s}
	if v.look(nil, func(v *view) { state, usable = decodeSaved(v.get(stateKey)) }) != nil {
		state, usable = saved{}, false
	}
	fresh := !usable && len(s.log.Segments()) == 0
	found, err := s.log.Recover(state.mark)
	if err != nil {
		return err
	}
	s.written = progress{s.log.Mark().Txn, state.counters}
	s.settled = state.mark.Txn
	s.indexed.Store(state.mark.Txn)
	if usable = usable && !found.Stale; usable {
		s.tally = state.tally
		usable = s.replay(state.mark, nil) == nil
	}
	for id := range s.tally.live {
		found.Lost = found.Lost || !s.log.Exists(id)
	}
	if !usable {
		if err := s.rebuild(); err != nil {
			return err
		}
	}
	s.synced = progress{state.mark.Txn, state.counters}
	s.index.Tidy()
	s.log.Refill()
	switch {
	case fresh:
		_ = s.checkpointIf(0) // from now on a missing index is news
	case !usable || found.Lost:
		s.logger.Warn("the store was damaged or its index missing; what was lost can be fetched again", "rebuilt", !usable)
		s.written.losses++
		s.afterLoss()
	}
	if err := s.Sync(); err != nil { // reads can go on, and the timer tries again
		s.logger.Warn("the store could not be synced", "error", err)
		idle.Wake(s.wanted.sync)
	}
	return nil
}

// replay applies the frames after a mark, less the records that dead lists.
func (s *Store) replay(from seglog.Mark, dead map[uint32][]uint32) error {
	last := s.written.txn
	return s.log.Replay(from, func(f seglog.Frame) error {
		c, ops, ok := decodeHead(f)
		if !ok || f.Txn > last {
			return nil
		}
		e, err := s.effectOf(slices.DeleteFunc(ops, func(o op) bool {
			_, found := slices.BinarySearch(dead[o.at.Segment], o.at.Offset)
			return o.verb == put && found || !s.log.Exists(o.at.Segment) && dead != nil
		}))
		if err != nil {
			return err
		}
		s.publish(e)
		s.written.counters = counters{lastSeq: max(s.written.lastSeq, c.lastSeq), losses: max(s.written.losses, c.losses)}
		if dead == nil {
			s.unindexed += len(f.Head) + int(f.Size)
		} else if s.due(1) && !s.stalled.Load() { // without a state, a half-built index is never used
			s.index.Freeze()
			if err := s.index.Checkpoint(index.Exclusive{}, false); errors.Is(err, index.ErrDamaged) {
				return err
			} else if err != nil {
				s.checkpointed(0, err)
			}
		}
		return nil
	})
}

// rebuild makes the index anew. The caller has the store to itself.
func (s *Store) rebuild() error {
	if err := s.index.Reset(); err != nil {
		return err
	}
	s.tally, s.unindexed = tally{live: map[uint32]int64{}}, 0
	s.directory.ids, s.digests.parts = nil, nil
	s.outlines.Purge()
	s.indexed.Store(0)
	s.stalled.Store(false)

	// The cleaner may have put a note long after its record, so the notes are read first.
	dead := map[uint32][]uint32{}
	_ = s.log.Replay(seglog.Mark{}, func(f seglog.Frame) error {
		_, ops, _ := decodeHead(f)
		for _, o := range ops {
			if o.verb >= kill && f.Txn <= s.written.txn && s.log.Exists(o.at.Segment) {
				dead[o.at.Segment] = append(dead[o.at.Segment], o.at.Offset)
			}
		}
		return nil
	})
	for _, offsets := range dead {
		slices.Sort(offsets)
	}
	if err := s.replay(seglog.Mark{}, dead); err != nil {
		return err
	}
	s.unindexed++ // even an empty index is worth a checkpoint
	return nil
}

// afterLoss forgets the records whose files are gone, and makes the count of losses last.
// If the disk takes none of this, reads find those records one by one.
func (s *Store) afterLoss() {
	err := s.evacuate(context.Background(), func(r *row) bool { return !s.log.Holds(r.at, r.size) })
	if err := errors.Join(err, s.settle(), s.checkpointIf(0)); err != nil {
		s.logger.Warn("the store's repair could not be saved", "error", err)
	}
}

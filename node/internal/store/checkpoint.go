package store

import (
	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

// A checkpoint is due at this many changes of the index, about three for an article, or this many
// octets of log. Fewer would wear the card, more would cost memory and time after a power cut.
const (
	defaultOverlay = 48_000
	maxUnindexed   = 64 << 20
)

// saved is what a checkpoint holds besides the tables.
type saved struct {
	mark seglog.Mark
	counters
	tally tally
}

func (c *saved) value() []byte {
	var w codec.Writer
	c.mark.Encode(&w)
	w.Uint(c.lastSeq)
	w.Uint(c.losses)
	for _, n := range []int64{c.tally.articles, c.tally.groups, c.tally.keyBound, c.tally.blobs} {
		w.Int(n)
	}
	w.Count(len(c.tally.live))
	for id, weight := range c.tally.live {
		w.Uint32(id)
		w.Int(weight)
	}
	return w
}

func decodeSaved(value []byte) (saved, bool) {
	in := codec.Read(value)
	c := saved{mark: seglog.DecodeMark(&in), counters: counters{lastSeq: in.Uint(), losses: in.Uint()}}
	c.tally = tally{articles: in.Int(), groups: in.Int(), keyBound: in.Int(), blobs: in.Int(), live: map[uint32]int64{}}
	for range in.Count() {
		id := in.Uint32()
		c.tally.live[id] = in.Int()
	}
	if !in.Done() {
		return saved{}, false
	}
	return c, true
}

// due reports whether what waits for a checkpoint is so many times its limit. The caller holds the lock.
func (s *Store) due(times float64) bool {
	overlay := int64(s.overlay)
	if size := s.room.size.Load(); size > 0 { // what waits counts against the size
		overlay = min(overlay, size/32/octetsPerChange)
	}
	return float64(s.index.Pending()) > times*float64(overlay) || float64(s.unindexed) > times*maxUnindexed
}

func (s *Store) overlayAbove(times float64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.due(times)
}

// crowded reports that the index can take no more, on the disk or in memory.
func (s *Store) crowded() bool {
	limit := s.indexLimit
	if s.room.coming() { // giving up posts makes the index grow, until it is merged
		limit += limit / 8
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.index.Size() > limit || s.stalled.Load() && s.index.Pending() > 4*max(s.overlay, defaultOverlay)
}

// checkpointIf brings the index on the disk up to date if it is that far behind; with 0, if at all.
// The logs hold everything, so a failure loses nothing.
func (s *Store) checkpointIf(times float64) error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if !s.overlayAbove(times) {
		return nil
	}
	return s.checkpoint(false)
}

// compact rids the index of all that was deleted from it. Readers and writers go on meanwhile.
func (s *Store) compact() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	return s.checkpoint(true)
}

// checkpoint needs s.checkpointing.
func (s *Store) checkpoint(whole bool) error {
	s.writer.Lock()
	s.mu.Lock()
	broken := s.broken.Load()
	var txn uint64
	if !broken {
		txn = s.freeze()
	}
	s.mu.Unlock()
	s.writer.Unlock()
	if broken {
		return index.ErrDamaged
	}
	err := s.Sync() // the index must never be ahead of the logs
	if err == nil {
		err = writeError(s.notice(s.index.Checkpoint(&s.mu, whole)))
	}
	s.checkpointed(txn, err)
	return err
}

// freeze fixes the next checkpoint. The caller is the writer, and holds the lock for writing.
func (s *Store) freeze() (txn uint64) {
	var b index.Batch
	state := saved{mark: s.log.Mark(), counters: s.written.counters, tally: s.tally}
	b.Set(stateKey, state.value())
	s.index.Publish(&b)
	s.index.Freeze()
	s.unindexed = 0
	return state.mark.Txn
}

func (s *Store) checkpointed(txn uint64, err error) {
	if err == nil {
		s.indexed.Store(txn)
	}
	if !s.stalled.Swap(err != nil) && err != nil {
		s.logger.Warn("the index could not be saved; nothing is lost, and it is tried again", "error", err)
	}
}

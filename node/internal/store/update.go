package store

import (
	"cmp"
	"errors"
	"fmt"

	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

// Update runs fn as the only writer. If fn or the write fails, nothing changes. Otherwise the
// changes are visible at once, and survive a power cut all or nothing, and never without every
// earlier Update. It waits for the disk only when that has fallen far behind, and after adding for MakeRoom.
// A transaction that adds no article or blob may use the reserve, so that a full disk can be emptied.
func (s *Store) Update(fn func(*Tx) error) error {
	adds := false
	err := s.update(func(tx *Tx) error {
		defer func() { adds = tx.need == seglog.Adding }()
		return fn(tx)
	})
	if errors.Is(err, ErrFull) && !errors.Is(err, ErrSize) {
		idle.Wake(s.wanted.cleaning)
	}
	if s.tend(); adds && err == nil {
		s.awaitRoom()
	}
	return err
}

func (s *Store) update(fn func(*Tx) error) error {
	if err := s.keepUp(); err != nil {
		return err
	}
	return s.transact(fn)
}

// keepUp bounds the memory that waits for the disk.
func (s *Store) keepUp() error {
	if s.broken.Load() {
		if err := s.mend(); err != nil {
			return err
		}
	}
	if s.log.Backlog() > maxBacklog {
		if err := s.Sync(); err != nil {
			return err
		}
	}
	if s.overlayAbove(2) && !s.stalled.Load() {
		_ = s.checkpointIf(2) // it logs a failure, and commit turns articles away if that lasts
	}
	return nil
}

func (s *Store) transact(fn func(*Tx) error) error {
	s.writer.Lock()
	defer s.writer.Unlock()
	switch {
	case s.closing:
		return errClosed
	case s.broken.Load():
		return index.ErrDamaged
	}
	tx := s.begin()
	s.updating.Store(true)
	defer func() {
		s.updating.Store(false)
		tx.effect.err = errOver
		s.scratch.keep(tx)
	}()
	if err := fn(tx); err != nil || tx.effect.err != nil {
		return cmp.Or(tx.effect.err, err) // whatever fn made of a failed read, the write is deferred
	}
	if len(tx.ops) == 0 {
		return nil
	}
	if tx.need == seglog.Adding {
		if err := s.checkSize(tx); err != nil {
			return err
		}
		if s.crowded() {
			return fmt.Errorf("%w (the index cannot grow)", ErrFull)
		}
	}
	return s.commit(tx)
}

// scratch is the memory of the last transaction, which the next uses again.
type scratch struct {
	data           []byte
	ops            []op
	draft, applied index.Batch
}

func (c *scratch) keep(tx *Tx) {
	if c.draft = tx.effect.batch; cap(tx.effect.data) <= maxRaw && cap(tx.ops) <= 16 {
		c.data, c.ops = tx.effect.data[:0], tx.ops[:0]
	}
	c.draft = c.draft.Emptied()
}

func (s *Store) begin() *Tx {
	tx := &Tx{counters: s.written.counters, need: seglog.Removing, ops: s.scratch.ops}
	tx.reads, tx.effect.batch = reads{s, tx}, s.scratch.draft
	tx.effect.view = view{s: s, now: s.now(), tx: true, data: s.scratch.data}
	return tx
}

// commit writes a transaction's frame, then applies it as replay would. The caller is the writer.
func (s *Store) commit(tx *Tx) error {
	head := encodeHead(tx.counters, tx.ops)
	frame, err := s.log.Append(tx.class, tx.need, head, tx.effect.data)
	if disk.IsFull(err) {
		s.refused.Store(int64(len(head) + len(tx.effect.data)))
	}
	if err != nil {
		return writeError(err)
	}
	if tx.need == seglog.Adding {
		s.refused.Store(0)
	}
	for i := range tx.ops {
		tx.ops[i].settle(frame.Data)
	}
	s.mu.RLock()
	e, err := s.effectOf(tx.ops)
	s.mu.RUnlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if tx.counters.losses != s.written.losses {
		s.logger.Warn("damaged records were dropped; they can be fetched again")
	}
	s.written = progress{frame.Txn, tx.counters}
	s.unindexed += len(head) + len(tx.effect.data)
	if s.notice(err) == nil { // otherwise the rebuild finds the frame
		s.publish(e)
	}
	s.noteArrivals(tx.added)
	for _, r := range e.rises {
		if known := s.rises[r.group]; len(known) == 0 || known[len(known)-1].txn != frame.Txn {
			r.txn = frame.Txn
			s.rises[r.group] = append(known, r)
		}
	}
	s.schedule()
	return nil
}

func writeError(err error) error {
	if disk.IsFull(err) {
		return fmt.Errorf("%w (%w)", ErrFull, err)
	}
	return err
}

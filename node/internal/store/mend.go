package store

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store/index"
)

// maxSuspects bounds the list; a record that finds no room is reported by its next reader.
const maxSuspects = 4096

// suspects are the keys of records that a reader could not open.
type suspects struct {
	sync.Mutex
	keys  map[string]bool
	fresh atomic.Bool // some have come since the last mend
}

func (s *Store) suspect(key string) {
	s.suspects.Lock()
	defer s.suspects.Unlock()
	if len(s.suspects.keys) < maxSuspects {
		s.suspects.keys[key] = true
	}
	s.suspects.fresh.Store(true)
}

// notice passes err on, and stops all use of an index that it shows to be damaged.
func (s *Store) notice(err error) error {
	if errors.Is(err, index.ErrDamaged) && !s.broken.Swap(true) {
		idle.Wake(s.wanted.mending)
	}
	return err
}

// tend mends what has just been found. While an Update runs the reader may be inside it,
// so then the work is left to the background.
func (s *Store) tend() {
	if !s.suspects.fresh.Load() && !s.broken.Load() {
		return
	}
	if s.updating.Load() {
		idle.Wake(s.wanted.mending)
		return
	}
	_ = s.mend() // an index that is still damaged fails its next use
}

func (s *Store) mend() error {
	s.mending.Lock()
	defer s.mending.Unlock()
	s.suspects.fresh.Store(false)
	if s.broken.Load() {
		if err := s.reindex(); err != nil {
			return err
		}
		s.afterLoss()
	}
	s.suspects.Lock()
	keys := slices.Collect(maps.Keys(s.suspects.keys))
	clear(s.suspects.keys)
	s.suspects.Unlock()
	if len(keys) == 0 {
		return nil
	}
	// The kernel may drop what a failed flush covered; a sync writes that again.
	if err := s.Sync(); err != nil {
		return err
	}
	return s.transact(func(tx *Tx) error {
		return tx.each(keys, func(v *view, r *row) {
			if _, _, ok := v.unseal(r, v.sealed(r, r.size)); !ok {
				tx.forget(v, r)
			}
		})
	})
}

// reindex rebuilds the index of a running store, while readers and writers wait.
func (s *Store) reindex() error {
	return s.exclusively(func() error {
		s.logger.Warn("the index is damaged; rebuilding it from the logs")
		if err := s.rebuild(); err != nil {
			return err
		}
		s.written.losses++
		s.broken.Store(false)
		return nil
	})
}

// exclusively runs fn with everything synced, and the store to itself. The caller holds s.mending.
func (s *Store) exclusively(fn func() error) error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.writer.Lock()
	defer s.writer.Unlock()
	if s.closing {
		return errClosed
	}
	if err := s.Sync(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return fn()
}

// each visits the rows that are still there, and each sees what was done about the last.
func (tx *Tx) each(keys []string, visit func(*view, *row)) error {
	return tx.look(func(v *view) {
		for _, key := range keys {
			tx.catchUp()
			if r, ok := v.row(key); ok {
				visit(v, &r)
			}
		}
	})
}

// forget drops a record that is lost, and leaves nothing that would keep it from being taken again.
func (tx *Tx) forget(v *view, r *row) {
	tx.remove(v, r, r.secret())
	if r.in(articles) && !v.removed(r) {
		if seen, ok := v.row(historyKey(r.id)); ok {
			tx.note(kill, &seen)
		}
	}
	tx.counters.losses++
}

// Losses changes whenever records were found lost or the index was rebuilt, and survives restarts.
func (s *Store) Losses() uint64 {
	written, _ := s.reached()
	return written.losses
}

package store

import (
	"slices"
	"sync"

	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

// progress is the store as of one transaction.
type progress struct {
	txn uint64
	counters
}

// turn lets one caller of Sync flush for all that wait.
type turn struct {
	sync.Mutex
	busy chan struct{} // closed when the flush under way has ended
}

// Sync returns once every Update that returned before the call is on the disk. Concurrent calls
// share one flush. What a failed flush covered is written again before it counts as synced.
func (s *Store) Sync() error {
	target, synced := s.reached()
	for synced < target.txn {
		s.turn.Lock()
		busy := s.turn.busy
		if busy == nil {
			s.turn.busy = make(chan struct{})
			s.turn.Unlock()
			return s.flush()
		}
		s.turn.Unlock()
		<-busy
		_, synced = s.reached()
	}
	return nil
}

func (s *Store) reached() (written progress, synced uint64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.written, s.synced.txn
}

func (s *Store) flush() error {
	defer func() {
		s.turn.Lock()
		defer s.turn.Unlock()
		close(s.turn.busy)
		s.turn.busy = nil
	}()
	covered, _ := s.reached()
	if err := s.log.Flush(); err != nil {
		return writeError(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if covered.lastSeq > s.synced.lastSeq {
		close(s.changed)
		s.changed = make(chan struct{})
	}
	s.synced = covered
	later := map[seal.Hash][]rise{}
	for group, rises := range s.rises {
		if i := slices.IndexFunc(rises, func(r rise) bool { return r.txn > covered.txn }); i >= 0 {
			later[group] = rises[i:]
		}
	}
	s.rises = later
	return nil
}

// settle puts a frame on the disk which says that all before it was synced. From then on a
// fault in those frames, or their absence, is no longer taken for the place of a power cut.
func (s *Store) settle() error {
	if err := s.Sync(); err != nil {
		return err
	}
	s.writer.Lock()
	tx := s.begin()
	tx.need = seglog.Cleaning
	err := s.commit(tx)
	if err == nil {
		s.settled = s.written.txn
	}
	s.writer.Unlock()
	if err != nil {
		return err
	}
	return s.Sync()
}

// LastSeq is the highest Seq that is synced.
func (s *Store) LastSeq() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.synced.lastSeq
}

// Changed is closed when LastSeq next grows. Take it before reading.
func (s *Store) Changed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.changed
}

package store

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/internal/idle"
)

// The marks of a store with a size, in hundredths of its budget. Between the first and the
// third lies what one round frees: less would cost more copying, more would cost retention.
const (
	shedTo    = 86 // what lives
	cleanTo   = 90
	shedFrom  = 95
	waitFrom  = 96 // writers wait for MakeRoom
	postsUpTo = 98 // the rest is for state, local groups and withdrawals
)

const (
	// patience is how long writers wait for MakeRoom to take its next step.
	patience = 20 * time.Second

	// What a change may add to the index, with its copy in a merge; and the unused ends of the files' last blocks.
	octetsPerChange = 128
	indexSlack      = 64 << 10
)

// ErrSize is the ErrFull of a store that has reached its size.
var ErrSize = fmt.Errorf("%w (the store has reached its size)", ErrFull)

// room is the store's size, and how MakeRoom is getting on.
type room struct {
	size, budget atomic.Int64 // 0: none
	stuck        atomic.Bool  // the last MakeRoom could not get under the marks
	// lent is how much of the room for a merge was already taken when the size was set. It counts until MakeRoom has run.
	lent   atomic.Int64
	wanted chan struct{}

	sync.Mutex
	made     chan struct{} // closed at the next step towards room, or when none can be made
	deadline time.Time     // of those who wait for that; zero if nobody does
}

// SetSize bounds the store's files. From then on the caller must answer RoomWanted with MakeRoom.
func (s *Store) SetSize(size int64) {
	if s.room.size.Swap(size) == size {
		return
	}
	s.room.budget.Store(max(size-s.log.FitInto(size), 1))
	l := s.load()
	s.room.lent.Store(min(max(l.total()-s.mark(100), 0), l.inUse))
	s.room.stuck.Store(false)
	if s.Pressed() {
		idle.Wake(s.room.wanted)
	}
}

// RoomWanted signals that the store is near its size, or its index near its limit.
func (s *Store) RoomWanted() <-chan struct{} { return s.room.wanted }

func (s *Store) mark(hundredths int64) int64 { return s.room.budget.Load() / 100 * hundredths }

// load is what counts against the budget.
type load struct {
	logs  int64
	index int64 // as large as the next checkpoint may make it for a while
	inUse int64 // of the index, now
}

func (l load) total() int64 { return l.logs + l.index }

func (s *Store) load() load {
	s.mu.RLock()
	defer s.mu.RUnlock()
	inUse := s.index.Size()
	merging := 2*inUse + int64(s.index.Pending())*octetsPerChange + indexSlack
	return load{logs: s.log.Size(), index: merging + s.index.Aside(), inUse: inUse}
}

// beyond reports whether the store, or its index by its own limit, is past a mark with so many octets more.
func (s *Store) beyond(hundredths, more int64) bool {
	if s.room.size.Load() == 0 {
		return false
	}
	l := s.load()
	return l.total()+more > s.mark(hundredths) || l.inUse > s.indexLimit/100*hundredths
}

// wanting is the size of the write that was last put off, as far as room is to be made for it.
func (s *Store) wanting() int64 { return min(s.refused.Load(), s.mark(25)) }

// Pressed reports whether MakeRoom has work.
func (s *Store) Pressed() bool { return s.beyond(shedFrom, s.wanting()) }

// awaitRoom holds a fast feed to the pace at which room is made, so that none of it is put off.
func (s *Store) awaitRoom() {
	for !s.room.stuck.Load() && s.beyond(shedFrom, 0) {
		made := s.room.next()
		idle.Wake(s.room.wanted)
		if s.room.stuck.Load() || !s.beyond(waitFrom, 0) {
			return
		}
		select {
		case <-made:
		case <-s.stopped:
			return
		case <-time.After(s.room.patienceLeft()):
			return
		}
	}
}

func (r *room) next() <-chan struct{} {
	r.Lock()
	defer r.Unlock()
	return r.made
}

func (r *room) patienceLeft() time.Duration {
	r.Lock()
	defer r.Unlock()
	r.deadline = cmp.Or(r.deadline, time.Now().Add(patience))
	return time.Until(r.deadline)
}

func (r *room) patient() bool {
	r.Lock()
	defer r.Unlock()
	return r.deadline.IsZero() || time.Now().Before(r.deadline)
}

func (r *room) announce() {
	r.Lock()
	defer r.Unlock()
	close(r.made)
	r.made, r.deadline = make(chan struct{}), time.Time{}
}

// coming reports whether MakeRoom can be counted on.
func (r *room) coming() bool { return r.size.Load() > 0 && !r.stuck.Load() && r.patient() }

// checkSize lets a transaction that adds articles or blobs through, if it fits.
func (s *Store) checkSize(tx *Tx) error {
	mark, size := int64(postsUpTo), int64(len(tx.effect.data))
	if tx.spared {
		mark = 100
	}
	if s.room.coming() { // the cleaner's copy is provided for, and crowded sees to the index
		if s.load().total()+size <= s.mark(100)+s.log.Largest()+s.room.lent.Load() {
			return nil
		}
	} else if !s.beyond(mark, size) {
		return nil
	}
	s.refused.Store(size)
	idle.Wake(s.room.wanted)
	return ErrSize
}

// atSize reports whether posts are put off for the size, and will be for a while.
func (s *Store) atSize() bool { return s.room.stuck.Load() && s.beyond(postsUpTo, s.wanting()) }

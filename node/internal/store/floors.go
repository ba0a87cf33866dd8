package store

import (
	"errors"
	"time"

	"unseenet-box/node/internal/store/codec"
)

// Floors say how far a store has given up its oldest posts. What it gave up is not in the history,
// which would soon outgrow the size: the caller keeps it out by its Date.
type Floors struct {
	// Posts and Private are the latest Date given up, or zero.
	Posts, Private time.Time
	// Size is what the store had when they last rose.
	Size int64
	// Lifts counts the calls of LiftFloors, and Lifted is the time of the last.
	Lifts  uint64
	Lifted time.Time
}

const floorsSubject = "store/floors"

// Floors survive a restart.
func (s *Store) Floors() Floors { return *s.floors.Load() }

// LiftFloors says that what was given up may come again.
func (s *Store) LiftFloors() error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	lifted := Floors{Lifts: s.Floors().Lifts + 1, Lifted: s.now().UTC().Truncate(time.Second)}
	if err := s.update(lifted.put); err != nil {
		return err
	}
	s.floors.Store(&lifted)
	return nil
}

func (f *Floors) put(tx *Tx) error {
	var w codec.Writer
	w.Time(f.Posts)
	w.Time(f.Private)
	w.Int(f.Size)
	w.Uint(f.Lifts)
	w.Time(f.Lifted)
	return tx.PutFact(Fact{Subject: floorsSubject, Value: w})
}

// loadFloors starts without any if the record is lost; the next MakeRoom sets them anew.
func (s *Store) loadFloors() error {
	fact, err := s.Fact(floorsSubject, "")
	in := codec.Read(fact.Value)
	f := Floors{Posts: in.Time(), Private: in.Time(), Size: in.Int(), Lifts: in.Uint(), Lifted: in.Time()}
	if !in.OK() {
		f = Floors{}
	}
	if s.floors.Store(&f); errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

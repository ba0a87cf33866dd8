package sticks

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/records"
)

// maxPairings is for a community's box.
const maxPairings = 256

// kept is the record.
type kept struct {
	// On is the owner's switch, once that has been used.
	On       *bool          `json:"on"`
	Pairings []desk.Pairing `json:"pairings"`
}

type keeping struct {
	record records.Value[kept]
	// saving lets one change be made at a time, and keeps a slow card from holding up readers.
	saving sync.Mutex
	mu     sync.Mutex
	now    kept
}

func loadKept(folder *records.Folder, log *slog.Logger) (k *keeping, err error) {
	k = &keeping{record: records.Value[kept]{Folder: folder, Name: "sticks", Version: 1}}
	if k.now, err = k.record.Load(); errors.Is(err, records.ErrDamaged) {
		log.Error("the pairings were lost to a damaged card; unlock each stick on the page, and pair it again")
		return k, nil
	}
	return k, err
}

func (k *keeping) get() kept {
	k.mu.Lock()
	defer k.mu.Unlock()
	return kept{k.now.On, slices.Clone(k.now.Pairings)}
}

func (k *keeping) change(edit func(*kept) error) error {
	k.saving.Lock()
	defer k.saving.Unlock()
	next := k.get()
	if err := edit(&next); err != nil {
		return err
	}
	if err := k.record.Save(next); err != nil {
		return fmt.Errorf("the box could not save that: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.now = next
	return nil
}

func (k *keeping) pairings() []desk.Pairing { return k.get().Pairings }

func (k *keeping) pair(p desk.Pairing) error {
	return k.change(func(next *kept) error {
		const longest = 1 << 10
		if len(next.Pairings) >= maxPairings {
			return fmt.Errorf("this box is paired with %d sticks, and takes no more; its owner can unpair old ones in the settings", maxPairings)
		} else if len(p.ID)+len(p.Name)+len(p.Sealed) > longest {
			return errors.New("the name is too long; choose a shorter one")
		}
		next.Pairings = append(next.Pairings, p)
		return nil
	})
}

func (k *keeping) unpair(id string) error {
	return k.change(func(next *kept) error {
		next.Pairings = slices.DeleteFunc(next.Pairings, func(p desk.Pairing) bool { return p.ID == id })
		return nil
	})
}

// On tells whether the box takes sticks.
func (q *Queue) On() bool {
	if on := q.kept.get().On; on != nil {
		return *on
	}
	return q.o.OnByDefault()
}

// Switch is the owner's. Off locks the stick that is open, and keeps the pairings.
func (q *Queue) Switch(on bool) error {
	defer q.nudge()
	return q.kept.change(func(next *kept) error { next.On = &on; return nil })
}

// Paired is a pairing as the owner sees it.
type Paired struct {
	ID, Name string
	Since    time.Time
}

// Pairings lists them, the oldest first.
func (q *Queue) Pairings() (all []Paired) {
	for _, p := range q.kept.pairings() {
		all = append(all, Paired{p.ID, p.Name, p.Since})
	}
	return all
}

// Unpair forgets the box's half, for a stick that is lost. The stick's half opens nothing alone.
func (q *Queue) Unpair(id string) error { return q.kept.unpair(id) }

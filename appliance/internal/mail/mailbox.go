package mail

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

// Mailbox is the private posts of a desk's identities. Its methods that take a context are for hooks and Work.
type Mailbox struct {
	desk *desk.Desk
	room int

	mu     sync.Mutex
	stores map[keys.Public]*store
	// passed are the articles that are nothing to keep, and need not be fetched again.
	passed map[article.ID]bool
	levels map[keys.Public]ripen.Level
	last   time.Time
}

// New reads nothing yet.
func New(d *desk.Desk) *Mailbox {
	return &Mailbox{desk: d, room: Room, stores: map[keys.Public]*store{}, passed: map[article.ID]bool{}, levels: map[keys.Public]ripen.Level{}}
}

// Received takes what is new onto the stick, and gives all that the identity has received, oldest first.
// With an error it gives what there is.
func Received(ctx context.Context, d *desk.Desk, id vault.Identity) (letters []Letter, err error) {
	m := New(d)
	err = m.collect(ctx, id)
	_ = m.with(id, func(s *store) error { letters = inOrder(s.received()); return nil }) // collect has met that error
	return letters, err
}

func (s *store) received() []Letter {
	letters := make([]Letter, 0, len(s.letters))
	for _, r := range s.letters {
		letters = append(letters, *r.Letter)
	}
	return slices.Clip(letters)
}

// with runs use on the identity's store as the stick now has it.
func (m *Mailbox) with(id vault.Identity, use func(*store) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.stores[id.Key.Public()]
	if s == nil {
		s = &store{files: filesOf(m.desk.Docked().Path(), id.Key)}
		m.stores[id.Key.Public()] = s
	}
	if err := s.load(); err != nil {
		return err
	}
	return use(s)
}

// write returns nil only once the records have been read back from the stick.
func (m *Mailbox) write(id vault.Identity, records []record, now time.Time) error {
	if len(records) == 0 {
		return nil
	}
	return m.with(id, func(s *store) error {
		if err := m.desk.Writable(func() error { return s.write(m.desk.Random(), records, now) }); err != nil {
			return fmt.Errorf("the stick cannot be written (%w); free some room on it, or plug it in again", cause(err))
		}
		return nil
	})
}

// tick is the time, but never the same twice.
func (m *Mailbox) tick() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = slices.MaxFunc([]time.Time{m.last.Add(time.Microsecond), m.desk.Now().UTC().Truncate(time.Microsecond)}, time.Time.Compare)
	return m.last
}

// Delete takes received letters and copies off the stick, for good. What the network has stays there.
func (m *Mailbox) Delete(id vault.Identity, letters []Letter) error {
	var records []record
	ids := map[article.ID]bool{}
	for _, l := range letters {
		// The letter's date stands in for a clock that is behind.
		records, ids[l.ID] = append(records, record{Gone: l.ID, Since: slices.MaxFunc([]time.Time{m.desk.Now().UTC(), l.Taken}, time.Time.Compare)}), true
	}
	if err := m.write(id, records, time.Time{}); err != nil {
		return err
	}
	if err := m.desk.Note(func(v *vault.Vault) error { v.DropSent(ids); return nil }); err != nil {
		return err
	}
	return m.desk.Save()
}

// Package updating brings bundles to the firmware's slots: from the owner's browser, from a stick, and from an address.
package updating

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/updates"
)

// tick is how often the slots are asked and the dates are looked at, and askPatience how long the slots may take to answer.
const tick, askPatience = time.Minute, 5 * time.Second

// Version is that of Saved's format.
const Version = 1

// Saved is the owner's choices, and what must outlast a restart.
type Saved struct {
	Address string `json:"address"`
	// Manual is set if the owner has turned automatic updates off.
	Manual bool  `json:"manual"`
	Found  Found `json:"found"`
	// Seen is the outcome that the owner has taken note of.
	Seen string `json:"seen"`
}

// Found is a newer release at the address.
type Found struct {
	Version string    `json:"version"`
	Since   time.Time `json:"since"`
	// Due is when the box installs it by itself.
	Due time.Time `json:"due"`
	// Tries counts how often the box has staged it unasked, and Unasked is set while it is staged so.
	Tries   int  `json:"tries"`
	Unasked bool `json:"unasked"`
	// Declined is set once the owner has discarded it.
	Declined bool `json:"declined"`
}

// Store keeps Saved.
type Store interface {
	Load() (Saved, error)
	Save(Saved) error
}

// Options are what a Manager is made from.
type Options struct {
	Updater updates.Updater
	Store   Store
	// Open begins a download through Tor. The size is -1 if it is not known.
	Open func(ctx context.Context, address string) (file io.ReadCloser, size int64, err error)
	// Locked tells whether the box needs its passphrase after a restart, and InUse whether a restart would disturb a stick.
	Locked, InUse func() bool
	Restart       func() error
	// Reading is told when an update begins and ends to be read from a stick.
	Reading func(bool)
	Now     func() time.Time
	Random  io.Reader
	Log     *slog.Logger
}

// Manager is safe for concurrent use.
type Manager struct {
	o Options
	// life ends all that runs.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// turn is held by the job.
	turn chan struct{}
	// saving keeps changes of saved in order, without holding mu over a write to the card.
	saving sync.Mutex

	mu    sync.Mutex
	saved Saved
	slots updates.Status
	job   *job
	// problem is why the last job that nobody waited for failed.
	problem string
	sticks  []*stick
	// nextLook is by the clock that nobody sets.
	nextLook, looked time.Time
	lookFailure      string
}

// New reads the owner's choices. Nothing happens unasked until Run.
func New(o Options) *Manager {
	saved, err := o.Store.Load()
	if err != nil {
		o.Log.Warn("the address for updates was lost; set it again in the settings", "error", err)
	}
	m := &Manager{o: o, saved: saved, turn: make(chan struct{}, 1)}
	m.nextLook = time.Now().Add(m.between(firstLook, time.Hour))
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Run works until ctx ends, and returns once every job has.
func (m *Manager) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if m.Refresh(ctx) == nil {
			m.step(ctx)
		}
		idle.Sleep(ctx, tick)
	}
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	m.running.Wait()
}

// spawn needs m.mu, and gives false once Run is over.
func (m *Manager) spawn(work func()) bool {
	if m.life.Err() != nil {
		return false
	}
	m.running.Go(work)
	return true
}

// Refresh asks the slots, whose last answer View gives.
func (m *Manager) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	slots, err := m.o.Updater.Status(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.slots
	if m.slots = slots; old.Running.Version != "" && (old.OnTrial != slots.OnTrial || !samePublisher(old.Publisher, slots.Publisher)) {
		for _, s := range m.sticks { // what was refused may be taken now, or the reverse
			m.spawn(func() { m.search(s) })
		}
	}
	return nil
}

func samePublisher(a, b updates.Publisher) bool {
	return a.Fingerprint == b.Fingerprint && a.Number == b.Number && a.Forked == b.Forked
}

// choose changes nothing unless it is saved.
func (m *Manager) choose(edit func(*Saved)) error { return m.change(edit, false) }

// note holds until a restart even on a card that takes nothing.
func (m *Manager) note(edit func(*Saved)) {
	if err := m.change(edit, true); err != nil {
		m.o.Log.Warn("what the box knows of updates cannot be saved; check the card", "error", err)
	}
}

func (m *Manager) change(edit func(*Saved), anyway bool) (err error) {
	m.saving.Lock()
	defer m.saving.Unlock()
	saved := m.saved // only change writes it
	if edit(&saved); saved != m.saved {
		err = m.o.Store.Save(saved)
	}
	if err == nil || anyway {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.saved = saved
	}
	return err
}

// Choose sets where the box looks, with "" for nowhere, and whether it installs what it finds.
func (m *Manager) Choose(address string, automatic bool) error {
	moved := false
	err := m.choose(func(s *Saved) {
		if moved = s.Address != address; moved && !s.Found.Unasked {
			s.Found = Found{}
		}
		s.Address, s.Manual = address, !automatic
	})
	if err != nil || !moved {
		return err
	}
	m.mu.Lock()
	m.looked, m.lookFailure, m.nextLook = time.Time{}, "", time.Now()
	m.mu.Unlock()
	if v := m.View(); v.Looks() && v.Job == nil {
		_ = m.Look() // so that a mistake shows at once; or else the next tick looks
	}
	return nil
}

// Trust hands the owner's text to the slots.
func (m *Manager) Trust(ctx context.Context, lists string) error {
	if err := m.o.Updater.Trust(ctx, []byte(lists)); err != nil {
		return err
	}
	m.note(func(s *Saved) { s.Found = Found{} })
	return m.Refresh(ctx)
}

// Acknowledge ends the warning of how the last update ended.
func (m *Manager) Acknowledge() {
	last := m.View().Last
	m.note(func(s *Saved) { s.Seen = outcomeName(last) })
}

func outcomeName(o updates.Outcome) string { return o.Release.Version + " " + string(o.Ending) }

// Discard takes the staged release back. The box will not install that one by itself.
func (m *Manager) Discard(ctx context.Context) error {
	_ = m.Refresh(ctx) // if that fails, so does the rest
	staged := m.View().Staged.Version
	if err := m.o.Updater.Discard(ctx); err != nil {
		return err
	}
	m.note(func(s *Saved) {
		s.Found.Unasked, s.Found.Declined = false, s.Found.Declined || s.Found.Version == staged
	})
	return m.Refresh(ctx)
}

// Restart is at the owner's word.
func (m *Manager) Restart(ctx context.Context) error {
	if err := m.Refresh(ctx); err != nil {
		return err
	}
	switch v := m.View(); {
	case v.Job != nil && v.Job.Task != Looking:
		return errBusy
	case v.Staged.Version == "":
		return errors.New("no update is ready, so the box was not restarted")
	}
	m.note(func(s *Saved) { s.Found.Unasked = false })
	return m.o.Restart()
}

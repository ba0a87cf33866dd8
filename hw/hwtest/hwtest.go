// Package hwtest has a board that tests handle as a person would.
package hwtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"unseenet-box/hw"
)

// Board is a fake of every part.
type Board struct {
	mu      sync.Mutex
	pattern hw.Pattern
	reading hw.Reading
	in      []*Stick
	arrived func(hw.Stick)
	pressed func(hw.Press)
}

// Hardware is for the box. With a boot folder it takes itself to be on the image.
func (b *Board) Hardware(boot string) hw.Board {
	return hw.Board{Sticks: sticks{b}, LED: b, Button: button{b}, Sensors: sensors{b}, Boot: boot}
}

// Show is the LED's.
func (b *Board) Show(p hw.Pattern) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pattern = p
}

// Light is what the LED shows.
func (b *Board) Light() hw.Pattern {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pattern
}

type sensors struct{ *Board }

func (b sensors) Read() (hw.Reading, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reading, nil
}

// Sense sets what the sensors say.
func (b *Board) Sense(r hw.Reading) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reading = r
}

// Press tells whether anybody was watching the button.
func (b *Board) Press(p hw.Press) bool {
	b.mu.Lock()
	pressed := b.pressed
	b.mu.Unlock()
	if pressed != nil {
		pressed(p)
	}
	return pressed != nil
}

type button struct{ *Board }

func (b button) Watch(ctx context.Context, pressed func(hw.Press)) {
	b.mu.Lock()
	b.pressed = pressed
	b.mu.Unlock()
	<-ctx.Done()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pressed = nil
}

// Plug puts in a stick whose files are in root.
func (b *Board) Plug(label, root string) *Stick { return b.PlugAmiss(label, root, hw.Condition{}) }

// PlugAmiss is Plug for a stick with which something is amiss.
func (b *Board) PlugAmiss(label, root string, condition hw.Condition) *Stick {
	s := &Stick{board: b, label: label, root: root, condition: condition, gone: make(chan struct{})}
	b.mu.Lock()
	b.in = append(b.in, s)
	arrived := b.arrived
	b.mu.Unlock()
	if arrived != nil {
		arrived(stay{s, false})
	}
	return s
}

type sticks struct{ *Board }

func (b sticks) Watch(ctx context.Context, arrived func(hw.Stick)) {
	b.mu.Lock()
	b.arrived = arrived
	in := slices.Clone(b.in)
	b.mu.Unlock()
	for _, s := range in {
		arrived(stay{s, true})
	}
	<-ctx.Done()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrived = nil
}

// Stick is one that was plugged in.
type Stick struct {
	board       *Board
	label, root string
	condition   hw.Condition
	gone        chan struct{}
	ejected     atomic.Bool
	writes      atomic.Int32
}

// Pull takes it out, ejected or not.
func (s *Stick) Pull() {
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	s.board.in = slices.DeleteFunc(s.board.in, func(other *Stick) bool { return other == s })
	close(s.gone)
}

// Ejected tells whether the box has let go of it.
func (s *Stick) Ejected() bool { return s.ejected.Load() }

// Writes counts how often the box has made it writable.
func (s *Stick) Writes() int { return int(s.writes.Load()) }

type stay struct {
	stick *Stick
	wasIn bool
}

func (s stay) Label() string           { return s.stick.label }
func (s stay) Root() string            { return s.stick.root }
func (s stay) WasIn() bool             { return s.wasIn }
func (s stay) Condition() hw.Condition { return s.stick.condition }
func (s stay) Gone() <-chan struct{}   { return s.stick.gone }
func (s stay) Mount() error            { s.stick.ejected.Store(false); return nil }
func (s stay) Eject() error            { s.stick.ejected.Store(true); return nil }

func (s stay) Write(save func() error) error {
	select {
	case <-s.stick.gone:
		return hw.ErrGone
	default:
	}
	if s.stick.Ejected() {
		return errors.New("it was ejected")
	} else if c := s.stick.condition; c.Protected || c.Unreadable != "" {
		return errors.New("it cannot be written to")
	}
	s.stick.writes.Add(1)
	return save()
}

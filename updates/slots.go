package updates

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"unseenet-box/updates/internal/card"
)

// Options say where the slots are, and how this start came about.
type Options struct {
	// Disk is the whole card's device.
	Disk string
	// Slot, 2 or 3, and Trial are from the kernel's command line.
	Slot  int
	Trial bool
	// StateDir holds a bundle while it is verified. Nothing that must last is there.
	StateDir string
	// ReleaseFile and KeysFile are the running slot's. The second need not exist.
	ReleaseFile, KeysFile string
}

// role is why the running slot was started.
type role int

const (
	atHome role = iota
	onTrial
	// standingIn is the spare slot after the committed one has not started well.
	standingIn
	// leaving is a slot that has failed, and runs on until the next start.
	leaving
)

// Slots is the card's two slots. It is an Updater, and is opened once in each start.
type Slots struct {
	options Options
	running Release
	card    *card.Card
	file    *os.File

	mu         sync.Mutex // guards what follows, and the card's record
	state      state
	role       role
	installing bool
	// left is true once the owner has asked for a restart, and blamed once a fault has.
	left, blamed bool
	notice       string
	// online is as of the last poll, and afterFault is true if an earlier start of this round had a fault.
	online, afterFault bool
}

// Open takes stock of the last start, and gives the verdict on an update that ended with it.
func Open(o Options) (*Slots, error) {
	file, err := os.OpenFile(o.Disk, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("the card cannot be opened for updates: %w", err)
	}
	s, err := open(card.File{File: file}, o)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.file = file
	return s, nil
}

func open(disk card.Disk, o Options) (*Slots, error) {
	if o.Slot != 2 && o.Slot != 3 {
		return nil, fmt.Errorf("there is no slot %d", o.Slot)
	}
	s := &Slots{options: o}
	described, err := os.ReadFile(o.ReleaseFile)
	if err == nil {
		err = json.Unmarshal(described, &s.running)
	}
	if err != nil {
		return nil, fmt.Errorf("this release does not say which it is: %w", err)
	}
	if s.card, err = card.Open(disk); err != nil {
		return nil, err
	}
	if s.state, err = s.load(); err != nil {
		return nil, err
	}
	pin, pinErr := readPin(o.KeysFile)
	if pinErr != nil {
		s.notice = fmt.Sprintf("The keys that this version was built with cannot be read (%v). Tell its publisher.", pinErr)
	}

	next := s.state
	s.role = s.arrive(&next)
	s.afterFault = s.role == atHome && next.Fault != ""
	next.pin(pin)
	if s.state.Writing && s.role == atHome {
		_ = s.card.Spoil(other(next.Home)) // it is whole or spoilt already
	}
	if !reflect.DeepEqual(next, s.state) || !s.card.Whole() {
		// A worn card still gets a box that runs, and that says what is wrong.
		if err := s.save(next); err != nil {
			s.state, s.notice = next, sentence(err)
		}
	}
	return s, nil
}

// Close lets go of the card.
func (s *Slots) Close() error { return s.file.Close() }

func (s *Slots) load() (state, error) {
	record, err := s.card.Load()
	if err != nil {
		return state{}, fmt.Errorf("the card's record of its slots cannot be read: %w", err)
	}
	return stateOf(record)
}

// change edits the state and saves it. The caller holds mu, and edit writes into no slice of the state.
func (s *Slots) change(edit func(*state)) error {
	next := s.state
	edit(&next)
	if reflect.DeepEqual(next, s.state) {
		return nil
	}
	return s.save(next)
}

func (s *Slots) save(next state) error {
	record, err := next.record()
	if err != nil {
		return err
	}
	if err := s.card.Save(record); err != nil {
		// What counts is what the next start will find.
		if kept, _ := s.card.Load(); !reflect.DeepEqual(kept, record) {
			return worn(err)
		}
	}
	s.state = next
	return nil
}

func worn(err error) error {
	return fmt.Errorf("the card cannot be written (%w); if that happens again, save a backup and move to a new card", err)
}

// sentence makes an error, all of which begin with a small ASCII letter here, into a notice.
func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// Status never fails.
func (s *Slots) Status(context.Context) (Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{
		Running: s.running, OnTrial: s.role == onTrial || s.role == leaving, Last: s.state.Last, Publisher: s.state.publisher(),
		Failed: slices.Clone(s.state.Failed), Notice: s.notice,
	}
	switch {
	case s.role == atHome && s.state.Trial:
		status.Staged = s.state.Spare
	case s.role == standingIn && s.notice == "":
		status.Notice = fmt.Sprintf("Version %s did not start well, so the box is trying version %s in its place.", s.state.AtHome.Version, s.running.Version)
	}
	return status, nil
}

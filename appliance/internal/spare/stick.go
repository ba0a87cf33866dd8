package spare

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/vault"
)

// maxGuesses bounds the passphrases that a desk tries on other sticks. The next desk needs them plugged in anew.
const maxGuesses = 5

// Holds is what is on a second stick.
type Holds int

// What a second stick can hold.
const (
	// Absent and Several are not one stick.
	Absent Holds = iota
	Several
	Blank
	// Older is a copy of the keys alone, all of which the open vault has too.
	Older
	// Shut is a vault that the open one's passphrase does not open.
	Shut
	// Unfit is never written to.
	Unfit
)

// Target is the stick that would be written.
type Target struct {
	Holds  Holds
	Number int
	// Label is empty for a stick that is somebody else's, or may be.
	Label string
	// Why is for Unfit.
	Why error

	root string
	file []byte
}

// Second copies the keys to a second stick (UN-RFC 0044 section 8). It takes only one that is plugged in after Await,
// and only if that is the only one, so that the person has had it in their hand.
type Second struct {
	Desk *desk.Desk

	mu sync.Mutex
	// after is the number of the last stick that came before Await, and 0 while none is awaited.
	after, guesses int
}

// Await begins to wait for a stick.
func (s *Second) Await(ctx context.Context) error {
	others, err := s.Desk.Others(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = others.Latest
	return err
}

// ErrNotAwaited is for a page that was left open.
var ErrNotAwaited = errors.New("the box is not waiting for a second stick; begin again")

// Target looks, and writes nothing.
func (s *Second) Target(ctx context.Context) (Target, error) {
	s.mu.Lock()
	after := s.after
	s.mu.Unlock()
	if after == 0 {
		return Target{}, ErrNotAwaited
	}
	others, err := s.Desk.Others(ctx)
	fresh := slices.DeleteFunc(others.Sticks, func(o desk.Other) bool { return o.Number <= after })
	switch {
	case len(fresh) > 1:
		return Target{Holds: Several}, nil
	case len(fresh) == 0 || !fresh[0].Ready:
		return Target{}, err
	}
	t := Target{Number: fresh[0].Number, root: string(fresh[0].Root)}
	if why := fresh[0].Unfit; why != "" {
		t.Holds, t.Why = Unfit, errors.New(why)
		return t, nil
	}
	if dock.CheckBlank(t.root) == nil {
		t.Holds, t.Label = Blank, fresh[0].Label
		return t, nil
	}
	if t.file, err = dock.Peek(t.root); err != nil {
		t.Holds, t.Why = Unfit, errors.New("it cannot be read, or has several vaults, or what is left of one; look at it on a computer")
		return t, nil
	}
	plaintext, err := s.Desk.Docked().Key().Open(t.file)
	if t.Holds = Shut; err == nil {
		t.Holds, t.Label = Older, fresh[0].Label
		if t.Why = s.judge(plaintext); t.Why != nil {
			t.Holds = Unfit
		}
	}
	return t, nil
}

// judge gives nil for a vault whose replacing loses nothing.
func (s *Second) judge(plaintext []byte) error {
	if err := vault.CheckContent(plaintext, s.Desk.SpareKiB()); err != nil {
		return err
	}
	theirs, err := vault.Parse(plaintext)
	switch {
	case err != nil:
		return err
	case !theirs.KeysOnly().Same(theirs):
		return errors.New("its vault has been used, and holds more than keys, so the box does not replace it; use another stick")
	case !s.Desk.Vault().HasKeysOf(theirs):
		return errors.New("its vault has a key that yours lacks, so the box does not replace it; use another stick")
	}
	return nil
}

// Write puts the keys on the Target with that number, under the open vault's passphrase. For a Shut one it takes that one's.
func (s *Second) Write(ctx context.Context, number int, passphrase string) error {
	t, err := s.Target(ctx)
	switch {
	case err != nil:
		return err
	case t.Number != number || t.Holds == Absent || t.Holds == Several:
		return errors.New("the sticks have changed since you looked, so nothing was written; look again")
	case t.Holds == Shut:
		t.Why = s.open(t.file, passphrase)
	}
	if t.Why != nil {
		return t.Why
	}
	file, err := s.Desk.Docked().Key().Seal(s.Desk.Random(), s.Desk.Vault().KeysOnly().Plaintext())
	if err != nil {
		return err
	}
	s.Desk.Step("Writing the keys, and reading them back")
	writable := func(write func() error) error { return s.Desk.WritableOther(number, write) }
	if t.Holds == Blank {
		err = dock.Place(t.root, file, writable)
	} else {
		err = writable(func() error { return dock.Swap(t.root, t.file, file, s.Desk.SpareKiB()) })
	}
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), t.root+"/", ""))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = 0
	return nil
}

func (s *Second) open(file []byte, passphrase string) error {
	s.mu.Lock()
	s.guesses++
	spent := s.guesses > maxGuesses
	s.mu.Unlock()
	if spent {
		return errors.New("that was too many tries; eject your stick, unlock it, and begin again")
	}
	s.Desk.Step("Unlocking the second stick")
	plaintext, err := vault.Unseal(file, passphrase, s.Desk.SpareKiB())
	if errors.Is(err, vault.ErrPassphrase) {
		return errors.New("that passphrase does not open the second stick, so nothing was written; type it again, or use another stick")
	} else if err != nil {
		return err
	}
	return s.judge(plaintext)
}

package updates

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"unseenet-box/updates/internal/bundle"
)

var errBusy = errors.New("an update is being installed; wait until that has ended")

// Check also keeps the key lists that count, whatever it says of the release.
func (s *Slots) Check(_ context.Context, source io.Reader) (Release, error) {
	b, err := bundle.Read(source)
	if err != nil {
		return Release{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(b.Head); err != nil {
		return Release{}, err
	}
	return Release(b.Release), nil
}

// admit judges a bundle by its head. The caller holds mu.
func (s *Slots) admit(head *bundle.Head) error {
	if !s.state.Following {
		return errors.New("this box has no publisher's keys to check an update with; add them first")
	}
	if err := s.follow(s.state.Publishers[0].Learn(head.Chain)); err != nil {
		return err
	}
	if err := head.Verify(s.state.Publishers[0]); err != nil {
		return err
	}
	switch room := s.card.Room(other(s.options.Slot)); {
	case head.Board != s.running.Board:
		return fmt.Errorf("the update is for %s, and this box is %s; get the one for this board", head.Board, s.running.Board)
	case !Newer(head.Version, s.running.Version): // UN-RFC 0062 section 11
		return fmt.Errorf("version %s %s version %s, which the box runs; there is nothing to install", head.Version, NotNewer, s.running.Version)
	case head.Size > room:
		return fmt.Errorf("the update needs %d MiB, and this card's slots have %d; save a backup, and write the new image to the card", head.Size>>20+1, room>>20)
	case s.role == onTrial || s.role == leaving:
		return errors.New("the running version is on trial, and the one to go back to must stay; install this once the trial is over")
	}
	return nil
}

// Install touches no slot before the whole bundle has proved good.
func (s *Slots) Install(ctx context.Context, source io.Reader) (Release, error) {
	if err := s.whenIdle(func() error { s.installing = true; return nil }); err != nil {
		return Release{}, err
	}
	defer func() { _ = s.guarded(func() error { s.installing = false; return nil }) }()

	b, err := bundle.Read(source)
	if err != nil {
		return Release{}, err
	}
	if err := s.guarded(func() error { return s.admit(b.Head) }); err != nil {
		return Release{}, err
	}
	_ = os.MkdirAll(s.options.StateDir, 0o700) // Spool says what is wrong
	spool, err := b.Spool(s.options.StateDir)
	if err != nil {
		return Release{}, err
	}
	defer spool.Close()
	if err := s.stage(ctx, b.Head, io.NewSectionReader(spool, 0, b.Size)); err != nil {
		return Release{}, err
	}
	return Release(b.Release), nil
}

func (s *Slots) stage(ctx context.Context, head *bundle.Head, slot *io.SectionReader) error {
	// While the bundle came in, a Check may have brought newer keys.
	admitted := func(edit func(*state)) error {
		if err := errors.Join(ctx.Err(), s.admit(head)); err != nil {
			return err
		}
		return s.change(edit)
	}
	err := s.guarded(func() error {
		err := admitted(func(st *state) {
			if s.role == standingIn {
				s.fallBack(st)
			}
			st.Spare, st.Writing, st.Trial, st.Fallback = Release(head.Release), true, false, false
			st.newRound()
		})
		if err == nil {
			s.role = atHome
		}
		return err
	})
	if err != nil {
		return err
	}

	err = s.card.WriteSlot(ctx, other(s.options.Slot), slot, head.SlotSum)
	if err != nil && ctx.Err() == nil {
		err = worn(err)
	}
	return s.guarded(func() error {
		if err == nil {
			err = admitted(func(st *state) { st.Writing, st.Trial, st.WasOnline = false, true, s.online; st.newRound() })
		}
		if err != nil {
			// If this fails too, the next start finds Writing, and does the same.
			_ = s.card.Spoil(other(s.options.Slot))
			_ = s.change(func(st *state) { st.endTrial(Dropped, "was not installed: "+clause(err.Error())+".") })
		}
		return err
	})
}

// Discard does nothing if no release is staged.
func (s *Slots) Discard(context.Context) error { return s.whenIdle(s.discard) }

func (s *Slots) discard() error {
	if s.role != atHome || !s.state.Trial {
		return nil
	}
	if err := s.change(func(st *state) { st.Trial = false; st.newRound() }); err != nil {
		return err
	}
	if err := s.card.Spoil(other(s.options.Slot)); err != nil {
		return worn(err)
	}
	return nil
}

func (s *Slots) guarded(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

func (s *Slots) whenIdle(do func() error) error {
	return s.guarded(func() error {
		if s.installing {
			return errBusy
		}
		return do()
	})
}

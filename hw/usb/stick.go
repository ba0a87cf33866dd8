package usb

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw"
	"unseenet-box/hw/internal/volume"
)

// stick is one stay of one disk.
type stick struct {
	o    Options
	disk disk
	root string
	seen time.Time
	gone chan struct{}
	// taken is set while it is being opened, and once it has been. hub.mu guards it.
	taken bool
	// These are as it was found.
	label     string
	condition hw.Condition

	// mu is held while the disk is asked anything, but not while a save runs.
	mu    sync.Mutex
	part  part
	mount *mount
	// savers counts the calls of Write, and unsealed outlasts them if the stick could not be made read-only.
	savers            int
	unsealed, ejected bool
}

func (s *stick) Label() string           { return s.label }
func (s *stick) Root() string            { return s.root }
func (s *stick) Condition() hw.Condition { return s.condition }
func (s *stick) Gone() <-chan struct{}   { return s.gone }

// open is false for a drive without a medium, and for a disk that the kernel is still adding.
func (s *stick) open() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	whole, err := os.Open("/dev/" + s.disk.name)
	if err != nil {
		return false
	}
	defer whole.Close()
	if !s.disk.present() || number(s.disk.sys("size")) == 0 {
		return false
	}
	// A card reader tells that its card is out only when it is asked.
	_ = os.WriteFile(s.disk.sys("events_poll_msecs"), []byte("1000"), 0)
	// The reader's last card may have left the whole drive protected.
	_ = unix.IoctlSetPointerInt(int(whole.Fd()), unix.BLKROSET, 0)
	if err := s.examine(whole); err != nil {
		s.condition = hw.Condition{Unreadable: err.Error()}
		s.o.Log.Info("a stick cannot be used", "error", err)
	}
	return s.disk.present()
}

func (s *stick) examine(whole *os.File) error {
	// The folder above shuts out other users, whatever the modes on an ext4 stick say.
	if err := cmp.Or(os.MkdirAll(s.root, 0o755), os.Chmod(s.root, 0o755), os.Chown(s.o.Dir, s.o.UID, s.o.GID), os.Chmod(s.o.Dir, 0o500)); err != nil {
		return unreadable(err)
	}
	parts, err := s.disk.parts(whole)
	if err != nil {
		return err
	}
	s.part = choose(parts, func(p part) (holds worth) {
		if m, err := p.mount(s.o, false); err == nil {
			defer m.close()
			holds, _ = survey(m.files(), s.o.Bundle)
		}
		return holds
	})
	if !s.part.mountable() {
		return wrongFormat(s.part.Format)
	}
	s.label = s.part.Label
	s.condition = hw.Condition{Dirty: s.part.Dirty, Unfinished: s.part.Unfinished, Protected: number(s.disk.sys("ro")) == 1}
	if err := s.attach(false); err != nil {
		return fmt.Errorf("its %s file system cannot be opened (%w); have a computer check it, and do not format it if it holds your vault", s.part.Format, cause(err))
	}
	return nil
}

func (s *stick) attach(playJournal bool) error {
	m, err := s.part.mount(s.o, playJournal)
	if err != nil {
		return err
	}
	if s.part.Format == volume.Ext4 {
		err = m.lend(s.o)
	}
	if err == nil {
		err = m.attach(s.root)
	}
	if err != nil {
		m.close()
		return err
	}
	s.mount = m
	return nil
}

// detach does not wait for those who have files open.
func (s *stick) detach() {
	if s.mount != nil {
		s.mount.close()
		s.mount = nil
		_ = unix.Unmount(s.root, unix.MNT_DETACH) // it fails only if nothing is mounted
	}
}

func (s *stick) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detach()
	_ = os.Remove(s.root)
}

// locked runs step unless the stick has been pulled, which is also the likeliest reason for it to fail.
func (s *stick) locked(step func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.disk.present() {
		return hw.ErrGone
	}
	err := step()
	if err != nil && !s.disk.present() {
		return hw.ErrGone
	}
	return err
}

func (s *stick) Write(save func() error) (err error) {
	if err := s.locked(s.beginSave); err != nil {
		return err
	}
	defer func() {
		sealed := s.locked(func() error { s.savers--; return s.seal() })
		if err = cmp.Or(err, sealed); errors.Is(sealed, hw.ErrGone) {
			err = sealed
		}
	}()
	return save()
}

func (s *stick) beginSave() error {
	switch {
	case s.condition.Unreadable != "":
		return errors.New(s.condition.Unreadable)
	case s.condition.Protected:
		return errors.New("the stick is write-protected; slide its switch, or if it has none, copy its files to a new stick, for it is worn out")
	case s.ejected:
		return errors.New("the stick was ejected; take it out, and plug it in again")
	}
	var err error
	if s.part.Unfinished {
		err = s.playJournal()
	}
	if err == nil && s.savers == 0 {
		s.unsealed = true
		if err = s.mount.unseal(); err != nil {
			_ = s.seal() // Eject tries again
		}
	}
	if err != nil {
		return fmt.Errorf("the stick cannot be written to (%w); have a computer check it", cause(err))
	}
	s.savers++
	return nil
}

// playJournal mounts afresh, since a remount would go on without the journal, and write over what that holds.
func (s *stick) playJournal() error {
	s.detach()
	if err := patiently(func() error { return s.attach(true) }); err != nil {
		_ = s.attach(false) // so that it can still be read
		return err
	}
	s.part.Unfinished = false
	return nil
}

func (s *stick) seal() error {
	if !s.unsealed || s.savers > 0 {
		return nil
	} else if err := s.mount.seal(); err != nil {
		return fmt.Errorf("the stick may not have all that was saved (%w); dock it again, and if that fails too, have a computer check it", cause(err))
	}
	s.unsealed = false
	return nil
}

// Eject leaves it mounted. Read-only it is safe to pull, and it cannot be taken for a stick without a vault.
func (s *stick) Eject() error {
	return s.locked(func() error {
		if s.savers > 0 {
			return errors.New("the stick is being written to; wait for that to end")
		}
		s.ejected = true
		return s.seal()
	})
}

func (s *stick) Mount() error {
	return s.locked(func() error { s.ejected = false; return nil })
}

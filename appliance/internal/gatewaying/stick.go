package gatewaying

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"unseenet-box/hw"
	"unseenet-box/internal/keys"
)

// maxKeyFile is far above a real one's 200 octets.
const maxKeyFile = 4096

// fileName lets one stick hold several group keys, and tells the box which to try.
func fileName(fingerprint string) string { return "group-" + fingerprint[:8] + ".key" }

// KeyFile is the name of the group key's file.
func (s Settings) KeyFile() string {
	owner, _ := keys.ParsePublic(s.Owner) // the box wrote it
	return fileName(owner.Fingerprint())
}

// Arrived is told of each stick.
func (m *Manager) Arrived(s hw.Stick) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sticks = append(slices.DeleteFunc(m.sticks, gone), s)
}

func gone(s hw.Stick) bool {
	select {
	case <-s.Gone():
		return true
	default:
		return false
	}
}

func (m *Manager) plugged() ([]hw.Stick, error) {
	if m.o.DockBusy() {
		return nil, errors.New("somebody's stick is open on the box; try again when it has been ejected")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.sticks), gone), nil
}

// use leaves the stick safe to remove, unless the dock has taken it meanwhile.
func (m *Manager) use(s hw.Stick, do func() error) error {
	if why := s.Condition().Unreadable; why != "" {
		return errors.New(why)
	} else if err := s.Mount(); err != nil {
		return err
	}
	err := do()
	if m.o.DockBusy() {
		return err
	}
	return errors.Join(err, s.Eject())
}

func (m *Manager) writeStick(name string, file []byte) error {
	sticks, err := m.plugged()
	switch {
	case err != nil:
		return err
	case len(sticks) == 0:
		return errors.New("no stick is plugged into the box; plug one in, and try again")
	case len(sticks) > 1:
		return errors.New("several sticks are plugged in; leave only the one that is to hold the key")
	}
	s := sticks[0]
	err = m.use(s, func() error {
		if err := s.Write(func() error { return place(s.Root(), name, file) }); err != nil {
			return err
		}
		back, err := read(s.Root(), name)
		if err == nil && !bytes.Equal(back, file) {
			err = errors.New("it gives back something else")
		}
		return err
	})
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("the stick has a file %s already, which is never replaced; use another stick", name)
	} else if err != nil {
		return fmt.Errorf("the key could not be written to the stick (%w); try another", err)
	}
	return nil
}

func place(folder, name string, content []byte) error {
	top, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer top.Close()
	file, err := top.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = top.Remove(name) // half a key is of no use
	}
	return err
}

func read(folder, name string) ([]byte, error) {
	top, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	file, err := top.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, os.ErrNotExist
	}
	return io.ReadAll(io.LimitReader(file, maxKeyFile))
}

func (m *Manager) readStick(name string) (file []byte, err error) {
	sticks, err := m.plugged()
	if err != nil {
		return nil, err
	}
	for _, s := range sticks {
		if m.use(s, func() (err error) { file, err = read(s.Root(), name); return err }) == nil {
			return file, nil
		}
	}
	return nil, fmt.Errorf("no stick with the file %s is plugged into the box; plug it in, or choose the file here", name)
}

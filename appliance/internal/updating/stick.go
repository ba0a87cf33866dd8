package updating

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"unseenet-box/hw"
	"unseenet-box/updates"
)

// A stick's top folder is read up to maxEntries, and maxBundles of them are checked.
const maxEntries, maxBundles = 20_000, 32

// Refusal is why a file on a stick is not offered.
type Refusal struct{ File, Why string }

type offer struct{ file, version string }

// stick stays mounted while an update is read from it, whoever ejects it meanwhile.
type stick struct {
	hw.Stick
	// searching is held through a search, so that the last one counts. Manager.mu guards what it finds.
	searching sync.Mutex
	best      offer
	refused   Refusal

	mu      sync.Mutex
	readers int
	ejected bool
}

// Eject is put off while the stick is read. It is then mounted for reading alone, and so is safe to remove all the same.
func (s *stick) Eject() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ejected = true; s.readers > 0 {
		return nil
	}
	return s.Stick.Eject()
}

func (s *stick) Mount() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ejected = false
	return s.Stick.Mount()
}

// read leaves the stick as the box's other parts want it.
func (s *stick) read(use func(*os.Root) error) error {
	s.mu.Lock()
	s.readers++
	err := s.Stick.Mount()
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.readers--; s.readers == 0 && s.ejected {
			_ = s.Stick.Eject() // nothing was written
		}
	}()
	if err != nil {
		return err
	}
	top, err := os.OpenRoot(s.Root())
	if err != nil {
		return err
	}
	defer top.Close()
	return use(top)
}

// Arrived searches a stick for bundles, and gives it back for all others to use in its place.
func (m *Manager) Arrived(plugged hw.Stick) hw.Stick {
	s := &stick{Stick: plugged}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sticks = append(m.sticks, s)
	m.spawn(func() {
		m.search(s)
		select {
		case <-s.Gone():
		case <-m.life.Done():
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sticks = slices.DeleteFunc(m.sticks, func(other *stick) bool { return other == s })
	})
	return s
}

func (m *Manager) search(s *stick) {
	s.searching.Lock()
	defer s.searching.Unlock()
	var best offer
	var refused Refusal
	// The dock tells of a stick that cannot be read.
	_ = s.read(func(top *os.Root) error {
		for _, name := range bundlesIn(top) {
			switch version, err := m.check(top, name); {
			case err == nil && updates.Newer(version, best.version):
				best = offer{name, version}
			case err != nil && (refused.File == "" || !notNewer(err)):
				refused = Refusal{name, err.Error()}
			}
		}
		return nil
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	s.best, s.refused = best, refused
}

// bundlesIn leaves out the twins that macOS makes, and takes the ending that a browser may add to a tar file.
func bundlesIn(top *os.Root) (names []string) {
	dir, err := top.Open(".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(maxEntries) // what could be read will do
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if entry.Type().IsRegular() && !strings.HasPrefix(name, "._") && strings.HasSuffix(strings.TrimSuffix(name, ".tar"), updates.Extension) {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names[max(0, len(names)-maxBundles):]
}

var errUnreadable = errors.New("the file on the stick cannot be read; copy it to the stick again, or upload it")

// openBundle does not wait for a file that has become a pipe.
func openBundle(top *os.Root, name string) (*os.File, error) {
	file, err := top.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errUnreadable
	}
	return file, nil
}

func (m *Manager) check(top *os.Root, name string) (version string, err error) {
	file, err := openBundle(top, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	release, err := m.o.Updater.Check(m.life, io.LimitReader(file, updates.MaxHead))
	return release.Version, err
}

var errPulled = errors.New("the stick with that update was taken out; plug it in again")

// Copy begins to install a version that is on a stick. Only the owner asks for that.
func (m *Manager) Copy(version string) error {
	m.mu.Lock()
	i := slices.IndexFunc(m.sticks, func(s *stick) bool { return version != "" && s.best.version == version })
	if i < 0 {
		m.mu.Unlock()
		return errPulled
	}
	s, name := m.sticks[i], m.sticks[i].best.file
	m.mu.Unlock()
	return m.start(Copying, func(ctx context.Context, j *job) error {
		m.o.Reading(true)
		defer m.o.Reading(false)
		err := s.read(func(top *os.Root) error {
			file, err := openBundle(top, name)
			if err != nil {
				return err
			}
			defer file.Close()
			info, err := file.Stat()
			if err != nil {
				return err
			}
			return m.install(ctx, j, file, info.Size(), version)
		})
		select {
		case <-s.Gone():
			if err != nil {
				return errPulled
			}
		default:
		}
		if _, ours := errors.AsType[*os.PathError](err); ours {
			return errUnreadable
		}
		return err
	})
}

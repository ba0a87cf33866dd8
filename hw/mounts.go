package hw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// lookEvery is how often the folder is read. A mount raises no event on the folder that it covers.
const lookEvery = 500 * time.Millisecond

// mounts are the sticks that an ordinary machine mounts, each on a folder in one folder.
type mounts struct{ dir string }

// MountsIn gives the sticks that are mounted in dir. It may be missing, since a desktop makes it with the first stick.
func MountsIn(dir string) (Sticks, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.ReadDir(dir); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("sticks cannot be watched for (%w); name the folder in which this machine mounts them, like /media/$USER", err)
	}
	return mounts{dir}, nil
}

// Watch is that of Sticks.
func (m mounts) Watch(ctx context.Context, arrived func(Stick)) {
	in := map[string]*mounted{}
	for first := true; ; first = false {
		for root, s := range in {
			if !s.stillThere() {
				close(s.gone)
				delete(in, root)
			}
		}
		entries, _ := os.ReadDir(m.dir) // without the folder there are no sticks
		for _, entry := range entries {
			root := filepath.Join(m.dir, entry.Name())
			if in[root] != nil || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			if at, ok := stickAt(root); ok {
				in[root] = &mounted{root: root, at: at, wasIn: first, gone: make(chan struct{})}
				arrived(in[root])
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
	}
}

// place tells a stick from the next one on the same folder.
type place struct{ device, mount, inode uint64 }

func placeOf(path string) (at place, isFolder bool) {
	var stat unix.Statx_t
	// Older kernels give a mount's number out again, or give none.
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_NO_AUTOMOUNT, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID_UNIQUE, &stat)
	return place{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Mnt_id, stat.Ino}, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// stickAt takes any mount for a stick, and any other folder that is not empty. An empty one waits for a mount.
func stickAt(root string) (place, bool) {
	at, isFolder := placeOf(root)
	if !isFolder {
		return at, false
	}
	if parent, _ := placeOf(root + "/.."); at.device != parent.device || at.mount != parent.mount {
		return at, true
	}
	folder, err := os.Open(root)
	if err != nil {
		return at, false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return at, len(names) > 0
}

type mounted struct {
	root  string
	at    place
	wasIn bool
	gone  chan struct{}
}

func (s *mounted) stillThere() bool {
	at, ok := stickAt(s.root)
	return ok && at == s.at
}

func (s *mounted) Label() string         { return filepath.Base(s.root) }
func (s *mounted) Root() string          { return s.root }
func (s *mounted) WasIn() bool           { return s.wasIn }
func (s *mounted) Condition() Condition  { return Condition{} }
func (s *mounted) Gone() <-chan struct{} { return s.gone }

// Write looks first, or a vault could land on the bare folder or on the next stick.
func (s *mounted) Write(save func() error) error {
	if err := s.Mount(); err != nil {
		return err
	}
	// A removal is not synced by itself, and the page may say next that the stick is safe to remove.
	return cmp.Or(save(), s.Eject())
}

// Eject leaves nothing unwritten. Unmounting is for whoever mounted it.
func (s *mounted) Eject() error {
	folder, err := os.Open(s.root)
	if err != nil {
		return err
	}
	defer folder.Close()
	if parent, _ := placeOf(s.root + "/.."); s.at.device == parent.device {
		return nil // a plain folder, whose files were synced one by one
	}
	return unix.Syncfs(int(folder.Fd()))
}

func (s *mounted) Mount() error {
	if !s.stillThere() {
		return ErrGone
	}
	return nil
}

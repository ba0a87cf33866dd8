package tor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/torconf"
)

// The names in a scratch folder.
const (
	controlSocket  = "control"
	socksSocket    = "socks"
	visitorsSocket = "visitors"
	noticeFile     = "notice"
)

// roomForCache is what Tor's directory takes while Tor writes it anew, with some to spare.
const roomForCache = 96 << 20

// scratch is a private folder, in memory where the machine allows, for all of Tor's that need not
// outlast a reboot. It also gives the sockets names that are short enough, however long the data
// folder's is. Its lock shows that its owner lives.
type scratch struct {
	path string
	lock *os.File
}

// Places are where scratch folders may lie, the best first.
func Places() []string { return []string{"/dev/shm", os.TempDir()} }

// scratchPrefix ties scratch folders to a data folder, by whatever path that is named.
// For "" it matches those of all.
func scratchPrefix(data string) string {
	const prefix = "unseenet-box-"
	var stat syscall.Stat_t
	if data == "" {
		return prefix
	}
	_ = syscall.Stat(data, &stat) // a folder that is not there has no scratch folders
	return fmt.Sprintf("%s%x.%x-", prefix, stat.Dev, stat.Ino)
}

// ownScratches lists this user's. Others can make folders of any name in the same places.
func ownScratches(places []string, prefix string) (paths []string) {
	for _, place := range places {
		entries, _ := os.ReadDir(place)
		for _, entry := range entries {
			var stat syscall.Stat_t
			path := filepath.Join(place, entry.Name())
			if strings.HasPrefix(entry.Name(), prefix) && syscall.Lstat(path, &stat) == nil &&
				int64(stat.Uid) == int64(os.Geteuid()) && stat.Mode&(syscall.S_IFMT|0o766) == syscall.S_IFDIR|0o700 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func lockScratch(path string, how int) (*scratch, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), how|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &scratch{path, lock}, nil
}

// openScratch takes over the folder that a killed owner left, or makes one.
func openScratch(places []string, prefix string) (*scratch, error) {
	for _, path := range ownScratches(places, prefix) {
		if s, err := lockScratch(path, syscall.LOCK_EX); err == nil {
			return s, nil
		}
	}
	var failures []error
	for _, place := range places {
		path, err := os.MkdirTemp(place, prefix)
		if err == nil && (len(filepath.Join(path, visitorsSocket)) > torconf.MaxSocketPath || !filepath.IsAbs(path) || quote(path) != `"`+path+`"` || strings.Contains(path, " ")) {
			err = errors.Join(fmt.Errorf("%s is too long or too odd a path for Tor's sockets", place), os.Remove(path))
		}
		if err == nil {
			return lockScratch(path, syscall.LOCK_EX)
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("there is no place for Tor's sockets (%w); set TMPDIR to a folder like /tmp, or give --no-tor", errors.Join(failures...))
}

func (s *scratch) join(name string) string { return filepath.Join(s.path, name) }

func (s *scratch) close() error { return errors.Join(os.RemoveAll(s.path), s.lock.Close()) }

// holdsCache is true of a folder in memory that is large enough.
func (s *scratch) holdsCache() bool {
	var fs unix.Statfs_t
	return unix.Statfs(s.path, &fs) == nil && fs.Type == unix.TMPFS_MAGIC && fs.Blocks*uint64(fs.Bsize) >= roomForCache
}

// notice is how other processes learn whether Tor is up, and where.
type notice struct {
	// Socks is set while Tor is up.
	Socks torconf.Endpoint
	Says  string
}

// post replaces the notice. It syncs nothing: after a power cut no notice counts.
func (s *scratch) post(n notice) error {
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	draft := s.join(noticeFile + ".new")
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return errors.Join(err, os.Remove(s.join(noticeFile)))
	}
	_ = os.Chmod(draft, 0o644) // the node may be another user, and the folder guards it where it is not
	return os.Rename(draft, s.join(noticeFile))
}

// Door is the place where a Supervisor tells other processes of its Tor.
type Door string

func (d Door) read() notice {
	var n notice
	if text, err := os.ReadFile(filepath.Join(string(d), noticeFile)); err != nil || json.Unmarshal(text, &n) != nil {
		return notice{Says: Status{}.String()}
	}
	return n
}

// FindDoor gives the door of the box that this user runs in the data folder, or in any if that is "".
func FindDoor(places []string, data string) (Door, bool) {
	for _, path := range ownScratches(places, scratchPrefix(data)) {
		s, err := lockScratch(path, syscall.LOCK_SH)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return Door(path), true
		} else if err == nil {
			_ = s.lock.Close()
		}
	}
	return "", false
}

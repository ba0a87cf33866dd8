package dock

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
)

// maxFile bounds a vault and its cache. A vault that has been lived in for years has a few MiB.
const maxFile = 64 << 20

// stick is a vault's file, locked against other programs.
type stick struct {
	// named is the path by which the vault was found, and path the file's own,
	// which differs behind a symbolic link.
	named, path string
	info        fs.FileInfo
	content     []byte
	locks       []*os.File
	// copy is the safety copy, if a folder of the person's choice keeps it.
	copy string
}

// openStick finds out all that could later keep the vault from being written.
// It leaves no trace beside anything but a vault.
func openStick(o Options) (*stick, error) {
	named, err := Find(o.Path)
	if err != nil {
		return nil, err
	}
	s := &stick{named: named}
	if s.path, err = filepath.EvalSymlinks(named); err != nil {
		return nil, failure(CodeNoVault, "the stick cannot be read: %w", err)
	}
	if root, _ := filepath.EvalSymlinks(o.Path); o.Confined && !strings.HasPrefix(s.path, root+"/") {
		return nil, failure(CodeNoVault, "its vault is only a link to somewhere else; put the file itself on the stick")
	}
	read := func() error { return s.read(o.SpareKiB) }
	lock := func() error {
		return o.write(CodeReadOnly, func() error {
			if err := s.checkWritable(); err != nil {
				return err
			}
			return s.lock()
		})
	}
	// The second reading counts: another program may have saved just before it let go.
	for _, step := range []func() error{read, lock, read} {
		if err := step(); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// write runs f with the stick writable. If that cannot be, the failure has the code given.
func (o Options) write(code Code, f func() error) error {
	if o.Writable == nil {
		return f()
	}
	err := o.Writable(f)
	if _, coded := errors.AsType[codedError](err); err != nil && !coded {
		return failure(code, "the stick cannot be written (%w); plug it in again", err)
	}
	return err
}

func (s *stick) read(spareKiB uint64) (err error) {
	if s.content, s.info, err = readFile(s.path); err != nil {
		return failure(CodeDamaged, "the vault cannot be read: %w", err)
	}
	if err := vault.Check(s.content, spareKiB); err != nil {
		return s.withCopyHint(vaultFailure(err))
	}
	return nil
}

// readFile reads from the medium itself, and not what the kernel remembers of it.
func readFile(path string) ([]byte, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, nil, fmt.Errorf("%s is not an ordinary file of at most %d MiB", path, maxFile>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
	content, err := io.ReadAll(io.LimitReader(file, maxFile))
	return content, info, err
}

func (s *stick) checkWritable() error {
	const remedy = "; nothing could be saved, so nothing was published. "
	folder := filepath.Dir(s.path)
	info, err := os.Stat(folder)
	if err == nil {
		err = unix.Access(folder, unix.W_OK)
	}
	if err == nil && (info.Mode()&0o222 == 0 || s.info.Mode()&0o222 == 0) {
		err = errors.New("it is marked so") // root could write, but the person said not to
	}
	if err != nil {
		return failure(CodeReadOnly, "the stick or the vault is read-only (%w)"+remedy+"Make it writable, and dock again", err)
	}
	const growth = 256 << 10 // every manifest at its largest
	var disk unix.Statfs_t
	need := 2*uint64(len(s.content)) + growth
	if unix.Statfs(folder, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < need {
		return failure(CodeReadOnly, "the stick is full"+remedy+"Free %d KiB on it, and dock again", need>>10)
	}
	return nil
}

// lock takes the first client's lock, which lies beside the path that it was given.
func (s *stick) lock() error {
	paths := []string{s.path}
	if info, err := os.Lstat(s.named); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		paths = append(paths, s.named)
	}
	for i, path := range paths {
		file, err := os.OpenFile(path+".lock", os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
		if err != nil && i > 0 {
			continue // a link may lie where nobody can write, and then nobody locks there
		} else if err != nil {
			return failure(CodeLocked, "the vault cannot be locked (%w); remove that file, and dock again", err)
		}
		s.locks = append(s.locks, file)
		machine.GiveToOwner(file, s.info)
		// On a file system without locks, replace still notices another writer.
		if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return failure(CodeLocked, "the vault is locked, because it is open in another Unseenet program; close it there, and dock again")
		}
	}
	return nil
}

// close leaves the lock files: removing one would let two programs lock two files.
func (s *stick) close() {
	for _, file := range s.locks {
		_ = file.Close()
	}
}

// cache gives the file in which the first client keeps articles, or nil.
func (s *stick) cache() []byte {
	content, _, err := readFile(s.named + ".cache")
	if err != nil {
		content, _, _ = readFile(s.path + ".cache")
	}
	return content
}

// replace writes the vault, and reads it back.
func (s *stick) replace(content []byte) error {
	const next = "; the vault was left as it was, and the next docking finishes the job"
	if err := holds(s.path, s.content); err != nil {
		return failure(CodeNotSaved, "the stick was pulled out, or another program wrote to the vault (%w)"+next, err)
	}
	saved := s.copy
	if saved == "" {
		saved = s.path + copySuffix
		if err := writeChecked(saved, s.content, 0o600); err != nil {
			return failure(CodeNotSaved, "the stick cannot be written (%w)"+next, err)
		}
	}
	if err := writeChecked(s.path, content, s.info.Mode().Perm()); err != nil {
		return failure(CodeNotSaved, "the vault could not be saved (%w); dock again, and if it no longer opens, put %s in its place", err, saved)
	}
	s.content = content
	s.tidy()
	return nil
}

func writeChecked(path string, content []byte, perm fs.FileMode) error {
	if err := machine.ReplaceFile(path, content, perm); err != nil {
		return err
	}
	return holds(path, content)
}

func holds(path string, content []byte) error {
	found, _, err := readFile(path)
	if err == nil && !bytes.Equal(found, content) {
		return fmt.Errorf("%s does not hold what it should", path)
	}
	return err
}

// Package disk is the store's only way to its directory, so that tests can put
// a disk under it that loses writes.
package disk

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrLocked says that another process holds the directory.
var ErrLocked = errors.New("another process has this store open; stop it first")

// Disk is one flat directory. A new, renamed or removed name is durable only after Sync.
type Disk interface {
	List() ([]string, error)
	// Open creates the file if it is missing.
	Open(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
	Free() (int64, error)
	// Path is for messages.
	Path(name string) string
	// Map makes a file that will not change readable until Unmap, even if it is removed.
	Map(name string) ([]byte, error)
	Unmap(mapping []byte)
	Close() error
}

// File is safe for concurrent use. Its content and size are durable only after Sync.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Allocate grows the file and claims its blocks without writing them.
	Allocate(size int64) error
	Sync() error
}

// IsFull reports whether err means that there is no room.
func IsFull(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)
}

type directory struct{ handle *os.File }

// Open creates the directory if need be, and locks it until Close.
func Open(path string) (Disk, error) {
	if err := create(filepath.Clean(path)); err != nil {
		return nil, err
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), handle.Close())
	}
	return directory{handle}, nil
}

// create is os.MkdirAll, with each new entry made durable.
func create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := create(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	parent, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

func (d directory) Path(name string) string      { return filepath.Join(d.handle.Name(), name) }
func (d directory) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }
func (d directory) Remove(name string) error     { return os.Remove(d.Path(name)) }
func (d directory) Sync() error                  { return d.handle.Sync() }

// Close unlocks first: a child that is just being started still shares the descriptor.
func (d directory) Close() error {
	return errors.Join(unix.Flock(int(d.handle.Fd()), unix.LOCK_UN), d.handle.Close())
}

func (d directory) Map(name string) ([]byte, error) {
	f, err := os.Open(d.Path(name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := file{f}.Size()
	if err != nil {
		return nil, err
	}
	mapping, err := unix.Mmap(int(f.Fd()), 0, int(min(size, math.MaxInt)), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, &os.PathError{Op: "mmap", Path: f.Name(), Err: err}
	}
	_ = unix.Madvise(mapping, unix.MADV_RANDOM) // only advice
	return mapping, nil
}

func (directory) Unmap(mapping []byte) { _ = unix.Munmap(mapping) } // fails only for what is no mapping

// Prefetch says that a part of a mapping, which begins at a page, is about to be read.
// A card is far quicker in order than page by page.
func Prefetch(part []byte) { _ = unix.Madvise(part, unix.MADV_WILLNEED) }

func (d directory) List() ([]string, error) {
	entries, err := os.ReadDir(d.handle.Name())
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (d directory) Open(name string) (File, error) {
	f, err := os.OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return file{f}, nil
}

func (d directory) Free() (int64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(d.handle.Name(), &fs); err != nil {
		return 0, err
	}
	return int64(fs.Bavail * uint64(fs.Bsize)), nil
}

type file struct{ *os.File }

func (f file) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

// Sync leaves timestamps out, which spares the file system's journal.
func (f file) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f file) Allocate(size int64) error {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, 0, size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.Truncate(size) // such a file system cannot hold space back
	}
	return err
}

func (f file) call(name string, do func(fd int) error) error {
	for {
		switch err := do(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: name, Path: f.Name(), Err: err}
		}
	}
}

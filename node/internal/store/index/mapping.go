package index

import (
	"math/bits"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Exclusive stands for the write lock where the caller already has the index to itself.
type Exclusive struct{}

// Lock does nothing.
func (Exclusive) Lock() {}

// Unlock does nothing.
func (Exclusive) Unlock() {}

// load moves readers to the file's newest state. bbolt reuses the pages of the
// state before, so this must come between any two commits.
func (x *Index) load(lock sync.Locker) error {
	if x.file == nil {
		file, err := os.Open(x.disk.Path(fileName))
		if err != nil {
			return err
		}
		x.file = file
	}
	info, err := x.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < 4*pageSize || info.Size() > maxSize {
		return ErrDamaged
	}
	size, mapping, spare := int(info.Size()), x.mapping, []byte(nil)
	defer func() { unmap(spare) }()
	if size > len(mapping) {
		// The mapping runs past the file's end, so that it outlasts some growth.
		mapping, err = unix.Mmap(int(x.file.Fd()), 0, 1<<bits.Len(uint(size-1)), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		spare = mapping
		_ = unix.Madvise(mapping, unix.MADV_RANDOM) // only advice
	}
	base, err := readTree(mapping[:size])
	if err != nil {
		return err
	}
	if spare != nil {
		spare = x.mapping
	}
	lock.Lock()
	defer lock.Unlock()
	x.mapping, x.base = mapping, base
	return nil
}

func unmap(mapping []byte) {
	if mapping != nil {
		_ = unix.Munmap(mapping) // fails only for what is no mapping
	}
}

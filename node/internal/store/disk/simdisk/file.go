package simdisk

import (
	"io"
	"slices"
	"syscall"
)

type file struct {
	disk    *Disk
	name    string
	data    []byte // as reads see it
	durable []byte
	edits   []edit // since the last sync
}

// edit writes data at offset, or if data is nil makes offset the size.
type edit struct {
	offset int
	data   []byte
}

func resized(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func (e edit) apply(b []byte) []byte {
	if e.data == nil {
		return resized(b, e.offset)
	}
	b = resized(b, max(len(b), e.offset+len(e.data)))
	copy(b[e.offset:], e.data)
	return b
}

func (f *file) edit(e edit) {
	f.data, f.edits = e.apply(f.data), append(f.edits, e)
}

func (f *file) Close() error { return nil }

func (f *file) Size() (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	n := copy(b, f.data[min(offset, int64(len(f.data))):])
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

// WriteAt writes what fits. A write that the hook fails is made all the same, as it may be in life.
func (f *file) WriteAt(b []byte, offset int64) (n int, err error) {
	err = f.disk.step(Write, f.name, func(verdict error) error {
		n = int(max(min(int64(len(b)), int64(len(f.data))+f.disk.free()-offset), 0))
		if n > 0 {
			f.edit(edit{int(offset), slices.Clone(b[:n])})
		}
		if n < len(b) {
			return syscall.ENOSPC
		}
		return verdict
	})
	return n, err
}

func (f *file) Allocate(size int64) error { return f.Truncate(size) }

func (f *file) Truncate(size int64) error {
	return f.disk.step(Resize, f.name, func(verdict error) error {
		if verdict == nil && size-int64(len(f.data)) > f.disk.free() {
			return syscall.ENOSPC
		}
		if verdict == nil {
			f.edit(edit{offset: int(size)})
		}
		return verdict
	})
}

func (f *file) Sync() error {
	return f.disk.step(Sync, f.name, func(verdict error) error {
		f.disk.steps += min(len(f.edits), 1)
		var left []edit
		for _, e := range f.edits {
			if verdict == nil {
				f.durable = e.apply(f.durable)
			} else if e.data == nil { // the file system's journal keeps a change of size
				left = append(left, e)
			}
		}
		f.edits = left
		return verdict
	})
}

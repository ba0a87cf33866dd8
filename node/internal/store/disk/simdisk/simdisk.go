// Package simdisk is a disk for tests. It fills up, fails, and at a power cut loses,
// tears and reorders whatever was not synced.
package simdisk

import (
	"maps"
	"math"
	"os"
	"slices"
	"sync"

	"unseenet-box/node/internal/store/disk"
)

// Op is a kind of step that changes the disk.
type Op string

// The steps.
const (
	Write   Op = "write"
	Resize  Op = "resize"
	Sync    Op = "sync"
	Name    Op = "name" // a file is created, renamed or removed
	SyncDir Op = "sync directory"
)

// Disk keeps its files in memory.
type Disk struct {
	mu       sync.Mutex
	names    map[string]*file
	durable  map[string]*file
	renames  []rename // since the directory was last synced
	capacity int64
	steps    int
	hook     func(Op, string) error
}

// rename removes from, unless it is "", and makes to the name of file, unless that is nil.
type rename struct {
	from, to string
	file     *file
}

func (r rename) apply(names map[string]*file) {
	delete(names, r.from)
	if r.file != nil {
		names[r.to] = r.file
	}
}

// New makes an empty disk.
func New() *Disk {
	return &Disk{names: map[string]*file{}, durable: map[string]*file{}, capacity: math.MaxInt32}
}

// Before has hook called before each step, which fails with any error that it returns.
// As on Linux, the writes that a failed Sync covered stay readable and never reach the disk.
func (d *Disk) Before(hook func(op Op, name string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// SetFree makes the disk so large that this many octets are free.
func (d *Disk) SetFree(free int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity += free - d.free()
}

// Steps counts the steps so far, less the syncs that had nothing to do.
func (d *Disk) Steps() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.steps
}

// step runs do under the lock, with the hook's verdict.
func (d *Disk) step(op Op, name string, do func(verdict error) error) (verdict error) {
	d.mu.Lock()
	hook := d.hook
	d.mu.Unlock()
	if hook != nil {
		verdict = hook(op, name)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if op != Sync && op != SyncDir {
		d.steps++
	}
	return do(verdict)
}

func (d *Disk) free() int64 {
	free := d.capacity
	for _, f := range d.names {
		free -= int64(len(f.data))
	}
	return free
}

// Free implements disk.Disk.
func (d *Disk) Free() (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.free(), nil
}

// List implements disk.Disk.
func (d *Disk) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// Path implements disk.Disk.
func (d *Disk) Path(name string) string { return name }

// Close leaves the disk ready to be opened again.
func (d *Disk) Close() error { return nil }

func (d *Disk) rename(r rename) {
	r.apply(d.names)
	d.renames = append(d.renames, r)
}

// Open implements disk.Disk.
func (d *Disk) Open(name string) (disk.File, error) {
	d.mu.Lock()
	f := d.names[name]
	d.mu.Unlock()
	if f != nil {
		return f, nil
	}
	f = &file{disk: d, name: name}
	return f, d.step(Name, name, func(verdict error) error {
		if verdict == nil {
			d.rename(rename{to: name, file: f})
		}
		return verdict
	})
}

// Remove implements disk.Disk.
func (d *Disk) Remove(name string) error { return d.Rename(name, "") }

// Rename implements disk.Disk.
func (d *Disk) Rename(from, to string) error {
	d.mu.Lock()
	f := d.names[from]
	d.mu.Unlock()
	if f == nil {
		return os.ErrNotExist
	}
	return d.step(Name, from, func(verdict error) error {
		if verdict != nil {
			return verdict
		}
		if to != "" {
			d.rename(rename{from, to, f})
		} else {
			d.rename(rename{from: from})
		}
		return nil
	})
}

// Sync implements disk.Disk.
func (d *Disk) Sync() error {
	return d.step(SyncDir, "", func(verdict error) error {
		if verdict == nil {
			d.steps += len(d.renames)
			d.durable, d.renames = maps.Clone(d.names), nil
		}
		return verdict
	})
}

// Map implements disk.Disk.
func (d *Disk) Map(name string) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, os.ErrNotExist
	}
	return slices.Clone(d.names[name].data), nil
}

// Unmap spoils the mapping, so that any later use of it shows.
func (d *Disk) Unmap(mapping []byte) { clear(mapping) }

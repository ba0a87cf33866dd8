// Package index is an ordered map. Changes gather in memory, and a checkpoint writes them as
// a sorted run: a file that never changes, until it is merged with newer ones into another.
// So the card is written only in order, however the keys are scattered. Each read checks
// the few hundred octets that it uses, so a start need not check the rest.
//
// The caller has one read-write lock. It holds it for reading around View, Pending,
// Size and Loose, and for writing around Publish, Freeze, Reset and Close.
package index

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

// ErrDamaged calls for Reset.
var ErrDamaged = errors.New("the index is damaged, and is being rebuilt from the logs")

// Limit is the Size from which the index should take no more articles: 448 MiB on
// 32-bit machines, where it is mapped twice during a merge, and 56 GiB elsewhere.
const Limit = 448 << 20 << (7 * (bits.UintSize / 64))

// Index is the map.
type Index struct {
	disk disk.Disk
	keys *seal.Keys

	runs   []*run // the newest first
	frozen *Batch // what a checkpoint is writing
	active *Batch
	memo   memo

	lastID  uint64 // of any run that is or was on the disk
	culprit string // the file that Open could not use
	aside   atomic.Int64
	hurried atomic.Bool
	mergers sync.Pool
}

// Open changes nothing. If a file is missing or found damaged the index is empty, and Reset must follow.
func Open(d disk.Disk, keys *seal.Keys) (*Index, error) {
	x := &Index{disk: d, keys: keys, active: &Batch{}}
	names, err := d.List()
	if err != nil {
		return nil, err
	}
	if err = x.load(names); err != nil {
		x.Close()
	}
	if seal.Foreign(err) || errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%s: %w", d.Path(x.culprit), err)
	}
	return x, nil
}

// Guard runs fn, and turns a fault in a mapping, as when the file was cut short
// or the card cannot read it, into ErrDamaged.
func Guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrDamaged
		default:
			panic(cause)
		}
	}()
	return fn()
}

// Publish makes a batch part of the index.
func (x *Index) Publish(b *Batch) { x.active.absorb(b) }

// Pending counts the changes that no finished checkpoint holds.
func (x *Index) Pending() int {
	if x.frozen == nil {
		return x.active.count
	}
	return x.active.count + x.frozen.count
}

// Size is the length of the runs together. A merge may need as much again.
func (x *Index) Size() (size int64) {
	for _, r := range x.runs {
		size += int64(r.size)
	}
	return size
}

// Loose reports whether enough has changed since the oldest run for a whole merge to be worth its wear.
func (x *Index) Loose() bool {
	newer, oldest := uint64(x.Pending()), uint64(0)
	for _, r := range x.runs {
		newer, oldest = newer+oldest, r.entries
	}
	return newer > oldest/16
}

// Aside is the length of the file that Reset set aside, or 0.
func (x *Index) Aside() int64 { return x.aside.Load() }

// Reset empties the index. The damaged file is set aside if the disk has room to spare.
func (x *Index) Reset() error {
	culprit := x.culprit
	for _, r := range x.runs {
		if r.damaged.Load() {
			culprit = runName(r.id)
		}
	}
	x.Close()
	x.culprit = listName
	if err := x.setAside(culprit); err != nil {
		return err
	}
	if err := x.disk.Remove(listName); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	x.Tidy()
	return nil
}

// DropAside removes the file that Reset set aside, when its room is needed.
func (x *Index) DropAside() {
	_ = x.disk.Remove(asideName) // there seldom is one
	x.aside.Store(0)
}

// Close lets go of the files and of the changes in memory.
func (x *Index) Close() {
	for _, r := range x.runs {
		x.unmap(r)
	}
	x.setRuns(nil)
	x.frozen, x.active = nil, &Batch{}
}

func (x *Index) unmap(r *run) {
	x.disk.Unmap(r.data)
	r.data = nil
}

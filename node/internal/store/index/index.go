// Package index is an ordered map: a bbolt file that changes only at checkpoints,
// under an overlay in memory. A key's first octet, from 1 to 254, names its table,
// which is one bucket.
//
// bbolt writes the file, but never serves a read: on a cycle of pages its cursor
// overflows the stack, which no program survives. This package reads the pages
// itself, and inspects each before bbolt gets to it.
//
// The caller has one read-write lock. It holds it for reading around View, Pending,
// Size and InUse, and for writing around Publish, Freeze, Reset, Discard and Close.
package index

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

// ErrDamaged calls for Reset.
var ErrDamaged = errors.New("the index is damaged, and is being rebuilt from the logs")

const (
	fileName  = "index.db"
	asideName = "index.damaged"

	stampKey      = "\x00stamp"
	totalKey      = "\x00total"
	journalPrefix = "\xff"

	// maxSize is 512 MiB on 32-bit machines, where the file is mapped twice
	// during a checkpoint, and 64 GiB elsewhere.
	maxSize = 512 << 20 << (7 * (bits.UintSize / 64))
	// Limit is how much may be in use before the index should take no more articles.
	Limit = maxSize - maxSize/8
)

// Index is the map.
type Index struct {
	disk disk.Disk
	keys *seal.Keys
	fill map[byte]float64

	file    *os.File // nil until the first checkpoint
	mapping []byte
	base    *tree
	frozen  *Batch // what a checkpoint is writing
	active  *Batch
	aside   atomic.Int64
}

// Open checks the whole file, and changes nothing. If it is missing or damaged the
// index is empty, and Reset must follow. fill says how full to pack the pages of
// tables whose keys do not come at random.
func Open(d disk.Disk, keys *seal.Keys, fill map[byte]float64) (*Index, error) {
	x := &Index{disk: d, keys: keys, fill: fill, base: &tree{}, active: &Batch{}}
	if info, err := os.Stat(d.Path(asideName)); err == nil {
		x.aside.Store(info.Size())
	}
	err := Guard(x.open)
	if err == nil {
		return x, nil
	}
	x.Close()
	if seal.Foreign(err) || errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%s: %w", d.Path(fileName), err)
	}
	return x, nil
}

func (x *Index) open() error {
	if err := x.load(Exclusive{}); err != nil {
		return err
	}
	stamp, _, err := x.base.find(stampKey)
	if err != nil {
		return err
	}
	if err := x.keys.CheckStamp(stamp); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, x.file); err != nil { // a card is far quicker in order than page by page
		return err
	}
	if err := x.base.check(); err != nil {
		return err
	}
	x.frozen, err = x.base.journal()
	_ = unix.Madvise(x.mapping, unix.MADV_DONTNEED) // the check is no reason to stay resident
	return err
}

// Guard runs fn, and turns a fault in the mapping, as when the file was cut short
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
	n := x.active.changes.Len()
	if x.frozen != nil {
		n += x.frozen.changes.Len()
	}
	return n
}

// Size is the file's length.
func (x *Index) Size() int64 { return int64(len(x.base.data)) }

// InUse is Size less the free pages.
func (x *Index) InUse() int64 { return int64(len(x.base.data) - len(x.base.free)/8*pageSize) }

// Aside is the length of the file that Reset set aside, or 0.
func (x *Index) Aside() int64 { return x.aside.Load() }

// Reset empties the index. The old file is set aside if the disk has room to spare.
func (x *Index) Reset() error {
	x.Close()
	info, err := os.Stat(x.disk.Path(fileName))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if free, _ := x.disk.Free(); err == nil && free > 8*info.Size() {
		x.aside.Store(info.Size())
		return x.disk.Rename(fileName, asideName)
	}
	return x.disk.Remove(fileName)
}

// Discard is Reset for a sound index, which nobody will want to look at.
func (x *Index) Discard() error {
	if x.Close(); x.disk.Remove(fileName) != nil {
		return x.Reset()
	}
	return nil
}

// DropAside removes the file that Reset set aside, when its room is needed.
func (x *Index) DropAside() {
	_ = x.disk.Remove(asideName) // there seldom is one
	x.aside.Store(0)
}

// Close lets go of the file and of the overlay.
func (x *Index) Close() {
	unmap(x.mapping)
	if x.file != nil {
		_ = x.file.Close() // it was only read
	}
	x.file, x.mapping, x.base, x.frozen, x.active = nil, nil, &tree{}, nil, &Batch{}
}

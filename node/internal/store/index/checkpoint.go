package index

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync"

	"unseenet-box/node/internal/store/disk"
)

const (
	// A run is merged once the newer ones together have a third as many entries. A million articles
	// then lie in four or five runs, and each entry is written about eight times.
	mergeRatio = 3

	// After Hurry no more than this is merged, unless one stop after another has let the runs pile up.
	hurriedMerge = 256 << 10
	manyRuns     = 10
)

var errHurried = errors.New("the merge was given up")

// Exclusive stands for the write lock where the caller already has the index to itself.
type Exclusive struct{}

// Lock does nothing.
func (Exclusive) Lock() {}

// Unlock does nothing.
func (Exclusive) Unlock() {}

// Freeze fixes what the next Checkpoint writes.
func (x *Index) Freeze() {
	if x.frozen == nil {
		x.frozen = x.active
	} else {
		x.frozen.absorb(x.active)
	}
	x.active = &Batch{}
}

// Hurry ends a long merge, and lets none begin. It is for a stop, and safe from any goroutine.
func (x *Index) Hurry() { x.hurried.Store(true) }

// Checkpoint writes what was frozen, all or nothing. With whole it leaves one run, without anything
// that is deleted, if the disk has room for that. It takes the caller's write lock only for
// moments, and must not overlap itself, Freeze, Reset or Close.
func (x *Index) Checkpoint(lock sync.Locker, whole bool) error {
	merged := x.toMerge(whole)
	runs, err := x.commit(merged)
	if merged > 0 && err != nil && !errors.Is(err, ErrDamaged) { // a stop came, or room or addresses ran out
		merged = 0
		runs, err = x.commit(merged)
	}
	if err != nil {
		return err
	}
	old := x.runs[:merged]
	err = x.disk.Sync()
	lock.Lock()
	if x.setRuns(runs); err == nil {
		x.frozen = nil
	}
	lock.Unlock()
	for _, r := range old {
		x.unmap(r)
	}
	if err == nil { // otherwise a power cut may bring the old list back
		x.Tidy()
	}
	return err
}

// toMerge says how many of the newest runs go into the next.
func (x *Index) toMerge(whole bool) (count int) {
	room := int64(math.MaxInt64)
	if free, err := x.disk.Free(); err == nil {
		room = free - free/8 - int64(len(x.frozen.octets))
	}
	newer, size := uint64(x.frozen.count), uint64(0)
	for i, r := range x.runs {
		if size += r.size; int64(size) > room || x.tooLong(size) {
			break
		}
		if whole || r.entries <= mergeRatio*newer {
			count = i + 1
		}
		newer += r.entries
	}
	return count
}

func (x *Index) tooLong(merge uint64) bool {
	return merge > hurriedMerge && x.hurried.Load() && len(x.runs) < manyRuns
}

// commit puts a new run in the place of so many old ones, on the disk only.
func (x *Index) commit(merged int) ([]*run, error) {
	x.lastID++
	r := &run{outline: outline{id: x.lastID, salt: rand.Uint32()}, table: castagnoli()}
	runs := append([]*run{r}, x.runs[merged:]...)
	err := x.with(runName(r.id), func(file disk.File) error {
		return Guard(func() error { return x.merge(r, file, x.runs[:merged]) })
	})
	if err == nil {
		err = x.mapRun(r)
	}
	if err == nil {
		err = x.replaceList(runs)
	}
	if err != nil {
		x.unmap(r)
		_ = x.disk.Remove(runName(r.id)) // or else Tidy does
		return nil, err
	}
	return runs, nil
}

func (x *Index) merge(into *run, file disk.File, runs []*run) (err error) {
	var m merger
	defer m.release()
	if !x.frozen.empty() {
		m.add(x.frozen, nil)
	}
	prints, size := 2*uint64(x.frozen.count), uint64(0)
	for _, r := range runs {
		m.add(nil, r)
		prints, size = prints+r.prints, size+r.size
	}
	w, oldest := newWriter(into, file, x.keys.Stamp(), prints), len(runs) == len(x.runs)
	err = m.each("", "", func(key, value []byte) bool {
		if value != nil || !oldest { // a deletion matters while an older run may have the key
			w.add(key, value)
		}
		if x.tooLong(size) {
			w.err = errHurried
		}
		return w.err == nil
	})
	switch {
	case err != nil:
		return err
	case w.err != nil:
		return w.err
	}
	return w.finish()
}

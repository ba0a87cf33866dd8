package seglog

import (
	"cmp"
	"errors"
	"math/bits"

	"unseenet-box/node/internal/store/disk"
)

// Need says how many quarters of the reserve a write must leave alone. Each kind of
// write leaves enough for those that make room for it.
type Need int64

// The needs.
const (
	Adding   Need = 4 // articles and blobs
	Noting   Need = 3 // facts
	Removing Need = 2
	Cleaning Need = 0
)

const reserveName = "reserve"

// reserve is an empty file that holds room back from every other user of the disk.
type reserve struct {
	disk disk.Disk
	file disk.File
	size int64
}

// reserveSize lets the cleaner copy a whole segment with half of it.
func reserveSize(segment int64) int64 { return 2*segment + 8*min(segment/4, maxStep) }

func (r *reserve) open() error {
	if r.file != nil {
		return nil
	}
	file, err := r.disk.Open(reserveName)
	if err != nil {
		return err
	}
	r.file = file
	r.size, err = file.Size()
	return err
}

func (r *reserve) close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

func (r *reserve) resize(size int64) error {
	if err := r.open(); err != nil || size == r.size {
		return err
	}
	if size < r.size {
		if err := r.file.Truncate(size); err != nil {
			return err
		}
	} else if err := r.file.Allocate(size); err != nil {
		return errors.Join(err, r.file.Truncate(r.size))
	}
	r.size = size
	return nil
}

// spend runs write, and gives up as much of the reserve as it needs and may have.
func (r *reserve) spend(need Need, segment int64, write func() error) error {
	whole := reserveSize(segment)
	if need == Adding && r.size < whole {
		if err := r.resize(whole); err != nil {
			return err
		}
	}
	keep := whole / 4 * int64(need)
	for {
		err := write()
		if !disk.IsFull(err) || r.open() != nil || r.size <= keep {
			return err
		}
		if err := r.resize(max(keep, r.size-whole/16)); err != nil {
			return err
		}
	}
}

// Refill takes back as much of the reserve as the disk has room for.
func (l *Log) Refill() {
	l.writing.Lock()
	defer l.writing.Unlock()
	whole := reserveSize(l.limit())
	if l.reserve.open() != nil || l.reserve.size == whole {
		return
	}
	if free, err := l.disk.Free(); err == nil {
		_ = l.reserve.resize(min(whole, l.reserve.size+free&^4095)) // the next article tries again, and reports it
	}
}

// Usage returns the octets that the logs and the reserve take, and the free octets
// that the next article needs besides its own.
func (l *Log) Usage() (used, needed int64) {
	l.writing.Lock()
	defer l.writing.Unlock()
	limit := l.limit()
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.bytes + l.reserve.size, max(reserveSize(limit)-l.reserve.size, 0) + min(limit/4, maxStep) + 4096
}

// Size is the length of the segments together.
func (l *Log) Size() int64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.bytes
}

// Largest is how long a new segment may become.
func (l *Log) Largest() int64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return cmp.Or(l.segmentSize, l.largest)
}

// FitInto keeps new segments small enough for a store of a size, or of none with 0. It returns how much
// of that the segments may not have: the reserve, and the cleaner's copy of one of them.
func (l *Log) FitInto(size int64) (overhead int64) {
	largest := int64(maxSegment)
	if size > 0 {
		largest = min(max(int64(1)<<bits.Len64(uint64(size/128)), minSegment), maxSegment)
	}
	l.mu.Lock()
	l.largest = largest
	l.mu.Unlock()
	l.Refill()
	segment := l.Largest()
	return reserveSize(segment) + segment + int64(Classes)*min(segment/4, maxStep)
}

package seglog

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

const (
	minSegment = 128 << 10
	maxSegment = 32 << 20
	// A segment grows by this many zeros, so that most syncs change no metadata.
	maxStep = 64 << 10
)

// limit is the size at which a segment is closed: about a thirty-second of the
// store, so that a small store is cleaned in small steps and a large one has few files.
func (l *Log) limit() int64 {
	if l.segmentSize > 0 {
		return l.segmentSize
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return min(max(int64(1)<<bits.Len64(uint64(l.bytes/64)), minSegment), l.largest)
}

// Append takes the next frame, and claims its room on the disk; Flush writes it.
// If it fails, the frame never counts.
func (l *Log) Append(class Class, need Need, head, data []byte) (Frame, error) {
	if len(head)+len(data) > MaxFrame {
		return Frame{}, fmt.Errorf("a transaction holds at most %d MiB; split it", MaxFrame>>20)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	var f Frame
	err := l.reserve.spend(need, l.limit(), func() (err error) {
		f, err = l.append(class, head, data)
		return err
	})
	return f, err
}

func (l *Log) append(class Class, head, data []byte) (Frame, error) {
	const framing = 96
	s := l.heads[class]
	if s == nil || s.End > seal.StampSize && int64(s.End)+int64(len(head)+len(data)+framing) > l.limit() {
		if err := l.create(class); err != nil {
			return Frame{}, err
		}
		s = l.heads[class]
	}
	f := Frame{Txn: l.txn + 1, Head: head, synced: l.synced, floor: l.floor, next: l.next}
	start := l.encode(&f, s, data)
	if err := l.grow(s, int64(f.end())); err != nil {
		return Frame{}, err
	}
	l.txn = f.Txn
	l.mu.Lock()
	defer l.mu.Unlock()
	l.await(s, int64(f.start), start)
	l.await(s, int64(f.Data.Offset), data)
	s.End, s.LastTxn = f.end(), f.Txn
	return f, nil
}

// await adds to a segment's tail, which must be empty or end at that offset. The caller holds both locks.
func (l *Log) await(s *segment, at int64, b []byte) {
	if len(s.tail) == 0 {
		s.tailAt, l.unsynced = at, append(l.unsynced, s)
		if spare, ok := l.spareTails.Get().(*[]byte); ok {
			s.tail = *spare
		}
	}
	if len(s.tail)+len(b) > cap(s.tail) { // append's smaller steps would copy a burst many times
		s.tail = append(make([]byte, 0, 2*len(s.tail)+len(b)), s.tail...)
	}
	s.tail, l.backlog = append(s.tail, b...), l.backlog+len(b)
}

func (l *Log) create(class Class) error {
	name := segmentName(l.next, class)
	file, err := l.disk.Open(name)
	if err != nil {
		return err
	}
	s := &segment{Segment: Segment{ID: l.next, End: seal.StampSize}, class: class, file: file}
	l.next++
	if _, err := file.WriteAt(l.keys.Stamp(), 0); err != nil {
		return errors.Join(err, file.Close(), l.disk.Remove(name))
	}
	l.newNames = true
	l.mu.Lock()
	l.segments[s.ID] = s
	l.await(s, 0, l.keys.Stamp())
	l.mu.Unlock()
	l.resize(s, seal.StampSize)
	l.setHead(class, s)
	return nil
}

// grow makes the file reach end. A full disk shows here, before any of the frame is written.
func (l *Log) grow(s *segment, end int64) error {
	if end <= s.size {
		return nil
	}
	step := min(l.limit()/4, maxStep)
	size := (end + step - 1) / step * step
	if err := l.zero(s, s.size, size); err != nil {
		return errors.Join(err, s.file.Truncate(s.size))
	}
	l.resize(s, size)
	return nil
}

func (l *Log) zero(s *segment, from, to int64) error {
	for ; from < to; from += maxStep {
		if _, err := s.file.WriteAt(l.zeros[:min(to-from, maxStep)], from); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) cut(s *segment, end uint32) error {
	if err := s.file.Truncate(int64(end)); err != nil {
		return err
	}
	l.resize(s, int64(end))
	return s.file.Sync()
}

// Backlog is the number of octets that wait for a flush.
func (l *Log) Backlog() int {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.backlog
}

// Flush puts every frame appended so far on the disk.
func (l *Log) Flush() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()

	l.writing.Lock()
	txn, newNames := l.txn, l.newNames
	l.newNames = false
	writes := make([]write, len(l.unsynced))
	for i, s := range l.unsynced {
		writes[i] = write{s, s.tailAt, s.tail}
	}
	l.writing.Unlock()

	err := l.flush(writes, newNames)

	l.writing.Lock()
	defer l.writing.Unlock()
	if disk.IsFull(err) { // a file system that copies on write wants the room again
		err = l.reserve.spend(Removing, l.limit(), func() error { return l.flush(writes, newNames) })
	}
	if err != nil {
		l.newNames = l.newNames || newNames
		return err
	}
	l.synced = txn
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range writes {
		s, n := w.segment, len(w.data)
		s.tail, s.tailAt, l.backlog = s.tail[:copy(s.tail, s.tail[n:])], s.tailAt+int64(n), l.backlog-n
		if len(s.tail) == 0 {
			l.spareTails.Put(new(s.tail))
			s.tail = nil
		}
	}
	l.unsynced = slices.DeleteFunc(l.unsynced, func(s *segment) bool { return len(s.tail) == 0 })
	return nil
}

// write is a tail as a flush found it.
type write struct {
	segment *segment
	at      int64
	data    []byte
}

func (l *Log) flush(writes []write, newNames bool) error {
	for _, w := range writes {
		if _, err := w.segment.file.WriteAt(w.data, w.at); err != nil {
			return err
		}
	}
	for _, w := range writes {
		if err := w.segment.file.Sync(); err != nil {
			return err
		}
	}
	if newNames {
		return l.disk.Sync()
	}
	return nil
}

package seglog

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"unseenet-box/node/internal/store/seal"
)

const (
	minSegment = 128 << 10
	maxSegment = 32 << 20
	// A segment grows by this many zeros, so that most syncs change no metadata.
	maxStep = 64 << 10
)

// write is kept until it is synced, to be repeated if the flush fails.
type write struct {
	segment *segment
	offset  uint32
	data    []byte
}

func (w write) do() error {
	_, err := w.segment.file.WriteAt(w.data, int64(w.offset))
	return err
}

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

// Append writes the next frame, and does not wait for the disk. If it fails, the frame never counts.
func (l *Log) Append(class Class, need Need, head, data []byte) (Frame, error) {
	if len(head)+len(data) > MaxFrame {
		return Frame{}, fmt.Errorf("a transaction holds at most %d MiB; split it", MaxFrame>>20)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.unspoil(); err != nil {
		return Frame{}, err
	}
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
	w := write{s, s.End, l.encode(&f, s, data)}
	if err := l.grow(s, int64(f.end())); err != nil {
		return Frame{}, err
	}
	if err := w.do(); err != nil {
		l.spoilt = s
		return Frame{}, errors.Join(err, l.unspoil())
	}
	l.await(w)
	l.txn = f.Txn
	l.mu.Lock()
	defer l.mu.Unlock()
	s.End, s.LastTxn = f.end(), f.Txn
	return f, nil
}

func (l *Log) await(w write) {
	l.unsynced, l.backlog = append(l.unsynced, w), l.backlog+len(w.data)
}

func (l *Log) create(class Class) error {
	name := segmentName(l.next, class)
	file, err := l.disk.Open(name)
	if err != nil {
		return err
	}
	s := &segment{Segment: Segment{ID: l.next, End: seal.StampSize}, class: class, file: file}
	l.next++
	w := write{s, 0, l.keys.Stamp()}
	if err := w.do(); err != nil {
		return errors.Join(err, file.Close(), l.disk.Remove(name))
	}
	l.await(w)
	l.newNames = true
	l.mu.Lock()
	l.segments[s.ID] = s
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

// unspoil removes for good what a failed write left, before its number is used again.
func (l *Log) unspoil() error {
	if l.spoilt == nil {
		return nil
	}
	if err := l.cut(l.spoilt, l.spoilt.End); err != nil {
		l.rewrite = true
		return err
	}
	l.spoilt = nil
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
	writes, txn, newNames, rewrite := l.unsynced, l.txn, l.newNames, l.rewrite
	l.newNames, l.rewrite = false, false
	l.writing.Unlock()

	err := l.flush(writes, rewrite)
	if err == nil && newNames {
		err = l.disk.Sync()
	}

	l.writing.Lock()
	defer l.writing.Unlock()
	if err == nil && l.rewrite {
		err = errors.New("the disk reported a failed write")
	}
	if err != nil {
		l.newNames, l.rewrite = l.newNames || newNames, true
		return err
	}
	for _, w := range writes {
		l.backlog -= len(w.data)
	}
	l.unsynced, l.synced = append([]write(nil), l.unsynced[len(writes):]...), txn
	return nil
}

func (l *Log) flush(writes []write, rewrite bool) error {
	var files []*segment
	for _, w := range writes {
		if rewrite {
			if err := w.do(); err != nil {
				return err
			}
		}
		if !slices.Contains(files, w.segment) {
			files = append(files, w.segment)
		}
	}
	for _, s := range files {
		if err := s.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

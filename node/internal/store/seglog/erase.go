package seglog

import (
	"errors"
	"os"
	"slices"
)

// Extent is a run of octets in a frame's data.
type Extent struct {
	At   Position
	Size uint32
}

// Wipe overwrites data with zeros, and syncs. A later frame on the disk must say that
// their frames were synced, or recovery would take them for torn.
func (l *Log) Wipe(extents []Extent) error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	var touched []*segment
	for _, e := range extents {
		if !l.Holds(e.At, 1) {
			continue
		}
		l.mu.RLock()
		s := l.segments[e.At.Segment]
		end := min(int64(e.At.Offset)+int64(e.Size), s.size)
		l.mu.RUnlock()
		if err := l.zero(s, int64(e.At.Offset), end); err != nil {
			return err
		}
		if !slices.Contains(touched, s) {
			touched = append(touched, s)
		}
	}
	for _, s := range touched {
		if err := s.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// Retire makes sure that a segment takes no more frames, and describes it as it stays.
func (l *Log) Retire(id uint32) Segment {
	l.writing.Lock()
	defer l.writing.Unlock()
	s := l.segment(id)
	if s.Head {
		l.setHead(s.class, nil)
	}
	return s.Segment
}

// Condemn makes later frames say that a retired segment's frames may be missing, so
// that recovery neither takes that for damage nor trusts an index that needs them.
func (l *Log) Condemn(id uint32) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.floor = max(l.floor, l.segment(id).LastTxn)
}

// Remove deletes a condemned segment, once such a frame is on the disk.
func (l *Log) Remove(id uint32) error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	s := l.segment(id)
	if err := l.disk.Remove(segmentName(id, s.class)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := l.disk.Sync(); err != nil {
		return err
	}
	l.resize(s, 0)
	l.mu.Lock()
	delete(l.segments, id)
	l.mu.Unlock()
	return s.file.Close()
}

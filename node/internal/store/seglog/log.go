// Package seglog keeps the store's transactions, one sealed frame each, in segment
// files. There is a chain of segments for each class of lifetime, and one numbering
// of frames across all chains: recovery keeps a prefix of that numbering.
package seglog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

// Class is how long a frame's records are expected to live.
type Class uint8

// The classes.
const (
	Posts Class = iota
	State
	Lasting
	Classes
)

func (c Class) String() string { return [Classes]string{"posts", "state", "lasting"}[c] }

// Position is a place in the logs. Segments are numbered from 1, and no number is used twice.
type Position struct{ Segment, Offset uint32 }

// Segment describes one file.
type Segment struct {
	ID      uint32
	End     uint32 // of its last frame
	LastTxn uint64
	Head    bool // it takes its class's next frame
}

type segment struct {
	Segment
	class Class
	file  disk.File
	size  int64 // of the file, which is written ahead with zeros

	// tail is what stands from tailAt on and is not synced. Only a flush writes it, and again until one succeeds.
	tail   []byte
	tailAt int64
}

func segmentName(id uint32, class Class) string { return fmt.Sprintf("%08d.%s", id, class) }

// Log is the set of segments. Append, Retire, Condemn, Remove, Mark and Recover must
// not overlap one another; all else is safe from any goroutine.
type Log struct {
	disk        disk.Disk
	keys        *seal.Keys
	segmentSize int64 // 0: it grows with the store
	reserve     reserve
	zeros       [maxStep]byte
	spareTails  sync.Pool

	flushing sync.Mutex // taken first; one flush at a time

	writing  sync.Mutex // guards the fields down to mu
	txn      uint64     // of the last frame
	synced   uint64
	floor    uint64 // the last frame that went with a removed segment
	next     uint32
	heads    [Classes]*segment
	unsynced []*segment // those with a tail
	backlog  int        // octets in the tails
	newNames bool       // the directory needs a sync
	framing  []byte     // scratch

	mu       sync.RWMutex // guards the map, and is held to change a segment's fields
	segments map[uint32]*segment
	bytes    int64
	largest  int64 // that a new segment may become
}

// Open finds the segments, and refuses those of another key or a newer format.
// It changes nothing; Recover comes next.
func Open(d disk.Disk, keys *seal.Keys, segmentSize int64) (*Log, error) {
	names, err := d.List()
	if err != nil {
		return nil, err
	}
	l := &Log{disk: d, keys: keys, segmentSize: segmentSize, next: 1, largest: maxSegment, segments: map[uint32]*segment{}, reserve: reserve{disk: d}}
	for _, name := range names {
		if err := l.adopt(name); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", d.Path(name), err), l.Close())
		}
	}
	return l, nil
}

func (l *Log) adopt(name string) (err error) {
	s := &segment{class: Classes}
	_, _ = fmt.Sscanf(name, "%8d", &s.ID) // any other name fails the comparison
	for class := range Classes {
		if s.ID > 0 && l.segments[s.ID] == nil && name == segmentName(s.ID, class) {
			s.class = class
		}
	}
	if s.class == Classes {
		return nil
	}
	if s.file, err = l.disk.Open(name); err != nil {
		return err
	}
	l.segments[s.ID] = s
	if s.size, err = s.file.Size(); err != nil {
		return err
	}
	l.next, l.bytes = max(l.next, s.ID+1), l.bytes+s.size
	stamp := make([]byte, seal.StampSize)
	_, _ = s.file.ReadAt(stamp, 0) // an unreadable stamp is a damaged one, and frames do without it
	if err := l.keys.CheckStamp(stamp); seal.Foreign(err) {
		return err
	}
	return nil
}

// Close does not flush.
func (l *Log) Close() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	err := l.reserve.close()
	for _, s := range l.sorted() {
		err = errors.Join(err, s.file.Close())
	}
	return err
}

func (l *Log) sorted() []*segment {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.SortedFunc(maps.Values(l.segments), func(a, b *segment) int { return cmp.Compare(a.ID, b.ID) })
}

func (l *Log) segment(id uint32) *segment {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.segments[id]
}

// Segments lists the segments, oldest first.
func (l *Log) Segments() []Segment {
	sorted := l.sorted()
	list := make([]Segment, len(sorted))
	l.mu.RLock()
	defer l.mu.RUnlock()
	for i, s := range sorted {
		list[i] = s.Segment
	}
	return list
}

// Exists reports whether a segment is, or after a power cut could be, on the disk.
func (l *Log) Exists(id uint32) bool { return l.segment(id) != nil }

// Holds reports whether the files reach as far as these octets.
func (l *Log) Holds(at Position, size uint32) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.segments[at.Segment]
	return s != nil && int64(at.Offset)+int64(size) <= s.size
}

// Read returns nil if the octets cannot be read. They lie in room, if that is large enough.
func (l *Log) Read(room []byte, at Position, size uint32) []byte {
	s := l.segment(at.Segment)
	if s == nil || size > MaxFrame {
		return nil
	}
	if room == nil || cap(room) < int(size) {
		room = make([]byte, size)
	}
	if l.readAt(s, room[:size], int64(at.Offset)) < int(size) {
		return nil
	}
	return room[:size]
}

// readAt reads the file with the tail laid over it.
func (l *Log) readAt(s *segment, b []byte, at int64) (n int) {
	l.mu.RLock()
	from, to := max(at, s.tailAt), min(at+int64(len(b)), s.tailAt+int64(len(s.tail)))
	if from >= to {
		l.mu.RUnlock()
		n, _ = s.file.ReadAt(b, at)
		return n
	}
	defer l.mu.RUnlock()
	if n = len(b); to-from < int64(n) {
		n, _ = s.file.ReadAt(b, at)
	}
	copy(b[from-at:], s.tail[from-s.tailAt:to-s.tailAt])
	return n
}

// resize records a new length of the file.
func (l *Log) resize(s *segment, size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bytes += size - s.size
	s.size = size
}

func (l *Log) setHead(class Class, s *segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.heads[class]; old != nil {
		old.Head = false
	}
	if l.heads[class] = s; s != nil {
		s.Head = true
	}
}

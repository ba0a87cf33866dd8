package seglog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/seal"
)

// A frame is: marker, length of the head, the sealed head, the data.
const (
	// MaxFrame bounds a transaction's head and data together.
	MaxFrame = 64 << 20

	marker     = "\xf7Un\x9c"
	prefixSize = len(marker) + 4
	readAhead  = 256 << 10
)

// Frame is one transaction. The log seals its head. Its data are records, which
// the caller seals one by one, so that each can be read and overwritten alone.
type Frame struct {
	Txn  uint64
	Head []byte
	Data Position
	Size uint32 // of the data

	start  uint32
	synced uint64 // every frame up to this one was on the disk when this was written
	floor  uint64
	next   uint32
	sum    uint32 // of the data: tells whether an unsynced frame arrived whole
}

func (f Frame) end() uint32 { return f.Data.Offset + f.Size }

func dataSum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// place binds a head to where it stands.
func place(segment, offset uint32) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(segment)<<32|uint64(offset))
}

// encode gives what goes before the data, which is valid until the next call.
func (l *Log) encode(f *Frame, s *segment, data []byte) []byte {
	plain := codec.Writer(l.framing[:0])
	plain.Uint(f.Txn)
	plain.Uint(f.Txn - f.synced)
	plain.Uint(f.floor)
	plain.Uint32(f.next)
	plain.Count(len(data))
	plain.Uint(uint64(dataSum(data)))
	plain.Bytes(f.Head)

	b := binary.BigEndian.AppendUint32(append(plain, marker...), uint32(len(plain)+seal.Overhead))
	if b = l.keys.Seal(b, plain, place(s.ID, s.End)); cap(b) <= maxStep {
		l.framing = b
	}
	b = b[len(plain):]
	f.start, f.Data, f.Size = s.End, Position{s.ID, s.End + uint32(len(b))}, uint32(len(data))
	return b
}

// scanner finds a segment's frames, stepping over whatever is not one.
type scanner struct {
	log     *Log
	segment *segment
	at, end int64

	window []byte
	from   int64
}

func (l *Log) scan(s *segment, from uint32) *scanner {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return &scanner{log: l, segment: s, at: int64(max(from, seal.StampSize)), end: min(s.size, 1<<30)}
}

// peek returns at least n octets from s.at, or nil if the file ends before.
func (s *scanner) peek(n int64) []byte {
	if s.at+n > s.end {
		return nil
	}
	if s.at+n > s.from+int64(len(s.window)) {
		size := int(min(max(n, readAhead), s.end-s.at))
		s.from, s.window = s.at, slices.Grow(s.window[:0], size)[:size]
		if s.log.readAt(s.segment, s.window, s.from) < size {
			s.salvage()
		}
	}
	return s.window[s.at-s.from:]
}

// salvage reads the window block by block, with zeros for those that fail.
func (s *scanner) salvage() {
	for at, rest := s.from, s.window; len(rest) > 0; {
		block := rest[:min(int(4096-at%4096), len(rest))]
		clear(block[s.log.readAt(s.segment, block, at):])
		at, rest = at+int64(len(block)), rest[len(block):]
	}
}

func (s *scanner) next() (Frame, bool) {
	for {
		b := s.peek(int64(prefixSize))
		if b == nil {
			return Frame{}, false
		}
		switch skip := bytes.Index(b, []byte(marker)); {
		case skip < 0:
			s.at += int64(len(b) - len(marker) + 1)
		case skip > 0:
			s.at += int64(skip)
		default:
			if f, ok := s.decode(int64(prefixSize) + int64(binary.BigEndian.Uint32(b[len(marker):]))); ok {
				s.at = int64(f.end())
				return f, true
			}
			s.at++
		}
	}
}

func (s *scanner) decode(size int64) (Frame, bool) {
	if size > MaxFrame+4096 || s.peek(size) == nil {
		return Frame{}, false
	}
	plain, ok := s.log.keys.Open(slices.Clone(s.peek(size)[prefixSize:size]), place(s.segment.ID, uint32(s.at)))
	r := codec.Read(plain)
	f := Frame{start: uint32(s.at), Data: Position{s.segment.ID, uint32(s.at + size)}}
	f.Txn = r.Uint()
	f.synced = f.Txn - r.Uint()
	f.floor, f.next, f.Size, f.sum, f.Head = r.Uint(), r.Uint32(), r.Uint32(), uint32(r.Uint()), r.Bytes()
	return f, ok && r.Done() && f.Size <= MaxFrame
}

// Frames visits the frames of one segment, which must not be a head.
func (l *Log) Frames(id uint32, visit func(Frame) error) error {
	s := l.segment(id)
	if s == nil {
		return nil
	}
	scanner := l.scan(s, 0)
	for f, ok := scanner.next(); ok; f, ok = scanner.next() {
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

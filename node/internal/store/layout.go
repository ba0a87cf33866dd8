package store

import (
	"encoding/binary"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

// The index's tables. Each live record has one row, under the record's key; all
// other entries follow from the rows. Names stand as keyed hashes. A table's octet
// and one hash make an index.Stem, so that asking for a name that nothing has is cheap.
const (
	articles = "a" // seq: row
	blobs    = "b" // name: row
	facts    = "f" // subject, item: row
	marks    = "m" // group: row that holds a group's era and high mark
	// These hold two kinds each, which are read together and begin alike.
	ids    = "i" // id: seq.  id, 'h': row of the history
	groups = "g" // group: groupState.  group, era, number: listing

	tags     = "t" // name, seq
	ordinary = "o" // group that is listed by Groups
	keyBound = "k" // Item.Key: manifest, expiry
	arrivals = "r" // seq/arrivalBlock: count, latest time of arrival
	wipes    = "w" // position: size of what is yet to be overwritten
	stateKey = "z" // the checkpoint

	arrivalBlock = 256
	historyLen   = len(ids) + seal.HashSize + 1
)

func numbered(prefix string, n uint64) string {
	var space [32]byte
	return string(binary.BigEndian.AppendUint64(append(space[:0], prefix...), n))
}

// lastNumber undoes numbered.
func lastNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

func hashed(prefix string, h seal.Hash) string { return prefix + string(h[:]) }

func articleKey(seq uint64) string   { return numbered(articles, seq) }
func historyKey(id seal.Hash) string { return hashed(ids, id) + "h" }

func numbersPrefix(group seal.Hash, era uint32) string {
	var space [16]byte
	return string(binary.BigEndian.AppendUint32(append(append(space[:0], groups...), group[:]...), era))
}

func numberKey(group seal.Hash, era uint32, number int64) string {
	return numbered(numbersPrefix(group, era), uint64(number))
}

func pack(at seglog.Position) uint64 { return uint64(at.Segment)<<32 | uint64(at.Offset) }

func unpack(n uint64) seglog.Position {
	return seglog.Position{Segment: uint32(n >> 32), Offset: uint32(n)}
}

func (s *Store) idHash(id article.ID) seal.Hash   { return s.keys.Hash('i', string(id[:])) }
func (s *Store) groupHash(name string) seal.Hash  { return s.keys.Hash('g', name) }
func (s *Store) tagHash(name string) seal.Hash    { return s.keys.Hash('t', name) }
func (s *Store) blobKey(name string) string       { return hashed(blobs, s.keys.Hash('b', name)) }
func (s *Store) factPrefix(subject string) string { return hashed(facts, s.keys.Hash('s', subject)) }

func (s *Store) factKey(subject, item string) string {
	prefix := s.factPrefix(subject)
	return hashed(prefix, s.keys.Hash('f', prefix+item))
}

// isRecordKey reports whether a row, and not a derived entry, stands under key.
func isRecordKey(key string) bool {
	switch key[:min(1, len(key))] {
	case articles:
		return len(key) == 1+8
	case blobs, marks:
		return len(key) == 1+seal.HashSize
	case facts:
		return len(key) == 1+2*seal.HashSize
	case ids:
		return len(key) == historyLen
	}
	return false
}

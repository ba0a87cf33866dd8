package index

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const slotsPerShelf = 128

// Batch is a sorted set of changes in memory. The zero value is empty. Keys and values
// lie in one array, so the collector has nothing to follow however many there are.
type Batch struct {
	octets  []byte
	shelves [][]slot // in order; only a lone first one can be empty
	count   int
}

// slot is the place of a key in octets. Its value follows the key.
type slot struct {
	head    uint64 // the key's first octets, which settle most comparisons
	at      uint32
	size    int32 // of the value; -1 if the key is deleted
	room    int32
	keySize uint8
}

func headOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var head [8]byte
	copy(head[:], key)
	return binary.BigEndian.Uint64(head[:])
}

func (b *Batch) key(s *slot) []byte { return b.octets[s.at:][:s.keySize] }

func (b *Batch) value(s *slot) []byte {
	if s.size < 0 {
		return nil
	}
	return b.octets[s.at+uint32(s.keySize):][:s.size:s.size]
}

// above reports whether a slot's key is greater than key.
func (b *Batch) above(s *slot, head uint64, key []byte) bool {
	return s.head > head || s.head == head && bytes.Compare(b.key(s), key) > 0
}

// search gives the place where key is or belongs, which may be the end of a shelf. There must be a shelf.
func (b *Batch) search(key []byte) (shelf, at int, found bool) {
	head := headOf(key)
	for high := len(b.shelves); high-shelf > 1; {
		if middle := (shelf + high) / 2; b.above(&b.shelves[middle][0], head, key) {
			high = middle
		} else {
			shelf = middle
		}
	}
	slots := b.shelves[shelf]
	for high := len(slots); at < high; {
		if middle := (at + high) / 2; b.above(&slots[middle], head, key) {
			high = middle
		} else {
			at = middle + 1
		}
	}
	if at > 0 && slots[at-1].head == head && bytes.Equal(b.key(&slots[at-1]), key) {
		return shelf, at - 1, true
	}
	return shelf, at, false
}

func (b *Batch) empty() bool { return b == nil || b.count == 0 }

func (b *Batch) get(key []byte) (value []byte, found bool) {
	if b.empty() {
		return nil, false
	}
	shelf, at, found := b.search(key)
	if !found {
		return nil, false
	}
	return b.value(&b.shelves[shelf][at]), true
}

// Set copies key, which has from 1 to 64 octets, and value.
func (b *Batch) Set(key string, value []byte) { b.put([]byte(key), value, false) }

// Delete hides key.
func (b *Batch) Delete(key string) { b.put([]byte(key), nil, true) }

func (b *Batch) put(key, value []byte, deleted bool) {
	if b.shelves == nil {
		b.shelves = [][]slot{nil}
	}
	shelf, at, found := b.search(key)
	if !found {
		shelf, at = b.insert(shelf, at)
	}
	s := &b.shelves[shelf][at]
	if found && len(value) <= int(s.room) {
		copy(b.octets[s.at+uint32(s.keySize):], value)
	} else {
		*s = slot{head: headOf(key), at: uint32(len(b.octets)), room: int32(len(value)), keySize: uint8(len(key))}
		if len(b.octets)+len(key)+len(value) > cap(b.octets) { // in larger steps than append takes
			b.octets = slices.Grow(b.octets, len(b.octets)+len(key)+len(value))
		}
		b.octets = append(append(b.octets, key...), value...)
	}
	if s.size = int32(len(value)); deleted {
		s.size = -1
	}
}

// insert makes room for a slot, and says where that is.
func (b *Batch) insert(shelf, at int) (int, int) {
	const half = slotsPerShelf / 2
	if full := b.shelves[shelf]; len(full) == slotsPerShelf {
		b.shelves[shelf] = full[:half]
		b.shelves = slices.Insert(b.shelves, shelf+1, append(make([]slot, 0, slotsPerShelf), full[half:]...))
		if at > half {
			shelf, at = shelf+1, at-half
		}
	}
	b.shelves[shelf] = slices.Insert(b.shelves[shelf], at, slot{})
	b.count++
	return shelf, at
}

func (b *Batch) absorb(newer *Batch) {
	for _, slots := range newer.shelves {
		for i := range slots {
			b.put(newer.key(&slots[i]), newer.value(&slots[i]), slots[i].size < 0)
		}
	}
}

// Emptied returns an empty batch that takes over the memory of b, if that is small.
func (b *Batch) Emptied() Batch {
	if len(b.shelves) != 1 || cap(b.octets) > 16<<10 {
		return Batch{}
	}
	b.shelves[0] = b.shelves[0][:0]
	return Batch{octets: b.octets[:0], shelves: b.shelves}
}

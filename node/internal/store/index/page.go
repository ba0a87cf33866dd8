package index

import (
	"encoding/binary"
	"hash/crc32"
)

// bbolt's file format, version 2. It is written in the machine's byte order.
const (
	pageSize    = 4096
	pageHeader  = 16
	elementSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01

	boltMagic   = 0xED0CDAED
	boltVersion = 2
)

// page is a page with its overflow, or a bucket's inline page. It is mapped, and can
// change between any two reads, so every read past its header checks its own bounds.
type page []byte

func u32(b []byte, at int) uint64 {
	if at+4 > len(b) {
		return 0
	}
	return uint64(binary.NativeEndian.Uint32(b[at:]))
}

func u64(b []byte, at int) uint64 {
	if at+8 > len(b) {
		return 0
	}
	return binary.NativeEndian.Uint64(b[at:])
}

func (p page) id() uint64    { return u64(p, 0) }
func (p page) flags() uint16 { return binary.NativeEndian.Uint16(p[8:]) }
func (p page) count() int    { return int(binary.NativeEndian.Uint16(p[10:])) }
func (p page) span() uint64  { return u32(p, 12) + 1 }
func (p page) leaf() bool    { return p.flags() == leafPage }

// node reports whether p can be part of a tree. The first key follows the
// elements directly, which confirms their count.
func (p page) node() bool {
	if len(p) < pageHeader || element(p.count()) > len(p) {
		return false
	}
	size := uint64(p.count() * elementSize)
	if p.leaf() {
		return u32(p, pageHeader+4) == size
	}
	return p.flags() == branchPage && size > 0 && u32(p, pageHeader) == size
}

// cut is nil for anything that does not lie within the page.
func (p page) cut(from, size uint64) []byte {
	if from+size > uint64(len(p)) {
		return nil
	}
	return p[from : from+size : from+size]
}

func element(i int) int { return pageHeader + i*elementSize }

func (p page) key(i int) []byte {
	at := element(i)
	if p.leaf() {
		return p.cut(uint64(at)+u32(p, at+4), u32(p, at+8))
	}
	return p.cut(uint64(at)+u32(p, at), u32(p, at+4))
}

func (p page) value(i int) []byte {
	at := element(i)
	return p.cut(uint64(at)+u32(p, at+4)+u32(p, at+8), u32(p, at+12))
}

func (p page) child(i int) uint64     { return u64(p, element(i)+8) }
func (p page) itemFlags(i int) uint64 { return u32(p, element(i)) }

// above returns the first element whose key is greater than key.
func (p page) above(key string) int {
	low, high, field := 0, p.count(), 0
	if p.leaf() {
		field = 4
	}
	for low < high {
		middle := int(uint(low+high) / 2)
		if at := element(middle); string(p.cut(uint64(at)+u32(p, at+field), u32(p, at+field+4))) <= key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// sound reports whether every element lies within the page, in order.
func (p page) sound() bool {
	var previous []byte
	for i := range p.count() {
		key := p.key(i)
		if string(key) <= string(previous) || p.leaf() && p.value(i) == nil {
			return false
		}
		previous = key
	}
	return p.node()
}

// bbolt has no checksums, so each value ends in one over its key and itself.
const sumSize = 4

func checksum(key, value []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(key, table), table, value)
}

func withChecksum(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(value)+sumSize), value...), checksum(key, value))
}

// entry returns a leaf's element if its checksum holds.
func (p page) entry(i int) (key, value []byte, sum uint32, ok bool) {
	key, value = p.key(i), p.value(i)
	size := len(value) - sumSize
	if len(key) == 0 || size < 0 || p.itemFlags(i) != 0 {
		return nil, nil, 0, false
	}
	sum = binary.BigEndian.Uint32(value[size:])
	return key, value[:size:size], sum, sum == checksum(key, value[:size])
}

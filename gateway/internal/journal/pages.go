package journal

import (
	"bytes"
	"encoding/binary"
	"io"

	"go.etcd.io/bbolt"
)

// bbolt's format 2. A page's head has its number, kind, count and overflow, and then come its elements.
const (
	pageHead, kindAt, countAt, overflowAt = 16, 8, 10, 12
	branchPage, leafPage, freelistPage    = 0x01, 0x02, 0x10
	element, childAt                      = 16, 8
	bucketElement, bucketHead             = 0x01, 16
	freelistAt                            = pageHead + 32 // in a meta page
)

var native = binary.NativeEndian

// tree is a walk over bbolt's pages, which have no checksums. A write that the card has lost leaves an older page that looks whole.
// bbolt follows a circle, or allocates what a damaged count says, until the process dies. With an older list of free pages it overwrites rows.
// Its own Check is no help: that does the same, and panics on a goroutine of its own.
type tree struct {
	file io.ReaderAt
	size uint64
	seen []bool
	next []link
}

// link is a page still to be walked. A branch files it under its first key, which is nil for a root.
type link struct {
	id    uint64
	first []byte
}

// sound tells whether no page is used or free twice, and nothing on one reaches past its end.
func sound(tx *bbolt.Tx, file io.ReaderAt) bool {
	size := uint64(tx.DB().Info().PageSize)
	t := tree{file: file, size: size, seen: make([]bool, uint64(tx.Size())/size), next: []link{{id: uint64(tx.Cursor().Bucket().Root())}}}
	for ; len(t.next) > 0; t.next = t.next[1:] {
		if !t.walk(t.page(t.next[0].id), t.next[0].first) {
			return false
		}
	}
	meta := t.read(uint64(tx.ID()%2), 1)
	return meta != nil && t.free(t.page(native.Uint64(meta[freelistAt:])))
}

func (t *tree) read(id, pages uint64) []byte {
	data := make([]byte, pages*t.size)
	if _, err := t.file.ReadAt(data, int64(id*t.size)); err != nil {
		return nil
	}
	return data
}

func (t *tree) claim(id uint64) bool {
	if id < 2 || id >= uint64(len(t.seen)) || t.seen[id] {
		return false
	}
	t.seen[id] = true
	return true
}

// page claims a page and those into which it overflows, and gives them or nil.
func (t *tree) page(id uint64) []byte {
	page := t.read(id, 1)
	if page == nil || native.Uint64(page) != id {
		return nil
	}
	pages := 1 + uint64(native.Uint32(page[overflowAt:]))
	for i := range pages {
		if !t.claim(id + i) {
			return nil
		}
	}
	if pages > 1 {
		return t.read(id, pages)
	}
	return page
}

func (t *tree) walk(page, first []byte) bool {
	if len(page) < pageHead {
		return false
	}
	kind, count := native.Uint16(page[kindAt:]), int(native.Uint16(page[countAt:]))
	if kind != leafPage && kind != branchPage || pageHead+count*element > len(page) || count == 0 && (kind == branchPage || first != nil) {
		return false
	}
	for i := range count {
		e := page[pageHead+i*element:]
		field := func(n int) uint64 { return uint64(native.Uint32(e[4*n:])) }
		keyAt, keySize, valueSize := field(0), field(1), uint64(0)
		if kind == leafPage {
			keyAt, keySize, valueSize = field(1), field(2), field(3)
		}
		if keySize == 0 || keyAt+keySize+valueSize > uint64(len(e)) {
			return false
		}
		key, value := e[keyAt:][:keySize], e[keyAt+keySize:][:valueSize]
		switch {
		case i == 0 && first != nil && !bytes.Equal(key, first):
			return false
		case kind == branchPage:
			t.next = append(t.next, link{native.Uint64(e[childAt:]), bytes.Clone(key)})
		case field(0)&bucketElement != 0 && !t.bucket(value):
			return false
		}
	}
	return true
}

// bucket takes the number of its root, or 0 and then a leaf that lies in the value itself.
func (t *tree) bucket(value []byte) bool {
	if len(value) >= bucketHead && native.Uint64(value) != 0 {
		t.next = append(t.next, link{id: native.Uint64(value)})
		return true
	}
	return len(value) >= bucketHead+pageHead && native.Uint16(value[bucketHead+kindAt:]) == leafPage && t.walk(value[bucketHead:], nil)
}

func (t *tree) free(page []byte) bool {
	if page == nil || native.Uint16(page[kindAt:]) != freelistPage {
		return false
	}
	count, ids := uint64(native.Uint16(page[countAt:])), page[pageHead:]
	if count == 0xffff { // a longer list begins with its length
		count, ids = native.Uint64(ids), ids[8:]
	}
	for ; count > 0; count, ids = count-1, ids[8:] {
		if len(ids) < 8 || !t.claim(native.Uint64(ids)) {
			return false
		}
	}
	return true
}

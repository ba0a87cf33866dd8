package index

import (
	"encoding/binary"
	"hash/crc32"
	"sync/atomic"

	"unseenet-box/node/internal/store/codec"
)

// maxHeight is above any real tree's: a block has at least seven children.
const maxHeight = 12

// run is a file that is written once: the stamp, a tree of blocks, and a filter. The
// values of a block that is no leaf are the extents of its children.
type run struct {
	outline
	data    []byte // mapped
	table   *crc32.Table
	damaged atomic.Bool
	passed  atomic.Uint32 // leaves that scans have gone through
}

// outline is what the list of runs says of one.
type outline struct {
	id       uint64
	salt     uint32 // of its checksums, so that no block of another file passes for one of its own
	size     uint64
	sum      uint32 // of the whole file
	root     extent
	height   uint64
	filterAt uint64
	entries  uint64
	prints   uint64 // in the filter
}

type extent struct{ at, size uint64 }

func (e extent) encode(w *codec.Writer) { w.Uint(e.at); w.Uint(e.size) }

func (o *outline) encode(w *codec.Writer) {
	for _, n := range []uint64{o.id, uint64(o.salt), o.size, uint64(o.sum), o.root.at, o.root.size, o.height, o.filterAt, o.entries, o.prints} {
		w.Uint(n)
	}
}

func decodeOutline(in *codec.Reader) outline {
	o := outline{
		id: in.Uint(), salt: uint32(in.Uint()), size: in.Uint(), sum: uint32(in.Uint()), root: extent{in.Uint(), in.Uint()},
		height: in.Uint(), filterAt: in.Uint(), entries: in.Uint(), prints: in.Uint(),
	}
	if o.height > maxHeight || o.filterAt >= o.size || (o.size-o.filterAt)%lineSize != 0 || max(o.entries, o.prints) > 2*o.size {
		in.Fail()
	}
	return o
}

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// checksum binds octets to their file and their place in it.
func (r *run) checksum(at uint64, b []byte) uint32 {
	return crc32.Update(r.salt+uint32(at), r.table, b)
}

// checked returns the octets before an extent's checksum, or nil.
func (r *run) checked(e extent) []byte {
	if size := uint64(len(r.data)); e.size <= sumSize || e.size > size || e.at > size-e.size {
		return nil
	}
	end := e.at + e.size - sumSize
	if b := r.data[e.at:end]; r.checksum(e.at, b) == binary.LittleEndian.Uint32(r.data[end:]) {
		return b
	}
	return nil
}

func (r *run) fail() error {
	r.damaged.Store(true)
	return ErrDamaged
}

func (r *run) top() (block, bool) { return parseBlock(r.checked(r.root)) }

func (r *run) child(parent *block, i int) (block, bool) {
	_, value, _ := parent.entry(i)
	in := codec.Read(value)
	return parseBlock(r.checked(extent{in.Uint(), in.Uint()}))
}

// branch gives the child under which key is or belongs.
func (b *block) branch(key []byte) int {
	at, found := b.search(key)
	if found {
		return at
	}
	return max(at-1, 0)
}

// get gives a nil value for a key that the run deletes.
func (r *run) get(key []byte) (value []byte, found bool, err error) {
	if r.height == 0 {
		return nil, false, nil
	}
	b, ok := r.top()
	for level := r.height; ok && level > 1; level-- {
		b, ok = r.child(&b, b.branch(key))
	}
	if ok {
		var at int
		if at, found = b.search(key); found {
			_, value, ok = b.entry(at)
		}
	}
	if !ok {
		return nil, false, r.fail()
	}
	return value, found, nil
}

package index

import (
	"bytes"
	"encoding/binary"
)

// A block holds entries in the order of their keys:
//
//	what the keys have in common
//	each entry: 1 octet (twice the length of the rest of its key, plus 1 if deleted), that rest, the value
//	where each entry begins (2 octets each), their count (2), and a checksum (4)
//
// Numbers are little-endian.
const (
	// blockSize is small because each read checks a whole block. One ends with the entry that reaches it.
	blockSize = 512
	maxKey    = 64
	sumSize   = 4
)

// block is mapped, and a card may change it between two reads, so each checks its own bounds.
type block struct{ entries, starts []byte }

// parseBlock takes a block without its checksum.
func parseBlock(b []byte) (block, bool) {
	if len(b) < 2 {
		return block{}, false
	}
	end := len(b) - 2
	from := end - 2*int(binary.LittleEndian.Uint16(b[end:]))
	if from < 0 || from == end {
		return block{}, false
	}
	return block{b[:from], b[from:end]}, true
}

func (b *block) count() int      { return len(b.starts) / 2 }
func (b *block) start(i int) int { return int(binary.LittleEndian.Uint16(b.starts[2*i:])) }
func (b *block) common() []byte  { return b.entries[:min(b.start(0), len(b.entries))] }

// rest is the part of a key that follows what all have in common.
func (b *block) rest(i int) []byte {
	at := b.start(i)
	if at >= len(b.entries) {
		return nil
	}
	return b.entries[at+1 : min(at+1+int(b.entries[at]>>1), len(b.entries))]
}

// entry gives a nil value for a key that is deleted.
func (b *block) entry(i int) (rest, value []byte, ok bool) {
	at, end := b.start(i), len(b.entries)
	if i+1 < b.count() {
		end = min(end, b.start(i+1))
	}
	if at >= end {
		return nil, nil, false
	}
	lead := b.entries[at]
	split := at + 1 + int(lead>>1)
	if split > end {
		return nil, nil, false
	}
	if lead&1 == 0 {
		value = b.entries[split:end:end]
	}
	return b.entries[at+1 : split], value, true
}

// search gives the first entry whose key is not less than key, or the count.
func (b *block) search(key []byte) (at int, found bool) {
	common := b.common()
	switch order := bytes.Compare(key[:min(len(key), len(common))], common); {
	case order < 0:
		return 0, false
	case order > 0:
		return b.count(), false
	}
	key = key[len(common):]
	for high := b.count(); at < high; {
		middle := (at + high) / 2
		switch order := bytes.Compare(b.rest(middle), key); {
		case order < 0:
			at = middle + 1
		case order > 0:
			high = middle
		default:
			return middle, true
		}
	}
	return at, false
}

// draft is a block that is being filled.
type draft struct {
	entries []byte // as in a block, with whole keys
	starts  []int
	label   []byte // its key in the block above
}

func (d *draft) add(key, value []byte) {
	lead := byte(len(key) << 1)
	if value == nil {
		lead++
	}
	d.starts = append(d.starts, len(d.entries))
	d.entries = append(append(append(d.entries, lead), key...), value...)
}

func (d *draft) key(i int) []byte {
	entry := d.entries[d.starts[i]:]
	return entry[1:][:entry[0]>>1]
}

func (d *draft) full() bool { return len(d.entries) >= blockSize }

// moveTo appends the block, without its checksum, and leaves the draft empty.
func (d *draft) moveTo(out []byte) []byte {
	count, base := len(d.starts), len(out)
	common := shared(d.key(0), d.key(count-1))
	out = append(out, d.key(0)[:common]...)
	d.starts = append(d.starts, len(d.entries))
	for i := range count {
		entry := d.entries[d.starts[i]:d.starts[i+1]]
		d.starts[i] = len(out) - base
		out = append(append(out, entry[0]-byte(common<<1)), entry[1+common:]...)
	}
	d.starts[count] = count
	for _, n := range d.starts {
		out = binary.LittleEndian.AppendUint16(out, uint16(n))
	}
	d.entries, d.starts = d.entries[:0], d.starts[:0]
	return out
}

// shared is the length of what two keys begin with.
func shared(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

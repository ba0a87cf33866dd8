package nostr

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"unseenet-box/internal/nostrevent"
)

const (
	cursorFormat = 1
	heaps        = 256
)

// cursor sums up what the last full sweep gave, so that the next need not verify or give it again.
// Events are sorted into heaps by their day, and a heap whose sum has changed is given whole.
type cursor struct {
	Format uint8
	// Serial counts the pages with messages, and so tells whether the last one was stored.
	Serial uint64
	Sums   sums
}

type sums [heaps]uint64

func (s stamp) heap() int { return int(uint64(s.at) / (24 * 60 * 60) % heaps) }

// mark stands for an id. It is keyed, so that nobody can write events whose marks cancel another's.
func mark(key nostrevent.Secret, id string) uint64 {
	sum := sha256.Sum256(slices.Concat([]byte("cursor"), key[:], []byte(id)))
	return binary.BigEndian.Uint64(sum[:])
}

// parseCursor starts from nothing where it cannot read, which costs time and loses no message.
func parseCursor(text []byte) cursor {
	var c cursor
	if n, err := binary.Decode(text, binary.BigEndian, &c); err != nil || n != len(text) || c.Format != cursorFormat {
		return cursor{Format: cursorFormat}
	}
	return c
}

func (c *cursor) bytes() []byte {
	text, _ := binary.Append(nil, binary.BigEndian, c) // its size is fixed
	return text
}

// recent holds the marks that were added last: at least maxRecent of them, and at most twice that.
type recent struct{ young, old map[uint64]struct{} }

const maxRecent = 10_000

func (r *recent) add(mark uint64) {
	if r.young == nil || len(r.young) >= maxRecent {
		r.old, r.young = r.young, map[uint64]struct{}{}
	}
	r.young[mark] = struct{}{}
}

func (r *recent) has(mark uint64) bool {
	_, young := r.young[mark]
	_, old := r.old[mark]
	return young || old
}

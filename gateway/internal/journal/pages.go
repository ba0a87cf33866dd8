package journal

import (
	"encoding/binary"
	"io"

	"go.etcd.io/bbolt"
)

// The layout of a branch page in bbolt's format 2: a head, and then elements that end with a page's number.
const pageHead, branchElement, childAt = 16, 16, 8

// tree is a walk over bbolt's pages, which have no checksums. A write that the card has lost leaves an older page that looks whole.
// If that leads in a circle, bbolt follows it until the process dies. If it is the list of free pages, bbolt overwrites rows.
// Its own Check is no help: that follows the circle too, and panics on a goroutine of its own.
type tree struct {
	tx   *bbolt.Tx
	file io.ReaderAt
	seen map[int]bool
}

// sound tells whether each page of a bucket is reached once, and is not free. A small bucket has no page of its own.
func (t tree) sound(b *bbolt.Bucket) bool {
	if b == nil || b.Root() == 0 {
		return b != nil
	}
	for next := []int{int(b.Root())}; len(next) > 0; next = next[1:] {
		if next[0] < 0 {
			return false
		}
		page, _ := t.tx.Page(next[0])
		if page == nil || page.Type != "leaf" && page.Type != "branch" || !t.claim(page.ID, page.OverflowCount) {
			return false
		}
		if page.Type == "branch" {
			elements := make([]byte, page.Count*branchElement)
			if _, err := t.file.ReadAt(elements, int64(page.ID)*int64(t.tx.DB().Info().PageSize)+pageHead); err != nil || page.Count == 0 {
				return false
			}
			for ; len(elements) > 0; elements = elements[branchElement:] {
				next = append(next, int(binary.NativeEndian.Uint64(elements[childAt:])))
			}
		}
	}
	return true
}

// claim takes a page, and those into which it overflows.
func (t tree) claim(first, overflow int) bool {
	for id := first; id-first <= overflow; id++ {
		if page, _ := t.tx.Page(id); page == nil || page.Type == "free" || t.seen[id] {
			return false
		}
		t.seen[id] = true
	}
	return overflow >= 0
}

package index

import "encoding/binary"

// checker visits each page at most once, with one octet of memory for each.
type checker struct {
	*tree
	claimed []bool
	left    int
	last    []byte
	total   uint64
}

// check proves the whole file sound: every page is free or used exactly once,
// keys are in order, and the entries are those that the last commit left.
func (t *tree) check() error {
	c := checker{tree: t, claimed: make([]bool, t.pages()), left: int(t.pages()) - 2}
	ok := c.claim(t.freelist.id(), t.freelist.span()) && c.walk(t.directory, 0, func(page, int) bool { return true })
	for at := 0; ok && at < len(t.free); at += 8 {
		ok = c.claim(u64(t.free, at), 1)
	}
	for name, root := range t.tables {
		c.last = nil
		ok = ok && c.walk(root, 0, func(p page, i int) bool { return c.add(name, p, i) })
	}
	total, err := t.recordedTotal()
	if !ok || err != nil || c.left != 0 || c.total != total {
		return ErrDamaged
	}
	return nil
}

func (c *checker) claim(first, span uint64) bool {
	for id := first; id-first < span; id++ {
		if id < 2 || id >= c.pages() || c.claimed[id] {
			return false
		}
		c.claimed[id] = true
		c.left--
	}
	return true
}

func (c *checker) walk(p page, depth int, visit func(page, int) bool) bool {
	if p == nil || depth == maxDepth || !p.sound() {
		return false
	}
	if inline := p.id() == 0; !inline && !c.claim(p.id(), p.span()) {
		return false
	}
	for i := range p.count() {
		if p.leaf() && !visit(p, i) || !p.leaf() && !c.walk(c.descend(p, i), depth+1, visit) {
			return false
		}
	}
	return true
}

func (c *checker) add(table byte, p page, i int) bool {
	key, _, sum, ok := p.entry(i)
	if !ok || key[0] != table || string(key) <= string(c.last) {
		return false
	}
	c.last = key
	if string(key) != totalKey {
		c.total += uint64(sum)
	}
	return true
}

// recordedTotal is the sum of all other entries' checksums. It shows up a stale
// page, whose entries are each valid.
func (t *tree) recordedTotal() (uint64, error) {
	value, _, err := t.find(totalKey)
	if err != nil || len(value) != 8 {
		return 0, ErrDamaged
	}
	return binary.BigEndian.Uint64(value), nil
}

package index

import (
	"bytes"

	"unseenet-box/node/internal/store/disk"
)

// readAhead is asked of the card at once, whenever scans have gone through half as much of a run.
const readAhead = 256 << 10

// cursor walks a batch or a run in the order of the keys.
type cursor struct {
	key, value []byte // the key is nil at the end, the value if the key is deleted
	age        int    // among cursors at one key the youngest counts

	batch     *Batch
	shelf, at int

	run    *run
	path   [maxHeight]step // the leaf first
	passed int             // leaves
	space  [maxKey]byte
}

type step struct {
	block
	at int
}

// seek goes to the first key that is not less than key.
func (c *cursor) seek(key []byte) error {
	if c.batch != nil {
		c.shelf, c.at, _ = c.batch.search(key)
		return c.settle()
	}
	if c.run.height == 0 {
		return nil
	}
	b, ok := c.run.top()
	for level := c.run.height - 1; ok && level > 0; level-- {
		c.path[level] = step{b, b.branch(key)}
		b, ok = c.run.child(&b, c.path[level].at)
	}
	if !ok {
		return c.run.fail()
	}
	at, _ := b.search(key)
	c.path[0] = step{b, at}
	return c.settle()
}

func (c *cursor) next() error {
	c.at++
	c.path[0].at++
	return c.settle()
}

// settle reads the entry that the cursor is at, or at the end of a shelf or a leaf the one that follows.
func (c *cursor) settle() error {
	c.key, c.value = nil, nil
	if b := c.batch; b != nil {
		if c.at == len(b.shelves[c.shelf]) {
			c.shelf, c.at = c.shelf+1, 0
		}
		if c.shelf < len(b.shelves) {
			s := &b.shelves[c.shelf][c.at]
			c.key, c.value = b.key(s), b.value(s)
		}
		return nil
	}
	leaf := &c.path[0]
	if leaf.at == leaf.count() {
		if more, err := c.nextLeaf(); !more {
			return err
		}
	}
	rest, value, ok := leaf.entry(leaf.at)
	c.key, c.value = append(append(c.space[:0], leaf.common()...), rest...), value
	if !ok || len(c.key) == 0 || len(c.key) > maxKey {
		return c.run.fail()
	}
	return nil
}

func (c *cursor) nextLeaf() (more bool, err error) {
	level := 1
	for level < int(c.run.height) && c.path[level].at+1 == c.path[level].count() {
		level++
	}
	if level >= int(c.run.height) {
		return false, nil
	}
	for c.path[level].at++; level > 0; level-- {
		b, ok := c.run.child(&c.path[level].block, c.path[level].at)
		// No run has more leaves than entries, so blocks that share their children cannot keep a scan going.
		if !ok || uint64(c.passed) > c.run.entries {
			return false, c.run.fail()
		}
		c.path[level-1] = step{block: b}
	}
	c.passed++
	if c.run.passed.Add(1)%(readAhead/2/blockSize) == 0 {
		const anyPage = 64 << 10
		at := cap(c.run.data) - cap(c.path[0].entries)
		disk.Prefetch(c.run.data[at/anyPage*anyPage : min(at+readAhead, len(c.run.data))])
	}
	return true, nil
}

// merger gives each key of several cursors once, with its newest value.
type merger struct {
	cursors []cursor
	queue   []*cursor // those with more to give, by key and then by age
	prefix  []byte
}

// add takes the newest first.
func (m *merger) add(b *Batch, r *run) {
	m.cursors = append(m.cursors, cursor{age: len(m.cursors), batch: b, run: r})
}

// each visits the keys at or after from that begin with prefix, deleted ones too, until visit returns false.
func (m *merger) each(prefix, from string, visit func(key, value []byte) bool) error {
	m.prefix = append(m.prefix[:0], prefix...)
	for i := range m.cursors {
		c := &m.cursors[i]
		if err := c.seek([]byte(from)); err != nil {
			return err
		}
		m.queue = append(m.queue, nil)
		copy(m.queue[1:], m.queue)
		m.queue[0] = c
		m.sink(0)
	}
	for len(m.queue) > 0 && visit(m.queue[0].key, m.queue[0].value) {
		for len(m.queue) > 1 && bytes.Equal(m.queue[0].key, m.queue[1].key) {
			if err := m.advance(1); err != nil {
				return err
			}
		}
		if err := m.advance(0); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) advance(i int) error {
	err := m.queue[i].next()
	m.sink(i)
	return err
}

// sink moves a cursor back to its place in the queue, or out of it.
func (m *merger) sink(i int) {
	c := m.queue[i]
	if c.key == nil || !bytes.HasPrefix(c.key, m.prefix) {
		m.queue = append(m.queue[:i], m.queue[i+1:]...)
		return
	}
	for ; i+1 < len(m.queue); i++ {
		other := m.queue[i+1]
		if order := bytes.Compare(c.key, other.key); order < 0 || order == 0 && c.age < other.age {
			return
		}
		m.queue[i], m.queue[i+1] = other, c
	}
}

// release leaves no pointer into a mapping, which may be gone before the merger is used again.
func (m *merger) release() {
	clear(m.cursors)
	m.cursors, m.queue = m.cursors[:0], m.queue[:0]
}

package index

// cursor walks one tree in key order. Unlike bbolt's it survives any content:
// it stops, and says that the tree is damaged.
type cursor struct {
	tree    *tree
	path    [maxDepth]step
	depth   int
	last    []byte
	damaged bool
}

type step struct {
	page  page
	index int
}

func (c *cursor) valid() bool       { return c.depth > 0 }
func (c *cursor) here() (page, int) { return c.path[c.depth-1].page, c.path[c.depth-1].index }
func (c *cursor) fail()             { c.depth, c.damaged = 0, true }

// push goes down to the place of key in the tree under p.
func (c *cursor) push(p page, key string) {
	for p.node() && c.depth < maxDepth {
		i := 0
		if key != "" {
			i = p.above(key)
		}
		if i > 0 && (!p.leaf() || string(p.key(i-1)) == key) {
			i--
		}
		c.path[c.depth] = step{p, i}
		c.depth++
		if p.leaf() {
			return
		}
		p = c.tree.descend(p, i)
	}
	c.fail()
}

// settle moves on from the end of a leaf to the start of the next.
func (c *cursor) settle() {
	for c.valid() {
		p, i := c.here()
		switch {
		case i < p.count() && p.leaf():
			return
		case i < p.count():
			c.push(c.tree.descend(p, i), "")
		default:
			if c.depth--; c.valid() {
				c.path[c.depth-1].index++
			}
		}
	}
}

func (c *cursor) seek(root page, key string) {
	c.push(root, key)
	c.settle()
}

// seekEntry goes to the first entry at or after key in key's table. It checks
// the entry before it too, so that an altered key is not taken for an absent one.
func (c *cursor) seekEntry(key string) {
	root := c.tree.tables[key[0]]
	if root == nil {
		return
	}
	if c.push(root, key); !c.valid() {
		return
	}
	if p, i := c.here(); i > 0 {
		if _, _, _, ok := p.entry(i - 1); !ok {
			c.fail()
		}
	}
	c.settle()
}

func (c *cursor) next() {
	c.path[c.depth-1].index++
	c.settle()
}

// entry is read once for each position; the key is nil at the end. Keys must
// rise, so no page can be walked twice.
func (c *cursor) entry() (key, value []byte, sum uint32) {
	if !c.valid() {
		return nil, nil, 0
	}
	p, i := c.here()
	key, value, sum, ok := p.entry(i)
	if !ok || string(key) <= string(c.last) {
		c.fail()
		return nil, nil, 0
	}
	c.last = key
	return key, value, sum
}

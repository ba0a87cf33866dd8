package index

import "encoding/binary"

// plan is one commit. Making it inspects every page that bbolt will read for it.
type plan struct {
	tree      *tree
	changes   []change // with their checksums
	shift     uint64   // of the total of all checksums
	inspected map[*byte]bool
	damaged   bool
}

func newPlan(t *tree) *plan { return &plan{tree: t, inspected: map[*byte]bool{}} }

func (p *plan) add(c change) {
	p.shift -= uint64(p.inspect(c))
	if c.value != nil {
		c.value = withChecksum([]byte(c.key), c.value)
		p.shift += uint64(binary.BigEndian.Uint32(c.value[len(c.value)-sumSize:]))
	}
	p.changes = append(p.changes, c)
}

// finish adds the stamp and the new total.
func (p *plan) finish(stamp []byte) error {
	p.add(change{stampKey, stamp})
	var total uint64
	var err error
	if p.tree.data != nil {
		total, err = p.tree.recordedTotal()
	}
	p.add(change{totalKey, binary.BigEndian.AppendUint64(nil, total+p.shift)})
	if p.damaged {
		return ErrDamaged
	}
	return err
}

// inspect returns the checksum of the entry that a change replaces, or 0.
func (p *plan) inspect(change change) uint32 {
	root, c := p.tree.tables[change.key[0]], cursor{tree: p.tree}
	if root == nil {
		return 0
	}
	c.push(root, change.key)
	for _, s := range c.path[:c.depth] {
		p.demand(s.page)
		if change.value == nil && !s.page.leaf() { // a page that shrinks is merged with a neighbour
			p.demand(p.tree.descend(s.page, max(s.index-1, 0)))
			p.demand(p.tree.descend(s.page, min(s.index+1, s.page.count()-1)))
		}
	}
	if p.damaged = p.damaged || c.damaged; p.damaged {
		return 0
	}
	leaf, at := c.here()
	for i := max(at-1, 0); i <= min(at, leaf.count()-1); i++ { // an altered key lies next to where it belongs
		key, _, sum, ok := leaf.entry(i)
		if p.damaged = p.damaged || !ok; string(key) == change.key {
			return sum
		}
	}
	return 0
}

func (p *plan) demand(node page) {
	if node == nil || !p.inspected[&node[0]] && !node.sound() {
		p.damaged = true
		return
	}
	p.inspected[&node[0]] = true
}

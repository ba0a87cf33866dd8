package index

import "github.com/tidwall/btree"

// Batch is a set of changes in memory. The zero value is empty.
type Batch struct{ changes btree.Map[string, []byte] }

// Set keeps value, which must not change afterwards.
func (b *Batch) Set(key string, value []byte) {
	if value == nil {
		value = []byte{}
	}
	b.changes.Set(key, value)
}

// Delete hides key.
func (b *Batch) Delete(key string) { b.changes.Set(key, nil) }

func (b *Batch) absorb(newer *Batch) {
	newer.changes.Scan(func(key string, value []byte) bool {
		b.changes.Set(key, value)
		return true
	})
}

const layers = 3

// View reads the index with a batch on top. It, and all that it returns, is
// valid only under the caller's read lock and inside Guard.
type View struct {
	batches [layers]*Batch // newest first
	base    *tree
}

// View lays top, which may be nil, over the index.
func (x *Index) View(top *Batch) View {
	return View{batches: [layers]*Batch{top, x.active, x.frozen}, base: x.base}
}

// Get returns nil if key is absent.
func (v View) Get(key string) ([]byte, error) {
	for _, b := range v.batches {
		if b == nil {
			continue
		}
		if value, ok := b.changes.Get(key); ok {
			return value, nil
		}
	}
	value, _, err := v.base.find(key)
	return value, err
}

// Scan visits the keys at or after from that begin with prefix, in order, until
// visit returns false. from begins with prefix. The key is valid only in that call.
func (v View) Scan(prefix, from string, visit func(key, value []byte) bool) error {
	m := merger{base: cursor{tree: v.base}}
	for i, b := range v.batches {
		if b != nil && b.changes.Len() > 0 {
			m.iters[i] = b.changes.Iter()
			m.more[i] = m.iters[i].Seek(from)
		}
	}
	m.base.seekEntry(from)
	m.baseKey, m.baseValue, _ = m.base.entry()
	for !m.base.damaged {
		key, value := m.next()
		if len(key) < len(prefix) || string(key[:len(prefix)]) != prefix || value != nil && !visit(key, value) {
			return nil
		}
	}
	return ErrDamaged
}

// merger yields each key once, with its newest value.
type merger struct {
	iters              [layers]btree.MapIter[string, []byte]
	more               [layers]bool
	base               cursor
	baseKey, baseValue []byte
	scratch            []byte
}

func (m *merger) next() (key, value []byte) {
	key, value = m.baseKey, m.baseValue
	for i := layers - 1; i >= 0; i-- {
		if m.more[i] && (key == nil || m.iters[i].Key() <= string(key)) {
			m.scratch = append(m.scratch[:0], m.iters[i].Key()...)
			key, value = m.scratch, m.iters[i].Value()
		}
	}
	for i := range layers {
		if m.more[i] && m.iters[i].Key() == string(key) {
			m.more[i] = m.iters[i].Next()
		}
	}
	if m.baseKey != nil && string(m.baseKey) == string(key) {
		m.base.next()
		m.baseKey, m.baseValue, _ = m.base.entry()
	}
	return key, value
}

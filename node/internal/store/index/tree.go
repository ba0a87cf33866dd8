package index

import (
	"hash/crc32"
	"hash/fnv"
)

// maxDepth is far above any real tree's, and ends a cycle of pages.
const maxDepth = 12

// tree is one committed state of the bbolt file.
type tree struct {
	data      []byte // the pages in use, mapped
	directory page   // the root of bbolt's tree of buckets
	tables    map[byte]page
	freelist  page
	free      []byte // the free pages' numbers, eight octets each
	txid      uint64
	outline   uint32 // checksum of the freelist and the directory, which bbolt trusts blindly
}

// newestMeta returns the meta page that bbolt would choose.
func newestMeta(file []byte) []byte {
	var newest []byte
	for at := 0; at < 2*pageSize && at+pageSize <= len(file); at += pageSize {
		meta := file[at+pageHeader : at+pageHeader+64]
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:56])
		if u32(meta, 0) == boltMagic && u32(meta, 4) == boltVersion && u32(meta, 8) == pageSize &&
			u64(meta, 56) == sum.Sum64() && (newest == nil || u64(meta, 48) > u64(newest, 48)) {
			newest = meta
		}
	}
	return newest
}

func readTree(file []byte) (*tree, error) {
	meta := newestMeta(file)
	if meta == nil || u64(meta, 40) > uint64(len(file)/pageSize) {
		return nil, ErrDamaged
	}
	t := &tree{data: file[:u64(meta, 40)*pageSize], txid: u64(meta, 48), tables: map[byte]page{}}
	t.directory = t.node(u64(meta, 16))
	if t.directory == nil || !t.readFreelist(u64(meta, 32)) {
		return nil, ErrDamaged
	}
	c := cursor{tree: t}
	for c.seek(t.directory, ""); c.valid(); c.next() {
		p, i := c.here()
		if !p.sound() || p.itemFlags(i) != bucketFlag || !t.readTable(p.key(i), p.value(i)) {
			return nil, ErrDamaged
		}
	}
	if c.damaged {
		return nil, ErrDamaged
	}
	return t, nil
}

func (t *tree) readFreelist(id uint64) bool {
	p := t.page(id)
	if p == nil || p.flags() != freelistPage {
		return false
	}
	from, count := uint64(pageHeader), uint64(p.count())
	if count == 0xFFFF {
		from, count = from+8, min(u64(p, pageHeader), t.pages())
	}
	t.freelist, t.free, t.outline = p, p.cut(from, count*8), crc32.ChecksumIEEE(p)
	return t.free != nil
}

// readTable reads a bucket's header: its root page, or zero and an inline page.
func (t *tree) readTable(name, bucket []byte) bool {
	if len(name) != 1 || len(bucket) < 16 || t.tables[name[0]] != nil {
		return false
	}
	root := page(bucket[16:])
	if id := u64(bucket, 0); id != 0 {
		root = t.node(id)
	} else if !root.node() || !root.leaf() || root.id() != 0 {
		return false
	}
	t.tables[name[0]] = root
	t.outline = crc32.Update(t.outline+uint32(name[0]), crc32.IEEETable, bucket)
	return root != nil
}

func (t *tree) pages() uint64 { return uint64(len(t.data) / pageSize) }

func (t *tree) page(id uint64) page {
	if id < 2 || id >= t.pages() {
		return nil
	}
	p := page(t.data[id*pageSize:])
	if p.id() != id {
		return nil
	}
	return p.cut(0, p.span()*pageSize)
}

func (t *tree) node(id uint64) page {
	if p := t.page(id); p.node() {
		return p
	}
	return nil
}

// descend is nil unless the child begins with the key that its parent gives it.
func (t *tree) descend(parent page, i int) page {
	p := t.node(parent.child(i))
	if p == nil || p.count() == 0 || string(p.key(0)) != string(parent.key(i)) {
		return nil
	}
	return p
}

// find returns the value under key and its checksum, or nil.
func (t *tree) find(key string) ([]byte, uint32, error) {
	c := cursor{tree: t}
	c.seekEntry(key)
	found, value, sum := c.entry()
	switch {
	case c.damaged:
		return nil, 0, ErrDamaged
	case string(found) != key:
		return nil, 0, nil
	}
	return value, sum, nil
}

package index

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"unseenet-box/node/internal/store/codec"
)

// bbolt holds each page that a commit touches in memory, several times over. So a
// large checkpoint is many commits, and the first of them writes down all that is
// to change: a journal, which Open takes up again if the rest did not follow.
const (
	pagesPerCommit   = 512
	changesPerCommit = 16384
	journalPiece     = 960
)

// change deletes if its value is nil.
type change struct {
	key   string
	value []byte
}

// Freeze fixes what the next Checkpoint writes.
func (x *Index) Freeze() {
	if x.frozen == nil {
		x.frozen = x.active
	} else {
		x.frozen.absorb(x.active)
	}
	x.active = &Batch{}
}

// Checkpoint writes what was frozen, all or nothing. It takes the caller's write
// lock only for moments, and must not overlap itself, Freeze, Reset or Close.
func (x *Index) Checkpoint(lock sync.Locker) error {
	changes := make([]change, 0, x.frozen.changes.Len())
	x.frozen.changes.Scan(func(key string, value []byte) bool {
		changes = append(changes, change{key, value})
		return true
	})
	if err := Guard(func() error { return x.write(changes, lock) }); err != nil {
		return err
	}
	lock.Lock()
	defer lock.Unlock()
	x.frozen = nil
	return nil
}

func (x *Index) write(changes []change, lock sync.Locker) error {
	for first := true; ; first = false {
		n, err := x.base.inspect(changes[:min(len(changes), changesPerCommit)], pagesPerCommit)
		switch {
		case err != nil:
		case n == len(changes):
			return x.commitJournal(changes, nil, lock)
		case first:
			err = x.commitJournal(nil, encodeJournal(changes), lock)
		default:
			err = x.commit(changes[:n], lock)
			changes = changes[n:]
		}
		if err != nil {
			return err
		}
	}
}

// commitJournal commits changes, and replaces the journal.
func (x *Index) commitJournal(changes []change, journal []byte, lock sync.Locker) error {
	var pieces []change
	for piece := range slices.Chunk(journal, journalPiece) {
		pieces = append(pieces, change{journalKey(len(pieces)), piece})
	}
	err := View{base: x.base}.Scan(journalPrefix, journalKey(len(pieces)), func(key, _ []byte) bool {
		pieces = append(pieces, change{key: string(key)})
		return true
	})
	if err != nil {
		return err
	}
	if _, err := x.base.inspect(pieces, math.MaxInt); err != nil {
		return err
	}
	return x.commit(slices.Concat(changes, pieces), lock)
}

func journalKey(piece int) string {
	return string(binary.BigEndian.AppendUint32([]byte(journalPrefix), uint32(piece)))
}

func encodeJournal(changes []change) []byte {
	var w codec.Writer
	for _, c := range changes {
		w.Text(c.key)
		w.Bool(c.value != nil)
		w.Bytes(c.value)
	}
	return w
}

// journal returns the checkpoint that was under way, or nil.
func (t *tree) journal() (*Batch, error) {
	var encoded []byte
	err := View{base: t}.Scan(journalPrefix, journalPrefix, func(_, piece []byte) bool {
		encoded = append(encoded, piece...)
		return true
	})
	if err != nil || encoded == nil {
		return nil, err
	}
	b := &Batch{}
	for r := codec.Read(encoded); r.More(); {
		key, set, value := r.Text(), r.Bool(), r.Bytes()
		switch {
		case !r.OK() || key == "":
			return nil, ErrDamaged
		case set:
			b.Set(key, value)
		default:
			b.Delete(key)
		}
	}
	return b, nil
}

// inspect checks the pages that bbolt would read for the changes. It returns how
// many of them fit into about limit pages.
func (t *tree) inspect(changes []change, limit int) (int, error) {
	seen := map[*byte]bool{}
	sound := func(p page) bool {
		if p != nil && !seen[&p[0]] {
			seen[&p[0]] = p.sound()
		}
		return p != nil && seen[&p[0]]
	}
	for n, change := range changes {
		if len(seen) >= limit {
			return n, nil
		}
		c := cursor{tree: t}
		if root := t.tables[change.key[0]]; root != nil {
			c.push(root, change.key)
		}
		ok := !c.damaged
		for _, s := range c.path[:c.depth] {
			ok = ok && sound(s.page)
			if change.value == nil && !s.page.leaf() { // a page that shrinks is merged with a neighbour
				ok = ok && sound(t.descend(s.page, max(s.index-1, 0))) && sound(t.descend(s.page, min(s.index+1, s.page.count()-1)))
			}
		}
		if !ok {
			return 0, ErrDamaged
		}
	}
	return len(changes), nil
}

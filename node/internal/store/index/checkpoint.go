package index

import (
	"encoding/binary"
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
	for journalled := false; ; journalled = true {
		p, n := newPlan(x.base), 0
		for ; n < min(len(changes), changesPerCommit) && len(p.inspected) < pagesPerCommit; n++ {
			p.add(changes[n])
		}
		last := n == len(changes)
		switch {
		case last:
			p.replaceJournal(nil)
		case journalled:
			changes = changes[n:]
		default:
			p = newPlan(x.base)
			p.replaceJournal(encodeJournal(changes))
		}
		if err := x.commit(p, lock); err != nil || last {
			return err
		}
	}
}

func (p *plan) replaceJournal(journal []byte) {
	pieces := 0
	for piece := range slices.Chunk(journal, journalPiece) {
		p.add(change{journalKey(pieces), piece})
		pieces++
	}
	err := View{base: p.tree}.Scan(journalPrefix, journalKey(pieces), func(key, _ []byte) bool {
		p.add(change{key: string(key)})
		return true
	})
	p.damaged = p.damaged || err != nil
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

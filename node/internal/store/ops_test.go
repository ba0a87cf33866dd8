package store

import (
	"errors"
	"testing"

	"unseenet-box/node/internal/store/seglog"
)

// FuzzRecords feeds every decoder. A head that is accepted must mean the same when written again,
// and applying it must not panic.
func FuzzRecords(f *testing.F) {
	store := start(f, Options{})
	store.do(func(tx *Tx) error {
		a := store.manifest(1, "inbox@1", Settings{KeyBound: true, Retention: day, Expires: store.time()})
		a.Tags = []Tag{{"tag", []byte("value")}}
		_, err := tx.Add(a)
		err = errors.Join(err, tx.PutFact(Fact{Subject: "s", Group: a.Group}), tx.PutBlob("b", nil, store.time()),
			tx.SetKept(a.ID, true), tx.Delete(a.ID), tx.RemoveGroup(a.Group))
		f.Add(encodeHead(tx.counters, tx.ops))
		f.Add(tx.ops[0].value())
		f.Add((&front{group: a.Group, tags: a.Tags}).encode())
		f.Add(encodeFact(Fact{Subject: "s"}))
		f.Add((&saved{tally: store.tally}).value())
		return err
	})
	f.Fuzz(func(t *testing.T, b []byte) {
		decodeSaved(b)
		decodeGroup(b)
		decodeListing(b)
		decodeValue(articleKey(1), b)
		if got, ok := decodeFront(b); ok {
			again, _ := decodeFront(got.encode())
			equal(t, "front", again, got)
		}
		if got, ok := decodeFact(b); ok {
			again, _ := decodeFact(encodeFact(got))
			equal(t, "fact", again, got)
		}
		frame := seglog.Frame{Head: b, Size: 1 << 20}
		c, ops, ok := decodeHead(frame)
		if !ok {
			return
		}
		frame.Head = encodeHead(c, ops)
		_, again, _ := decodeHead(frame)
		equal(t, "ops", again, ops)
		store.mu.RLock()
		defer store.mu.RUnlock()
		_, _ = store.effectOf(ops) // ops that contradict the index are reported as damage
	})
}

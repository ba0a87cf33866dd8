package peering

import (
	"errors"
	"testing"
	"time"

	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/store/disk/simdisk"
)

// fromBackup gives a stopped box a new disk with what a backup would hold.
func (b *box) fromBackup() {
	var pieces []store.Piece
	err := b.store.Export(b.t.Context(), b.judge.Irreplaceable(true), func(p store.Piece) error {
		pieces = append(pieces, p)
		return nil
	})
	b.close()
	b.disk = simdisk.New()
	b.open()
	for _, p := range pieces {
		err = errors.Join(err, b.store.Update(func(tx *store.Tx) error { return tx.Restore(p) }))
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

func TestARestoredBoxOffersWhatWasQueuedAndPullsTheRestAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		a.settings.Peers[0].Pull = wildmat.All
		group := newGroup(t, "alt.test", "")
		replaced := newPost(t, group, "theirs")
		edit, sent := newPost(t, group, "theirs, mended", "Supersedes: "+replaced.ID.String()), newPost(t, group, "sent")
		b.take(group, replaced, edit)
		start(a, b)
		a.gets(time.Hour, edit)
		a.take(sent)
		b.gets(time.Hour, sent)
		pass(3 * day)

		a.stop()
		queued := newPost(t, group, "queued")
		a.take(queued)
		if a.fromBackup(); a.has(edit) {
			t.Error("the backup holds what can be pulled")
		}
		n.forget()
		a.restart()
		b.gets(5*time.Minute, queued)
		a.gets(5*time.Minute, edit)
		if offers := n.count("a>b", "CHECK", sent); offers > 0 || a.has(replaced) {
			t.Errorf("%d offers of what was sent; the replaced post is back: %v", offers, a.has(replaced))
		}
	})
}

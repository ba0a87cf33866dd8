package card

import (
	"errors"

	"unseenet-box/node/internal/store"
)

// The fact is there while the store is an archive.
const archiveSubject = "card/archive"

// recallArchive keeps a start without node.toml from costing an archive its history: it takes archive = false to end one.
func (c *Card) recallArchive() error {
	card := &c.o.Settings.Card
	switch _, err := c.o.Store.Fact(archiveSubject, ""); {
	case err == nil:
		card.Archive = card.Archive || !card.ArchiveSaid
	case !errors.Is(err, store.ErrNotFound):
		return err
	case card.Archive:
		c.change(func(tx *store.Tx) error { return tx.PutFact(store.Fact{Subject: archiveSubject}) })
	}
	return nil
}

// settleArchive tells the owner of a running node what will become of its history.
func (c *Card) settleArchive() {
	card := c.o.Settings.Card
	switch _, err := c.o.Store.Fact(archiveSubject, ""); {
	case card.Archive && !card.ArchiveSaid:
		c.o.Log.Warn("this store is an archive, and stays one though the settings do not say so; " +
			"in the settings, write archive = true under [node], or archive = false to delete its history")
	case !card.Archive && err == nil:
		c.o.Log.Warn("this store is no longer an archive, and its history is deleted within ten minutes; to keep it, stop now and set archive = true")
		c.change(func(tx *store.Tx) error { return tx.DeleteFact(archiveSubject, "") })
	}
}

// change does not keep a node on a full disk from serving what it has.
func (c *Card) change(fn func(*store.Tx) error) {
	c.report(errors.Join(c.o.Store.Update(fn), c.o.Store.Sync()))
}

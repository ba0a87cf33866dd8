package node

import (
	"unseenet-box/node/internal/card"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// openStorage opens the store, with the rules and the card that look after it.
func (n *Node) openStorage() (err error) {
	o := &n.options
	n.store, err = store.Open(store.Options{
		Dir: o.Dir, Key: o.StoreKey, Now: o.Now, Believed: o.Clock.Believed, Retention: o.Settings.all.Retention, Log: o.Log,
	})
	if err != nil {
		return err
	}
	n.judge = rules.New(rules.Options{Store: n.store, Settings: &o.Settings.all, Now: o.Now, Clock: o.Clock, Log: o.Log})
	n.card, err = card.Open(card.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings.all, Meter: card.Meter(o.Dir), Now: o.Now, Timers: o.Timers, Log: o.Log,
	})
	if err != nil {
		_ = n.store.Close()
	}
	return err
}

// Close closes the store. Serve must have returned.
func (n *Node) Close() error { return n.store.Close() }

// Card is how a node's card is doing: its size, its window and its wear.
type Card = card.Status

// Usage is what a node holds.
type Usage struct {
	Articles, Groups, KeyBoundGroups, Blobs int64
	DiskBytes, FreeBytes                    int64
	// Full is set while new articles are put off for want of room; Card.Cause then says why.
	Full bool
	Card Card
}

// Usage counts what the node holds.
func (n *Node) Usage() Usage {
	s := n.store.Stats()
	return Usage{s.Articles, s.Groups, s.KeyBoundGroups, s.Blobs, s.DiskBytes, s.FreeBytes, s.Full, n.card.Status()}
}

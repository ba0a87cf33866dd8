package node

import (
	"context"
	"time"

	"unseenet-box/node/internal/card"
	"unseenet-box/node/internal/idle"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// openStorage opens the store, with the rules and the card that look after it.
func (n *Node) openStorage() (err error) {
	o := &n.options
	n.store, err = store.Open(store.Options{Dir: o.Dir, Key: o.StoreKey, Now: o.Now, Retention: o.Settings.Retention, Log: o.Log})
	if err != nil {
		return err
	}
	n.judge = rules.New(rules.Options{Store: n.store, Settings: &o.Settings, Now: o.Now, Clock: o.Clock, Log: o.Log})
	n.card, err = card.Open(card.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings, Dir: o.Dir, Now: o.Now, Clock: o.Clock, Timers: o.Timers, Log: o.Log,
	})
	if err != nil {
		_ = n.store.Close()
	}
	return err
}

// Close closes the store. Serve must have returned.
func (n *Node) Close() error { return n.store.Close() }

func (n *Node) tendStorage(ctx context.Context) { n.maintain(ctx) }

// maintain frees space every hour, and on a full disk for up to a twentieth of the
// time. What has expired is hidden meanwhile, so a start need not hurry to delete it.
func (n *Node) maintain(ctx context.Context) {
	next := time.NewTimer(10 * time.Minute)
	defer next.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-next.C:
		case <-n.judge.RoomWanted():
		}
		began := time.Now()
		if err := n.judge.Maintain(ctx); err != nil && ctx.Err() == nil {
			n.options.Log.Error("expired articles could not be removed; check the disk", "error", err)
		}
		next.Reset(time.Hour)
		idle.Sleep(ctx, min(5*time.Second+20*time.Since(began), time.Hour))
	}
}

// Usage is what a node holds.
type Usage struct {
	Articles, Groups, KeyBoundGroups, Blobs int64
	DiskBytes, FreeBytes                    int64
	// Full is set while new articles are put off for want of room.
	Full bool
}

// Usage counts what the node holds.
func (n *Node) Usage() Usage {
	s := n.store.Stats()
	return Usage{s.Articles, s.Groups, s.KeyBoundGroups, s.Blobs, s.DiskBytes, s.FreeBytes, s.Full}
}

// Package node is an Unseenet node: it takes articles from clients and peers,
// keeps them, serves them and passes them on.
package node

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/idle"
	"unseenet-box/node/internal/peering"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/server"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Settings are what node.toml says. Get them from DefaultSettings or ParseSettings.
type Settings = settings.Settings

// DefaultSettings are those of a node without a node.toml.
func DefaultSettings() Settings { return settings.Default() }

// ParseSettings reads a node.toml. The warnings are for the operator.
func ParseSettings(file []byte) (Settings, []string, error) { return settings.Parse(file) }

// Options are all that a node takes from its surroundings. None may be left out.
type Options struct {
	// Dir is the store's own folder, and StoreKey seals what is in it.
	Dir      string
	StoreKey [32]byte
	// NodeSeed is the key by which peers know the node (UN-RFC 0016).
	NodeSeed [32]byte
	Settings Settings
	// Software is the name and version in the node information.
	Software string
	Now      func() time.Time
	// Dial reaches a peer's address.
	Dial   func(ctx context.Context, address string) (net.Conn, error)
	Random io.Reader
	Log    *slog.Logger
}

// Node is an open store with its rules.
type Node struct {
	options Options
	store   *store.Store
	judge   *rules.Judge
}

// Open opens a node's store, or makes it, and recovers from whatever ended the last run.
func Open(o Options) (*Node, error) {
	s, err := store.Open(store.Options{Dir: o.Dir, Key: o.StoreKey, Now: o.Now, Retention: o.Settings.Retention, Log: o.Log})
	if err != nil {
		return nil, err
	}
	n := &Node{options: o, store: s}
	n.judge = rules.New(rules.Options{Store: s, Settings: &n.options.Settings, Now: o.Now, Log: o.Log})
	return n, nil
}

// Close closes the store. Serve must have returned.
func (n *Node) Close() error { return n.store.Close() }

// Serve answers on l, talks to peers and applies retention, until ctx ends.
func (n *Node) Serve(ctx context.Context, l net.Listener) error {
	o, key := &n.options, keys.FromSeed(n.options.NodeSeed)
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	waitForPeering, err := peering.Start(ctx, peering.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings, Key: key, Dial: o.Dial, Now: o.Now, Random: o.Random, Log: o.Log,
	})
	if err != nil {
		_ = l.Close()
		return fmt.Errorf("starting to peer: %w", err)
	}
	background.Go(waitForPeering)
	background.Go(func() { n.maintain(ctx) })
	if operator := o.Settings.Operator; operator.Contact != "" && operator.Notify != "" {
		background.Go(func() { n.watchContact(ctx) })
	}
	return server.New(server.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings, Key: key, Software: o.Software, Now: o.Now, Random: o.Random, Log: o.Log,
	}).Serve(ctx, l)
}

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

// Package node is an Unseenet node: it takes articles from clients and peers,
// keeps them, serves them and passes them on.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/card"
	"unseenet-box/node/internal/peering"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/server"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/upstream"
)

// Clock says whether the time is to be believed.
type Clock interface {
	// Believed tells whether things may expire, or be refused for their date.
	Believed() bool
	// Changed is closed when Believed next changes, or the time jumps.
	Changed() <-chan struct{}
	// Witness is told what another node says the time is.
	Witness(who string, says time.Time)
}

// Timer is something that the node needs done from time to time.
type Timer = schedule.Timer

// Options are all that a node takes from its surroundings.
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
	// Clock says whether Now is to be believed; nil says that it is.
	Clock Clock
	// Timers gets the node's own, unless it is nil. The caller runs them while the node serves.
	Timers interface{ Add(Timer) }
	// Dial reaches another node's address, through Tor if Tor is set.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	Tor  bool
	// Address is the node's onion address, or "".
	Address string
	// Hidden is set if the node's place is a secret.
	Hidden bool
	Random io.Reader
	Log    *slog.Logger
}

// Node is an open store with its rules.
type Node struct {
	options Options
	store   *store.Store
	judge   *rules.Judge
	card    *card.Card
	sources *sources.Set
	monitor peering.Monitor
}

// Open opens a node's store, or makes it, and recovers from whatever ended the last run.
func Open(o Options) (*Node, error) {
	o.Clock = clock.OrBelieved(o.Clock)
	n := &Node{options: o}
	err := n.openStorage()
	if err != nil {
		return nil, err
	}
	n.sources, err = sources.New(sources.Options{
		Store: n.store, Judge: n.judge, Settings: &n.options.Settings.all, Own: keys.FromSeed(o.NodeSeed).Public(),
		Tor: o.Tor, Now: o.Now, Clock: o.Clock, Timers: o.Timers, Random: o.Random, Log: o.Log,
	})
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Serve answers on the listeners, which it closes, talks to other nodes and
// applies retention, until ctx ends. Only TCP from loopback counts as local.
func (n *Node) Serve(ctx context.Context, listeners ...net.Listener) error {
	o, key := &n.options, keys.FromSeed(n.options.NodeSeed)
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, n.store.Hurry)
	n.card.Start()
	waitForPeering, err := peering.Start(ctx, peering.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings.all, Key: key, Sources: n.sources, Monitor: &n.monitor,
		Dial: o.Dial, Now: o.Now, Clock: o.Clock, Random: o.Random, Log: o.Log,
	})
	if err != nil {
		for _, l := range listeners {
			_ = l.Close()
		}
		return fmt.Errorf("starting to peer: %w", err)
	}
	background.Go(waitForPeering)
	background.Go(func() { n.card.Run(ctx) })
	if operator := o.Settings.all.Operator; operator.Contact != "" && operator.Notify != "" {
		background.Go(func() { n.watchContact(ctx) })
	}
	others := upstream.New(upstream.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings.all, Sources: n.sources, Dial: o.Dial, Now: o.Now, Log: o.Log,
	})
	defer others.Close()
	s := server.New(server.Options{
		Store: n.store, Judge: n.judge, Settings: &o.Settings.all, Upstream: others, Key: key,
		Hidden: o.Hidden, Software: o.Software, Now: o.Now, Random: o.Random, Log: o.Log,
	})
	serving, servingCtx := errgroup.WithContext(ctx)
	for _, l := range listeners {
		serving.Go(func() error { return s.Serve(servingCtx, l) })
	}
	return serving.Wait()
}

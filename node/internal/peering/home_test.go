package peering

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
)

// home is a box named "home" with sources, which it reaches by onion addresses.
type home struct {
	*box
	published []nodelist.Node
	clock     *clock.Guard
	dates     machine.RecordInMemory
	torDown   atomic.Bool
	set       *sources.Set

	circuitsMu sync.Mutex
	// circuits are the labels under which each node was dialled.
	circuits map[string][]string
}

// onion gives the address of the box of a name, which is of letters alone.
func onion(name string) nodelist.Address {
	return nodelist.Address{Host: name + strings.Repeat("2", 56-len(name)) + ".onion", Port: 119}
}

func listed(names ...string) (nodes []nodelist.Node) {
	for _, name := range names {
		nodes = append(nodes, nodelist.Node{Name: name, Address: onion(name), Key: articletest.Key(name).Public()})
	}
	return nodes
}

// home has the named sources, or without any those of its own choice.
func (n *network) home(named ...string) *home {
	h := &home{box: n.box("home"), published: []nodelist.Node{}, circuits: map[string][]string{}}
	h.home = h
	for _, name := range named {
		h.settings.Network.Chosen = true
		h.settings.Network.Sources = append(h.settings.Network.Sources, onion(name).HostPort())
	}
	return h
}

func (h *home) guard() *clock.Guard {
	if h == nil {
		return nil
	}
	return h.clock
}

func (h *home) join(ctx context.Context, o *Options, running *sync.WaitGroup) {
	direct := o.Dial
	o.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		if h.torDown.Load() {
			return nil, fmt.Errorf("dialling: %w", onntp.ErrTorDown)
		}
		name, _, _ := strings.Cut(address, "2")
		h.circuitsMu.Lock()
		if label := onntp.Circuit(ctx); !slices.Contains(h.circuits[name], label) {
			h.circuits[name] = append(h.circuits[name], label)
		}
		h.circuitsMu.Unlock()
		return direct(ctx, name)
	}
	timers := schedule.Open(schedule.Options{Now: o.Now, Clock: h.clock, Saved: &h.dates, Log: o.Log})
	var err error
	h.set, err = sources.New(sources.Options{
		Store: o.Store, Judge: o.Judge, Settings: o.Settings, Own: o.Key.Public(), Tor: true, Now: o.Now,
		Clock: h.clock, Timers: timers, Random: o.Random, Log: o.Log, Published: h.published,
	})
	if err != nil {
		h.t.Fatal(err)
	}
	o.Sources, o.Clock = h.set, h.clock
	running.Go(func() { timers.Run(ctx) })
	if h.clock != nil {
		running.Go(func() { h.clock.Run(ctx) })
	}
}

func (h *home) labels(name string) []string {
	h.circuitsMu.Lock()
	defer h.circuitsMu.Unlock()
	return slices.Clone(h.circuits[name])
}

// uses gives the names of the boxes that are its sources now, sorted.
func (h *home) uses() (names []string) {
	for _, status := range h.set.Status() {
		names = append(names, strings.TrimRight(strings.TrimPrefix(status.Name, settings.SourcePrefix), "2"))
	}
	return slices.Sorted(slices.Values(names))
}

// wakesAfter gives the box a guard whose saved time lies that far back.
func (h *home) wakesAfter(gap time.Duration) {
	saved := new(machine.RecordInMemory)
	options := clock.Options{Machine: func() time.Time { return h.now().Add(-gap) }, Saved: saved, Log: h.logger()}
	if err := clock.Open(options).Save(); err != nil {
		h.t.Fatal(err)
	}
	options.Machine = h.now
	h.close()
	h.clock = clock.Open(options)
	h.open()
}

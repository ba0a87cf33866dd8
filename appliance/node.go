package appliance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/schedule"
	"unseenet-box/node"
)

// softMemoryLimit leaves room under 150 MiB for the program's own pages and the
// mapped index, which Go does not count.
const softMemoryLimit = 96 << 20

// nodeOrder is all that the process which runs the node is told.
type nodeOrder struct {
	Data []byte // a path need not be UTF-8, as JSON's strings must
	// LAN is true if the listener is on every address, and only the home's machines may use it.
	LAN              bool
	Settings         []byte
	BoxKey, NodeSeed [32]byte
	Tor              torOrder
	Hidden           bool
	// Self is the path of this program.
	Self    string
	Verbose bool
}

func (b *Box) nodeOrder(o RunOptions, k keyring.Keys, settings []byte) nodeOrder {
	order := nodeOrder{Data: []byte(b.Data), Settings: settings, BoxKey: k.Box, NodeSeed: k.NodeSeed}
	if len(o.Child) > 0 {
		order.Self = o.Child[0]
	}
	return order
}

// running is a node that serves in this process, for the parts that work beside it.
type running struct {
	order    nodeOrder
	settings node.Settings
	node     *node.Node
	// local is where clients on this machine reach it.
	local   string
	network network
	now     func() time.Time
	clock   *clock.Guard
	timers  *schedule.Scheduler
}

// serveNode runs the node in this process, in a folder that is claimed, until ctx ends. It closes the listener.
func (b *Box) serveNode(ctx context.Context, order nodeOrder, listener net.Listener, ready func(address string)) (err error) {
	defer listener.Close()
	settings, _, err := node.ParseSettings(order.Settings)
	if err != nil {
		return err
	}
	r := &running{order: order, settings: settings, local: fromHere(listener.Addr().String())}
	r.clock = b.openClock()
	r.now, r.timers = r.clock.Now, b.openTimers(r.clock)
	if r.network, err = b.network(order.Tor); err != nil {
		return err
	}
	for _, l := range r.network.visitors {
		defer l.Close()
	}
	machine.SpareAThread()
	if r.node, err = b.openNode(keyring.Keys{Box: order.BoxKey, NodeSeed: order.NodeSeed}, r); err != nil {
		return err
	}
	n, parts := r.node, control.Parts{Node: r.node, Clock: r.clock, Timers: r.timers, Began: time.Now(), Tor: order.Tor.status}
	defer func() { err = errors.Join(err, n.Close()) }()
	parts.TakenBefore = n.Taken()

	var commands sync.WaitGroup
	defer commands.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A disk that is full, or has no sockets, must not keep the node from serving.
	if socket, err := control.Listen(b.folder().Runtime()); err != nil {
		b.Log.Warn("there is no control socket, so flags like --drop-group need the box stopped", "error", err)
	} else {
		socket.Exporter = control.Exporter{Settings: order.Settings, Export: n.Export}
		commands.Go(func() { socket.Serve(ctx, func(request control.Request) control.Answer { return request.On(parts) }) })
	}
	commands.Go(func() { r.clock.Run(ctx) })
	commands.Go(func() { r.timers.Run(ctx) })
	commands.Go(func() { b.tendKeys(ctx, r) })
	ready(listener.Addr().String())
	return n.Serve(ctx, append(r.network.visitors, listener)...)
}

func (b *Box) openNode(k keyring.Keys, r *running) (*node.Node, error) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	n, err := node.Open(node.Options{
		Dir: b.folder().Store(), StoreKey: k.Box, NodeSeed: k.NodeSeed, Settings: r.settings,
		Software: "unseenet-box " + Version, Now: r.now, Clock: r.clock, Timers: r.timers,
		Dial: r.network.dial, Tor: r.network.tor, Address: r.network.address, Hidden: r.order.Hidden, Random: b.Random, Log: b.Log,
	})
	if cause, onDisk := errors.AsType[*os.PathError](err); onDisk {
		return nil, b.folder().Unusable(cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Data, err)
	}
	return n, nil
}

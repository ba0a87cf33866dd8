package lan

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/lan/dhcp"
	"unseenet-box/appliance/internal/lan/mdns"
	"unseenet-box/appliance/internal/lan/timing"
	"unseenet-box/appliance/internal/lan/wifi"
	"unseenet-box/internal/machine"
)

// settleTime covers a cable's negotiation, or joining Wi-Fi, and then DHCP.
const settleTime = 30 * time.Second

// World is what Run is handed beside its order.
type World struct {
	// Built is the earliest that the time can be.
	Built time.Time
	// SetClock is called only if the order allows it.
	SetClock func(time.Time) error
	Report   func(Status)
	Log      *slog.Logger
}

// home is the state of the network. Only Run's goroutine touches it; the others send it changes.
type home struct {
	World
	order   Order
	fixed   dhcp.Lease
	dns     []netip.Addr
	name    atomic.Pointer[string]
	changes chan func()

	links map[int]*link
	wifi  wifi.State
	time  timing.Result

	toMDNS   *latest[[]mdns.Link]
	toTiming *latest[timing.Network]
	resolved string
	reported Status
	troubled time.Time
}

// Run takes over every Ethernet and Wi-Fi interface in sight, until ctx ends.
func Run(ctx context.Context, order Order, w World) error {
	if err := order.Settings.Check(); err != nil {
		return err
	}
	if info, err := os.Stat(order.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("the network's folder %q is missing; make it first", order.Dir)
	}
	network := order.Settings.Network
	h := &home{
		World: w, order: order, changes: make(chan func()), links: map[int]*link{},
		toMDNS: newLatest[[]mdns.Link](), toTiming: newLatest[timing.Network](),
	}
	h.fixed, _ = network.fixed()
	h.dns, _ = network.resolvers()
	name := firstName(network.name(), order.Name)
	h.name.Store(&name)

	defer h.stopLinks()
	defer start(ctx, h.watchLinks).stop()
	defer start(ctx, h.answerToName).stop()
	defer start(ctx, h.keepTime).stop()
	// The ticks end a trouble's settling, and catch news of links that was lost.
	tick := time.NewTicker(settleTime / 6)
	defer tick.Stop()
	for h.survey(ctx); ; h.publish() {
		select {
		case <-ctx.Done():
			return nil
		case change := <-h.changes:
			change()
			h.arrange(ctx)
		case <-tick.C:
			h.survey(ctx)
		}
	}
}

// change has Run's goroutine do something, unless the caller is stopped first.
func (h *home) change(ctx context.Context, do func()) {
	select {
	case h.changes <- do:
	case <-ctx.Done():
	}
}

func (h *home) answerToName(ctx context.Context) {
	rename := func(old string) string {
		name := otherName(h.order.Settings.Network.name(), old)
		h.Log.Warn("another machine has the box's name, so it takes a new one", "name", name)
		h.change(ctx, func() { h.name.Store(&name) })
		return name
	}
	if err := mdns.Run(ctx, *h.name.Load(), h.toMDNS.next, rename); err != nil {
		h.Log.Error("the box does not answer to its name", "why", err)
	}
}

func (h *home) keepTime(ctx context.Context) {
	servers, off, _ := h.order.Settings.Network.timeServers()
	if off {
		return
	}
	keeper := timing.Keeper{
		Chosen: servers, Built: h.Built, Now: time.Now, Resolve: timing.Resolve, Query: timing.Query, Log: h.Log,
		Report: func(r timing.Result) { h.change(ctx, func() { h.time = r }) },
	}
	if h.order.SetClock {
		keeper.SetClock = h.SetClock
	}
	keeper.Run(ctx, h.toTiming.next)
}

// preferred lists the links, cables first.
func (h *home) preferred() []*link {
	return slices.SortedFunc(maps.Values(h.links), func(a, b *link) int { return cmp.Compare(a.metric(), b.metric()) })
}

// publish tells everybody what has changed.
func (h *home) publish() {
	var named []mdns.Link
	var network timing.Network
	for _, l := range h.preferred() {
		at := l.lease.Address
		if !at.IsValid() {
			continue
		}
		// Two links into one network would contradict each other.
		if !slices.ContainsFunc(named, func(other mdns.Link) bool { return other.Address.Overlaps(at) }) {
			named = append(named, mdns.Link{Index: l.Index, Address: at})
		}
		if !network.Address.IsValid() && !at.Addr().IsLinkLocalUnicast() || !network.Gateway.IsValid() && l.lease.Gateway.IsValid() {
			network = timing.Network(l.lease)
		}
	}
	if len(h.dns) > 0 && network.Address.IsValid() {
		network.DNS = h.dns
	}
	h.writeResolvers(network.DNS)
	h.toMDNS.put(named)
	h.toTiming.put(network)

	status := h.status()
	if status.Trouble == "" {
		h.troubled = time.Time{}
	} else if h.troubled.IsZero() {
		h.troubled = time.Now()
	}
	status.Settling = status.Trouble != "" && time.Since(h.troubled) < settleTime
	if !reflect.DeepEqual(status, h.reported) {
		h.reported = status
		h.Report(status)
	}
}

func (h *home) writeResolvers(servers []netip.Addr) {
	text := "options timeout:3\n"
	for _, server := range servers {
		text += fmt.Sprintln("nameserver", server)
	}
	if text == h.resolved {
		return
	}
	if err := machine.ReplaceFile(filepath.Join(h.order.Dir, "resolv.conf"), []byte(text), 0o644); err != nil {
		h.Log.Error("cannot write down the name servers", "why", err)
		return
	}
	h.resolved = text
}

// latest hands changes to a reader that needs only the newest, and never waits for it.
type latest[T []mdns.Link | timing.Network] struct {
	last T
	next chan T
}

func newLatest[T []mdns.Link | timing.Network]() *latest[T] { return &latest[T]{next: make(chan T, 1)} }

func (l *latest[T]) put(value T) {
	if reflect.DeepEqual(value, l.last) {
		return
	}
	select {
	case <-l.next:
	default:
	}
	l.last = value
	l.next <- value
}

// task is a goroutine that can be stopped. A nil task is not running.
type task struct {
	cancel context.CancelFunc
	done   sync.WaitGroup
}

func start(ctx context.Context, work func(context.Context)) *task {
	t := new(task)
	ctx, t.cancel = context.WithCancel(ctx)
	t.done.Go(func() { work(ctx) })
	return t
}

func (t *task) stop() {
	if t != nil {
		t.cancel()
		t.done.Wait()
	}
}

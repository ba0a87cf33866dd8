// Package desktest is a home for tests: a real node, the queue, its screens and desks, all in this
// process and on a clock that the test moves.
package desktest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
	screens "unseenet-box/appliance/internal/web/sticks"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

// Options may all be left out.
type Options struct {
	// Parts come after the overview and the pairing. Calls answer their questions.
	Parts []desk.Part
	Calls *desk.Calls
	// Config is the node's, by default articletest.CheapNode. With Node, there is none: that address is used.
	Config, Node string
	// Start is the clock's first reading, by default noon on 1 January 2027. It moves by Wait alone.
	Start time.Time
	// Quiet, in real time, is by default so long that changes are written only on ejecting. Idle is by default for ever.
	Quiet, Idle time.Duration
	// Dial, if it is set, is how desks reach the node. Process stands between the queue and each desk.
	Dial    onntp.Dialer
	Process func(desk.Process) desk.Process
	// Random, if it is set, is the desks'.
	Random io.Reader
	// Community is the box's role.
	Community bool
}

// Home fails the test at any error.
type Home struct {
	*testing.T
	Board *hwtest.Board
	Queue *sticks.Queue
	// Node is the node's address, and Data the folder of the box's records.
	Node, Data string
	// Doubt makes the box doubt its clock.
	Doubt atomic.Bool

	o        Options
	clock    atomic.Int64
	routes   *web.Routes
	describe func(*http.Request, *web.Viewer)
	stop     func()
	in       []*Stick
	// last is the desk that was opened last.
	last atomic.Pointer[desk.Desk]
}

// New starts a home, which the test's cleanup stops.
func New(t *testing.T, o Options) *Home {
	t.Helper()
	h := &Home{T: t, Board: &hwtest.Board{}, Node: o.Node, Data: t.TempDir(), o: o}
	h.clock.Store(cmp.Or(o.Start, time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)).Unix())
	if h.Node == "" {
		h.startNode()
	}
	h.startQueue()
	return h
}

// Must fails the test at an error.
func (h *Home) Must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// Now is the time of the node, the queue and the desks.
func (h *Home) Now() time.Time { return time.Unix(h.clock.Load(), 0).UTC() }

// Wait moves the clock.
func (h *Home) Wait(d time.Duration) { h.clock.Add(int64(d / time.Second)) }

// Until waits for a condition.
func (h *Home) Until(what string, holds func() bool) {
	h.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			h.Fatalf("waited in vain until %s; the queue is %+v", what, h.Queue.View(""))
		}
	}
}

func (h *Home) startNode() {
	settings, _, err := node.ParseSettings([]byte(cmp.Or(h.o.Config, articletest.CheapNode)))
	h.Must(err)
	dir := h.TempDir()
	n, err := node.Open(node.Options{Dir: dir, NodeSeed: articletest.Key(dir).Seed(), Settings: settings, Software: "test 1", Now: h.Now,
		Dial: onntp.Direct, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	h.Must(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	h.Must(err)
	done := make(chan error)
	go func() { done <- n.Serve(h.Context(), l) }()
	h.Cleanup(func() { h.Must(errors.Join(<-done, n.Close())) })
	h.Node = l.Addr().String()
}

// Restart stops the queue and starts another on the same records, with the sticks that are in.
func (h *Home) Restart() {
	h.stop()
	h.startQueue()
	for i, s := range h.in {
		s.number = i + 1
	}
	h.Until("the sticks are seen again", func() bool { return len(h.Queue.View("").Sticks) == len(h.in) })
}

func (h *Home) process(ctx context.Context, order []byte, screensEnd, callsEnd *os.File) error {
	world := desk.World{
		Parts: slices.Concat([]desk.Part{screens.Overview, screens.Pairing}, h.o.Parts, []desk.Part{h.last.Store}),
		Now:   h.Now, Random: cmp.Or(h.o.Random, rand.Reader), Dial: h.o.Dial, Log: slog.New(slog.NewTextHandler(h.Output(), nil)),
		SpareKiB: 1 << 20, Cost: vault.Cost{Passes: 1, KiB: 8}, Quiet: cmp.Or(h.o.Quiet, time.Hour),
	}
	if world.Dial == nil {
		world.Dial = onntp.Direct
	}
	return desk.Serve(ctx, world, order, screensEnd, callsEnd)
}

func (h *Home) startQueue() {
	log := slog.New(slog.DiscardHandler)
	kept, err := records.Open(records.Options{Dir: h.Data, Key: [32]byte{1}, Random: rand.Reader, Log: log})
	h.Must(err)
	process := desk.Process(h.process)
	if h.o.Process != nil {
		process = h.o.Process(process)
	}
	const ever = 100 * 365 * manifest.Day
	h.Queue, err = sticks.New(sticks.Options{
		Process: process, Calls: h.o.Calls, Records: kept, Light: h.Board.Show,
		Node: func(context.Context) (string, error) { return h.Node, nil },
		Clock: func(context.Context) error {
			if h.Doubt.Load() {
				return errors.New("the box doubts its clock")
			}
			return nil
		},
		OnByDefault: func() bool { return !h.o.Community },
		Now:         h.Now, Idle: cmp.Or(h.o.Idle, ever), Tick: 2 * time.Millisecond, Random: rand.Reader, Log: log,
	})
	h.Must(err)
	options := screens.Options{Queue: h.Queue, Watching: true, Guesser: func(r *http.Request) throttle.Guesser { return throttle.Guesser{Name: r.RemoteAddr} }}
	h.routes, h.describe = web.NewRoutes(), options.Describe
	screens.Add(h.routes, options)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	queue := h.Queue
	running.Go(func() { queue.Run(ctx) })
	running.Go(func() { h.Board.Hardware("").Sticks.Watch(ctx, queue.Arrived) })
	h.stop = func() { cancel(); running.Wait() }
	h.Cleanup(h.stop)
}

// Client connects to the node until the test ends.
func (h *Home) Client() *onntp.Client {
	h.Helper()
	c, err := onntp.Dial(h.Context(), onntp.Direct, h.Node, time.Minute)
	h.Must(err)
	h.Cleanup(c.Close)
	return c
}

// Post hands articles to the node, as another client would.
func (h *Home) Post(articles ...*article.Article) {
	h.Helper()
	c := h.Client()
	defer c.Close()
	for _, a := range articles {
		h.Must(c.Post(a.Raw))
	}
}

// Served gives the node's manifest of one of the key's groups, or an empty one.
func (h *Home) Served(key keys.Private, name string) *manifest.Manifest {
	h.Helper()
	c, group := h.Client(), manifest.GroupID(name, key.Public())
	defer c.Close()
	found, err := c.Manifests([]string{group})
	if h.Must(err); found[group] == nil {
		return &manifest.Manifest{}
	}
	m, err := keybound.Verified(found[group], group)
	h.Must(err)
	return m
}

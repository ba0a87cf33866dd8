package appliance

import (
	"bytes"
	"context"
	"net"
	"os"
	"reflect"
	"sync"
	"time"

	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/tor"
)

// applyPatience is how long a change waits to see the node up again. Beyond it the page says that the node is starting.
const applyPatience = 20 * time.Second

// preparePause is the time between tries at the port, and at Tor's sockets.
const preparePause = 2 * time.Second

// engine runs Tor and the node as the owner's choices say. For new choices the node's process is
// handed over to a new one, behind a port that stays open. Tor goes on, unless its own settings changed.
type engine struct {
	*host
	// wanted holds the choices that the engine has not yet begun to take up.
	wanted  chan wish
	last    choices
	greeted sync.Once

	// These belong to run.
	socket  *os.File
	stopTor func()

	mu sync.Mutex
	// lan is what the port is, and lanTried what it was last asked to be.
	lan, lanTried bool
	node          supervise.Status
	tor           *boxTor
}

type wish struct {
	choices
	// settled is called when the node is up with them, or has failed.
	settled func()
}

func (h *host) newEngine(c choices) (*engine, error) {
	h.box.shareFolder()
	e := &engine{host: h, wanted: make(chan wish, 1), last: c, stopTor: func() {}, node: supervise.Status{Since: h.box.Now()}}
	e.wanted <- wish{c, func() {}}
	// At the start a port that is taken is a mistake in the command. Later nobody is there to mend it, and run keeps trying.
	if err := e.share(c.LAN); err != nil && !h.listened {
		return nil, err
	}
	h.listened = true
	return e, nil
}

func (e *engine) open(at endpoint) error {
	l, err := at.listen()
	if err != nil {
		return err
	}
	defer l.Close()
	if e.listen.Port == "0" { // the port that the system chose is kept from now on
		_, e.listen.Port, _ = net.SplitHostPort(l.Addr().String())
	}
	e.socket, err = l.(*net.TCPListener).File()
	return err
}

func (e *engine) close() error {
	if e.socket == nil {
		return nil
	}
	defer func() { e.socket = nil }()
	return e.socket.Close()
}

// apply is for one caller at a time.
func (e *engine) apply(ctx context.Context, c choices) {
	old := e.last
	_, shared, _ := e.status() // a switch that failed may be tried again
	if e.last = c; bytes.Equal(c.file, old.file) && c.Lost == old.Lost && c.LAN == old.LAN && (shared || !c.LAN) &&
		(c.Joined == old.Joined || e.options.NoTor) {
		return
	}
	ctx, settled := context.WithTimeout(ctx, applyPatience)
	defer settled()
	select {
	case <-e.wanted: // overtaken
	default:
	}
	e.wanted <- wish{c, settled}
	<-ctx.Done()
}

func (e *engine) run(ctx context.Context) error {
	defer func() { e.stopTor() }()
	var old choices
	for w := <-e.wanted; ; {
		order, err := e.prepare(ctx, old, w.choices)
		if err != nil {
			e.box.Log.Error("the node cannot start, and is tried again", "error", err)
			e.stopped(err.Error())
			w.settled()
			select {
			case w = <-e.wanted:
			case <-time.After(preparePause):
			case <-ctx.Done():
				return nil
			}
			continue
		}
		life, retire := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func(w wish) { ended <- e.runNode(life, order, w) }(w)
		old = w.choices
		select {
		case w = <-e.wanted:
		case <-ctx.Done():
		}
		retire()
		if err := <-ended; ctx.Err() != nil {
			return err
		} else if err != nil {
			e.box.Log.Warn("the node did not stop cleanly for its new settings", "error", err)
		}
		e.note(supervise.Status{Since: e.box.Now()})
	}
}

// prepare sets the port and Tor as c wants them, while no node runs.
func (e *engine) prepare(ctx context.Context, old, c choices) (nodeOrder, error) {
	order := e.box.nodeOrder(e.options, e.opened, c.file)
	if err := e.share(c.LAN); err != nil {
		return order, err
	}
	order.LAN = e.lan
	if e.options.NoTor {
		return order, nil
	}
	order.Hidden = c.Role != communityRole
	may := c.Joined && c.Lost == ""
	if e.tor != nil && (!may || !reflect.DeepEqual(old.Settings.Tor(), c.Settings.Tor())) {
		e.stopTor()
		e.setTor(nil, func() {})
	}
	if e.tor == nil && may {
		t, stop, err := e.box.startTor(ctx, c.Settings, e.options.Tor, e.opened)
		if err != nil {
			return order, err
		}
		e.setTor(&t, stop)
	}
	if order.Tor.Held = e.tor == nil; !order.Tor.Held {
		order.Tor = e.tor.orderFor(c.Settings)
	}
	return order, nil
}

func (e *engine) setTor(t *boxTor, stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tor, e.stopTor = t, stop
}

// share moves the port from loopback to every address, or back. One socket cannot be beside the other.
func (e *engine) share(lan bool) error {
	defer func(asked bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.lanTried = asked
	}(lan)
	if lan = lan && e.listen.loopback(); lan == e.lan && e.socket != nil {
		return nil
	}
	if err := e.close(); err != nil {
		return err
	}
	if lan {
		if err := e.open(endpoint{Flag: e.listen.Flag, Port: e.listen.Port}); err != nil {
			e.box.Log.Warn("the node cannot be shared with the home's network", "error", err)
			lan = false
		}
	}
	e.mu.Lock()
	e.lan = lan
	e.mu.Unlock()
	if lan {
		return nil
	}
	return e.open(e.listen)
}

// hasTried is false while a slow node, which must stop first, holds a new choice up.
func (e *engine) hasTried(lan bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lanTried == lan
}

func (e *engine) runNode(ctx context.Context, order nodeOrder, w wish) error {
	defer w.settled()
	if w.Lost != "" {
		e.stopped(w.Lost)
		return nil
	}
	child, err := e.supervisor(order, e.socket, func(status supervise.Status) {
		e.note(status)
		if status.Address != "" {
			e.greeted.Do(func() { e.box.sayListening(status.Address) })
		}
		w.settled()
	})
	if err != nil {
		return err
	}
	return child.Run(ctx)
}

func (e *engine) stopped(why string) {
	now := e.box.Now()
	e.note(supervise.Status{Since: now, Ended: now, Why: why})
}

func (e *engine) note(status supervise.Status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	status.Address = fromHere(status.Address)
	e.node = status
}

// status tells of the node, whether other machines can reach it, and of Tor if that runs.
func (e *engine) status() (node supervise.Status, shared bool, t *tor.Status) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tor != nil {
		t = new(e.tor.Status())
	}
	return e.node, e.lan || !e.listen.loopback(), t
}

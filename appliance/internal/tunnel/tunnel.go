// Package tunnel lets the household's devices reach the page and the node through WireGuard, and nothing else.
package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"unseenet-box/appliance/internal/records"
)

// defaultPort is WireGuard's usual one.
const defaultPort = 51820

const (
	retryEvery = 15 * time.Second
	// Handshakes come every two minutes, and are not worth a write to the card each.
	saveHandshakesEvery = 24 * time.Hour
)

// Options are what a Tunnel is made from.
type Options struct {
	Records *records.Folder
	// Node connects to the node as a program on this machine would.
	Node func(context.Context) (net.Conn, error)
	// Ending is true from the moment that a restart is asked for, which is before the page hears of it.
	Ending func() bool
	// Networks is the function of that name. Host is zero, but for tests, which listen on one address.
	Networks func() []netip.Prefix
	Host     netip.Addr
	Now      func() time.Time
	Random   io.Reader
	Log      *slog.Logger
}

// state is the record. The key and the address are drawn when the tunnel is first turned on.
type state struct {
	On      bool
	Port    uint16
	Private Key
	Box     netip.Addr `json:",omitzero"`
	Outside outside    `json:",omitzero"`
	Devices []member
}

// Tunnel may be used from any goroutine.
type Tunnel struct {
	o       Options
	record  records.Value[state]
	page    *listener
	home    home
	outside atomic.Bool // read for each packet

	mu       sync.Mutex
	state    state
	link     *link // nil while it is down
	problem  error
	unsaved  bool
	saved    []member // for their handshakes
	savedAt  time.Time
	finished bool
}

// New reads the record. Trouble shows in Status: none may stop the box.
func New(o Options) *Tunnel {
	t := &Tunnel{o: o, record: records.Value[state]{Folder: o.Records, Name: "tunnel", Version: 1}, page: newListener(), home: home{networks: o.Networks}}
	s, err := t.record.Load()
	if err != nil {
		s = state{}
		t.problem = fmt.Errorf("the list of devices cannot be read (%w); restore a backup, or turn the tunnel on and add them anew", err)
		o.Log.Error("the tunnel's record cannot be read, so the tunnel is off; restore a backup, or add the devices anew", "error", err)
	}
	if s.Port == 0 {
		s.Port = defaultPort
	}
	t.state, t.saved, t.savedAt = s, slices.Clone(s.Devices), time.Now()
	t.outside.Store(s.Outside.Host != "")
	return t
}

// Listener gives the devices' connections to the page.
func (t *Tunnel) Listener() net.Listener { return t.page }

// Run keeps the tunnel up while it is on, until ctx ends.
func (t *Tunnel) Run(ctx context.Context) {
	ticker := time.NewTicker(retryEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		t.tend()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.link != nil {
		t.link.porter.linger()
	}
	t.lower()
	t.catchUp()
	t.finished = true
	_ = t.page.Close()
}

func (t *Tunnel) tend() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raise()
	t.noteHandshakes()
	if t.unsaved || time.Since(t.savedAt) >= saveHandshakesEvery || t.firstHandshake() {
		t.catchUp()
	}
}

// firstHandshake is saved soon, or a pulled plug would make a device in use look as if it never came.
func (t *Tunnel) firstHandshake() bool {
	return !slices.EqualFunc(t.saved, t.state.Devices, func(a, b member) bool { return a.Handshake.IsZero() == b.Handshake.IsZero() })
}

func (t *Tunnel) catchUp() {
	if !t.unsaved && slices.Equal(t.saved, t.state.Devices) {
		return
	}
	if err := t.save(t.state); err != nil {
		t.o.Log.Warn("the tunnel's record cannot be saved; make room on the card", "error", err)
	}
}

// save makes next the state once it is on the card.
func (t *Tunnel) save(next state) error {
	if t.finished {
		return errStopping
	}
	if err := t.record.Save(next); err != nil {
		return fmt.Errorf("the card did not take it (%w); if it is full, make room on it", err)
	}
	t.state, t.unsaved, t.saved, t.savedAt = next, false, slices.Clone(next.Devices), time.Now()
	return nil
}

var errStopping = errors.New("the box is restarting; try again in a moment")

// saveNarrowed follows a change that shuts somebody out. That must not wait for room on the card.
func (t *Tunnel) saveNarrowed() error {
	if err := t.save(t.state); err != nil {
		t.unsaved = true
		return fmt.Errorf("it is done, but a restart would undo it: %w", err)
	}
	return nil
}

func (t *Tunnel) allowed(a netip.Addr) bool { return t.outside.Load() || t.home.contains(a) }

func (t *Tunnel) raise() {
	if !t.state.On || t.link != nil {
		return
	}
	failedBefore := t.problem != nil
	if t.link, t.problem = t.openLink(t.state); t.problem != nil && !failedBefore {
		t.o.Log.Warn("the tunnel cannot start, and the box runs without it; choose another port under Settings, Devices", "error", t.problem)
	}
}

func (t *Tunnel) lower() {
	if t.link != nil {
		t.noteHandshakes()
		t.link.close()
		t.link = nil
	}
}

func explainPort(port uint16, err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return Mistake(fmt.Sprintf("another program on this machine uses port %d; stop that, or choose another port", port))
	case errors.Is(err, fs.ErrPermission):
		return Mistake(fmt.Sprintf("the box may not use port %d; choose one above 1023", port))
	}
	return fmt.Errorf("cannot open port %d: %w", port, err)
}

// TurnOn starts the tunnel on a port, or moves it there. If that fails, all stays as it was.
func (t *Tunnel) TurnOn(port uint16) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.link != nil && port == t.state.Port {
		return nil
	}
	t.noteHandshakes()
	next := t.state
	next.On, next.Port = true, port
	if !next.Box.IsValid() {
		var err error
		if next.Private, err = newKey(t.o.Random); err != nil {
			return err
		}
		next.Box = chooseAddress(next.Private.public(), t.o.Networks())
	}
	l, err := t.openLink(next)
	if err != nil {
		return err
	}
	if err := t.save(next); err != nil {
		l.close()
		return err
	}
	t.lower()
	t.link, t.problem = l, nil
	t.o.Log.Info("the tunnel is on", "port", port)
	return nil
}

// chooseAddress gives each box a network of its own, so that one laptop can have tunnels to several.
// It stays clear of the box's own networks, unless those are all of 10.0.0.0/8: devices route one address alone.
func chooseAddress(seed Key, own []netip.Prefix) (a netip.Addr) {
	for i := 0; i < len(seed); i += 2 {
		a = netip.AddrFrom4([4]byte{10, 64 + seed[i]%160, seed[i+1], 1})
		if !slices.ContainsFunc(own, netip.PrefixFrom(a, 24).Overlaps) {
			break
		}
	}
	return a
}

// TurnOff closes the port and cuts all connections, even if that cannot be saved. The devices stay known.
func (t *Tunnel) TurnOff() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.state.On {
		return nil
	}
	t.lower()
	t.state.On, t.problem = false, nil
	t.o.Log.Info("the tunnel is off")
	return t.saveNarrowed()
}

// AllowOutside takes packets from anywhere, and sends new devices to the name or address that was typed.
func (t *Tunnel) AllowOutside(typed string) error {
	o, err := parseOutside(typed)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.state
	next.Outside = o
	if err := t.save(next); err != nil {
		return err
	}
	t.outside.Store(true)
	t.o.Log.Info("the tunnel may be used from outside the home")
	return nil
}

// RefuseOutside drops all packets to and from the world, even if that cannot be saved.
func (t *Tunnel) RefuseOutside() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outside.Store(false)
	t.state.Outside = outside{}
	t.o.Log.Info("the tunnel may be used at home alone")
	return t.saveNarrowed()
}

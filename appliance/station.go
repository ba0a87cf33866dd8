package appliance

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/hw"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// station is one life of a box with a page, from the opening of its keys to a stop, a restart, a reset or a restore.
type station struct {
	*host
	// keys stay this life's, for a request that outlasts it.
	keys    keyring.Keys
	records *records.Folder
	routes  *web.Routes
	light   *light
	engine  *engine
	began   time.Time

	// These are filled while the parts are added, and only read afterwards.
	tasks   []func(context.Context)
	presses []func(hw.Press)
	arrived []func(hw.Stick)

	// The parts that others use.
	gate    gatePart
	home    homePart
	sticks  sticksPart
	keeper  keeperPart
	updates updatesPart

	// changing is held by alone.
	changing sync.Mutex
	mu       sync.Mutex
	chosen   choices
	end      context.CancelFunc
	// between is set once this life is ending.
	between atomic.Pointer[func() error]
}

func (h *host) newStation() (s *station, err error) {
	s = &station{host: h, keys: h.opened, routes: web.NewRoutes(), light: &light{show: h.showLight}, began: h.box.Now()}
	if s.records, err = h.box.openRecords(s.keys); err != nil {
		return nil, err
	}
	s.records.Mend()
	s.takeOverRecords()
	if err := s.loadChoices(); err != nil {
		return nil, err
	}
	if s.engine, err = h.newEngine(s.chosen); err != nil {
		return nil, err
	}
	for _, add := range []func() error{
		s.addGate, s.addSetup, s.addHome, s.addSettings, s.addReader, s.addTunnel, s.addBackup, s.addKeeper, s.addNames, s.addSticks, s.addGateway, s.addUpdates, s.addResetButton,
	} {
		if err := add(); err != nil {
			return nil, errors.Join(err, s.engine.close())
		}
	}
	return s, nil
}

// background has a task run for as long as the station does. It is for a part that is being added.
func (s *station) background(task func(context.Context)) { s.tasks = append(s.tasks, task) }

func (s *station) run(ctx context.Context) error {
	ctx, s.end = context.WithCancel(ctx)
	defer s.end()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.engine.run(ctx) })
	for _, task := range append(s.tasks, s.watchButton, s.watchSticks) {
		parts.Go(func() error { task(ctx); return nil })
	}
	parts.Go(func() error { s.showPage(ctx); return nil })
	err := errors.Join(parts.Wait(), s.engine.close())
	s.changing.Lock()
	defer s.changing.Unlock()
	s.restart(nil) // after a stop too, a late request changes nothing
	s.records.Close()
	return err
}

// restart ends this life and returns at once. Once all has stopped, between is called, and the next life begins.
// Whoever gives one does so within alone. It then goes before a plain restart that came meanwhile.
func (s *station) restart(between func() error) {
	if between != nil {
		s.between.Store(&between)
	}
	s.between.CompareAndSwap(nil, new(func() error { return nil }))
	s.end()
}

func (s *station) ending() bool { return s.between.Load() != nil }

// alone makes one change at a time, and none once this life is ending: the folder may be the next one's by then.
func (s *station) alone(change func() error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.ending() {
		return errors.New("the box is restarting; try again in a moment")
	}
	return change()
}

// stationState is a station at one moment.
type stationState struct {
	choices
	// Node.Address is empty while the node is down, and otherwise where this machine's clients reach it.
	Node supervise.Status
	// Shared is true if other machines can reach the node, by --listen or by the owner's switch.
	Shared bool
	// Tor is nil with --no-tor, and while it may not start.
	Tor            *tor.Status
	NodeKey, Onion string
	Began          time.Time
}

func (s *station) state() stationState {
	s.mu.Lock()
	state := stationState{choices: s.chosen, Began: s.began, NodeKey: s.keys.Node().Public().String()}
	s.mu.Unlock()
	state.Node, state.Shared, state.Tor = s.engine.status()
	if !s.options.NoTor {
		state.Onion = s.keys.OnionKey().Address()
	}
	return state
}

// settings gives them with the text that they were read from.
func (s *station) settings() (node.Settings, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen.Settings, s.chosen.file
}

// ask has the node carry out a request.
func (s *station) ask(ctx context.Context, request control.Request) (control.Answer, error) {
	return control.Ask(ctx, s.box.folder().Runtime(), request)
}

// client connects to the node as any reader on this machine would, or gives control.ErrNotRunning.
func (s *station) client(ctx context.Context) (*onntp.Client, error) {
	status, _, _ := s.engine.status()
	if status.Address == "" {
		return nil, control.ErrNotRunning
	}
	return onntp.Dial(ctx, s.box.Dial, status.Address, dock.DirectPatience)
}

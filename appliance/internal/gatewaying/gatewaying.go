// Package gatewaying looks after the gateway of a Community box: its settings, its keys and its process.
package gatewaying

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/gateway"
	"unseenet-box/hw"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/vault"
)

// Options are what a Manager is made from.
type Options struct {
	Records *records.Folder
	Folder  string
	// Community is false on a box whose node is hidden, where no gateway may run (UN-RFC 0023 section 6.3).
	Community func() bool
	// Node is the address of the box's node, or "" while that is down.
	Node func() string
	// Clock gives the time if the node believes it, and ErrNoWord if that does not answer.
	Clock func(context.Context) (time.Time, error)
	// Process keeps a process running that calls Serve, until ctx ends. It adds the command to the options.
	Process func(context.Context, supervise.Options) error
	// DockBusy is true while a person's stick is worked on.
	DockBusy func() bool

	Cost   vault.Cost
	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// kept is one record, so that no power cut parts the settings from the keys. Its keys are zero until a gateway is set up.
type kept struct {
	Settings
	Gateway gateway.Key `json:"gateway_key"`
	Nostr   gateway.Key `json:"nostr_key"`
	Journal gateway.Key `json:"journal_key"`
	// Group is zero if the group key is kept elsewhere.
	Group gateway.Key `json:"group_key,omitzero"`

	MatrixToken    gateway.Secret `json:"matrix_token,omitempty"`
	UsenetPassword gateway.Secret `json:"usenet_password,omitempty"`
}

func keptIn(folder *records.Folder) records.Value[kept] {
	return records.Value[kept]{Folder: folder, Name: "gateway", Version: 1}
}

func (k kept) options(folder, node string) gateway.Options {
	o := gateway.Options{Config: k.config(folder, node), JournalKey: k.Journal, GroupKey: k.Group}
	o.Keys = gateway.Keys{Gateway: k.Gateway, Nostr: k.Nostr, MatrixToken: k.MatrixToken, UsenetPassword: k.UsenetPassword}
	o.Config.AutoCreate = k.Group.IsSet()
	return o
}

// Manager may be used from any goroutine.
type Manager struct {
	o    Options
	wake chan struct{}
	// keyWork allows one Argon2 at a time, and one use of a stick.
	keyWork sync.Mutex

	mu   sync.Mutex
	kept kept
	lost error
	// stop ends the process, and is nil unless that has the present settings.
	stop   context.CancelFunc
	status *gateway.Status
	// down is why the process ended, and doubt why it may not sign.
	down, doubt string
	troubled    time.Time
	job         *job
	sticks      []hw.Stick
	// download is a sealed group key that is not on the card.
	download []byte
}

// New starts nothing until Run. A record that cannot be read costs the box its gateway alone.
func New(o Options) *Manager {
	m := &Manager{o: o, wake: make(chan struct{}, 1)}
	m.kept, m.lost = keptIn(o.Records).Load()
	return m
}

// View is the gateway at one moment.
type View struct {
	Settings
	Community, SetUp, KeyOnBox, Download bool
	// Status is nil unless the gateway answers.
	Status *gateway.Status
	// Lost is why its record cannot be read, Down why it is not running, and Doubt why it signs nothing.
	Lost, Down, Doubt string
	// Troubled is since when it has been down or a group held up, if so.
	Troubled time.Time
	Job      Job
}

// View is as of the last look, and waits for nothing.
func (m *Manager) View() View {
	v := View{Community: m.o.Community()}
	m.mu.Lock()
	defer m.mu.Unlock()
	v.Settings, v.SetUp, v.KeyOnBox, v.Download = m.kept.Settings, m.kept.Gateway.IsSet(), m.kept.Group.IsSet(), m.download != nil
	v.Status, v.Down, v.Doubt, v.Troubled = m.status, m.down, m.doubt, m.troubled
	if m.lost != nil {
		v.Lost = m.lost.Error()
	}
	if m.job != nil {
		v.Job = m.job.Job
	}
	return v
}

var (
	errHidden   = errors.New("only a Community box runs a gateway")
	errNotSetUp = errors.New("there is no gateway yet; set one up first")
	errOff      = errors.New("the gateway is switched off; switch it on first")
)

// change saves what edit makes of the record, and has the process take that up.
func (m *Manager) change(edit func(*kept) error) error {
	if !m.o.Community() {
		return errHidden
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lost != nil && !errors.Is(m.lost, records.ErrDamaged) {
		return m.lost
	}
	next := m.kept
	next.Groups = slices.Clone(next.Groups)
	if err := edit(&next); err != nil {
		return err
	} else if !next.Gateway.IsSet() {
		return errNotSetUp
	}
	for _, g := range next.Groups { // or else the gateway would not start, for any network
		if err := next.checkExport(g); err != nil {
			return err
		}
	}
	if err := keptIn(m.o.Records).Save(next); err != nil {
		return err
	}
	if m.stop != nil {
		m.stop()
	}
	if m.job != nil && !m.job.Working {
		m.job = nil
	}
	m.kept, m.lost, m.stop, m.status, m.down = next, nil, nil, nil, ""
	idle.Wake(m.wake)
	return nil
}

// Describe saves the details, and the first time makes the gateway's keys.
func (m *Manager) Describe(d Details) error {
	return m.change(func(k *kept) (err error) {
		if d, err = d.tidied(k.exports()); err != nil {
			return err
		}
		if d.Operator != k.Operator || d.Contact != k.Contact || d.Abuse != k.Abuse || d.Policy != k.Policy {
			k.Serial++
		}
		k.Details = d
		for _, key := range []*gateway.Key{&k.Gateway, &k.Nostr, &k.Journal} {
			if err == nil && !key.IsSet() {
				*key, err = gateway.NewKey(m.o.Random)
			}
		}
		return err
	})
}

// Add has a group carried.
func (m *Manager) Add(g Group) error { return m.change(func(k *kept) error { return k.add(g) }) }

func (m *Manager) changeGroup(source string, edit func(k *kept, at int) error) error {
	return m.change(func(k *kept) error {
		at := slices.IndexFunc(k.Groups, func(g Group) bool { return g.Source() == source })
		if at < 0 {
			return errors.New("the gateway does not carry that group; open the gateway's page again")
		}
		return edit(k, at)
	})
}

// Leave stops carrying the group with that Source. The record of its exports stays.
func (m *Manager) Leave(source string) error {
	return m.changeGroup(source, func(k *kept, at int) error {
		k.Groups = slices.Delete(k.Groups, at, at+1)
		return nil
	})
}

// Turn has the group with that Source exported too, or no longer.
func (m *Manager) Turn(source string, both bool) error {
	return m.changeGroup(source, func(k *kept, at int) error {
		if k.Groups[at].Portal != "" {
			return errors.New("a portal always goes both ways")
		}
		if k.Groups[at].Both = both; k.Groups[at].IsOwn() {
			k.Serial++
		}
		return nil
	})
}

// Pause stops the process until it is undone, and forgets nothing.
func (m *Manager) Pause(paused bool) error {
	return m.change(func(k *kept) error { k.Paused = paused; return nil })
}

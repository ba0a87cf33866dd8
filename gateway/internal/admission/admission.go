// Package admission keeps a gateway's groups: their manifests (UN-RFC 0023 section 3.2), who serves
// them (UN-RFC 0038 section 3), and the operator's desk of requests and other private posts.
package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Node is a home.Node that can also publish with a group key.
type Node interface {
	home.Node
	Publish(ctx context.Context, group string, body canon.Value, owner home.Signer) (*manifest.Manifest, error)
}

// Options are all that a Desk uses. Clock and Log may be nil.
type Options struct {
	Node    Node
	Journal *journal.Journal

	Name string
	// Operator is the only key whose answers count. Contact is the operator's inbox: the personal one if empty.
	Operator               keys.Public
	Contact, Abuse, Policy string
	// Requests lets other gateways ask to join, and sources ask by inviting one of Accounts, which are by network.
	Requests bool
	Accounts map[string]Account
	// Groups are those at first. Owner is the group key's public half, if there is one.
	Groups []Group
	Owner  keys.Public
	// GroupKey is set only if the operator leaves it with the gateway.
	GroupKey *home.Signer

	// Interval is the time between two passes: a minute if zero.
	Interval time.Duration
	Now      func() time.Time
	// Clock says why the time cannot be trusted. Nothing is signed until it can.
	Clock func() error
	Log   *slog.Logger
}

// Group is one that the settings name. A number that the operator did not write is zero.
type Group struct {
	ID     string
	Source network.Source
	// Join marks a group that another has founded, and Invited one of Carried.
	Join, Invited, Export     bool
	MinPostage, RetentionDays int
	// Serial is the least that a new manifest gets.
	Serial int64
}

func (g Group) network() string { return g.Source.Profile().Network }

// Desk is safe for several goroutines, of which one for each network calls Pass.
type Desk struct {
	o      Options
	served atomic.Pointer[[]Group]
	// posting is held while the inbox is read or the outbox sent, which all networks share.
	posting sync.Mutex
	// publishing is held from reading a manifest until its successor is served.
	publishing  chan struct{}
	warnOfDrops sync.Once

	mu sync.Mutex // guards what follows, and is never held while the network is waited for
	book
	manifests map[string]*manifest.Manifest
	// These two are by network.
	lastErrors map[string]string
	ordered    map[string]chan struct{}
}

// New does no I/O.
func New(o Options) *Desk {
	o.Name = cmp.Or(line(o.Name, maxName), "Unseenet gateway")
	o.Contact = cmp.Or(o.Contact, inboxOf(o.Operator))
	o.Interval = cmp.Or(o.Interval, time.Minute)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Clock == nil {
		o.Clock = func() error { return nil }
	}
	d := &Desk{
		o: o, publishing: make(chan struct{}, 1), book: openBook(o.Journal), manifests: map[string]*manifest.Manifest{},
		lastErrors: map[string]string{}, ordered: map[string]chan struct{}{},
	}
	d.served.Store(&o.Groups)
	return d
}

func (d *Desk) groups() []Group { return *d.served.Load() }

// Serve takes the place of Options.Groups.
func (d *Desk) Serve(groups []Group) {
	d.served.Store(&groups)
	d.wake()
}

// Ordered has a value when the operator has done something that a network's pass must follow up.
func (d *Desk) Ordered(network string) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ordered[network] == nil {
		d.ordered[network] = make(chan struct{}, 1)
	}
	return d.ordered[network]
}

func (d *Desk) wake() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, ordered := range d.ordered {
		idle.Wake(ordered)
	}
}

// order is write for the operator's actions.
func (d *Desk) order(change func() error) error {
	var refusal error
	if err := d.write(func() { refusal = change() }); err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	d.wake()
	return nil
}

// Pass does all that is due for one network, and says when to come again. With retryNow it does not wait after earlier
// failures. One step's trouble holds up no other, and no lock is held while that network is waited for.
func (d *Desk) Pass(ctx context.Context, network string, retryNow bool) (next time.Time, err error) {
	if err = d.o.Clock(); err == nil {
		err = d.pass(ctx, network, retryNow)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if delete(d.lastErrors, network); err != nil {
		d.lastErrors[network] = err.Error()
	}
	return d.o.Now().Add(d.o.Interval), err
}

func (d *Desk) pass(ctx context.Context, network string, retryNow bool) error {
	var failures []error
	var groups []Group
	for _, g := range d.groups() {
		if g.network() == network {
			groups, failures = append(groups, g), append(failures, d.tend(ctx, g))
		} else if !d.hasLooked(g.ID) { // the inbox may hold a letter about it
			_, _ = d.look(ctx, g.ID) // its own pass tells of a failure
		}
	}
	// Nobody is asked anything while the answer may be lying unread.
	if err := d.readInbox(ctx); err != nil {
		return errors.Join(append(failures, err)...)
	}
	failures = append(failures, d.review(ctx, network), d.hearInvitations(ctx, network), d.leaveRefused(ctx, network))
	for _, g := range groups {
		failures = append(failures, d.ask(ctx, g))
	}
	return errors.Join(append(failures, d.write(d.tellOperator), d.send(ctx, retryNow), d.write(d.prune))...)
}

// tend keeps a group's manifest up to date if the key is here, and otherwise only looks at it.
func (d *Desk) tend(ctx context.Context, g Group) (err error) {
	if d.o.GroupKey != nil {
		_, err = d.settle(ctx, g, *d.o.GroupKey, false)
	} else if _, err = d.look(ctx, g.ID); errors.Is(err, home.ErrNoGroup) {
		return nil // Status shows it
	}
	return err
}

func (d *Desk) group(id string) (Group, bool) {
	for _, g := range d.groups() {
		if g.ID == id {
			return g, true
		}
	}
	return Group{}, false
}

func (d *Desk) hasLooked(group string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, looked := d.manifests[group]
	return looked
}

// look fetches a group's current manifest.
func (d *Desk) look(ctx context.Context, group string) (*manifest.Manifest, error) {
	m, err := d.o.Node.Manifest(ctx, group)
	if err == nil || errors.Is(err, home.ErrNoGroup) {
		err = cmp.Or(d.write(func() { d.saw(group, m) }), err)
	}
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", group, err)
	}
	return m, nil
}

// saw notes a manifest, or with nil that the node has none.
func (d *Desk) saw(group string, m *manifest.Manifest) {
	if _, ours := d.group(group); !ours {
		return
	} else if was := d.manifests[group]; m != nil && was != nil && m.Council == nil && was.Beats(m) {
		return // a look-up that was overtaken
	}
	if d.manifests[group] = m; m == nil {
		return
	}
	s, _ := d.standings.Get(group)
	s.Manifest = string(m.Fields.Canonical())
	if d.serves(m) {
		s.Served, s.Asked, s.Refusal = true, time.Time{}, ""
		d.outbox.Delete(askKey(group))
	}
	d.standings.Put(group, s)
}

func (d *Desk) serves(m *manifest.Manifest) bool {
	return slices.Contains(m.Moderators, d.o.Node.Key())
}

func inboxOf(key keys.Public) string { return manifest.GroupID(manifest.InboxName, key) }

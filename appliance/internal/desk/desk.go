// Package desk is the process that has a person's vault open. It docks the stick, serves that
// person's screens to the box's page, and takes the keys with it when it ends.
package desk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// Part adds screens and hooks to a desk whose vault has just been unlocked. It does nothing slow.
type Part func(*Desk)

// World is all that a desk is handed, its order aside.
type World struct {
	Parts    []Part
	Now      func() time.Time
	Random   io.Reader
	Dial     onntp.Dialer
	Log      *slog.Logger
	SpareKiB uint64
	// Cost is that of a new vault, and by default a real one's.
	Cost vault.Cost
	// Quiet is how long after the last change it is written: a minute (UN-RFC 0044 section 7.1).
	Quiet time.Duration
}

// Desk is an open vault. Handle, Tab, Under and the hooks are for a Part as it is added; the rest is safe for concurrent use.
type Desk struct {
	world   World
	order   Order
	run     caller
	options dock.Options
	docked  *dock.Docked

	screens       *http.ServeMux
	tabs          []web.Link
	menus         map[string][]Entry
	before, after []Hook
	atEject       []func(context.Context) error

	// stir tells the worker that there is something new.
	stir chan struct{}
	// writing lets one at a time have the stick writable.
	writing sync.Mutex
	// over is set once nothing more will be saved.
	over atomic.Bool

	mu     sync.Mutex
	chosen string
	agenda
	ledger
	renewals
	pairings
}

// Now is the machine's time. See Clock.
func (d *Desk) Now() time.Time { return d.world.Now() }

// Random is for keys and nonces.
func (d *Desk) Random() io.Reader { return d.world.Random }

// Attended is false if the stick was opened by its pairing. Nobody then sees any screen.
func (d *Desk) Attended() bool { return d.order.attended() }

// Clock gives nil if the box believes its clock. Otherwise nothing may be signed or judged by date.
func (d *Desk) Clock(ctx context.Context) error {
	_, err := clockCall.ask(ctx, d.run, none{})
	return err
}

// Vault gives a copy of the vault as it is now. Changing the copy changes nothing.
func (d *Desk) Vault() *vault.Vault { return d.docked.Vault() }

// Docked is for what needs the vault's file or key.
func (d *Desk) Docked() *dock.Docked { return d.docked }

// Change keeps what edit does, unless it fails. The vault is written, and the state synced, after a quiet
// minute or on ejecting. Nothing else reads or changes the vault while edit runs, so it is quick and calls no method of d.
func (d *Desk) Change(edit func(*vault.Vault) error) error {
	changed, err := d.change(edit)
	if changed {
		d.docked.Edited()
		d.mu.Lock()
		d.changed = time.Now()
		d.edits++
		d.mu.Unlock()
		d.nudge()
	}
	return err
}

// Note is Change for what is no reason to write, like read marks. It goes along with the next write, or is saved on ejecting.
func (d *Desk) Note(edit func(*vault.Vault) error) error {
	_, err := d.change(edit)
	return err
}

// change looks at over under the vault's lock, so that an edit is either in the last write or refused.
func (d *Desk) change(edit func(*vault.Vault) error) (changed bool, err error) {
	return d.docked.Change(func(v *vault.Vault) error {
		if d.over.Load() {
			return ErrClosed
		}
		return edit(v)
	})
}

// ErrClosed is a change that came after the last write.
var ErrClosed = errors.New("the stick has been locked, so that was not saved; unlock it again")

// Save writes the vault now, if the stick lacks anything, and reads it back. After a failure the stick is not safe to remove.
func (d *Desk) Save() error {
	d.mu.Lock()
	edits := d.edits
	d.mu.Unlock()
	_, err := d.docked.Save()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unsaved = dock.ProblemOf(err); err == nil {
		d.savedEdits = max(d.savedEdits, edits)
	}
	d.nudge()
	return err
}

// Client connects to the box's node. The caller closes it.
func (d *Desk) Client(ctx context.Context) (*onntp.Client, error) {
	const patience = time.Minute // a box may take half of it to ask the network
	return onntp.Dial(ctx, d.dial, nodeName, patience)
}

// nodeName stands where the dock's messages name the node's address.
const nodeName = "home"

// dial asks where the node is each time, since one that is started again may have moved.
func (d *Desk) dial(ctx context.Context, _ string) (net.Conn, error) {
	address, err := nodeCall.ask(ctx, d.run, none{})
	if err != nil {
		return nil, err
	}
	return d.world.Dial(ctx, address)
}

// Post signs and posts an article, as dock.Options.Post does. That can take minutes, so it is for hooks and Work.
func (d *Desk) Post(ctx context.Context, p dock.Post) (*article.Article, error) {
	if err := d.Clock(ctx); err != nil {
		return nil, err
	}
	d.noteSigner(p.Key)
	return d.options.Post(ctx, p)
}

// Submit is Post for a group whose moderators must approve the article first.
func (d *Desk) Submit(ctx context.Context, p dock.Post, group *manifest.Manifest) (*article.Article, error) {
	if err := d.Clock(ctx); err != nil {
		return nil, err
	}
	d.noteSigner(p.Key)
	return d.options.Submit(ctx, p, group)
}

// Identities are those whose keys are whole, in the vault's order.
func (d *Desk) Identities() []vault.Identity {
	return slices.DeleteFunc(d.Vault().Identities(), func(id vault.Identity) bool { return id.Damaged })
}

// Identity finds one of Identities by name.
func (d *Desk) Identity(name string) (vault.Identity, bool) {
	all := d.Identities()
	if i := slices.IndexFunc(all, func(id vault.Identity) bool { return id.Name == name }); i >= 0 {
		return all[i], true
	}
	return vault.Identity{}, false
}

// Chosen is the identity that the screens are about: at first the default one. A vault may have none.
func (d *Desk) Chosen() (vault.Identity, bool) {
	d.mu.Lock()
	name := d.chosen
	d.mu.Unlock()
	all := d.Identities()
	if len(all) == 0 {
		return vault.Identity{}, false
	}
	i := slices.IndexFunc(all, func(id vault.Identity) bool { return id.Name == name && name != "" })
	if i < 0 {
		i = slices.IndexFunc(all, func(id vault.Identity) bool { return id.Default })
	}
	return all[max(i, 0)], true
}

// Choose sets Chosen.
func (d *Desk) Choose(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.chosen = name
}

// Handle takes a pattern of http.ServeMux under /me/. Only the browser that unlocked reaches it.
func (d *Desk) Handle(pattern string, handler http.HandlerFunc) { d.screens.Handle(pattern, handler) }

// Tab adds one to the person's screens. A phone has room for five, of which Frame may add the last.
func (d *Desk) Tab(to, text string) { d.tabs = append(d.tabs, web.Link{To: to, Text: text}) }

// Entry leads to a screen that has no tab.
type Entry struct{ To, Text, Help string }

// Under adds an entry to the menu on the screen of the tab with that address.
func (d *Desk) Under(tab string, e Entry) {
	if d.menus == nil {
		d.menus = map[string][]Entry{}
	}
	d.menus[tab] = append(d.menus[tab], e)
}

// Menu gives what is Under a tab.
func (d *Desk) Menu(tab string) []Entry { return d.menus[tab] }

// Frame is what every screen under /me/ starts from.
func (d *Desk) Frame(title string) web.Frame {
	frame := web.Frame{Title: title, Private: true, Section: web.Sticks, Tabs: d.tabs}
	if id, _ := d.Chosen(); len(d.Identities()) > 1 {
		frame.Tabs = append(slices.Clip(d.tabs), web.Link{To: "/me/identity", Text: fmt.Sprintf("As “%.24s”", id.Name)})
	}
	return frame
}

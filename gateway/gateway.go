package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/nostr"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/nostrevent"
)

// gateway is all the parts, put together.
type gateway struct {
	o       Options
	node    *home.Client
	journal *journal.Journal
	relays  []*nostr.Relay
	groups  []*served
	account string
	office

	// tallying guards the file of counts, and tallied is what it holds.
	tallying sync.Mutex
	tallied  string
}

// served is a group of the settings.
type served struct {
	id     string
	entry  config.Group
	relay  config.Relay
	source network.Source
	engine *engine.Engine
	// wake asks for a pass at once, with no wait after earlier failures.
	wake chan struct{}
}

func (o Options) complete() Options {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Clock == nil {
		o.Clock = func() error { return nil }
	}
	o.Random, o.Log = cmp.Or(o.Random, rand.Reader), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o
}

// with hands use an open gateway, which has dialled nothing yet.
func with(ctx context.Context, o Options, use func(context.Context, *gateway) error) (err error) {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	g := &gateway{o: o.complete()}
	if !o.Keys.Gateway.IsSet() {
		return errors.New("the gateway was given no key")
	}
	if g.node, err = connect(g.o, refuse); err != nil {
		return err
	}
	defer g.node.Close()
	defer g.hangUp()
	if err := g.openSources(); err != nil {
		return err
	}
	if err := g.openJournal(); err != nil {
		return err
	}
	defer func() { _ = g.journal.Close() }() // all that matters was committed
	g.openOffice()
	if err := cmp.Or(g.carryOver(ctx), g.restore()); err != nil {
		return err
	}
	for _, s := range g.groups {
		s.engine = g.newEngine(s)
	}
	g.keepTally()
	defer g.keepTally()
	if err = use(ctx, g); errors.Is(context.Cause(ctx), errHidden) {
		return errHidden
	}
	return err
}

func (g *gateway) hangUp() {
	for _, r := range g.relays {
		r.Close()
	}
}

func (g *gateway) openJournal() (err error) {
	path, key := g.o.Config.Journal(), keys.Secret(g.o.JournalKey)
	if !g.o.JournalKey.IsSet() {
		key = journal.KeyOf(g.o.Keys.Gateway.private())
	}
	if err := machine.MakeFolder(filepath.Dir(path)); err != nil {
		return fmt.Errorf("the folder of [gateway] state cannot be made: %w", err)
	}
	if g.journal, err = journal.Open(path, key); err != nil {
		return err
	}
	if g.journal.State() == journal.SetAside {
		g.o.Log.Warn("the gateway's journal was damaged or is another key's; it is set aside, and rebuilt from the groups and the relays")
	}
	return nil
}

// named is a source whose gateway has no account there, and is known by its host's name.
type named struct {
	network.Source
	host string
}

func (n named) Profile() network.Profile {
	p := n.Source.Profile()
	p.Host = n.host
	return p
}

func (g *gateway) openSources() error {
	c, secret := g.o.Config, nostrevent.Secret(g.o.Keys.Nostr)
	keyless := !g.o.Keys.Nostr.IsSet()
	switch {
	case !keyless:
		g.account = secret.Npub()
	case c.Exports():
		return errors.New(`direction is "both", but the gateway has no Nostr key; make one, or import only`)
	default: // for a relay that has readers sign in
		secret = keys.Hash("UNSEENET-BOX-GATEWAY-READER-1", g.o.Keys.Gateway[:])
		g.account = cmp.Or(c.Nostr.Host, c.Host, "unseenet-gateway")
	}
	dial, err := outward(g.o.DialOut, c.Nostr.Proxy)
	if err != nil {
		return err
	}
	for _, entry := range c.Nostr.Relays {
		relay, err := nostr.NewRelay(nostr.Options{
			URL: entry.URL, Secret: secret, Dial: dial, ProfileRelays: c.Nostr.ProfileRelays, Prefix: c.Nostr.Prefix, Now: g.o.Now,
		})
		if err != nil {
			return err
		}
		g.relays = append(g.relays, relay)
		for _, group := range entry.Groups {
			s := &served{id: c.GroupID(group), entry: group, relay: entry, wake: make(chan struct{}, 1)}
			if s.source, err = relay.Source(group.ID, group.SourceName()); err != nil {
				return err
			}
			if keyless {
				s.source = named{s.source, g.account}
			}
			g.groups = append(g.groups, s)
		}
	}
	return nil
}

// CheckRelay says what is wrong with a relay's address.
func CheckRelay(url string) error { return nostr.CheckURL(url) }

func (g *gateway) interval() time.Duration {
	return time.Duration(max(g.o.Config.Interval, 1)) * time.Second
}

func (g *gateway) newEngine(s *served) *engine.Engine {
	c := g.o.Config
	return engine.New(engine.Options{
		Node: g.node, Source: s.source, Group: s.id, Journal: g.journal,
		Now: g.o.Now, Clock: g.o.Clock, Random: g.o.Random, Log: g.o.Log,
		Policy: engine.Policy{
			Name: c.Title(), Export: s.relay.Direction == config.Both, All: s.relay.Start == config.All,
			Interval: g.interval(), MaxDelay: time.Duration(c.ExportDelayMax) * time.Second,
			PerKey: c.ExportPerHour, PerGroup: max(minPerGroup, c.ExportPerHour), MinPostage: max(c.ExportMinPow, 0), Refuses: g.desk.Refuses,
		},
	})
}

// minPerGroup is a group's exports in an hour, unless one key alone may have more.
const minPerGroup = 120

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

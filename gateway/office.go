package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/directory"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
)

// office is what the gateway does besides carrying messages: its desk, and its announcement.
type office struct {
	desk      *admission.Desk
	announcer *directory.Announcer
	// announce asks for a pass of the announcer at once.
	announce chan struct{}
}

func (o Options) signer(key Key) *home.Signer {
	if !key.IsSet() {
		return nil
	}
	return &home.Signer{Key: key.private(), ChainFile: config.ChainFile(o.Config.GroupKey)}
}

func (o Options) checkGroupKey(key Key) error {
	if owner, err := keys.ParsePublic(o.Config.GroupOwner); err == nil && key.IsSet() && key.Public() != owner {
		return fmt.Errorf("group_owner in the settings does not match the group key, which is %s; correct it, or give the right key file", key.Public())
	}
	return nil
}

func (g *gateway) openOffice() {
	c := g.o.Config
	operator, _ := keys.ParsePublic(c.Operator) // Check has seen to it, wherever it is needed
	var groups []admission.Group
	var ids []string
	for _, s := range g.groups {
		group := admission.Group{
			ID: s.id, Source: s.source, Join: s.entry.Join != "", Export: s.relay.Direction == config.Both, Serial: int64(c.Nostr.ManifestSerial),
		}
		if c.ExportMinPow >= 0 {
			group.MinPostage = max(c.ExportMinPow, 1) // zero would be the default
		}
		if c.Nostr.RetentionDays != config.Default("").Nostr.RetentionDays {
			group.RetentionDays = c.Nostr.RetentionDays
		}
		groups, ids = append(groups, group), append(ids, s.id)
	}
	g.desk = admission.New(admission.Options{
		Node: g.node, Journal: g.journal, Name: c.Title(), Operator: operator, Contact: c.Contact, Abuse: c.Abuse, Policy: c.Policy,
		Requests: c.Requests, Groups: groups, GroupKey: g.o.signer(g.o.GroupKey),
		Interval: g.interval(), Now: g.o.Now, Clock: g.o.Clock, Log: g.o.Log,
	})
	n := gatewayed.Announcement{Name: c.Title(), Operator: operator, Contact: c.Contact, Policy: c.Policy, Groups: ids}
	if len(c.Nostr.Relays) > 0 {
		n.Networks = []gatewayed.Network{{Network: "nostr", Account: g.account, Import: true, Export: c.Exports(), Requests: c.Requests}}
	}
	g.announce = make(chan struct{}, 1)
	g.announcer = directory.New(directory.Options{
		Node: g.node, Journal: g.journal, Directory: c.Directory, Announcement: n,
		Interval: g.interval(), Now: g.o.Now, Clock: g.o.Clock, Log: g.o.Log,
	})
}

// keepOffice announces only once the desk has had its first pass, in which it may make the groups.
func (g *gateway) keepOffice(ctx context.Context) {
	var announcing sync.WaitGroup
	defer announcing.Wait()
	begin := sync.OnceFunc(func() {
		announcing.Go(func() { g.repeat(ctx, "the gateway is not announced; it is tried again", g.announce, g.announcer.Pass) })
	})
	places := map[string]admission.Place{}
	g.repeat(ctx, "the gateway's desk is held up; it is tried again", g.desk.Ordered(), func(ctx context.Context, retryNow bool) (time.Time, error) {
		next, err := g.desk.Pass(ctx, retryNow)
		begin()
		for i, s := range g.desk.Status().Groups {
			if s.Place != places[s.Group] && s.Place == admission.Serving {
				signal(g.groups[i].wake)
				signal(g.announce)
			}
			places[s.Group] = s.Place
		}
		return next, err
	})
}

// repeat logs a trouble when it begins.
func (g *gateway) repeat(ctx context.Context, warning string, wake <-chan struct{}, pass func(context.Context, bool) (time.Time, error)) {
	for failing := false; ; {
		next, err := pass(ctx, false)
		if err != nil && !failing && ctx.Err() == nil {
			g.o.Log.Warn(warning, "error", err)
		}
		if failing = err != nil; !idle.Sleep(ctx, breath) || !idle.SleepOr(ctx, min(next.Sub(g.o.Now()), g.interval()), wake) {
			return
		}
	}
}

// createGroups goes by the settings of the request, which may be newer than those that the gateway runs with.
func (g *gateway) createGroups(ctx context.Context, settings *Config, key Key) (said []string, err error) {
	if settings != nil && !settings.Same(g.o.Config) {
		return g.createAnew(ctx, *settings, key)
	}
	if err := g.o.checkGroupKey(key); err != nil {
		return nil, err
	}
	if err := g.node.Upkeep(ctx); err != nil {
		return nil, err
	}
	for _, s := range g.groups {
		if s.entry.Join != "" && !g.owns(ctx, s.id, key) {
			said = append(said, fmt.Sprintf("%-9s %s (owned by another gateway)", "joined", s.id))
			continue
		} else if !key.IsSet() {
			return said, admission.ErrNoKey
		}
		began := g.o.Now().Truncate(time.Second)
		outcome, failure := g.desk.Create(ctx, s.id, *g.o.signer(key))
		if outcome == admission.Created { // the manifest's Date is too coarse to tell where importing begins
			failure = errors.Join(failure, engine.Restore(g.journal, engine.Records{Group: s.id, Since: began}))
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.id, failure))
			continue
		}
		said = append(said, fmt.Sprintf("%-9s %s", createdWord(outcome), s.id))
	}
	return said, err
}

// owns is true of a group that was handed over to a key.
func (g *gateway) owns(ctx context.Context, group string, key Key) bool {
	m, err := g.node.Manifest(ctx, group)
	return err == nil && key.IsSet() && m.OwnedBy(key.Public())
}

// createdWord is the one that unseenet-gateway prints.
func createdWord(outcome admission.Outcome) string {
	switch outcome {
	case admission.Unchanged:
		return "duplicate"
	case admission.Foreign:
		return "handed-on"
	default:
		return "ok"
	}
}

func (g *gateway) createAnew(ctx context.Context, settings Config, key Key) ([]string, error) {
	if g.o.GroupKey.IsSet() { // its desk would undo the change
		return nil, errors.New("the gateway runs with older settings; restart it, and with auto_create it publishes the new ones by itself")
	}
	anew := &gateway{o: g.o, node: g.node, journal: g.journal}
	anew.o.Config = settings
	defer anew.hangUp()
	if err := errors.Join(settings.Check(), anew.openSources()); err != nil {
		return nil, err
	}
	anew.openOffice()
	said, err := anew.createGroups(ctx, nil, key)
	return append(said, "The gateway runs with older settings; restart it."), err
}

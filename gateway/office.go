package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	operator, _ := keys.ParsePublic(c.Operator) // Check has seen to these, wherever they are needed
	owner, _ := keys.ParsePublic(c.GroupOwner)
	accounts := map[string]admission.Account{}
	n := gatewayed.Announcement{Name: c.Title(), Operator: operator, Contact: c.Contact, Policy: c.Policy}
	for _, l := range g.links {
		section := c.Section(l.name)
		if l.invited != nil {
			accounts[l.name] = admission.Account{Invited: l.invited, Prefix: section.Prefix}
		}
		n.Networks = append(n.Networks, gatewayed.Network{
			Network: l.name, Account: l.account, Import: true, Portals: c.HasPortal(l.name), Requests: c.Requests,
			Export: c.Exports(l.name) || l.invited != nil && section.Direction == config.Both,
		})
	}
	g.desk = admission.New(admission.Options{
		Node: g.node, Journal: g.journal, Name: c.Title(), Operator: operator, Contact: c.Contact, Abuse: c.Abuse, Policy: c.Policy,
		Requests: c.Requests, Accounts: accounts, Owner: owner, GroupKey: g.o.signer(g.o.GroupKey),
		Interval: g.interval(), Now: g.o.Now, Clock: g.o.Clock, Log: g.o.Log,
	})
	g.announce = make(chan struct{}, 1)
	g.announcer = directory.New(directory.Options{
		Node: g.node, Journal: g.journal, Directory: c.Directory, Announcement: n,
		Interval: g.interval(), Now: g.o.Now, Clock: g.o.Clock, Log: g.o.Log,
	})
	g.tellOffice()
}

// tellOffice says which groups are served.
func (g *gateway) tellOffice() {
	c := g.o.Config
	var groups []admission.Group
	var ids []string
	for _, s := range g.gatewayed() {
		section := c.Section(s.entry.Network)
		group := admission.Group{
			ID: s.id, Source: s.source, Join: s.entry.Join != "", Invited: s.invited,
			Export: s.entry.Direction == config.Both, Serial: int64(section.ManifestSerial),
		}
		if c.ExportMinPow >= 0 {
			group.MinPostage = max(c.ExportMinPow, 1) // zero would be the default
		}
		if section.RetentionDays != config.DefaultRetention {
			group.RetentionDays = section.RetentionDays
		}
		groups, ids = append(groups, group), append(ids, s.id)
	}
	g.desk.Serve(groups)
	g.announcer.Serve(ids)
	signal(g.announce)
}

// awaitDesk holds the announcement back until each network's first pass, in which the desk may make
// groups, has put a value in opened. It does not wait long for one that hangs.
func awaitDesk(ctx context.Context, opened chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for range cap(opened) {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
}

// deskOnce has a second pass for a room that the first found approved.
func (g *gateway) deskOnce(ctx context.Context, lane string) error {
	_, err := g.desk.Pass(ctx, lane, true)
	changed, unfollowed := g.follow()
	if changed && err == nil {
		_, err = g.desk.Pass(ctx, lane, true)
	}
	if err = errors.Join(err, unfollowed); err != nil && lane != "" {
		return fmt.Errorf("%s: %w", lane, err)
	}
	return err
}

func (g *gateway) keepOffice(ctx context.Context) {
	lanes := g.lanes()
	opened := make(chan struct{}, len(lanes))
	var desks sync.WaitGroup
	defer desks.Wait()
	for _, lane := range lanes {
		desks.Go(func() { g.keepDesk(ctx, lane, sync.OnceFunc(func() { opened <- struct{}{} })) })
	}
	awaitDesk(ctx, opened)
	g.repeat(ctx, "the gateway is not announced; it is tried again", g.announce, g.announcer.Pass)
}

func (g *gateway) keepDesk(ctx context.Context, lane string, passed func()) {
	places := map[string]admission.Place{}
	g.repeat(ctx, "the gateway's desk is held up; it is tried again", g.desk.Ordered(lane), func(ctx context.Context, retryNow bool) (time.Time, error) {
		next, err := g.desk.Pass(ctx, lane, retryNow)
		_, unfollowed := g.follow()
		passed()
		status := g.desk.Status()
		for _, s := range g.gatewayed() {
			place := status.Of(s.id).Place
			if s.entry.Network == lane && place != places[s.id] && place == admission.Serving {
				signal(s.wake)
				signal(g.announce)
			}
			places[s.id] = place
		}
		return next, errors.Join(err, unfollowed)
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
// With a network's name, it makes only that one's.
func (g *gateway) createGroups(ctx context.Context, settings *Config, only string, key Key) (said []string, err error) {
	if settings != nil && !settings.Same(g.o.Config) {
		return g.createAnew(ctx, *settings, only, key)
	}
	if err := g.o.checkGroupKey(key); err != nil {
		return nil, err
	}
	if err := g.node.Upkeep(ctx); err != nil {
		return nil, err
	}
	groups := g.gatewayed()
	lines := make([]string, len(groups))
	err = together(g.lanes(), func(lane string) (err error) {
		for i, s := range groups {
			if s.entry.Network == lane && cmp.Or(only, lane) == lane {
				var failure error
				lines[i], failure = g.createGroup(ctx, s, key)
				err = errors.Join(err, failure)
			}
		}
		return err
	})
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" }), err
}

func (g *gateway) createGroup(ctx context.Context, s *served, key Key) (line string, err error) {
	if s.entry.Join != "" && !g.owns(ctx, s.id, key) {
		return fmt.Sprintf("%-9s %s (owned by another gateway)", "joined", s.id), nil
	} else if !key.IsSet() {
		return "", fmt.Errorf("%s: %w", s.id, admission.ErrNoKey)
	}
	began := g.o.Now().Truncate(time.Second)
	outcome, err := g.desk.Create(ctx, s.id, *g.o.signer(key))
	if outcome == admission.Created { // the manifest's Date is too coarse to tell where importing begins
		err = errors.Join(err, engine.Restore(g.journal, engine.Records{Group: s.id, Since: began}))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.id, err)
	}
	return fmt.Sprintf("%-9s %s", createdWord(outcome), s.id), nil
}

// approve admits a gateway, or carries a room. A room's group is made at once if the key is at hand.
func (g *gateway) approve(ctx context.Context, r Request) (said []string, err error) {
	if !g.desk.IsInvitation(r.ID) {
		if r.Name != "" {
			return nil, errors.New("only a room's invitation takes a name; check the id, or leave the name out")
		} else if err := g.desk.Approve(ctx, r.ID, g.o.signer(r.GroupKey)); err != nil {
			return nil, err
		}
		return []string{"The gateway is admitted."}, nil
	} else if err := g.o.checkGroupKey(r.GroupKey); err != nil {
		return nil, err
	}
	id, err := g.desk.Carry(r.ID, r.Name)
	if err == nil {
		_, err = g.follow()
	}
	groups, unknown := g.named(id)
	if err = cmp.Or(err, unknown); err != nil {
		return nil, err
	}
	said = []string{"The room is approved, as " + id + "."}
	if groups[0].entry.Join != "" {
		return append(said, "The group's owner is asked to admit this gateway."), nil
	} else if !r.GroupKey.IsSet() {
		return append(said, "Run create-groups with the group key to make its group."), nil
	}
	if err = g.node.Upkeep(ctx); err == nil {
		_, err = g.createGroup(ctx, groups[0], r.GroupKey)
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

func (g *gateway) createAnew(ctx context.Context, settings Config, only string, key Key) ([]string, error) {
	if g.o.GroupKey.IsSet() { // its desk would undo the change
		return nil, errors.New("the gateway runs with older settings; restart it, and with auto_create it publishes the new ones by itself")
	}
	anew := &gateway{o: g.o, node: g.node, journal: g.journal}
	anew.o.Config = settings
	defer anew.hangUp()
	if err := settings.Check(); err != nil {
		return nil, err
	} else if err := anew.openSources(); err != nil {
		return nil, err
	}
	anew.openOffice()
	all := append(anew.groups(), anew.invitedGroups(anew.desk.Carried())...)
	anew.served.Store(&all)
	anew.tellOffice()
	said, err := anew.createGroups(ctx, nil, only, key)
	return append(said, "The gateway runs with older settings; restart it."), err
}

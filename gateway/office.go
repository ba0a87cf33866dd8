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
	if owner, err := keys.ParsePublic(o.Config.GroupOwner); err == nil && key.IsSet() && key.public() != owner {
		return fmt.Errorf("group_owner in the settings does not match the group key, which is %s; correct it, or give the right key file", key.public())
	}
	return nil
}

func (g *gateway) openOffice() {
	c := g.o.Config
	operator, _ := keys.ParsePublic(c.Operator) // Check has seen to these, wherever they are needed
	owner, _ := keys.ParsePublic(c.GroupOwner)
	accounts := map[string]admission.Account{}
	n := gatewayed.Announcement{Name: config.Title(c), Operator: operator, Contact: c.Contact, Policy: c.Policy}
	for _, l := range g.links {
		section := c.Section(l.name)
		if l.invited != nil {
			accounts[l.name] = admission.Account{Invited: l.invited, Prefix: section.Prefix}
		}
		n.Networks = append(n.Networks, gatewayed.Network{
			Network: l.name, Account: l.account, Import: true, Portals: config.HasPortal(c, l.name), Requests: c.Requests,
			Export: config.Exports(c, l.name) || l.invited != nil && section.Direction == config.Both,
		})
	}
	g.desk = admission.New(admission.Options{
		Node: g.node, Journal: g.journal, Name: config.Title(c), Operator: operator, Contact: c.Contact, Abuse: c.Abuse, Policy: c.Policy,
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
	idle.Wake(g.announce)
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
				idle.Wake(s.wake)
				idle.Wake(g.announce)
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

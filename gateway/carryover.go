package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
)

// carryOver takes in the state of unseenet-gateway, of all networks at once. It is marked as done last, and can be repeated until then.
func (g *gateway) carryOver(ctx context.Context) error {
	l := g.ledger()
	if l.carried.Has("") {
		return nil
	}
	if pid := machine.Holder(g.o.Config.State); pid != 0 {
		return fmt.Errorf("unseenet-gateway seems to be running: process %d has %s open; stop it first, since that file is read only once", pid, g.o.Config.State)
	}
	state, err := takeover.Read(ctx, g.o.Config.State)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	errs := []error{admission.Restore(g.journal, g.invitationsIn(state))}
	all := append(g.invitedGroups(g.desk.Carried()), g.groups()...)
	for _, s := range all {
		r := state.Group(s.id, s.entry.Network)
		if r.Group = s.name(); s.portal == nil {
			r.Due, r.Settled, r.InboxRead = state.Due, state.Settled, state.Inboxes[manifest.GroupID(manifest.InboxName, g.node.Key())]
		}
		g.link(s.entry.Network).resume(state, s, r)
	}
	for _, r := range state.Groups {
		l.groups.Put(r.Group, true)
		errs = append(errs, engine.Restore(g.journal, *r))
	}
	if err := errors.Join(append(errs, admission.Restore(g.journal, requestsIn(state, all)))...); err != nil {
		return fmt.Errorf("carrying over %s: %w", g.o.Config.State, err)
	}
	l.carried.Put("", tallyOf(state))
	g.o.Log.Info("the state of unseenet-gateway is carried over, and left as it was")
	return l.Commit()
}

func (g *gateway) invitationsIn(state takeover.State) (desk admission.Records) {
	owner, _ := keys.ParsePublic(g.o.Config.GroupOwner) // the reference makes no group without it
	for _, i := range state.Invitations {
		r := admission.InvitationRecord{Question: i.Letter, Invitation: admission.Invitation{
			Date: i.At, Network: "matrix", Room: i.Room, Source: i.Source, By: i.By,
			Group: i.Name, Join: strings.Contains(i.Name, "@"), State: admission.State(i.Status), Reason: i.Reason,
		}}
		if r.State == admission.Approved && !r.Join {
			r.Group = manifest.GroupID(i.Name, owner)
		}
		desk.Invitations = append(desk.Invitations, r)
	}
	return desk
}

func requestsIn(state takeover.State, groups []*served) (desk admission.Records) {
	for _, r := range state.Requests {
		request := admission.Request{
			Gateway: r.Key, Date: r.At, Group: r.Group, Account: r.Account, Operator: r.Operator, Contact: r.Contact,
			State: admission.State(r.Status), Reason: r.Reason,
		}
		for _, s := range groups {
			if p := s.source.Profile(); s.name() == r.Group {
				request.Network, request.Source = p.Network, p.Source
			}
		}
		desk.Requests = append(desk.Requests, admission.Record{Question: r.Letter, Request: request})
	}
	return desk
}

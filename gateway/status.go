package gateway

import (
	"slices"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/internal/gatewayed"
)

// status does no I/O but to read the journal.
func (g *gateway) status() Status {
	desk, announced := g.desk.Status(), g.announcer.Status()
	s := Status{
		Key: g.node.Key(), Account: g.account, Node: g.node.Standing(), Mail: desk.Mail, Stopped: desk.Refused,
		Desk: desk.LastError, Directory: announced.LastError, Tally: g.tally(),
	}
	if desk.OperatorUnreachable && s.Desk == "" {
		s.Desk = "the operator's inbox is missing or refuses letters; check the contact in the settings"
	}
	if announced.Missing {
		s.Directory = "the node does not carry " + announced.Directory
	} else if !announced.Announced.IsZero() {
		s.AnnounceAt = announced.Announced.Add(gatewayed.RenewAfter)
	}
	for i, group := range g.groups {
		p, d := group.source.Profile(), desk.Groups[i]
		shown := GroupStatus{
			Status: group.engine.Status(), Network: p.Network, Source: p.Source, Direction: group.relay.Direction,
			Joined: group.entry.Join != "", Admitted: d.Place == admission.Serving, Place: string(d.Place), Refusal: d.Refusal,
			Owner: d.Owner, Offer: d.Offer, Banned: d.Banned, NeedsKey: d.NeedsKey,
		}
		if m := g.node.LastManifest(group.id); m != nil && d.Place != admission.Missing { // the engine may not have looked yet
			shown.Gateways, shown.Stagger = gatewayed.Gateways(m), gatewayed.Stagger(m)
			shown.Rank = slices.Index(shown.Gateways, s.Key)
		}
		s.Groups = append(s.Groups, shown)
	}
	for _, r := range desk.Requests {
		state := map[admission.State]string{admission.Admitted: "approved", admission.Declined: "refused"}[r.State]
		if state == "" {
			state = "pending"
		}
		s.Petitions = append(s.Petitions, Petition{
			ID: r.ID, Group: r.Group, Key: r.Gateway, Name: r.Name, Account: r.Account, Operator: r.Operator.String(), Contact: r.Contact,
			Member: r.Finding(), State: state, NeedsKey: r.State == admission.Approved, Reason: r.Reason, At: r.Date,
		})
	}
	return s
}

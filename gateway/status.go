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
		Key: g.node.Key(), Invitations: desk.Invitations, Node: g.node.Standing(), Mail: desk.Mail, Stopped: desk.Refused,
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
	for _, l := range g.links {
		n := NetworkStatus{Network: l.name, Account: l.account}
		if trouble := l.trouble.Load(); trouble != nil {
			n.Trouble, n.Checked = *trouble, true
		}
		s.Networks = append(s.Networks, n)
	}
	for _, group := range g.groups() {
		s.Groups = append(s.Groups, g.statusOf(group, desk.Of(group.id)))
	}
	for _, r := range desk.Requests {
		state := map[admission.State]string{admission.Admitted: "approved", admission.Declined: "refused"}[r.State]
		if state == "" {
			state = "pending"
		}
		s.Petitions = append(s.Petitions, Petition{
			ID: r.ID, Group: r.Group, Key: r.Gateway, Network: r.Network, Name: r.Name, Account: r.Account, Operator: r.Operator.String(), Contact: r.Contact,
			Member: r.Finding(), State: state, NeedsKey: r.State == admission.Approved, Reason: r.Reason, At: r.Date,
		})
	}
	return s
}

func (g *gateway) statusOf(s *served, d admission.GroupStatus) GroupStatus {
	p := s.source.Profile()
	shown := GroupStatus{Status: s.engine.Status(), Network: p.Network, Source: p.Source, Direction: s.entry.Direction}
	if shown.Group = s.id; s.portal != nil {
		shown.Portal, shown.Place = gatewayed.PortalEntry(p.Network, p.Source, g.node.Key()), string(admission.Unseen)
		if shown.Closed != "" {
			shown.Place = "closed"
		} else if shown.Rank >= 0 {
			shown.Admitted, shown.Place = true, string(admission.Serving)
		}
		return shown
	}
	shown.Joined, shown.Admitted, shown.Place, shown.Refusal = s.entry.Join != "", d.Place == admission.Serving, string(d.Place), d.Refusal
	shown.Owner, shown.Offer, shown.Banned, shown.NeedsKey = d.Owner, d.Offer, d.Banned, d.NeedsKey
	if s.invited {
		shown.Invited = &s.entry
	}
	if m := g.node.LastManifest(s.id); m != nil && d.Place != admission.Missing { // the engine may not have looked yet
		shown.Gateways, shown.Stagger = gatewayed.Gateways(m), gatewayed.Stagger(m)
		shown.Rank = slices.Index(shown.Gateways, g.node.Key())
	}
	return shown
}

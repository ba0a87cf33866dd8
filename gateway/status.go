package gateway

import (
	"slices"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

// Status is a gateway as its operator sees it. Many of its texts are strangers'.
type Status struct {
	Key         keys.Public
	Networks    []NetworkStatus
	Node        home.Standing
	Groups      []GroupStatus
	Petitions   []Petition
	Invitations []Invitation
	// Mail are the private posts that are neither requests nor submissions.
	Mail    []admission.Mail
	Stopped []keys.Public
	// AnnounceAt is when the announcement is renewed at the latest, if there is one.
	AnnounceAt time.Time
	// Desk and Directory are why requests are not read and the gateway is not announced, or "".
	Desk, Directory string
	Tally           Tally
}

// Invitation is a room's wish to be gatewayed (UN-RFC 0037 section 6). Its State is "pending", "approved" or "declined".
type Invitation = admission.Invitation

// NetworkStatus is the gateway's account on a network.
type NetworkStatus struct {
	// Account is what to invite or to name there.
	Network, Account string
	// Trouble is why its server cannot be used. It is known once Checked is set, which it never is for Nostr's many.
	Trouble string
	Checked bool
}

// GroupStatus has a group's gateways, this one's rank, the backlog and the last error.
type GroupStatus struct {
	engine.Status
	Network, Source, Direction string
	// Portal is the entry that the group's manifest must have in portals. It is "" for a gatewayed group.
	Portal string `json:",omitzero"`
	// Invited is what the settings would say of a room that is carried because its invitation was approved.
	Invited *Group `json:",omitzero"`
	// Joined is another owner's group. Admitted is false until a manifest is seen that lists this gateway.
	Joined, Admitted bool
	// Place says in words where the gateway stands in the group, and Refusal why it was declined.
	Place, Refusal string
	// Owner is zero until a manifest is seen.
	Owner  keys.Public
	Offer  *admission.Offer
	Banned []keys.Public
	// NeedsKey is set while the gateway's own group is missing or lags behind the settings, which CreateGroups mends.
	NeedsKey bool
}

// Petition is another gateway's request to help serve a group (UN-RFC 0038 section 3.2).
type Petition struct {
	ID, Group                                 string
	Key                                       keys.Public
	Network, Name, Account, Operator, Contact string
	// Member says in words whether the other network has admitted the account.
	Member string
	// State is "pending", "approved" or "refused".
	State, Reason string
	// NeedsKey marks a pending one that the operator has approved by letter.
	NeedsKey bool
	At       time.Time
}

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

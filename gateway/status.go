package gateway

import (
	"slices"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

// Status is a gateway as its operator sees it. Many of its texts are strangers'.
type Status struct {
	Key         PublicKey
	Networks    []NetworkStatus
	Node        NodeStatus
	Groups      []GroupStatus
	Petitions   []Petition
	Invitations []Invitation
	// Mail are the private posts that are neither requests nor submissions.
	Mail    []Mail
	Stopped []PublicKey
	// AnnounceAt is when the announcement is renewed at the latest, if there is one.
	AnnounceAt time.Time
	// Desk and Directory are why requests are not read and the gateway is not announced, or "".
	Desk, Directory string
	Tally           Tally
}

// Invitation is a room's wish to be gatewayed (UN-RFC 0037 section 6). Its State is "pending", "approved" or "declined".
type Invitation struct {
	ID   string
	Date time.Time
	// Source is what the settings would say of the room, and By who invited the gateway.
	Network, Source, Title, By string
	// Group is the name that it would get, if one follows from it. On approval it becomes a Group ID.
	Group         string
	State, Reason string
}

// Mail is a private post to the gateway.
type Mail struct {
	ID   string
	Date time.Time
	// Sender is "" unless it was proved.
	Sender                          PublicKey
	From, Subject, Text, ReplyInbox string
	// Note says what it is, if it was meant for the gateway itself.
	Note string
}

// NodeStatus is how the gateway stands with its node.
type NodeStatus struct {
	// Unreachable is why the last exchange failed, and Upkeep why the inbox or the profile is not renewed, or "".
	Unreachable, Upkeep string
	// Level is the ripening that the node knows of, or -1. Postage is the bits that the last article took.
	Level, Postage int
	// Ripening says how far a key has come, while one is ripened. Awaited is set if posts wait for it.
	Ripening string
	Awaited  bool
}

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
	engine.Progress
	// Gateways are in the order of their ranks.
	Gateways                   []PublicKey
	Network, Source, Direction string
	// Portal is the entry that the group's manifest must have in portals. It is "" for a gatewayed group.
	Portal string `json:",omitzero"`
	// Invited is what the settings would say of a room that is carried because its invitation was approved.
	Invited *Group `json:",omitzero"`
	// Admitted is false until a manifest is seen that lists this gateway.
	Admitted bool
	// Place says in words where the gateway stands in the group, and Refusal why it was declined.
	Place, Refusal string
	// Owner is "" until a manifest is seen.
	Owner  PublicKey
	Offer  *Offer
	Banned []PublicKey
	// NeedsKey is set while the gateway's own group is missing or lags behind the settings, which CreateGroups mends.
	NeedsKey bool
}

// Offer is that of a group to another owner.
type Offer struct {
	To      PublicKey
	Expires time.Time
}

// Petition is another gateway's request to help serve a group (UN-RFC 0038 section 3.2).
type Petition struct {
	ID, Group                                 string
	Key                                       PublicKey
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
	desk, announced, node := g.desk.Status(), g.announcer.Status(), g.node.Standing()
	s := Status{
		Key: shown(g.node.Key()), Invitations: each(desk.Invitations, invitationOf), Mail: each(desk.Mail, mailOf), Stopped: each(desk.Refused, shown),
		Node: NodeStatus{node.Unreachable, node.Upkeep, int(node.Level), node.Postage, node.Ripening, node.Awaited},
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
			ID: r.ID, Group: r.Group, Key: shown(r.Gateway), Network: r.Network, Name: r.Name, Account: r.Account, Operator: r.Operator.String(), Contact: r.Contact,
			Member: r.Finding(), State: state, NeedsKey: r.State == admission.Approved, Reason: r.Reason, At: r.Date,
		})
	}
	return s
}

func invitationOf(i admission.Invitation) Invitation {
	return Invitation{i.ID, i.Date, i.Network, i.Source, i.Title, i.By, i.Group, string(i.State), i.Reason}
}

func mailOf(m admission.Mail) Mail {
	mail := Mail{ID: m.ID, Date: m.Date, From: m.From, Subject: m.Subject, Text: m.Text, ReplyInbox: m.ReplyInbox, Note: m.Note}
	if m.Sender != nil {
		mail.Sender = shown(*m.Sender)
	}
	return mail
}

func (g *gateway) statusOf(s *served, d admission.GroupStatus) GroupStatus {
	p, e := s.source.Profile(), s.engine.Status()
	group := GroupStatus{Progress: e.Progress, Gateways: each(e.Gateways, shown), Network: p.Network, Source: p.Source, Direction: s.entry.Direction}
	if group.Group = s.id; s.portal != nil {
		group.Portal, group.Place = gatewayed.PortalEntry(p.Network, p.Source, g.node.Key()), string(admission.Unseen)
		if group.Closed != "" {
			group.Place = "closed"
		} else if group.Rank >= 0 {
			group.Admitted, group.Place = true, string(admission.Serving)
		}
		return group
	}
	group.Admitted, group.Place, group.Refusal = d.Place == admission.Serving, string(d.Place), d.Refusal
	group.Banned, group.NeedsKey = each(d.Banned, shown), d.NeedsKey
	if d.Owner != (keys.Public{}) {
		group.Owner = shown(d.Owner)
	}
	if d.Offer != nil {
		group.Offer = &Offer{shown(d.Offer.To), d.Offer.Expires}
	}
	if s.invited {
		group.Invited = &s.entry
	}
	if m := g.node.LastManifest(s.id); m != nil && d.Place != admission.Missing { // the engine may not have looked yet
		gateways := gatewayed.Gateways(m)
		group.Gateways, group.Rank, group.Stagger = each(gateways, shown), slices.Index(gateways, g.node.Key()), gatewayed.Stagger(m)
	}
	return group
}

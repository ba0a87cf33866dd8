package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// The invitations that may wait for the operator, in all and from one inviter.
const maxWaiting, maxWaitingFromOne = 50, 5

// Account is the gateway's on a network where sources ask by inviting it (UN-RFC 0037 section 6).
type Account struct {
	network.Invited
	// Prefix begins the names of its groups.
	Prefix string
}

// Invitation is a source's wish to be gatewayed. Once it is Approved, the source counts as one of the settings.
type Invitation struct {
	ID      string    `json:"id"`
	Date    time.Time `json:"date"`
	Network string    `json:"network"`
	// Room is the network's own name for it, and Source what the settings would say.
	Room   string `json:"room"`
	Source string `json:"source"`
	Title  string `json:"title,omitempty"`
	By     string `json:"by,omitempty"`
	// Group is the name that it would get, if one follows from it. On approval it becomes a Group ID.
	Group string `json:"group,omitempty"`
	// Join marks a group that another has founded.
	Join   bool   `json:"join,omitempty"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Unfit was declined without the operator, and may ask again.
	Unfit bool `json:"unfit,omitempty"`
}

// invitation is an Invitation as the journal has it.
type invitation struct {
	Invitation
	Questions []article.ID
	Told      bool
	// Leaving is set from the refusal of an approved one until the account is out of it.
	Leaving bool
}

func invitationID(network, room string) string { return shortID("invitation " + network + " " + room) }

// configured tells whether the settings name a source, which then answers its invitation by itself.
func (d *Desk) configured(i Invitation) bool {
	return slices.ContainsFunc(d.groups(), func(g Group) bool {
		p := g.Source.Profile()
		return !g.Invited && p.Network == i.Network && (p.Source == i.Source || p.Source == i.Room)
	})
}

// hearInvitations puts a network's open invitations on the desk, and declines those that are not to wait.
func (d *Desk) hearInvitations(ctx context.Context, on string) error {
	account, invites := d.o.Accounts[on]
	if !invites || !d.o.Requests {
		return nil
	}
	open, err := account.Invitations(ctx)
	if err != nil {
		return fmt.Errorf("reading the invitations: %w", err)
	}
	reasons := make([]string, len(open))
	if err := d.write(func() {
		for id, i := range d.invitations.All() {
			stands := func(o network.Invitation) bool { return o.ID == i.Room }
			if i.Network == on && i.State == Pending && !slices.ContainsFunc(open, stands) {
				d.forget(id)
			}
		}
		for at, o := range open {
			reasons[at] = d.hear(on, o)
		}
	}); err != nil {
		return err
	}
	left, failure := checksPerPass, error(nil)
	for at, reason := range reasons {
		if reason == "" || left == 0 {
			continue
		}
		left--
		if err := account.Decline(ctx, open[at].ID, reason); err != nil {
			failure = fmt.Errorf("declining an invitation: %w", err)
			if _, limited := errors.AsType[network.Later](err); limited {
				break
			}
		}
	}
	return failure
}

// leaveRefused keeps a room from taking the account's presence for a gateway that works.
func (d *Desk) leaveRefused(ctx context.Context, on string) error {
	account, invites := d.o.Accounts[on]
	if !invites {
		return nil
	}
	var leaving []invitation
	failure := d.write(func() {
		for _, i := range d.invitations.All() {
			if i.Leaving && i.Network == on && !d.configured(i.Invitation) {
				leaving = append(leaving, i)
			}
		}
	})
	for _, i := range leaving {
		if err := account.Leave(ctx, i.Room, i.Reason); err != nil {
			failure = fmt.Errorf("leaving %s: %w", i.Source, err)
			continue
		}
		failure = cmp.Or(failure, d.write(func() {
			if now, known := d.invitations.Get(i.ID); known {
				now.Leaving = false
				d.invitations.Put(i.ID, now)
			}
		}))
	}
	return failure
}

func (d *Desk) forget(id string) {
	d.invitations.Delete(id)
	d.outbox.Delete(questionKey(id))
}

// hear gives the reason with which an invitation is to be declined, if it is.
func (d *Desk) hear(on string, o network.Invitation) (reason string) {
	heard := Invitation{
		ID: invitationID(on, o.ID), Date: d.o.Now(), Network: on, Room: o.ID, Source: line(o.Source, maxField),
		Title: line(o.Title, maxName), By: line(o.By, maxField), Group: o.Group, State: Pending,
	}
	was, known := d.invitations.Get(heard.ID)
	switch {
	case d.configured(heard), known && was.State == Approved:
		return ""
	case known && was.State == Declined && !was.Unfit:
		return was.Reason
	case o.Unfit != "":
		heard.State, heard.Unfit = Declined, true
		heard.Reason = line(o.Unfit, maxReason)
		d.outbox.Delete(questionKey(heard.ID))
	case known && was.State == Pending:
		if was.Source == was.Room && heard.Source != was.Source { // its alias could not be checked at first
			was.Source, was.Group = heard.Source, heard.Group
			d.invitations.Put(was.ID, was)
		}
		return ""
	case d.isCrowded(heard.By):
		return "Too many invitations are waiting for this gateway's operator. Invite it again later."
	}
	if !known {
		d.makeRoomForInvitation()
	}
	d.invitations.Put(heard.ID, invitation{Invitation: heard})
	return heard.Reason
}

func (d *Desk) isCrowded(by string) bool {
	all, same := 0, 0
	for _, i := range d.invitations.All() {
		if i.State != Pending {
			continue
		}
		if all++; i.By == by {
			same++
		}
	}
	return all >= maxWaiting || same >= maxWaitingFromOne
}

// makeRoomForInvitation drops the oldest of the declined, and those first that the operator never judged.
func (d *Desk) makeRoomForInvitation() {
	declined := slices.DeleteFunc(d.allInvitations(), func(i Invitation) bool { return i.State != Declined })
	if len(declined) < maxRequests {
		return
	}
	slices.Reverse(declined)
	d.invitations.Delete(declined[max(0, slices.IndexFunc(declined, func(i Invitation) bool { return i.Unfit }))].ID)
}

// allInvitations has the newest first.
func (b book) allInvitations() (all []Invitation) {
	for _, i := range b.invitations.All() {
		all = append(all, i.Invitation)
	}
	slices.SortFunc(all, func(a, b Invitation) int { return cmp.Or(b.Date.Compare(a.Date), strings.Compare(a.ID, b.ID)) })
	return all
}

// Carried gives the approved invitations of sources that the settings do not name.
func (d *Desk) Carried() []Invitation {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(d.allInvitations(), func(i Invitation) bool { return i.State != Approved || d.configured(i) })
}

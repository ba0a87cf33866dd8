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
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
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

// IsInvitation tells an invitation's id from a request's.
func (d *Desk) IsInvitation(id string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.invitations.Has(typedID(id))
}

// Carry approves an invitation, and gives its Group ID. The name is empty for the one proposed, or a Group ID to join.
func (d *Desk) Carry(id, name string) (group string, err error) {
	err = d.order(func() (err error) {
		group, err = d.carry(typedID(id), name)
		return err
	})
	return group, err
}

func (d *Desk) carry(id, name string) (string, error) {
	i, known := d.invitations.Get(id)
	switch {
	case !known:
		return "", errUnknownRequest(id)
	case i.State == Approved && name == "":
		return i.Group, nil
	case i.State == Approved:
		return "", fmt.Errorf("that is carried as %s already; refuse it first, and have it invite the gateway again", i.Group)
	case i.Unfit:
		return "", errors.New("that room cannot be carried as it is; have it made public and unencrypted, and the gateway invited again")
	}
	name = strings.ToLower(cmp.Or(keys.TrimSpace(name), i.Group))
	group, prefix := name, d.o.Accounts[i.Network].Prefix+"."
	if i.Join = strings.Contains(name, "@"); !i.Join {
		group = manifest.GroupID(prefix+strings.TrimPrefix(name, prefix), d.o.Owner)
	}
	_, served := d.group(group)
	switch {
	case name == "":
		return "", fmt.Errorf("that room has no address to name its group after; add a name, like %sexample", prefix)
	case !gatewayed.IsGroup(group):
		return "", fmt.Errorf("%s cannot be a group's name; use small letters, digits, hyphens and dots, or give a whole Group ID to join", article.Quote(name))
	case !i.Join && d.o.Owner == (keys.Public{}):
		return "", errors.New("the gateway has no group key to own the group; make one, or give the Group ID of a group to join")
	case served || slices.ContainsFunc(d.allInvitations(), func(o Invitation) bool { return o.State == Approved && o.Group == group }):
		return "", fmt.Errorf("the gateway serves %s already; give this one a name of its own", group)
	}
	i.Group, i.State, i.Reason = group, Approved, ""
	d.invitations.Put(id, i)
	d.outbox.Delete(questionKey(id))
	return group, nil
}

// turnDown also ends the carrying of an approved one. The next pass declines it there.
func (d *Desk) turnDown(i invitation, reason string) {
	if i.State == Approved && !i.Join {
		i.Group, _, _ = manifest.SplitID(i.Group)
	}
	i.State, i.Unfit, i.Date, i.Reason = Declined, false, d.o.Now(), cmp.Or(reason, "Declined by the gateway's operator.")
	d.invitations.Put(i.ID, i)
	d.outbox.Delete(questionKey(i.ID))
}

const howToAnswerInvitation = `Reply to this post, signed with your operator's key, with one of these as the first line:

  approve
  approve NAME        to give the group another name, like matrix.example
  approve GROUP-ID    to help serve the group of another gateway
  decline REASON

The reason is shown in the room.
`

func (d *Desk) tellOfInvitations() {
	for id, i := range d.invitations.All() {
		if i.State != Pending || i.Told {
			continue
		}
		if d.count(func(t *tally) { i.Told = spend(&t.Questions, d.o.Now()) }); !i.Told {
			return
		}
		d.invitations.Put(id, i)
		d.queue(questionKey(id), letter{Inbox: d.o.Contact, About: id, Message: post("Gateway request: "+i.Source, fmt.Sprintf(
			"A room asks to be gatewayed (request %s).\n\nRoom:       %s\nIts name:   %s\nInvited by: %s\nThe group:  %s\n\n%s",
			id, i.Source, i.Title, i.By, cmp.Or(i.Group, "(give it a name)"), howToAnswerInvitation))})
	}
}

// answerInvitation takes the operator's reply to a question about one.
func (d *Desk) answerInvitation(i invitation, body string) {
	verdict, reason := parseAnswer(body)
	name, named := parseName(body)
	tell := func(subject, text string) {
		d.queue(questionKey(i.ID), letter{Inbox: d.o.Contact, About: i.ID, Message: post(subject+i.Source, text)})
	}
	switch {
	case i.State != Pending:
	case verdict == Declined:
		d.turnDown(i, reason)
	case verdict != Approved && !named:
		tell("Not understood: ", "Your answer to the request "+i.ID+" was none of these, so nothing was done.\n\n"+howToAnswerInvitation)
	default:
		if group, err := d.carry(i.ID, name); err != nil {
			tell("Not approved: ", "Nothing was done, for "+err.Error()+".\n\n"+howToAnswerInvitation)
		} else if d.o.GroupKey == nil && !strings.Contains(name, "@") {
			tell("The group key is needed: ", "You approved "+group+". This gateway does not hold the group key, so the group is not made yet.\n\n"+
				"Publish the groups on the gateway's page, or run create-groups.\n")
		}
	}
}

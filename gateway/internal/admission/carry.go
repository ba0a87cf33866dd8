package admission

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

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
	i.Group, i.State, i.Reason, i.Leaving = group, Approved, "", false
	d.invitations.Put(id, i)
	d.outbox.Delete(questionKey(id))
	return group, nil
}

// turnDown also ends the carrying of an approved one. The next pass declines it there, or leaves it.
func (d *Desk) turnDown(i invitation, reason string) {
	if i.Leaving = i.Leaving || i.State == Approved; i.State == Approved && !i.Join {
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

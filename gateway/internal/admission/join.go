package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// silence is how long a request goes unanswered before it is made again.
const silence = 7 * manifest.Day

// doors are the inboxes in which to ask, the best first. Only a gateway's is written to.
func doors(m *manifest.Manifest) (inboxes []string) {
	o, _ := gatewayed.Of(m)
	submissions, _ := m.Fields.Get("submissions").Str()
	gateways := gatewayed.Gateways(m)
	named := []string{o.Requests, submissions}
	for _, key := range gateways {
		named = append(named, inboxOf(key))
	}
	for _, inbox := range named {
		_, fingerprint, ok := manifest.SplitID(inbox)
		if ok && !slices.Contains(inboxes, inbox) && slices.ContainsFunc(gateways, func(k keys.Public) bool { return k.Fingerprint() == fingerprint }) {
			inboxes = append(inboxes, inbox)
		}
	}
	return inboxes
}

// ask writes a join request if one is due (UN-RFC 0038 section 3.2). A gateway that was refused or removed does not ask unless told to.
func (d *Desk) ask(ctx context.Context, g Group) error {
	var m *manifest.Manifest
	var s standing
	if err := d.write(func() { m = d.manifests[g.ID]; s, _ = d.standings.Get(g.ID) }); err != nil {
		return err
	}
	if !g.Join || m == nil || s.Served || s.Refusal != "" || d.o.Now().Sub(s.Asked).Abs() < silence {
		return nil
	}
	p := g.Source.Profile()
	o, _ := gatewayed.Of(m)
	if o.Network != p.Network || !sameSource(o.Source, p.Source) {
		return fmt.Errorf("%s mirrors %s, and the settings say %s; correct the Group ID or the source", g.ID, article.Quote(o.Source), p.Source)
	}
	door, err := d.door(ctx, m, s.Asks)
	if err != nil {
		return err
	}
	if g.Export { // the other side comes first, but its silence is for the owner to weigh
		if err := g.Source.Join(ctx); err != nil {
			d.o.Log.Info("the other network has not let the gateway in yet", "group", g.ID, "error", err)
		}
	}
	r := Request{Group: g.ID, Network: o.Network, Source: o.Source, Account: p.Host, Operator: d.o.Operator, Contact: d.o.Contact}
	return d.write(func() {
		s, _ := d.standings.Get(g.ID)
		s.Asked, s.Asks = d.o.Now(), s.Asks+1
		d.standings.Put(g.ID, s)
		d.queue(askKey(g.ID), letter{Inbox: door, Message: r.message()})
	})
}

// sameSource overlooks the ways in which people type one address.
func sameSource(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "/", ""), strings.ReplaceAll(b, "/", ""))
}

// door takes the next inbox after each silence, since the gateway behind the last may be gone.
func (d *Desk) door(ctx context.Context, m *manifest.Manifest, asks int) (string, error) {
	all := doors(m)
	for i := range all {
		inbox := all[(asks+i)%len(all)]
		if _, err := d.o.Node.Manifest(ctx, inbox); !errors.Is(err, home.ErrNoGroup) {
			return inbox, err
		}
	}
	return "", fmt.Errorf("the node has no inbox of any gateway of %s; ask its owner to admit %s", m.Group, d.o.Node.Key())
}

// hearRefusal believes only the group's gateways and its owner.
func (d *Desk) hearRefusal(l home.Letter) bool {
	group := keys.TrimSpace(l.Inner.Get(groupHeader))
	m := d.manifests[group]
	if m == nil || l.Sender == nil || !m.Moderates(*l.Sender) {
		return false
	}
	s, _ := d.standings.Get(group)
	if s.Served || s.RefusedIn == l.Outer.ID || l.Outer.Date.Before(article.Rounded(s.Asked).Add(-time.Hour)) {
		return true // it answers an earlier request
	}
	s.Refusal, s.RefusedIn = cmp.Or(line(l.Inner.Body, maxReason), "No reason was given."), l.Outer.ID
	d.standings.Put(group, s)
	d.o.Log.Warn("the request to join a group was declined; the desk shows why", "group", group)
	d.queue("declined "+group, letter{Inbox: d.o.Contact, Message: post("Your gateway was declined: "+group,
		"Your gateway asked to serve "+group+", and was told:\n\n> "+s.Refusal+"\n\nIt will not ask again until you tell it to.\n")})
	return true
}

// AskAgain has the next pass ask to join a group, whatever was answered before.
func (d *Desk) AskAgain(group string) error {
	if g, ok := d.group(group); !ok {
		return errUnknownGroup(group)
	} else if !g.Join {
		return fmt.Errorf("%s is this gateway's own; admit the gateway with the group key", group)
	}
	return d.order(func() error {
		s, _ := d.standings.Get(group)
		s.Served, s.Asked, s.Asks, s.Refusal = false, time.Time{}, 0, ""
		d.standings.Put(group, s)
		return nil
	})
}

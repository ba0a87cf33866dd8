package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

const (
	maxRequests = 200
	// recheckAfter is how long the other network's word on an account is kept.
	recheckAfter = time.Hour
	// checksPerPass keeps a flood here from becoming one there.
	checksPerPass = 20
	checkPatience = 30 * time.Second
)

// request is a Request as the journal has it.
type request struct {
	Request
	// Letter brought it. Questions are those in which the operator was asked about it.
	Letter    article.ID
	Questions []article.ID
	// Checked is zero until it has been held against the manifest. It is not shown before.
	Checked time.Time
	// Told is the state that the operator last heard of.
	Told State
}

func (r request) open() bool { return r.State == Pending || r.State == Approved }

// reply is a post that refers to the request's letter, if that is known.
func (r request) reply(subject, body string) article.Message {
	if r.Letter == (article.ID{}) {
		return post(subject+r.Group, body)
	}
	return post(subject+r.Group, body).With("References", r.Letter.String())
}

// receive puts a request on the desk. To ask again does not trouble the operator again.
func (d *Desk) receive(l home.Letter) {
	asked, err := parseRequest(l.Inner, *l.Sender)
	if err != nil {
		d.keep(l, "a join request that cannot be read: "+err.Error())
		return
	}
	asked.Date = l.Outer.Date
	r, known := d.requests.Get(asked.ID)
	switch {
	case known && (r.Letter == l.Outer.ID || asked.Date.Before(r.Date)):
		return
	case known && r.open():
		r.Date, r.Letter = asked.Date, l.Outer.ID
	default:
		r = request{Request: asked, Letter: l.Outer.ID}
	}
	if !known {
		d.makeRoom()
	}
	d.requests.Put(r.ID, r)
}

// makeRoom drops the oldest of the requests that matter least. Its gateway asks again in time.
func (d *Desk) makeRoom() {
	worth := func(r request) int {
		switch {
		case !r.open():
			return 0
		case r.State == Approved:
			return 3
		case r.Membership == network.Member:
			return 2
		}
		return 1
	}
	var all []request
	for _, r := range d.requests.All() {
		all = append(all, r)
	}
	if len(all) < maxRequests {
		return
	}
	least := slices.MinFunc(all, func(a, b request) int { return cmp.Or(worth(a)-worth(b), a.Date.Compare(b.Date)) })
	if d.requests.Delete(least.ID); least.open() {
		d.noteDropped()
	}
}

// noteDropped warns once in a run, so that a flood does not fill the log too.
func (d *Desk) noteDropped() {
	d.count(func(t *tally) { t.Dropped++ })
	d.warnOfDrops.Do(func() {
		d.o.Log.Warn("the desk is full, and drops old requests or posts for new ones; answer or dismiss what it holds")
	})
}

// openRequests has those first that have gone unchecked the longest.
func (d *Desk) openRequests() (open []request, err error) {
	err = d.write(func() {
		for _, r := range d.requests.All() {
			if r.open() {
				open = append(open, r)
			}
		}
	})
	slices.SortFunc(open, func(a, b request) int { return cmp.Or(a.Checked.Compare(b.Checked), a.Date.Compare(b.Date)) })
	return open, err
}

// review holds the open requests against their groups, and carries out the approvals that it can.
func (d *Desk) review(ctx context.Context, network string) error {
	open, failure := d.openRequests()
	checks := checksPerPass
	for _, r := range open {
		if g, ours := d.group(r.Group); !ours || g.network() == network {
			failure = cmp.Or(d.check(ctx, r, &checks), failure)
		}
	}
	return failure
}

func (d *Desk) check(ctx context.Context, r request, checksLeft *int) error {
	g, ours := d.group(r.Group)
	var m *manifest.Manifest
	if err := d.write(func() { m = d.manifests[r.Group] }); err != nil || ours && m == nil {
		return err // it waits for the manifest
	}
	if m != nil && slices.Contains(m.Moderators, r.Gateway) {
		return d.write(func() { d.move(r.ID, r.State, Admitted) })
	}
	if why := d.objection(r.Request, m); why != "" {
		return d.write(func() {
			tell := false
			d.count(func(t *tally) { tell = spend(&t.Refusals, d.o.Now()) })
			if now, ok := d.requests.Get(r.ID); ok && now.open() {
				d.decline(now, why, tell)
			}
		})
	}
	if r.State == Approved && d.holdsKeyOf(m) {
		return d.Approve(ctx, r.ID, nil)
	} else if !ours || *checksLeft == 0 || d.o.Now().Sub(r.Checked).Abs() < recheckAfter {
		return nil
	}
	*checksLeft--
	// Trouble there must not keep a request from the operator, who is told that it could not be checked.
	brief, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	membership, trouble := g.Source.Member(brief, r.Account)
	return d.write(func() {
		if now, ok := d.requests.Get(r.ID); ok && now.Account == r.Account {
			if now.Checked = d.o.Now(); trouble == nil {
				now.Membership = membership
			}
			d.requests.Put(r.ID, now)
		}
	})
}

func (d *Desk) holdsKeyOf(m *manifest.Manifest) bool {
	return d.o.GroupKey != nil && m != nil && m.OwnedBy(d.o.GroupKey.Key.Public())
}

// objection says why a request is not worth the operator's time.
func (d *Desk) objection(r Request, m *manifest.Manifest) string {
	if m == nil || !d.serves(m) {
		return "This gateway does not serve that group. Ask one that does."
	}
	switch o, _ := gatewayed.Of(m); {
	case slices.Contains(m.Banned, r.Gateway):
		return "Your gateway's key is banned from the group."
	case !d.o.Requests && r.State == Pending:
		return "This gateway takes no requests. Write to its operator, " + d.o.Contact + "."
	case r.Network != "" && (r.Network != o.Network || !sameSource(r.Source, o.Source)): // a restored one may name none
		return fmt.Sprintf("The group mirrors %s on %s, and the request names another source.", line(o.Source, maxField), line(o.Network, maxName))
	}
	return ""
}

func (d *Desk) move(id string, from, to State) {
	if r, ok := d.requests.Get(id); ok && r.State == from {
		r.State, r.Reason = to, ""
		d.requests.Put(id, r)
		d.outbox.Delete(questionKey(id))
	}
}

// decline journals the verdict and its letter together, so that there is one letter.
// It goes to the key's own inbox, so that nobody can have a third party written to.
func (d *Desk) decline(r request, reason string, tell bool) {
	r.State, r.Reason = Declined, cmp.Or(reason, "The operator gave no reason.")
	d.requests.Put(r.ID, r)
	d.outbox.Delete(questionKey(r.ID))
	if tell {
		d.queue(refusalKey(r.ID), letter{Inbox: inboxOf(r.Gateway), Message: r.reply("Declined: ", r.Reason+"\n").With(requestHeader, declinedWord).With(groupHeader, r.Group)})
	}
}

func (d *Desk) request(id string) (request, error) {
	r, ok := d.requests.Get(typedID(id))
	if !ok {
		return r, errUnknownRequest(id)
	}
	return r, nil
}

func errUnknownRequest(id string) error {
	return fmt.Errorf("the desk has no request %s; give the id that it shows", article.Quote(id))
}

// Approve admits the gateway that made a request, even if it was declined before. A nil key is the one that is held.
func (d *Desk) Approve(ctx context.Context, id string, key *home.Signer) error {
	var r request
	var unknown error
	if err := d.write(func() { r, unknown = d.request(id) }); err != nil || unknown != nil {
		return cmp.Or(err, unknown)
	}
	if err := d.Admit(ctx, r.Group, r.Gateway, key); err != nil {
		return err
	}
	return d.write(func() {
		now, _ := d.requests.Get(r.ID)
		d.move(r.ID, now.State, Admitted)
		d.outbox.Delete(refusalKey(r.ID))
	})
}

// Decline refuses a request or an invitation. The next pass tells its sender the reason.
func (d *Desk) Decline(id, reason string) error {
	if utf8.RuneCountInString(reason) > maxReason {
		return fmt.Errorf("the reason takes %d characters at most; shorten it", maxReason)
	}
	return d.order(func() error {
		if i, ok := d.invitations.Get(typedID(id)); ok {
			d.turnDown(i, line(reason, maxReason))
			return nil
		}
		r, err := d.request(id)
		if err == nil && r.State == Admitted {
			return errors.New("that gateway has been admitted; remove it from the group instead")
		} else if err == nil && r.open() {
			d.decline(r, line(reason, maxReason), true)
		}
		return err
	})
}

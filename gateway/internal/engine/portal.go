package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/share"
)

// A portal is gatewaying in reverse (UN-RFC 0023 section 3.5). The group's own articles take the place of
// submissions, and need no approval. The rest is the same.

// maxBound articles wait to go through a portal, and a quarter of that by one key.
const maxBound = 5000

// closed is a portal that the manifest does not open.
type closed struct{ why string }

func (c closed) Error() string   { return ErrNoPortal.Error() + ": " + c.why }
func (c closed) Unwrap() []error { return []error{ErrNoPortal, ErrNotAdmitted} }

// gatewaysOf lists by rank those whom a manifest has carry this source.
func (e *Engine) gatewaysOf(m *manifest.Manifest) []keys.Public {
	if !e.o.Portal {
		return gatewayed.Gateways(m)
	}
	return slices.DeleteFunc(gatewayed.PortalGateways(m, e.profile.Network, e.profile.Source), func(key keys.Public) bool {
		return !m.Writes(key) || slices.Contains(m.Banned, key)
	})
}

// closedBy says why a manifest keeps this gateway from running the portal, if it does.
func (e *Engine) closedBy(m *manifest.Manifest) string {
	key, p := e.o.Node.Key(), e.profile
	object, _ := gatewayed.Of(m)
	switch {
	case m.Local || m.Type != manifest.Open && m.Type != manifest.Moderated:
		return "only open and moderated groups have portals, and no local one; take it out of the gateway's settings"
	case object.Network == p.Network:
		return "the group is gatewayed from " + p.Network + " already; take the portal out of the gateway's settings"
	case len(p.Kinds) > 0 && !m.Chats && !slices.Contains(p.Kinds, "post"):
		return "the group takes no chat lines, and " + p.Network + " has nothing else; its owner must allow them"
	case !slices.Contains(gatewayed.PortalGateways(m, p.Network, p.Source), key):
		return `the group's manifest does not list it; its owner must add to "portals": ` + gatewayed.PortalEntry(p.Network, p.Source, key)
	case slices.Contains(m.Banned, key):
		return "the gateway's key is banned from the group; ask its owner"
	case !m.Writes(key):
		return "the group is moderated; its owner must add " + key.String() + " to its moderators"
	}
	return ""
}

// follow takes a manifest at its place among the group's articles. Only those after the one that opened the
// portal go out, for the authors of the others were never warned.
func (e *Engine) follow(m *manifest.Manifest) {
	o := &e.state.Opening
	if !e.o.Portal || m == nil || m.ID == o.Manifest || m.Serial <= o.Serial && m.ID != e.manifest.ID && o.Manifest != (article.ID{}) {
		return
	}
	o.Manifest, o.Serial, e.stateMatters = m.ID, m.Serial, true
	if e.closedBy(m) == "" {
		o.Since = earlier(o.Since, m.Date)
		return
	}
	o.Since = time.Time{}
	for key, s := range e.submissions.All() {
		n := e.note(s.ID)
		n.Settled, n.Author = true, &s.Author
		e.putNote(s.ID, n)
		e.submissions.Delete(key)
		e.parcels.Delete(key)
	}
}

// found has the counterpart made, and kept up to date with the manifest.
func (e *Engine) found(ctx context.Context) error {
	if !e.o.Portal || e.founded == e.manifest.ID {
		return nil
	}
	counterpart, ok := e.o.Source.(network.Counterpart)
	if !ok {
		return errors.New("there are no portals on " + e.profile.Network + "; take this one out of the gateway's settings")
	}
	m := e.manifest
	if err := counterpart.Found(ctx, network.Portal{Group: m.Group, Name: m.Name, Title: line(m.Title, network.MaxSubject), Cursor: e.state.SourceAt}); err != nil {
		return fmt.Errorf("setting up the portal: %w", err)
	}
	e.founded = m.ID
	return nil
}

// bound tells whether an article is one that goes through the portal (UN-RFC 0023 section 5.4).
func (e *Engine) bound(a *article.Article) bool {
	since := e.state.Opening.Since
	return !since.IsZero() && !a.Date.Before(since) && e.state.Born.Sub(a.Date) <= young &&
		!e.wasGateway(a.Author) && !a.Has("Origin-Network") &&
		!a.Encrypted() && ordinary(a) && !share.Is(a.Message) && isText(a) && keys.TrimSpace(a.Body) != ""
}

// learnPosted queues an article of a group with a portal.
func (e *Engine) learnPosted(a *article.Article) error {
	key := a.ID.String()
	if e.submissions.Has(key) {
		return nil
	}
	for _, id := range superseded(a) {
		if s, waits := e.submissions.Get(id.String()); waits && s.Author == a.Author {
			n := e.note(id)
			n.Replaced = true
			e.putNote(id, n)
		}
	}
	if !e.bound(a) || e.handled(a.ID, a.Author) || e.exports.Has(key) {
		e.settle(a)
		return nil
	}
	s, err := e.submissionOf(a)
	if err != nil {
		return err
	}
	if e.backlog == nil {
		e.backlog = e.countWaiting()
	}
	if e.backlog.total >= maxBound || e.backlog.byKey[a.Author] >= maxBound/4 {
		e.refuse(s, a, "too many messages wait to go through the portal; raise export_per_hour")
		return nil
	}
	e.await(s, a, e.backlog)
	return nil
}

// needless tells whether an article that waits for the portal is passed over without a word.
func (e *Engine) needless(a *article.Article) bool {
	expires := expiresOf(a)
	// A journal that is rebuilt must not bring back what the counterpart's admins have removed.
	removed := e.state.Opening.LastSent.Sub(a.Date) > manifest.Day
	if e.note(a.ID).Replaced || !expires.IsZero() && !expires.After(e.o.Now()) || removed {
		return true
	}
	first, isEdit := e.firstVersion(a)
	return isEdit && (!e.profile.Edits || first.Author != e.profile.Host)
}

// firstVersion gives the export that an article is an edit of (UN-RFC 0042 section 6). It has no place where the
// post stayed in Unseenet, or may be another's. An edit of a post that it replaced before that went out is no edit there.
func (e *Engine) firstVersion(a *article.Article) (first network.Place, isEdit bool) {
	for _, id := range slices.Backward(superseded(a)) {
		switch n := e.note(id); {
		case n.Import || n.Author != nil && *n.Author != a.Author:
		case n.Origin != "" && n.Author != nil:
			o, _ := e.origins.Get(n.Origin)
			return network.Place{ID: n.Origin, Author: o.Author, Thread: o.Thread}, true
		case n.Origin != "" || n.Settled && !n.Replaced:
			return first, true
		}
	}
	return first, false
}

// throughPortal takes one article as far as it can go.
func (e *Engine) throughPortal(ctx context.Context, s *submission, a *article.Article, p parcel) error {
	var unjoined error
	if !s.Sent && !e.note(s.ID).Sure && e.objection(*s, a) == "" {
		unjoined = e.ready(ctx)
	}
	if err := e.look(ctx); err != nil {
		return err
	}
	if !s.Sent && !e.note(s.ID).Sure && !e.handled(s.ID, s.Author) {
		if err := e.deliver(ctx, s, a, p, e.objection(*s, a), unjoined); err != nil || e.isUnsent(s.ID.String()) {
			return err
		}
	}
	e.settle(a)
	e.backlog = nil
	// Replies to any version are to the one message there.
	if first, _ := e.firstVersion(a); first.ID != "" {
		n := e.note(a.ID)
		n.First = first.ID
		e.putNote(a.ID, n)
	}
	return nil
}

// passedOverByPortal is the objection to a needless article.
const passedOverByPortal = "it is no longer to be passed on"

func (e *Engine) portalObjection(a *article.Article) string {
	switch p := e.o.Policy; {
	case e.needless(a):
		return passedOverByPortal
	case slices.Contains(e.manifest.Banned, a.Author):
		return "its key is banned from the group"
	case p.Refuses != nil && p.Refuses(a.Author):
		return "its key is refused by the gateway's operator"
	case e.o.Now().Sub(a.Date) > e.manifest.Retention:
		return "it expired in the group while it waited"
	}
	return ""
}

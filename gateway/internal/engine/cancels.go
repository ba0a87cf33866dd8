package engine

import (
	"context"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// Headers of our own on a cancel, which others ignore (UN-RFC 0000 section 5).
const (
	// cancelledOrigin has the origin pair, which the node drops with the article.
	cancelledOrigin = "Cancelled-Origin"
	// optedOut has a hash of an author who has opted out, for the group's other gateways.
	optedOut = "Cancelled-Author"
)

// The reasons, which are a cancel's text.
const (
	byAuthor    = "Deleted by its author."
	bySource    = "Removed at its source."
	byModerator = "Removed by a moderator at its source."
	byNext      = "Replaced by its author's next reaction."
	tooMany     = "Changed too often at its source."
	byOptOut    = "Its author has asked not to be gatewayed."
	byOperator  = "Removed by the gateway's operator."
	byOwner     = "Cancelled by the group's owner."
)

// withdraw keeps a message out of the group, and has every import of it cancelled by turns that begin at from.
// Its edits go with it. Its reactions need no cancel: nodes drop them (UN-RFC 0048 section 6.2).
func (e *Engine) withdraw(id, why string, from time.Time) {
	o, _ := e.origins.Get(id)
	e.dequeue(id, &o)
	o.Gone = why
	e.putOrigin(id, o)
	e.watched.Delete(id)
	for _, target := range o.Articles {
		n := e.note(target)
		// One that the node has long let expire needs no cancel.
		expired := e.manifest != nil && e.o.Now().Sub(n.Seen) > e.manifest.Retention+dateStep
		// In an open group a portal's gateway is an author like any other.
		theirs := e.o.Portal && n.Author != nil && *n.Author != e.o.Node.Key() && !e.manifest.Moderates(e.o.Node.Key())
		if n.Cancelled || expired || theirs || e.cancels.Has(target.String()) && !from.IsZero() {
			continue
		}
		c := cancel{Target: target, Origin: id, Why: why, From: from}
		if why == byOptOut {
			c.OptOut = e.markOf(o.Author)
		}
		e.cancels.Put(target.String(), c)
	}
	edits, _ := e.sequels.Get(editsKey(id, o.Author))
	for _, edit := range edits.IDs {
		if o, _ := e.origins.Get(edit); o.Gone == "" {
			e.withdraw(edit, why, from)
		}
	}
}

// person is the one form of an author. One that the network does not know stands as it is.
func (e *Engine) person(author string) string {
	if person, err := e.o.Source.Person(author); err == nil {
		return person
	}
	return author
}

// maxMarks are remembered, since each import asks twice whether its author has opted out.
const maxMarks = 256

func (e *Engine) markOf(author string) string {
	mark, known := e.authorMarks.Get(author)
	if !known {
		mark = markOf(e.name, e.person(author))
		e.authorMarks.Add(author, mark)
	}
	return mark
}

func markOf(group, author string) string {
	sum := keys.Hash("UNSEENET-BOX-GATEWAY-OPT-OUT-1", []byte(group+"\x00"+author))
	return keys.B32(sum[:20])
}

func (e *Engine) optOut(mark string, out optOut, from time.Time) {
	for id, o := range e.origins.All() {
		if !o.Export && o.Author != "" && e.markOf(o.Author) == mark {
			out.Author = e.person(o.Author)
			e.withdraw(id, byOptOut, from)
		}
	}
	e.optOuts.Put(mark, out)
}

func (e *Engine) cancelDue(ctx context.Context) error {
	for _, c := range e.cancels.All() {
		if !e.reached(e.turn(e.stamped(c.From))) {
			continue
		}
		if err := e.cancel(ctx, c); err != nil {
			return fmt.Errorf("cancelling an import: %w", err)
		}
	}
	return nil
}

func (e *Engine) cancel(ctx context.Context, c cancel) error {
	key, old := c.Target.String(), c.Signed != nil
	if !old {
		draft := article.Draft(e.o.Group, e.o.Now(), c.Why,
			article.Header{Name: "Control", Value: "cancel " + key},
			article.Header{Name: cancelledOrigin, Value: e.profile.Network + " " + c.Origin})
		if c.OptOut != "" {
			draft = draft.With(optedOut, c.OptOut)
		}
		a, err := e.sign(ctx, draft)
		if err != nil {
			return err
		}
		c.Signed = a.Raw
		e.cancels.Put(key, c)
	}
	a, err := article.Reread(c.Signed)
	if err != nil {
		return err
	}
	if err := e.commit(); err != nil {
		return err
	}
	if err := e.look(ctx); err != nil || !e.cancels.Has(key) {
		return err
	}
	switch err := e.o.Node.Post(ctx, a.Raw); {
	case err == nil:
		e.state.Cancelled++
		e.learnCancel(a, c.Target)
	case old && e.outdated(a, err):
		c.Signed = nil
		return e.cancel(ctx, c)
	case final(err):
		if err := e.look(ctx); err != nil {
			return err
		}
		e.cancels.Delete(key)
		e.setAside(aside{Aside: Aside{ID: key, Why: "the node refuses to cancel it: " + err.Error()}})
	default:
		return err
	}
	return nil
}

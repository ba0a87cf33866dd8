package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// exportDue sends and approves what this gateway's turn has come for: each author's in order, and parents first.
func (e *Engine) exportDue(ctx context.Context, sourceUp bool) error {
	var all []submission
	for _, s := range e.submissions.All() {
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b submission) int { return cmp.Compare(a.Serial, b.Serial) })
	for again := true; again; {
		var replies []submission
		behind := map[keys.Public]bool{}
		for _, s := range all {
			key := s.ID.String()
			switch {
			case !e.submissions.Has(key):
			case s.Sent:
				if err := e.export(ctx, s, sourceUp); err != nil {
					return err
				}
			case behind[s.Author] || !e.reached(later(e.exportTurn(s), e.yieldExports)):
				behind[s.Author] = true
			case slices.ContainsFunc(s.Parents, e.isUnsent):
				replies = append(replies, s)
			default:
				if err := e.export(ctx, s, sourceUp); err != nil {
					return err
				}
				// A limit that held this one may have run out before the author's next is looked at.
				behind[s.Author] = e.isUnsent(key) && s.Failing.IsZero()
			}
		}
		again, all = len(replies) < len(all) && len(replies) > 0, replies
	}
	return nil
}

func (e *Engine) isUnsent(id string) bool {
	s, waits := e.submissions.Get(id)
	return waits && !s.Sent
}

// export takes one submission as far as it can go (UN-RFC 0023 section 5.2).
func (e *Engine) export(ctx context.Context, s submission, sourceUp bool) error {
	key := s.ID.String()
	p, _ := e.parcels.Get(key)
	a, err := article.Reread(p.Raw)
	if err != nil {
		return errors.Join(err, e.commit())
	}
	// A node takes nothing that is dated over an hour ahead, and its clock may be behind ours.
	early := a.Date.Add(dateStep - article.MaxAhead)
	if done := s.Sent || e.o.Portal && e.note(s.ID).Sure; !done && e.objection(s, a) == "" && (!sourceUp || !e.reached(later(e.allowed(s.Author), e.turnIfAhead(s, early)))) {
		return nil
	}
	e.holdBack(ctx, e.exportTurn(s))
	if e.o.Portal {
		err = e.throughPortal(ctx, &s, a, p)
	} else {
		err = e.carry(ctx, &s, a, p)
	}
	if err != nil && e.loaded && e.submissions.Has(key) && !errors.Is(err, ErrNotAdmitted) {
		err = e.passOver(&s.Failing, err)
		e.submissions.Put(key, s)
	}
	return err
}

// carry does all that takes time before it looks at both sides, so that nothing slow lies between looking and sending.
func (e *Engine) carry(ctx context.Context, s *submission, a *article.Article, p parcel) error {
	var refusal, unjoined error
	wanted := e.objection(*s, a) == ""
	if wanted && !s.Sent {
		unjoined = e.ready(ctx)
	}
	// The approval is signed first and posted last: it shows whether the node would take the author's key.
	if p.Approved == nil && (wanted || s.Sent) {
		if err := e.clock(); err != nil {
			return err
		}
		if p.Approved, refusal = e.o.Node.Approve(ctx, a); refusal != nil && !e.hopeless(a, refusal) {
			return fmt.Errorf("approving an export: %w", refusal)
		}
		e.parcels.Put(s.ID.String(), p)
	}
	if err := e.look(ctx); err != nil {
		return err
	}
	if e.handled(s.ID, s.Author) {
		e.settle(a)
		return nil
	}
	if !s.Sent {
		why := e.objection(*s, a)
		switch {
		case why != "":
		case refusal != nil:
			why = "the node would not take it: " + refusal.Error()
		case !wanted: // the manifest has just changed in its favour
			return e.carry(ctx, s, a, p)
		}
		if err := e.deliver(ctx, s, a, p, why, unjoined); err != nil || !s.Sent {
			return err
		}
	}
	if refusal == nil {
		refusal = e.o.Node.Post(ctx, p.Approved)
	}
	return e.approved(ctx, *s, a, refusal)
}

// ready fails unless the gateway may write in the source. In a long pass it lists again, which shows one that has closed.
func (e *Engine) ready(ctx context.Context) error {
	if e.o.Now().Sub(e.listed) > roundTime {
		if err := e.list(ctx); err != nil {
			return err
		}
	}
	return e.o.Source.Join(ctx)
}

// hopeless tells whether the node will never take an author's article. The signature covers its Date, so an old one stays old.
func (e *Engine) hopeless(a *article.Article, err error) bool {
	reason := article.ReasonOf(err)
	return final(err) || reason == article.Ripening || reason == article.Postage ||
		reason == article.Date && e.o.Now().Sub(a.Date) > manifest.Day/2
}

// turnIfAhead begins the turns anew for a submission that came too early to be sent.
func (e *Engine) turnIfAhead(s submission, early time.Time) time.Time {
	if early.After(s.Seen) {
		return e.turn(early)
	}
	return early
}

// deliver sets Sent once the other network has the message, by whichever gateway. With a why it refuses.
func (e *Engine) deliver(ctx context.Context, s *submission, a *article.Article, p parcel, why string, unjoined error) error {
	// What may have gone out is looked for even if it is refused now, so that it is on record.
	if why == "" || p.Prepared != nil {
		there, err := e.findExport(ctx, a, p)
		if err != nil {
			return err
		}
		if there != nil {
			e.sent(s, a, *there)
			return nil
		}
	}
	if why != "" {
		e.refuse(*s, a, why)
		return nil
	}
	if !e.reached(later(e.exportTurn(*s), later(e.yieldExports, e.allowed(s.Author)))) {
		return nil // what was just read has moved the turn
	}
	if no, readOnly := errors.AsType[network.ReadOnly](unjoined); readOnly {
		e.refuse(*s, a, no.Why)
		return nil
	} else if unjoined != nil {
		return fmt.Errorf("waiting for leave to write in the source: %w", unjoined)
	}
	place, err := e.sendParcel(ctx, a, p)
	if _, stale := errors.AsType[network.Stale](err); stale {
		p.Prepared = nil
		place, err = e.sendParcel(ctx, a, p)
	}
	if no, refused := errors.AsType[network.Refused](err); refused {
		e.refuse(*s, a, e.profile.Network+" does not take it: "+line(no.Why, maxWhy))
		return nil
	} else if err != nil {
		return fmt.Errorf("sending an export: %w", err)
	}
	e.marks.ours = append(e.marks.ours, a.ID.String())
	e.sent(s, a, network.Message{Place: place, Time: e.o.Now(), Exported: a.ID.String()})
	return nil
}

func (e *Engine) sendParcel(ctx context.Context, a *article.Article, p parcel) (network.Place, error) {
	untried := p.Prepared == nil || p.Declined
	if p.Prepared == nil {
		first, _ := e.firstVersion(a)
		prepared, err := e.o.Source.Prepare(ctx, network.Outgoing{
			ID: a.ID, Author: a.Author, From: a.Get("From"), Subject: a.Get("Subject"), Body: a.Body,
			Chat: isChat(a), Markdown: isMarkdown(a), Reply: a.Has("References"), Parents: e.places(a), Edits: first,
			Date: a.Date, Expires: expiresOf(a), Now: e.o.Now(),
		})
		if err != nil {
			return network.Place{}, err
		}
		p.Prepared = prepared.Bytes
	}
	if p.Declined = false; untried {
		e.parcels.Put(a.ID.String(), p)
	}
	place, err := e.sendOut(ctx, network.Prepared{Bytes: p.Prepared, Untried: untried})
	if p.Declined = untried && (errors.As(err, new(network.Declined)) || errors.As(err, new(network.Later))); p.Declined {
		e.parcels.Put(a.ID.String(), p)
	}
	return place, err
}

// places gives those of an article's references that are known on the other network.
func (e *Engine) places(a *article.Article) (places []network.Place) {
	for _, reference := range shortened(a.References()) {
		n, _ := e.notes.Get(reference)
		id := cmp.Or(n.First, n.Origin)
		if o, ok := e.origins.Get(id); ok && id != "" && e.isHere(o) {
			places = append(places, network.Place{ID: id, Author: o.Author, Thread: o.Thread})
		} else if _, isID := article.ParseID(reference); isID && e.profile.KeepsIDs {
			places = append(places, network.Place{ID: reference})
		}
	}
	return places
}

func (e *Engine) sent(s *submission, a *article.Article, there network.Message) {
	n := e.note(a.ID)
	n.Author, n.Subject, n.Origin, n.Sure = &a.Author, line(a.Get("Subject"), network.MaxSubject), there.ID, true
	e.putNote(a.ID, n)
	e.putOrigin(there.ID, origin{Author: there.Author, Thread: there.Thread, Time: there.Time, Export: true, Articles: []article.ID{a.ID}})
	e.record(a.ID, n)
	e.count(s.Author)
	if there.Author == e.profile.Host {
		e.state.Exported++
	}
	s.Sent, s.Failing = true, time.Time{}
	e.submissions.Put(s.ID.String(), *s)
}

// approved acts on the node's answer to an approval.
func (e *Engine) approved(ctx context.Context, s submission, a *article.Article, answer error) error {
	switch {
	case answer == nil:
		e.settle(a)
	case e.hopeless(a, answer):
		if err := e.look(ctx); err != nil || e.note(s.ID).Settled {
			return err
		}
		e.refuse(s, a, "it was passed on to "+e.profile.Network+", but the node will not have it: "+answer.Error())
	default:
		return fmt.Errorf("approving an export: %w", answer)
	}
	return nil
}

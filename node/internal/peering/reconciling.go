package peering

import (
	"context"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/reconcile"
)

// reconcileTries is how often reconciling may fail before NEWNEWS goes on without it.
const reconcileTries = 3

// reconcileIfDue reconciles at start and then daily, which covers the first pull
// and any long absence (UN-RFC 0040 section 6).
func (p *puller) reconcileIfDue(ctx context.Context) error {
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	if _, ok := c.Capability("UNSEENET-RECONCILE"); !ok || !p.overdue(p.reconcileAt) {
		return nil
	}
	err = p.reconcile(ctx)
	if err == nil {
		p.troubles.over(reconciling)
		p.reconcileAt, p.reconcileFailures = p.node.Now().Add(p.dice.about(day)), 0
		return nil
	}
	p.hangUp()
	if errors.Is(err, errDoubt) || errors.Is(err, onntp.ErrTorDown) {
		return err
	}
	if p.tally.accepted == 0 {
		p.reconcileFailures++
	}
	if p.reconcileFailures < reconcileTries && !errors.Is(err, errWasteful) {
		return err
	}
	p.troubles.report(ctx, reconciling, err)
	p.reconcileAt, p.reconcileFailures, p.tally.wasted = p.node.Now().Add(p.dice.about(day/4)), 0, 0
	return nil
}

// reconcile acts on each round before the next, so one that is cut short has less to do when it is begun again.
func (p *puller) reconcile(ctx context.Context) error {
	offers := &stream{link: link{peer: p.peer}}
	defer offers.hangUp()
	var offerErr error
	for walk, rounds := reconcile.NewWalk(p.node.Judge.CarriedKeys(), p.node.Judge.KeyRanges()), 0; !walk.Done(); rounds++ {
		if rounds > 0 && rounds%reconcile.MaxRounds == 0 {
			p.hangUp() // a peer may allow no more on one connection
		}
		c, err := p.connect(ctx)
		if err != nil {
			return err
		}
		found, err := walk.Round(askOn(c))
		if err != nil {
			return err
		}
		wanted := p.wantedNow()
		if err := p.fetch(ctx, slices.DeleteFunc(found.Theirs, func(id article.ID) bool { return !wanted(id) })); err != nil {
			return err
		}
		// What the peer will not take now is found again next time.
		if offerErr == nil && p.source == nil {
			if offerErr = offerManifests(ctx, offers, found.Ours); offerErr != nil {
				p.troubles.report(ctx, pushing, offerErr)
			}
		}
	}
	return nil
}

func askOn(c *onntp.Client) reconcile.Ask {
	return func(request []byte, use func(line string) error) error {
		if err := errors.Join(c.Send("XUN-RECONCILE"), c.SendBlock(request)); err != nil {
			return err
		}
		if _, err := c.Expect(295); err != nil {
			return err
		}
		return c.ReadLines(reconcile.MaxAnswerLines, use)
	}
}

// offerManifests offers those that are still current, now that the peer's were
// fetched. One that waits out its random delay in the queue is left to that.
func offerManifests(ctx context.Context, s *stream, ids []article.ID) error {
	for part := range slices.Chunk(ids, batchSize) {
		var batch []*offer
		for _, id := range part {
			o, err := s.describe(id)
			if err != nil {
				return err
			}
			if o == nil || !s.Groups.Match(o.Group) {
				continue
			}
			now := s.node.Now()
			queued := o.Seq > s.startSeq && s.ownTime(o, o.Received, now).After(now)
			if group, err := s.node.Store.Group(o.Group); err == nil && group.Manifest == id && !queued {
				batch = append(batch, o)
			}
		}
		if len(batch) == 0 {
			continue
		}
		if _, err := s.open(ctx); err != nil {
			s.hangUp()
			return err
		}
		// A partial peer lacks the rest of the key space by choice.
		if batch = slices.DeleteFunc(batch, func(o *offer) bool { return !s.carried.Has(o.Group) }); len(batch) == 0 {
			continue
		}
		if _, err := s.send(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

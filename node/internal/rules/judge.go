// Package rules is the one way into a node's store: it decides what is taken,
// what that withdraws, and what is kept past its window.
//
// Checks come in the order of the first implementation, so that an article with
// two faults is refused with the word that its clients expect.
package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"unseenet-box/internal/article"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Options are what a Judge works with.
type Options struct {
	Store    *store.Store
	Settings *settings.Settings
	Now      func() time.Time
	Clock    clock.Belief
	Log      *slog.Logger
}

// Judge applies a node's rules. It is safe for use from many goroutines.
type Judge struct {
	store    *store.Store
	settings *settings.Settings
	now      func() time.Time
	clock    clock.Belief
	log      *slog.Logger

	// inHand counts the octets of articles that are parsed and not yet judged.
	inHand    *semaphore.Weighted
	signers   *keys.Verifier
	manifests *manifestCache
	proofs    *proofs
	lists     *hierarchies
	carrying  carrying
	stopped   stopped
	early     *early
	missing   *missing
	letGo     letGo
	behind    stragglers

	blobsWanted chan struct{}
	roomWanted  chan struct{}
}

// Ours to tune. Parsed, the worst article takes ten times its size.
const (
	maxInHand = 2 << 20
	maxRound  = 256 << 10
)

// New makes a Judge.
func New(o Options) *Judge {
	j := &Judge{
		store: o.Store, settings: o.Settings, now: o.Now, clock: clock.OrBelieved(o.Clock), log: o.Log,
		inHand:      semaphore.NewWeighted(maxInHand),
		signers:     keys.NewVerifier(),
		manifests:   newManifestCache(),
		proofs:      newProofs(),
		lists:       newHierarchies(o.Settings.Carries.RootList),
		early:       &early{},
		missing:     newMissing(),
		behind:      newStragglers(),
		blobsWanted: make(chan struct{}, 1),
		roomWanted:  make(chan struct{}, 1),
	}
	j.startCarrying()
	return j
}

// Origin is where articles come from.
type Origin struct {
	// Peer is set for what is pushed or pulled, with or without authentication.
	Peer bool
	// Name is the configured peer's, if it is known.
	Name string
	// Pulled articles have nobody waiting for them, and are synced on the store's timer.
	Pulled bool
	// Staged are the blobs that a poster has uploaded, by ID.
	Staged map[string][]byte
	// Posted is set for a POST, by which an article enters the network.
	Posted bool
	// trial keeps an article from being stored or held: see Try.
	trial bool
}

// offer is an article on its way in.
type offer struct {
	raw     []byte
	from    Origin
	decided bool
	verdict error
}

func (o *offer) decide(verdict error) { o.decided, o.verdict = true, verdict }

// Accept judges articles and stores the good ones, in order. Each result is nil,
// for stored and synced, or an *article.Refusal. Only the reason Later means
// that the sender should try again. Accept keeps nothing that it is given.
func (j *Judge) Accept(ctx context.Context, from Origin, raws ...[]byte) []error {
	return j.Begin(ctx, from, raws...)()
}

// Begin is Accept up to the sync. finish waits for that and gives the results, on any goroutine.
func (j *Judge) Begin(ctx context.Context, from Origin, raws ...[]byte) (finish func() []error) {
	offers := make([]*offer, len(raws))
	for i, raw := range raws {
		offers[i] = &offer{raw: raw, from: from}
	}
	for open := offers; len(open) > 0; {
		open = j.round(ctx, open)
	}
	verdicts := make([]error, len(offers))
	for i, o := range offers {
		verdicts[i] = o.verdict
	}
	// "Duplicate" lets a sender forget the article, just as taking it does.
	acknowledges := func(verdict error) bool { return verdict == nil || article.ReasonOf(verdict) == article.Duplicate }
	return func() []error {
		if from.Pulled || !slices.ContainsFunc(verdicts, acknowledges) {
			return verdicts
		}
		failure := j.verdictOf(j.store.Sync())
		for i, verdict := range verdicts {
			if acknowledges(verdict) {
				verdicts[i] = cmp.Or(failure, verdict)
			}
		}
		return verdicts
	}
}

// Doubt is the refusal that every article gets while the clock is in doubt, or else nil.
func (j *Judge) Doubt() error {
	if j.clock.Believed() {
		return nil
	}
	return article.Refuse(article.Later, "this node's clock is in doubt; try again when it has been set or confirmed")
}

// round judges some of the first offers, and gives those that are still open.
// Proofs are checked between rounds, with neither the store nor memory held.
func (j *Judge) round(ctx context.Context, offers []*offer) []*offer {
	if doubt := j.Doubt(); doubt != nil {
		for _, o := range offers {
			o.decide(doubt)
		}
		return nil
	}
	count, octets := 0, int64(0)
	for ; count < len(offers) && octets < maxRound; count++ {
		octets += int64(min(len(offers[count].raw), article.MaxSize))
	}
	if err := j.inHand.Acquire(ctx, octets); err != nil {
		for _, o := range offers {
			o.decide(j.verdictOf(err))
		}
		return nil
	}
	claims, released := func() ([]*claim, []*offer) {
		defer j.inHand.Release(octets)
		return j.admitInOrder(j.readAll(offers[:count]))
	}()
	j.proofs.settle(ctx, claims)
	var open []*offer
	for _, o := range append(released, offers...) {
		if !o.decided {
			open = append(open, o)
		}
	}
	return open
}

// admitInOrder stops at the first article that needs a proof checked, since those
// after it may depend on it. Other keys' chains do not, and go to all cores with it.
func (j *Judge) admitInOrder(candidates iter.Seq[*candidate]) (claims []*claim, released []*offer) {
	for c := range candidates {
		if c.decided || len(claims) > 0 && !c.isChain() {
			continue
		}
		now := j.now()
		err := j.admit(c, now)
		if unproven, ok := errors.AsType[*claim](err); ok {
			unproven.offer = c.offer
			claims = append(claims, unproven)
			continue
		}
		if c.decide(j.verdictOf(err)); err == nil {
			j.log.Debug("accepted", "article", c.ID, "group", c.Group)
			j.noteTaken(c, now)
			released = append(released, j.early.release(c, now)...)
			released = append(released, j.settledBy(c)...)
		}
		j.behind.note(c, now)
	}
	return claims, released
}

// verdictOf turns trouble on our side into a request to try again.
func (j *Judge) verdictOf(err error) error {
	switch {
	case err == nil || article.ReasonOf(err) != "":
		return err
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return article.Refuse(article.Later, "the node is busy or stopping; try again")
	case errors.Is(err, store.ErrFull):
		return j.putOffForRoom(err)
	}
	j.log.Error("an article could not be stored, and is put off; check the disk", "error", err)
	return article.Refuse(article.Later, "this node cannot store articles just now; try again later")
}

// update makes a change that is on the disk when it returns.
func (j *Judge) update(change func(*store.Tx) error) error {
	if err := j.store.Update(change); err != nil {
		return fmt.Errorf("changing the store: %w", err)
	}
	return j.store.Sync()
}

// absent tells whether a look-up found nothing, as opposed to failing.
func absent(err error) bool { return errors.Is(err, store.ErrNotFound) }

func forbid(detail string) error    { return article.Refuse(article.Permission, detail) }
func malformed(detail string) error { return article.Refuse(article.Syntax, detail) }

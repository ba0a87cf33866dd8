package rules

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/store"
)

// choiceSubject's one fact has the operator's choice of groups as its item, and since when it has stood.
const choiceSubject = "choice"

const (
	// shedAfter is the time in which a mistake in the settings can be put right at no cost.
	shedAfter = 30 * manifest.Day
	// chainsFor is how long a chain outside KeyRanges is held. It is fetched again if it is needed.
	chainsFor = 30 * manifest.Day
	shedPage  = 128
)

// Shed removes the groups that the node has stopped carrying (UN-RFC 0055 section 3.4), once the
// choice has stood for a while, or at once if pressed for room. It leaves nothing in the history,
// so they can come back, and spares what others may not have: local groups, groups whose manifest
// was posted or imported here, and all of an archive. It also ends lapsed needs and announcements.
func (j *Judge) Shed(ctx context.Context, pressed bool) error {
	if !j.clock.Believed() {
		return nil
	}
	j.refreshMandatory()
	j.loadNeeds()
	var narrowed bool
	var since time.Time
	if err := j.store.Update(func(tx *store.Tx) (err error) {
		since, narrowed, err = j.noteChoice(tx)
		return errors.Join(err, j.releaseStale(tx))
	}); err != nil {
		return err
	}
	if !narrowed || j.Archives() || !pressed && j.now().Sub(since) < shedAfter {
		return nil
	}
	return errors.Join(j.shedOrdinary(ctx), j.shedKeyBound(ctx))
}

// noteChoice tells since when the settings have left out what they leave out now, if anything.
func (j *Judge) noteChoice(tx *store.Tx) (since time.Time, narrowed bool, err error) {
	c := j.settings.Carries
	narrowed = c.Groups != wildmat.All || c.Partial || j.settings.Excludes != ""
	choice := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q %q", c.Groups, c.Partial, c.Prefixes, j.settings.Excludes, j.lists.root)))
	facts, err := tx.Facts(choiceSubject)
	if err != nil {
		return since, false, err
	}
	for _, fact := range facts {
		if fact.Item == choice {
			seconds, err := decode[int64](fact.Value)
			return time.Unix(seconds, 0), true, err
		}
		if err := tx.DeleteFact(choiceSubject, fact.Item); err != nil {
			return since, false, err
		}
	}
	if since = j.now(); narrowed {
		err = tx.PutFact(store.Fact{Subject: choiceSubject, Item: choice, Value: encode(since.Unix())})
	}
	return since, narrowed, err
}

func (j *Judge) shedOrdinary(ctx context.Context) error {
	for after := ""; ctx.Err() == nil; {
		groups, err := j.store.Groups(after, shedPage)
		if err != nil || len(groups) == 0 {
			return err
		}
		after = groups[len(groups)-1].ID
		if err := j.store.Update(func(tx *store.Tx) (err error) {
			for _, g := range groups {
				if err == nil && !j.Carries(g.ID) {
					err = removeUnlessOurs(tx, g.ID)
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (j *Judge) shedKeyBound(ctx context.Context) error {
	for _, rest := range j.otherRanges() {
		for more := true; more && ctx.Err() == nil; {
			items, err := j.store.KeyBound(rest, shedPage+1)
			if err != nil {
				return err
			}
			if more = len(items) > shedPage; more {
				rest.Lower, items = items[shedPage].Key, items[:shedPage]
			}
			if err := j.store.Update(func(tx *store.Tx) error { return j.shedItems(tx, items) }); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (j *Judge) shedItems(tx *store.Tx, items []store.Item) error {
	for _, item := range items {
		e, err := tx.Entry(item.Manifest)
		recentChain := manifest.KeyBoundName(e.Group) == manifest.RipeName && j.now().Sub(e.Received) < chainsFor
		if err == nil && !recentChain && !j.carrying.needs.has(e.Group, j.now()) {
			err = removeUnlessOurs(tx, e.Group)
		}
		if store.UnlessNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func removeUnlessOurs(tx *store.Tx, group string) error {
	g, err := tx.Group(group)
	if err != nil || g.Local {
		return store.UnlessNotFound(err)
	}
	if _, err := tx.Fact(ownSubject, group); !absent(err) {
		return err
	}
	// An import does not say where a group came from, and there may be no other copy.
	if current, err := tx.Article(g.Manifest); err != nil || current.Source == "" {
		return store.UnlessNotFound(err)
	}
	return tx.RemoveGroup(group)
}

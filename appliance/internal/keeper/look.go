package keeper

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	day = manifest.Day
	// lookEvery is short for the sake of a box that was off, whose oldest posts expire soon after it has pulled them.
	lookEvery = 15 * time.Minute
	// A search asks for what the node does not hold, which may take it to its sources.
	searchEvery, worriedSearchEvery = 7 * day, day
	// lookLimit bounds one look, which may fetch a whole quota of posts.
	lookLimit = 10 * time.Minute
	// firstLifetime is a new identity's (UN-RFC 0029 section 4.1).
	firstLifetime = 60 * day
)

// looks is what one look leaves for the next, in memory alone.
type looks struct {
	nextSearch time.Time
	// docked is set during a look for a docking, which asks about all the key's groups itself.
	docked bool
	// inbox is the group as it was when all in it had been dealt with.
	inbox onntp.Group
	// expiredSince is when the inbox was first found to have expired.
	expiredSince time.Time
	// registrars gives the last article that was read in each.
	registrars map[string]int64
	// chain is the ripe@ manifest that was last taken in.
	chain article.ID
}

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { k.ripenAll(ctx) })
	for tick := time.Tick(time.Minute); ctx.Err() == nil; {
		k.tend(ctx)
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

// tend looks at those whose moment has come. Each has moments of its own, so that
// what the node asks its sources does not link them (UN-RFC 0029 section 11).
func (k *Keeper) tend(ctx context.Context) {
	for _, id := range k.all() {
		_ = k.with(ctx, id.key, func(ctx context.Context, id *identity) error { // it was forgotten just now
			now, _ := k.o.Clock()
			if id.nextLook.Load() == nil {
				id.nextLook.Store(new(k.about(now, lookEvery).Add(-lookEvery / 2)))
			}
			if due(*id.nextLook.Load(), now, lookEvery) {
				k.look(ctx, id)
			}
			return nil
		})
	}
}

// NextLook is the first moment of any identity, or zero.
func (k *Keeper) NextLook() (next time.Time) {
	for _, id := range k.all() {
		if at := id.nextLook.Load(); at != nil && (next.IsZero() || at.Before(next)) {
			next = *at
		}
	}
	return next
}

// about draws a moment from half a period to one and a half after now.
func (k *Keeper) about(now time.Time, period time.Duration) time.Time {
	wait, _ := keybound.Wait(k.o.Random, period)
	return now.Add(period/2 + wait)
}

// due is also true of a moment that was drawn for a longer period, or before the clock went back.
func due(moment, now time.Time, period time.Duration) bool {
	return !now.Before(moment) || moment.Sub(now) > 2*period
}

// look brings all that is kept of an identity up to the node. A failure is noted, and the next look tries again.
func (k *Keeper) look(ctx context.Context, id *identity) {
	limited, stop := context.WithTimeout(ctx, lookLimit)
	defer stop()
	now, believed := k.o.Clock()
	id.nextLook.Store(new(k.about(now, lookEvery)))
	c, err := k.o.Connect(limited)
	if err != nil {
		return // the page says why the node is down
	}
	defer c.Close()
	if err := k.lookThrough(limited, c, id, now, believed); err != nil && ctx.Err() == nil && !errors.Is(err, ErrNotKept) {
		k.o.Log.Warn("the keeper could not look after an identity, and will try again; if this goes on, check the node and the card", "error", err)
	}
}

func (k *Keeper) lookForDocking(ctx context.Context, id *identity) {
	id.looks.docked = true
	k.look(ctx, id)
	id.looks.docked = false
}

func (k *Keeper) lookThrough(ctx context.Context, c *onntp.Client, id *identity, now time.Time, believed bool) error {
	// It is made at each look, so that a backup without it does no harm.
	unwritable := machine.MakeFolder(id.shelf.dir)
	served, confirmed, err := k.askManifests(c, id, now)
	if err != nil {
		return err
	}
	removed, err := askRemoved(c, k.entryOf(id), served, now)
	if err != nil {
		return err
	}
	// What follows must be done on a full card too.
	unsaved := k.change(id, func(e *entry) { e.note(served, removed) })
	if inbox := served[manifest.InboxName]; inbox != nil {
		id.looks.expiredSince = time.Time{}
		err = k.collect(c, id, inbox)
	} else {
		err = k.mindMissingInbox(id, slices.Contains(removed, manifest.InboxName), now, believed && confirmed)
	}
	return errors.Join(unwritable, unsaved, err, k.lookAtNames(c, id), k.takePublished(ctx, id, served[manifest.RipeName]))
}

// askManifests gives what the node serves, by name. confirmed is set if the network was asked too.
func (k *Keeper) askManifests(c *onntp.Client, id *identity, now time.Time) (served map[string]*manifest.Manifest, confirmed bool, err error) {
	e, period := k.entryOf(id), searchEvery
	worried := e.worried(now) || k.ended(id) && id.shelf.taken() > 0
	if worried {
		period = worriedSearchEvery
	}
	if id.looks.nextSearch.IsZero() {
		id.looks.nextSearch = k.about(now, worriedSearchEvery)
	}
	search := due(id.looks.nextSearch, now, period)
	var groups []string
	for _, name := range manifest.KeyBoundNames() {
		if (search || id.looks.docked || now.Before(e.Groups[name])) && !slices.Contains(e.Removed, name) {
			groups = append(groups, manifest.GroupID(name, id.key))
		}
	}
	if search {
		id.looks.nextSearch, id.looks.inbox = k.about(now, period), onntp.Group{}
	}
	if len(groups) == 0 {
		return nil, false, nil
	}
	var newest map[string][]byte
	if _, canAsk := c.Capability(onntp.NewestCapability); search && worried && canAsk {
		if newest, err = c.Newest(groups); err != nil && !errors.Is(err, onntp.ErrCutOff) {
			return nil, false, err
		}
		confirmed = err == nil
	} else {
		confirmed = search && !canAsk
	}
	own, err := c.Manifests(groups)
	served = map[string]*manifest.Manifest{}
	for _, group := range groups {
		for _, raw := range [][]byte{own[group], newest[group]} {
			if m, err := keybound.Verified(raw, group); err == nil && m.Beats(served[m.Name]) {
				served[m.Name] = m
			}
		}
	}
	return served, confirmed, err
}

// worried tells whether a date has come so near that the node's word will not do: it may not carry the group, or be behind.
func (e entry) worried(now time.Time) bool {
	r, ok := e.groupsReminder(now)
	return ok && r.shown(now)
}

// askRemoved finds, among the known groups that are not served, those that their owner has ended (UN-RFC 0013).
func askRemoved(c *onntp.Client, e entry, served map[string]*manifest.Manifest, now time.Time) (removed []string, err error) {
	for name, expires := range e.Groups {
		if served[name] != nil || !now.Before(expires) {
			continue
		}
		if _, err := c.Group(manifest.GroupID(name, e.Key)); errors.Is(err, onntp.ErrRemoved) {
			removed = append(removed, name)
		} else if err != nil && !errors.Is(err, onntp.ErrNoGroup) {
			return nil, err
		}
	}
	return removed, nil
}

// note keeps the last date of a group that is not served, for the node may only lack it.
func (e *entry) note(served map[string]*manifest.Manifest, removed []string) {
	for name, m := range served {
		e.Groups[name] = m.Expires.UTC()
		e.InUse = e.InUse || m.Expires.Sub(m.Date) > firstLifetime+day
	}
	if ripe := served[manifest.RipeName]; ripe != nil {
		e.Published = keybound.ChainIn(ripe.Fields).Level()
	}
	for _, name := range removed {
		delete(e.Groups, name)
		e.Removed = append(e.Removed, name)
	}
}

// eachHeader gives a header of the selected group's articles, a page at a time. use may send commands.
func eachHeader(c *onntp.Client, header string, numbers onntp.Group, use func(number int64, value string) error) error {
	const page = 128
	type row struct {
		number int64
		value  string
	}
	for from := max(numbers.Low, 1); from > 0 && from <= numbers.High; from += page { // from wraps after the highest number there is
		var rows []row
		if err := c.Headers(header, from, from+min(page-1, numbers.High-from), func(number int64, value string) {
			rows = append(rows, row{number, strings.Clone(value[:min(len(value), onntp.MaxLine)])})
		}); err != nil {
			return err
		}
		for _, r := range rows {
			if err := use(r.number, r.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch gives nil for an article that has gone meanwhile, or is not what it should be.
func fetch(c *onntp.Client, which, group string) (*article.Article, error) {
	raw, err := c.Article(which)
	if err != nil && !errors.Is(err, onntp.ErrNoArticle) {
		return nil, err
	}
	if a, err := article.Read(raw); err == nil && a.Group == group {
		return a, nil
	}
	return nil, nil
}

package nostr

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/nostrevent"
)

const (
	pageSize = 500
	// leastCap is below the cap of any relay.
	leastCap = 10
	// maxPages ends a walk that a relay would feed for ever.
	maxPages = 20_000
	// year2038 is about where some relays stop understanding "until".
	year2038 = 2145916800
)

// stamp is what is kept of an event until it is wanted.
type stamp struct {
	at     int64
	id     string
	weight int
	// watched is false for an event outside the live subscription.
	watched bool
}

func stampOf(e nostrevent.Event) stamp { return stamp{e.CreatedAt, e.ID, weigh(e), e.Has("h")} }

func (a stamp) compare(b stamp) int {
	return cmp.Or(cmp.Compare(a.at, b.at), strings.Compare(a.id, b.id))
}

// sighting is a stamp with what tells the events of one second apart.
type sighting struct {
	stamp
	author string
	wanted bool
}

// walk goes through all that a relay has of a filter, newest first, holding one page at a time.
//
// A relay caps its pages at a size that it need not tell. So only an empty page ends a walk, and
// a page's oldest second, which may be cut short, is asked for again.
type walk struct {
	relay  *Relay
	filter nostrevent.Filter
	// floor is the oldest second. With pages, only so many are read.
	floor int64
	pages int
	// wanted may narrow the filter. Each event that passes is visited once, unverified.
	wanted func(nostrevent.Event) bool
	visit  func(stamp)

	// crowded are the seconds that may have more than the relay would give.
	crowded []int64
	// inclusive is set once the relay has shown that "until" takes its second in. Not all do.
	inclusive bool
	longest   int
}

func (w *walk) run(ctx context.Context) error {
	horizon := max(year2038, w.relay.now().Add(365*24*time.Hour).Unix())
	top := int64(math.MaxInt64) // the newest second that is not done
	for range cmp.Or(w.pages, maxPages) {
		page, err := w.page(ctx, w.filter, w.floor, top)
		if err != nil || len(page) == 0 {
			return err
		}
		oldest := slices.MinFunc(page, func(a, b sighting) int { return a.compare(b.stamp) }).at
		switch {
		case oldest > horizon:
			top = horizon
		case oldest < top:
			top = oldest
		default:
			if page, err = w.second(ctx, top, page); err != nil {
				return err
			}
			top--
		}
		for _, seen := range page {
			if seen.at > top && seen.wanted {
				w.visit(seen.stamp)
			}
		}
		if top < w.floor {
			return nil
		}
	}
	if w.pages > 0 {
		return nil
	}
	return w.relay.failed(errors.New("its list of the group has no end"))
}

// page gives the newest events from one second to another, both taken in.
func (w *walk) page(ctx context.Context, f nostrevent.Filter, from, to int64) ([]sighting, error) {
	asked := within(f, from, to)
	if w.inclusive && asked.Until != nil {
		asked.Until = &to
	}
	found, count, above := map[string]sighting{}, 0, false
	err := w.relay.query(ctx, asked, func(e nostrevent.Event) {
		count++
		above = above || e.CreatedAt > to
		w.note(found, e, from, to)
	})
	if err == nil && above && !w.inclusive {
		w.inclusive = true
		return w.page(ctx, f, from, to)
	}
	w.longest = max(w.longest, count)
	return slices.Collect(maps.Values(found)), err
}

// within asks for a second more at either end, for the relays that leave the ends out.
func within(f nostrevent.Filter, from, to int64) nostrevent.Filter {
	if f.Limit = pageSize; from > 1 {
		f.Since = new(from - 1)
	}
	if to < math.MaxInt64 {
		f.Until = new(to + 1)
	}
	return f
}

func (w *walk) note(found map[string]sighting, e nostrevent.Event, from, to int64) {
	if e.CreatedAt >= from && e.CreatedAt <= to && nostrevent.IsHex(e.ID) && nostrevent.IsHex(e.PubKey) && w.filter.Matches(e) {
		found[e.ID] = sighting{stampOf(e), e.PubKey, w.wanted == nil || w.wanted(e)}
	}
}

// second completes a page that holds nothing but one second, where time cannot page any further.
func (w *walk) second(ctx context.Context, at int64, page []sighting) ([]sighting, error) {
	if len(page) < max(leastCap, w.longest) {
		return page, nil
	}
	// A relay has more than a group's messages, so a question for anything shows whether the page was full.
	more := 0
	err := w.relay.query(ctx, nostrevent.Filter{Since: new(int64(1)), Limit: len(page) + 1}, func(nostrevent.Event) { more++ })
	if err != nil && !isDeclined(err) || more > len(page) && len(page) < pageSize {
		return page, err
	}
	found := map[string]sighting{}
	for _, seen := range page {
		found[seen.id] = seen
	}
	whole, err := w.byInventory(ctx, at, found)
	if err == nil && !whole {
		w.crowded = append(w.crowded, at)
		err = w.byParts(ctx, at, found)
	}
	return slices.Collect(maps.Values(found)), err
}

func (w *walk) byInventory(ctx context.Context, at int64, found map[string]sighting) (whole bool, err error) {
	document, err := w.relay.inform(ctx)
	if err != nil || !document.inventories {
		return false, err
	}
	f := within(w.filter, at, at)
	f.Limit = 0
	ids, whole, err := w.relay.inventory(ctx, f)
	if err != nil {
		return false, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return found[id].id != "" })
	return whole, w.relay.byID(ctx, ids, func(e nostrevent.Event) { w.note(found, e, at, at) })
}

// byParts asks for each kind, and each author that shows, alone. It cannot ask for the authors that do not.
func (w *walk) byParts(ctx context.Context, at int64, found map[string]sighting) error {
	const maxParts = 100
	var parts []nostrevent.Filter
	for _, kind := range w.filter.Kinds {
		parts = append(parts, nostrevent.Filter{Kinds: []int{kind}, Tags: w.filter.Tags})
	}
	authors := map[string]bool{}
	for i := 0; i < min(len(parts), maxParts); i++ { //nolint:intrange // parts grows
		page, err := w.page(ctx, parts[i], at, at)
		if err != nil {
			return err
		}
		slices.SortFunc(page, func(a, b sighting) int { return a.compare(b.stamp) })
		for _, seen := range page {
			if found[seen.id] = seen; !authors[seen.author] {
				authors[seen.author] = true
				parts = append(parts, nostrevent.Filter{Kinds: w.filter.Kinds, Tags: w.filter.Tags, Authors: []string{seen.author}})
			}
		}
	}
	return nil
}

package nostr

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

const (
	// maxQueue is how many events one round of a sweep finds, the oldest first.
	maxQueue = 20_000
	// deletionPages bounds the search of the whole relay for deletions that name no group.
	deletionPages = 10
	maxCrowded    = 100
)

// sweep finds the events since a time that were not given yet, without verifying any.
type sweep struct {
	floor int64
	// full compares with the cursor's sums, and in the end replaces them.
	full   bool
	sums   sums
	events int
	// settled are the heaps that are as the cursor has them.
	settled [heaps]bool
	queue   []stamp
	// resume is where the next round begins, if the queue could not hold all.
	resume *stamp
	faults []network.Message
}

// survey is one round of a sweep. It changes nothing if it fails.
func (s *Source) survey(ctx context.Context, sw sweep) (sweep, error) {
	l, after := &s.listing, sw.resume
	sw.queue, sw.resume = nil, nil
	trim := func() {
		slices.SortFunc(sw.queue, stamp.compare)
		if len(sw.queue) > l.room {
			sw.queue = sw.queue[:l.room]
			sw.resume = new(sw.queue[l.room-1])
		}
	}
	visit := func(st stamp) {
		mark := s.mark(st.id)
		if after == nil {
			sw.sums[st.heap()] += mark
			sw.events++
		}
		if sw.settled[st.heap()] || l.given.has(mark) || after != nil && st.compare(*after) <= 0 || sw.resume != nil && st.compare(*sw.resume) > 0 {
			return
		}
		if sw.queue = append(sw.queue, st); len(sw.queue) >= 2*l.room {
			trim()
		}
	}
	floor := sw.floor
	if after != nil {
		floor = after.at
	}
	group := walk{relay: s.relay, filter: s.listed(), floor: floor, visit: visit}
	if err := group.run(ctx); err != nil {
		return sweep{}, err
	}
	// A relay that will not be searched for these shows them by dropping what they delete.
	deletions := walk{
		relay: s.relay, filter: nostrevent.Filter{Kinds: []int{nostrevent.KindDeletion}},
		floor: floor, pages: deletionPages, wanted: mayDeleteHere, visit: visit,
	}
	if err := deletions.run(ctx); err != nil && !isDeclined(err) {
		return sweep{}, err
	}
	trim()
	if sw.full && after == nil {
		s.settle(&sw)
	}
	if sw.full { // at other times the subscription has told of them all
		for _, second := range group.crowded[:min(len(group.crowded), maxCrowded)] {
			sw.faults = append(sw.faults, crowded(second))
		}
	}
	return sw, nil
}

// settle drops from the queue what the cursor shows to have been given by an earlier run.
func (s *Source) settle(sw *sweep) {
	for heap, sum := range sw.sums {
		sw.settled[heap] = sum == s.listing.cursor.Sums[heap]
	}
	sw.queue = slices.DeleteFunc(sw.queue, func(st stamp) bool {
		if sw.settled[st.heap()] {
			s.listing.given.add(s.mark(st.id))
		}
		return sw.settled[st.heap()]
	})
	if !slices.Contains(sw.settled[:], false) {
		sw.resume = nil
	}
}

func (s *Source) mark(id string) uint64 { return mark(s.relay.options.Secret, id) }

// mayDeleteHere is a deletion that names no group, as NIP-09 writes it, and no kinds that are not imported.
func mayDeleteHere(e nostrevent.Event) bool {
	kinds := e.Values("k")
	return e.Kind == nostrevent.KindDeletion && !e.Has("h") && e.Has("e") &&
		(len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return kind == "9" || kind == "11" || kind == "1111" }))
}

func crowded(second int64) network.Message {
	at := clamped(second)
	return network.Message{
		Place: network.Place{ID: fmt.Sprint("second-", second)}, Time: at,
		Fault: "more messages may be dated " + at.Format(time.DateTime) + " UTC than the relay gives at once, so some may be missing; " +
			"its operator can raise its limit or turn NIP-77 on",
	}
}

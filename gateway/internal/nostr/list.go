package nostr

import (
	"bytes"
	"context"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
)

const (
	// overlap is how far before the last listing the next one looks, in case the subscription has died unnoticed.
	overlap = 10 * time.Minute
	// sweepEvery is the longest between full sweeps, and describeEvery between checks that the group is still public.
	sweepEvery    = 24 * time.Hour
	describeEvery = time.Hour
	// A full sweep that is owed waits sweepRest for every sweepUnit events of the last, so that a poor line is not filled with them.
	sweepUnit = 2000
	sweepRest = 10 * time.Minute
)

// listing is what List keeps between calls. All of it can be lost.
type listing struct {
	cursor cursor
	// last is the cursor of the last page, and lastGiven its events.
	last      []byte
	lastGiven []stamp
	given     recent
	sweep     *sweep
	room      int
	// unheard are events that the last look found before the subscription told of them.
	unheard []stamp

	described, looked, swept time.Time
	// owed is set when the subscription may have missed something.
	owed bool
	rest time.Duration
}

// List finds news in three ways, since an author can give an event any date: the live subscription, a look
// at the last minutes, and a full sweep at the start, after any gap in the subscription, and daily.
func (s *Source) List(ctx context.Context, cursor []byte, since time.Time) (network.Page, error) {
	l := &s.listing
	if l.last == nil || !bytes.Equal(cursor, l.last) {
		if cursor != nil {
			for _, st := range l.lastGiven { // one that is dated before since would not be found again
				s.watch.hear(st)
			}
		}
		*l = listing{cursor: parseCursor(cursor), last: bytes.Clone(cursor), room: l.room}
	}
	var err error
	switch {
	case l.sweep == nil:
		err = s.begin(ctx, since)
	case len(l.sweep.queue) == 0:
		err = s.advance(ctx, *l.sweep)
	}
	if err != nil {
		return network.Page{}, err
	}
	messages, err := s.give(ctx)
	if err != nil {
		return network.Page{}, err
	}
	if sw := l.sweep; len(sw.queue) == 0 && sw.resume == nil {
		if l.sweep = nil; sw.full {
			l.cursor.Sums = sw.sums
		}
	}
	if len(messages) > 0 {
		l.cursor.Serial++
	}
	l.last = l.cursor.bytes()
	return network.Page{Messages: messages, Cursor: bytes.Clone(l.last), More: l.sweep != nil}, nil
}

// passed also holds when the clock was set back.
func passed(now, then time.Time, wait time.Duration) bool { return now.Sub(then).Abs() >= wait }

func (s *Source) begin(ctx context.Context, since time.Time) error {
	l, now := &s.listing, s.relay.now()
	if passed(now, l.described, describeEvery) {
		if _, err := s.Describe(ctx); err != nil {
			return err
		}
		l.described = now
	}
	if !s.watch.isWhole() || s.watch.missed(l.unheard) {
		l.owed, l.unheard = true, nil
		// Where the relay allows no subscription, sweeps do its work.
		if err := s.subscribe(ctx); err != nil && !isDeclined(err) {
			return err
		}
	}
	sw := sweep{floor: max(0, since.Unix()), full: passed(now, l.swept, sweepEvery) || l.owed && passed(now, l.swept, l.rest)}
	if !sw.full {
		sw.floor = max(sw.floor, min(now.Unix(), l.looked.Unix())-int64(overlap.Seconds()))
	}
	if err := s.advance(ctx, sw); err != nil {
		return err
	}
	if l.looked = now; sw.full {
		l.swept, l.owed, l.rest = now, false, time.Duration(l.sweep.events/sweepUnit)*sweepRest
	}
	s.addHeard()
	return nil
}

func (s *Source) advance(ctx context.Context, sw sweep) error {
	sw, err := s.survey(ctx, sw)
	if err == nil {
		s.listing.sweep = &sw
	}
	return err
}

// addHeard puts what the subscription told of into the queue, and notes what it did not tell of.
func (s *Source) addHeard() {
	l, heard := &s.listing, s.watch.take()
	l.unheard = nil
	for _, st := range l.sweep.queue {
		if _, told := heard[st.id]; !told && !l.sweep.full && st.watched {
			l.unheard = append(l.unheard, st)
		}
		delete(heard, st.id)
	}
	for _, st := range heard {
		if !l.given.has(s.mark(st.id)) {
			l.sweep.queue = append(l.sweep.queue, st)
		}
	}
	slices.SortFunc(l.sweep.queue, stamp.compare)
}

// give fetches, verifies and converts the first of the queue. It changes nothing if it fails.
func (s *Source) give(ctx context.Context) ([]network.Message, error) {
	l, sw := &s.listing, s.listing.sweep
	ids := batch(sw.queue)
	events, err := s.relay.fetch(ctx, ids...)
	if err != nil {
		return nil, err
	}
	var messages []network.Message
	for _, id := range ids {
		if e := events[id]; s.listed().Matches(e) || mayDeleteHere(e) {
			if m, ok := convert(e, s.relay.now()); ok {
				messages = append(messages, m)
			}
		}
	}
	if err := s.relay.name(ctx, messages); err != nil {
		return nil, err
	}
	l.lastGiven, sw.queue = slices.Clone(sw.queue[:len(ids)]), sw.queue[len(ids):]
	for _, st := range l.lastGiven {
		if _, served := events[st.id]; served {
			l.given.add(s.mark(st.id))
		} else {
			sw.sums[st.heap()] -= s.mark(st.id) // should it come back, its heap will differ
		}
	}
	for _, fault := range sw.faults {
		if !l.given.has(s.mark(fault.ID)) {
			l.given.add(s.mark(fault.ID))
			messages = append(messages, fault)
		}
	}
	sw.faults = nil
	return messages, nil
}

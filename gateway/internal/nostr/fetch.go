package nostr

import (
	"context"
	"errors"
	"maps"
	"slices"

	"unseenet-box/internal/nostrevent"
)

const (
	batchSize = 100
	// batchWeight is the memory that a batch is chosen to take, and maxWeight what a relay can make it take.
	batchWeight = 2 << 20
	maxWeight   = 24 << 20
)

// weigh is about the memory that an event takes.
func weigh(e nostrevent.Event) int {
	weight := 400 + len(e.Content) + len(e.PubKey) + len(e.Sig)
	for _, tag := range e.Tags {
		weight += 24 + 16*cap(tag)
		for _, value := range tag {
			weight += len(value)
		}
	}
	return weight
}

// batch gives the ids of the first few stamps.
func batch(stamps []stamp) (ids []string) {
	weight := 0
	for _, s := range stamps {
		if weight += s.weight; len(ids) == batchSize || len(ids) > 0 && weight > batchWeight {
			break
		}
		ids = append(ids, s.id)
	}
	return ids
}

// byID hands over each of the events that the relay has, once and unverified.
// An answer may be capped, so an event counts as missing only after one that had nothing new.
func (c *client) byID(ctx context.Context, ids []string, each func(nostrevent.Event)) error {
	for some := range slices.Chunk(ids, batchSize) {
		missing := map[string]bool{}
		for _, id := range some {
			if nostrevent.IsHex(id) {
				missing[id] = true
			}
		}
		for before := 0; len(missing) != before && len(missing) > 0; {
			before = len(missing)
			err := c.query(ctx, nostrevent.Filter{IDs: slices.Sorted(maps.Keys(missing)), Limit: before}, func(e nostrevent.Event) {
				if missing[e.ID] {
					delete(missing, e.ID)
					each(e)
				}
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch gives the genuine events among ids (UN-RFC 0026 section 4.1), and tells the forged ones by a value without an ID.
func (c *client) fetch(ctx context.Context, ids ...string) (map[string]nostrevent.Event, error) {
	events, weight := map[string]nostrevent.Event{}, 0
	err := c.byID(ctx, ids, func(e nostrevent.Event) {
		if weight += weigh(e); weight <= maxWeight {
			events[e.ID] = e
		}
	})
	if err == nil && weight > maxWeight {
		err = c.failed(errors.New("it sends far larger events than it listed"))
	}
	if err != nil {
		return nil, err
	}
	for id, e := range events {
		if !e.Valid() {
			events[id] = nostrevent.Event{}
		}
	}
	return events, nil
}

// Serves verifies nothing: a relay that lies about having an event only keeps its import from being cancelled.
func (s *Source) Serves(ctx context.Context, ids []string) (served []string, err error) {
	if err := s.relay.byID(ctx, ids, func(e nostrevent.Event) { served = append(served, e.ID) }); err != nil {
		return nil, err
	}
	return served, nil
}

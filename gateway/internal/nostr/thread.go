package nostr

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

// target is an event as a reply names it. The author may be unknown.
type target struct{ id, kind, author string }

// placeOf keeps in Thread the event's kind and, for a comment, its root.
func placeOf(e nostrevent.Event) network.Place {
	thread := strconv.Itoa(e.Kind)
	if root := e.Value("E"); e.Kind == nostrevent.KindComment && nostrevent.IsHex(root) {
		kind, err := strconv.ParseUint(e.Value("K"), 10, 16)
		if err != nil {
			kind = nostrevent.KindThread
		}
		thread += " " + root + " " + strconv.FormatUint(kind, 10)
		if author := e.Value("P"); nostrevent.IsHex(author) {
			thread += " " + author
		}
	}
	return network.Place{ID: e.ID, Author: nostrevent.Npub(e.PubKey), Thread: thread}
}

// targets reads what placeOf wrote. What has no root is its own.
func targets(p network.Place) (root, parent target) {
	words := append(strings.Fields(p.Thread), "", "", "", "")
	author, _ := nostrevent.ParseNpub(p.Author)
	parent = target{p.ID, words[0], author}
	if words[1] == "" {
		return parent, parent
	}
	return target{words[1], words[2], words[3]}, parent
}

// answered gives the nearest of the parents that can be answered, or a Place without an ID.
// One that is known only from another gateway's article has to be fetched.
func (s *Source) answered(ctx context.Context, parents []network.Place) (network.Place, error) {
	for _, p := range slices.Backward(parents) {
		if p.Thread != "" {
			return p, nil
		}
		events, err := s.relay.fetch(ctx, p.ID)
		if err != nil {
			return network.Place{}, err
		}
		if e := events[p.ID]; s.said().Matches(e) {
			return placeOf(e), nil
		}
	}
	return network.Place{}, nil
}

// pointer names the gateway's own relay: a hint from an event is never passed on.
func (t target) pointer(name, relay string) nostrevent.Tag {
	if t.author == "" {
		return nostrevent.Tag{name, t.id, relay}
	}
	return nostrevent.Tag{name, t.id, relay, t.author}
}

// tags are those of NIP-22, under the three names given.
func (t target) tags(event, kind, author, relay string) []nostrevent.Tag {
	tags := []nostrevent.Tag{t.pointer(event, relay), {kind, t.kind}}
	if t.author != "" {
		tags = append(tags, nostrevent.Tag{author, t.author})
	}
	return tags
}

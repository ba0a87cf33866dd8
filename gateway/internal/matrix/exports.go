package matrix

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"unseenet-box/gateway/internal/network"
)

const (
	// maxExports is the memory that the exports of one search may take.
	maxExports = 16 << 20
	// searchLife is how long a search is added to. Each of a run of exports is preceded by one.
	searchLife = 10 * time.Minute
)

var errTooMany = errors.New("the gateway has sent too many messages to the Matrix room lately to search them; lower export_per_hour")

// exports is the last search.
type exports struct {
	mu sync.Mutex
	search
}

type search struct {
	made, since time.Time
	// position is a sync token up to which it is complete.
	position string
	found    map[string]network.Message
	weight   int
	onlyOwn  bool
}

// Exports reads the room, since a homeserver cannot select by content. Any member can write the marker.
// A flood of it must not stop all exports, so then only the gateway's own are given.
func (s *Source) Exports(ctx context.Context, since time.Time) ([]network.Message, error) {
	room, position, err := s.here(ctx)
	if err != nil {
		return nil, err
	}
	s.exports.mu.Lock()
	defer s.exports.mu.Unlock()
	last, now := s.exports.search, s.account.options.Now()
	s.exports.search = search{}
	if last.position == "" || since.Before(last.since) || now.Sub(last.made).Abs() > searchLife {
		last = search{made: now, since: since}
	}
	err = s.account.extend(ctx, room, &last)
	if errors.Is(err, errTooMany) && !last.onlyOwn {
		last = search{made: now, since: since, onlyOwn: true}
		err = s.account.extend(ctx, room, &last)
	}
	if err != nil {
		return nil, err
	}
	last.position = position
	s.exports.search = last
	return slices.SortedFunc(maps.Values(last.found), func(a, b network.Message) int { return a.Time.Compare(b.Time) }), nil
}

// extend reads backwards for a new search, and otherwise what has come since.
func (a *Account) extend(ctx context.Context, room string, s *search) error {
	const overhead = 512
	part := stretch{room: room, from: s.position, backwards: s.position == "", filter: `{"types":["` + typeMessage + `"]}`}
	if s.onlyOwn {
		part.filter = `{"types":["` + typeMessage + `"],"senders":[` + quote(a.options.User) + `]}`
	}
	if part.backwards {
		s.found = map[string]network.Message{}
	}
	err := a.walk(ctx, part, func(events []gjson.Result) bool {
		for _, raw := range events {
			if e := parseEvent(raw); e.content.Get(markerPath).Exists() && s.found[e.id].ID == "" {
				if m, ok := convert(e, room, a.options.User, ""); ok && m.Exported != "" && m.Reaction == "" {
					s.found[m.ID], s.weight = m, s.weight+len(m.Body)+overhead
				}
			}
		}
		return s.weight <= maxExports && (!part.backwards || !allBefore(events, s.since))
	})
	if s.weight > maxExports {
		return errTooMany
	}
	return err
}

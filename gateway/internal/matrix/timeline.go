package matrix

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// pageSize events are asked for at once, and fewer where they are too large for one answer.
const pageSize = 100

// stretch is a part of a room's timeline. Without from it begins at an end.
type stretch struct {
	room, from, to, filter string
	backwards              bool
	// limit is pageSize if zero.
	limit int
}

// chunk is a stretch's first events, with their senders' memberships if the filter asks for those.
type chunk struct {
	events, members []gjson.Result
	// end is empty if nothing follows.
	end string
}

func (a *Account) messages(ctx context.Context, s stretch) (chunk, error) {
	query := map[string]string{"dir": "f", "filter": s.filter}
	if s.backwards {
		query["dir"] = "b"
	}
	if s.from != "" {
		query["from"] = s.from
	}
	if s.to != "" {
		query["to"] = s.to
	}
	for limit := cmp.Or(s.limit, pageSize); ; limit /= 10 {
		query["limit"] = strconv.Itoa(limit)
		answer, err := a.get(ctx, query, "rooms", s.room, "messages")
		events, end := answer.Get("chunk"), answer.Get("end").Str
		switch {
		case errors.Is(err, errTooLong) && limit > 1:
			continue
		case err != nil:
			return chunk{}, err
		case !events.IsArray(), end != "" && !isToken(end):
			return chunk{}, a.failed(errNotMatrix)
		case end == s.from:
			end = ""
		}
		return chunk{events.Array(), answer.Get("state").Array(), strings.Clone(end)}, nil
	}
}

// walk visits a stretch's chunks for as long as visit asks for more.
func (a *Account) walk(ctx context.Context, s stretch, visit func([]gjson.Result) (more bool)) error {
	const maxChunks = 10_000
	for range maxChunks {
		c, err := a.messages(ctx, s)
		if err != nil || !visit(c.events) || c.end == "" {
			return err
		}
		s.from = c.end
	}
	return a.failed(errors.New("the room's history does not end within 10,000 answers; tell its operator"))
}

// isLast tells whether a short chunk ends its stretch. Synapse pages by depth: after an event from a server that was
// long away, the chunk's own end would lead through all the history since, also that which must not cross.
func (a *Account) isLast(ctx context.Context, s stretch, c chunk) (bool, error) {
	if c.end == "" || len(c.events) == 0 || len(c.events) >= pageSize {
		return c.end == "", nil
	}
	last, err := a.messages(ctx, stretch{room: s.room, from: s.to, to: s.from, filter: s.filter, backwards: true, limit: 1})
	return len(last.events) > 0 && last.events[0].Get("event_id").Str == c.events[len(c.events)-1].Get("event_id").Str, err
}

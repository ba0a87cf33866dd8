package nostr

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

const (
	maxNames = 2000
	nameLife = time.Hour
	// namelessLife is also how long a profile relay is left alone after it failed.
	namelessLife = 5 * time.Minute
)

// displayName has no text for an author without one.
type displayName struct {
	text  string
	asked time.Time
}

type profileRelay struct {
	*client
	failedAt atomic.Int64
}

// name puts the authors' display names into the messages that are to be imported (UN-RFC 0026 section 4.2).
func (r *Relay) name(ctx context.Context, messages []network.Message) error {
	now, names, wanted := r.now(), map[string]string{}, map[string]bool{}
	authors := make([]string, len(messages))
	for i, m := range messages {
		if m.From == "" {
			continue
		}
		authors[i], _ = nostrevent.ParseNpub(m.Author)
		known, _ := r.names.Get(authors[i])
		names[authors[i]] = known.text
		if passed(now, known.asked, nameLife) || known.text == "" && passed(now, known.asked, namelessLife) {
			wanted[authors[i]] = true
		}
	}
	asked := slices.Collect(maps.Keys(wanted))
	if err := r.lookUp(ctx, wanted, names); err != nil && !isDeclined(err) {
		return err
	}
	for _, p := range r.profiles {
		if passed(now, time.Unix(p.failedAt.Load(), 0), namelessLife) {
			brief, cancel := context.WithTimeout(ctx, p.patience)
			if p.lookUp(brief, wanted, names) != nil {
				p.failedAt.Store(now.Unix())
			}
			cancel()
		}
	}
	for _, author := range asked {
		r.names.Add(author, displayName{names[author], now})
	}
	for i, author := range authors {
		messages[i].From = cmp.Or(names[author], messages[i].From)
	}
	return ctx.Err()
}

// lookUp moves the authors whose profiles the relay has from wanted to names. An answer may be capped, so it asks until one adds nothing.
func (c *client) lookUp(ctx context.Context, wanted map[string]bool, names map[string]string) error {
	for before := 0; len(wanted) != before && len(wanted) > 0; {
		before = len(wanted)
		dates := map[string]int64{}
		f := nostrevent.Filter{Kinds: []int{nostrevent.KindProfile}, Authors: slices.Sorted(maps.Keys(wanted)), Limit: pageSize}
		err := c.query(ctx, f, func(e nostrevent.Event) {
			if f.Matches(e) && e.CreatedAt > dates[e.PubKey] && e.Valid() {
				dates[e.PubKey], names[e.PubKey] = e.CreatedAt, nameIn(e.Content)
				delete(wanted, e.PubKey)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func nameIn(profile string) string {
	var names struct {
		Display string `json:"display_name"`
		Name    string `json:"name"`
	}
	_ = json.Unmarshal([]byte(profile), &names) // what can be read of it is enough
	return cmp.Or(network.OneLine(names.Display, network.MaxFrom), network.OneLine(names.Name, network.MaxFrom))
}

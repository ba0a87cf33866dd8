package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"unseenet-box/internal/idle"
)

// synced is the answer to a sync.
type synced struct {
	rooms gjson.Result
	next  string
	// cut has only the first of the rooms. No filter keeps invitations out, so strangers can make any answer too long.
	cut bool
}

// sync asks for as little as shows that something happened in a room, or with none in any: what it was is read by messages.
func (a *Account) sync(ctx context.Context, room, since string, wait time.Duration) (synced, error) {
	const none = `{"not_types":["*"]}`
	rooms := `"timeline":` + none
	if room != "" {
		rooms = `"timeline":{"limit":1},"rooms":[` + quote(room) + `]`
	}
	// Synapse answers a repeated request from a cache for two minutes, so no two filters are the same.
	filter := fmt.Sprintf(`{"presence":{"not_types":["*","%d.%d"]},"account_data":%s,"room":{%s,"state":{"not_types":["*"],"lazy_load_members":true},"ephemeral":%[3]s,"account_data":%[3]s}}`,
		a.options.Now().UnixNano(), a.syncs.Add(1), none, rooms)
	// UN-RFC 0037 section 8.
	query := map[string]string{"set_presence": "offline", "filter": filter, "timeout": strconv.FormatInt(wait.Milliseconds(), 10)}
	if since != "" {
		query["since"] = since
	}
	answer, err := a.get(ctx, query, "sync")
	s := synced{rooms: answer.Get("rooms"), next: strings.Clone(answer.Get("next_batch").Str), cut: errors.Is(err, errTooLong)}
	if isToken(s.next) {
		return s, nil
	}
	return synced{}, cmp.Or(err, a.failed(errNotMatrix))
}

// Changed has a value once something has happened in the room since the last listing, or the homeserver has failed.
func (s *Source) Changed() <-chan struct{} { return s.changed }

// watch waits for news in the background, unless that is being done.
func (s *Source) watch(room, since string) {
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil || s.watching.Swap(true) {
		return
	}
	a.watchers.Go(func() {
		a.await(room, since)
		s.watching.Store(false)
		idle.Wake(s.changed)
	})
}

func (a *Account) await(room, since string) {
	// The pauses keep a homeserver that fails at once, or does not wait, from being asked without end.
	for {
		answer, err := a.sync(a.life, room, since, a.options.Patience)
		if err != nil {
			idle.Sleep(a.life, a.options.Patience)
			return
		}
		news := answer.cut
		for _, section := range answer.rooms.Map() {
			news = news || section.Map()[room].Exists()
		}
		if since = answer.next; !idle.Sleep(a.life, a.options.Patience/30) || news {
			return
		}
	}
}

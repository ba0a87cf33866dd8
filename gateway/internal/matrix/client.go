package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.mau.fi/util/retryafter"
	"maunium.net/go/mautrix"

	"unseenet-box/gateway/internal/network"
)

const (
	maxAnswer = 4 << 20
	// pageSize events are asked for at once, and fewer where they are too large for one answer.
	pageSize  = 100
	maxReason = 200
)

var (
	errNotMatrix = errors.New("it does not answer as a homeserver does; give the address that a Matrix client shows as the homeserver's")
	errTooLong   = errors.New("its answer is longer than the 4 MiB that the gateway reads")
)

// denial is a homeserver's no.
type denial struct {
	status     int
	code, text string
}

func (d denial) Error() string {
	return strings.TrimSuffix(strings.TrimSpace(fmt.Sprintf("it answers %d %s", d.status, d.code))+": "+d.text, ": ")
}

func statusOf(err error) int {
	d, _ := errors.AsType[denial](err)
	return d.status
}

// isMissing is the homeserver's own word, which a proxy's 404 is not.
func isMissing(err error) bool {
	d, _ := errors.AsType[denial](err)
	return d.code == mautrix.MNotFound.ErrCode
}

// failed words the library's error, if there is one, without the request's URL and the token.
func (a *Account) failed(err error) error {
	if err == nil {
		return nil
	}
	server := "the homeserver " + a.client.HomeserverURL.Host
	failure, _ := errors.AsType[mautrix.HTTPError](err)
	said := mautrix.RespError{}
	if failure.RespError != nil {
		said = *failure.RespError
	}
	switch transport, broken := errors.AsType[*url.Error](err); {
	case broken:
		a.client.Client.CloseIdleConnections() // they may be as dead
		err = transport.Err
	case errors.Is(err, mautrix.ErrResponseTooLong), errors.Is(err, mautrix.ErrBodyReadReachedLimit):
		err = errTooLong
	case failure.IsStatus(http.StatusTooManyRequests):
		wait, _ := said.ExtraData["retry_after_ms"].(float64)
		after := retryafter.Parse(failure.Response.Header.Get("Retry-After"), time.Duration(min(wait, 1e9))*time.Millisecond)
		return network.Later{Why: server + " asks the gateway to slow down", After: max(after, time.Second)}
	case said.ErrCode == mautrix.MUnknownToken.ErrCode, said.ErrCode == mautrix.MMissingToken.ErrCode:
		return fmt.Errorf("%s no longer takes the gateway's token; %w", server, ErrSignedOut)
	case failure.ResponseBody != "", failure.IsStatus(http.StatusNotFound) && said.ErrCode == "":
		err = errNotMatrix
	case failure.Response != nil && failure.WrappedError == nil:
		if a.options.Token != "" {
			said.Err = strings.ReplaceAll(said.Err, a.options.Token, "…")
		}
		err = denial{failure.Response.StatusCode, network.OneLine(said.ErrCode, maxReason), network.OneLine(said.Err, maxReason)}
	}
	return fmt.Errorf("%s: %w", server, err)
}

// get leaves the answer as text. Strangers write much of it, and one ill-typed field must not spoil the rest.
func (a *Account) get(ctx context.Context, query map[string]string, path ...string) (gjson.Result, error) {
	if a.options.Token == "" {
		return gjson.Result{}, fmt.Errorf("the gateway is not signed in to Matrix; %w", ErrSignedOut)
	}
	parts := mautrix.ClientURLPath{"v3"}
	for _, part := range path {
		parts = append(parts, part)
	}
	text, err := a.client.MakeRequest(ctx, http.MethodGet, a.client.BuildURLWithQuery(parts, query), nil, nil)
	if err == nil && !json.Valid(text) {
		err = errNotMatrix
	}
	if err != nil {
		return gjson.Result{}, a.failed(err)
	}
	return gjson.ParseBytes(text), nil
}

// state gives the content of a room's state event, which does not exist if the room has none.
func (a *Account) state(ctx context.Context, room, kind, key string) (gjson.Result, error) {
	content, err := a.get(ctx, nil, "rooms", room, "state", kind, key)
	if isMissing(err) {
		return content, nil
	}
	return content, err
}

// sync asks for as little as shows that something happened in a room, or with none in any: what it was is read by messages.
func (a *Account) sync(ctx context.Context, room, since string, wait time.Duration) (answer gjson.Result, next string, err error) {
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
	answer, err = a.get(ctx, query, "sync")
	if next = answer.Get("next_batch").Str; err == nil && !isToken(next) {
		err = a.failed(errNotMatrix)
	}
	return answer, next, err
}

func isToken(text string) bool { return text != "" && len(text) <= 4096 }

// stretch is a part of a room's timeline. Without from it begins at an end.
type stretch struct {
	room, from, to, filter string
	backwards              bool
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
	for limit := pageSize; ; limit /= 10 {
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

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

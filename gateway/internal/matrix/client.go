package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.mau.fi/util/retryafter"
	"maunium.net/go/mautrix"

	"unseenet-box/gateway/internal/network"
)

const (
	maxAnswer = 4 << 20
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

func codeOf(err error) string {
	d, _ := errors.AsType[denial](err)
	return d.code
}

// isMissing is the homeserver's own word, which a proxy's 404 is not.
func isMissing(err error) bool { return codeOf(err) == mautrix.MNotFound.ErrCode }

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
	case failure.IsStatus(http.StatusTooManyRequests), said.ErrCode == mautrix.MLimitExceeded.ErrCode:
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
// With errTooLong it gives the answer's beginning.
func (a *Account) get(ctx context.Context, query map[string]string, path ...string) (gjson.Result, error) {
	return a.getIn(ctx, "v3", query, path...)
}

func (a *Account) getIn(ctx context.Context, version string, query map[string]string, path ...string) (gjson.Result, error) {
	if a.options.Token == "" {
		return gjson.Result{}, fmt.Errorf("the gateway is not signed in to Matrix; %w", ErrSignedOut)
	}
	parts := mautrix.ClientURLPath{version}
	for _, part := range path {
		parts = append(parts, part)
	}
	_, response, err := a.client.MakeFullRequestWithResp(ctx, mautrix.FullRequest{
		Method: http.MethodGet, URL: a.client.BuildURLWithQuery(parts, query), DontReadResponse: true,
	})
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		return gjson.Result{}, a.failed(err)
	}
	switch text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1)); {
	case err != nil:
		return gjson.Result{}, a.failed(err)
	case len(text) > maxAnswer:
		return gjson.ParseBytes(text), a.failed(errTooLong)
	case !json.Valid(text):
		return gjson.Result{}, a.failed(errNotMatrix)
	default:
		return gjson.ParseBytes(text), nil
	}
}

// state gives the content of a room's state event, which does not exist if the room has none.
func (a *Account) state(ctx context.Context, room, kind, key string) (gjson.Result, error) {
	content, err := a.get(ctx, nil, "rooms", room, "state", kind, key)
	if isMissing(err) {
		return content, nil
	}
	return content, err
}

func isToken(text string) bool { return text != "" && len(text) <= 4096 }

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

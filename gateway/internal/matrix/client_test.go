package matrix

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/onntp"
)

func isRefused(err error) bool { return errors.As(err, new(network.Refused)) }

// These are the answers that no real homeserver can be brought to give.
func TestBadAnswers(t *testing.T) {
	const token = "the secret"
	for _, c := range []struct {
		status             int
		header, body, want string
		after              time.Duration
	}{
		{200, "", "<html>Sign in to the hotel's network", "does not answer as a homeserver", 0},
		{200, "", "null", "does not answer as a homeserver", 0},
		{200, "", `{"chunk":[{"type":`, "does not answer as a homeserver", 0},
		{200, "", strings.Repeat(" ", maxAnswer+1), "longer than the 4 MiB", 0},
		{404, "", "<html>", "does not answer as a homeserver", 0},
		{502, "", "<html>", "it answers 502", 0},
		{500, "", `{"errcode":"M_UNKNOWN","error":"no\nluck with the secret"}`, "500 M_UNKNOWN: no luck with …", 0},
		{401, "", `{"errcode":"M_UNKNOWN_TOKEN","soft_logout":true}`, "sign in again", 0},
		{302, "Location: /moved", "", "which is not followed", 0},
		{429, "", `{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":2500}`, "slow down", 2500 * time.Millisecond},
		{429, "Retry-After: 7", `{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":1}`, "slow down", 7 * time.Second},
		{429, "", "<html>", "slow down", time.Second},
		{400, "", `{"errcode":"M_LIMIT_EXCEEDED"}`, "slow down", time.Second},
	} {
		var asked atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Add(1)
			if name, value, ok := strings.Cut(c.header, ": "); ok {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		o := Options{Homeserver: server.URL, User: ourUser, Token: token + "\n", Dial: onntp.Direct}
		a, err := NewAccount(o)
		must(t, err)
		_, err = a.Invitations(t.Context())
		later, _ := errors.AsType[network.Later](err)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), token) || later.After != c.after || isRefused(err) || asked.Load() != 1 {
			t.Errorf("%d %.40q gives %v and a wait of %v, after %d requests", c.status, c.body, err, later.After, asked.Load())
		}
		if _, got, err := Login(t.Context(), o, "a password"); err == nil {
			t.Errorf("%d %.40q gives the token %q", c.status, c.body, got)
		}
		a.Close()
		server.Close()
	}
}

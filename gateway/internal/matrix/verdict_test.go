package matrix

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/onntp"
)

const joinedAlready = `{"membership":"join"}`

// homeserver has one public room, and does what the specification allows and the tests' Synapse does not.
// A quirk answers in its place, unless it gives no status.
func homeserver(t *testing.T, quirk func(path, body string) (status int, answer string)) *Account {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, answer := quirk(r.URL.Path, string(body))
		switch path := r.URL.Path; {
		case status != 0:
			w.WriteHeader(status)
		case strings.Contains(path, "/directory/"):
			answer = `{"room_id":"!r"}`
		case strings.HasSuffix(path, "/sync"):
			answer = `{"next_batch":"now"}`
		case strings.Contains(path, typeJoinRules):
			answer = `{"join_rule":"public"}`
		case strings.HasSuffix(path, typeMember+"/"+ourUser):
			answer = joinedAlready
		case strings.Contains(path, typeMember), strings.Contains(path, typeEncryption):
			w.WriteHeader(http.StatusNotFound)
			answer = `{"errcode":"M_NOT_FOUND"}`
		default:
			answer = `{"chunk":[]}`
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	a, err := NewAccount(Options{Homeserver: server.URL, User: ourUser, Token: "secret", Dial: onntp.Direct})
	must(t, err)
	t.Cleanup(a.Close)
	return a
}

// Client-Server API, "Standard error response", "Policy Servers" and "m.room.power_levels".
func TestOnlyANoAboutTheEventDropsIt(t *testing.T) {
	for _, c := range []struct {
		status              int
		code, member, power string
		dropped             bool
	}{
		{400, "M_BAD_JSON", joinedAlready, `{}`, true},
		{403, "M_TOO_LARGE", joinedAlready, `{}`, true},
		{403, "M_FORBIDDEN", joinedAlready, `{}`, true},
		{400, "M_FORBIDDEN", joinedAlready, `{"events_default":50,"events":{"m.room.message":0}}`, true},
		{403, "M_FORBIDDEN", joinedAlready, `{"events_default":"50","users":{"` + ourUser + `":"50"}}`, true},
		{403, "M_FORBIDDEN", joinedAlready, `{"events_default":50}`, false},
		{403, "M_FORBIDDEN", joinedAlready, `{"events":{"m.reaction":50}}`, true},
		{400, "M_FORBIDDEN", joinedAlready, `{"users":{"` + ourUser + `":-1}}`, false},
		{403, "M_FORBIDDEN", `{"membership":"ban"}`, `{}`, false},
		{403, "M_USER_SUSPENDED", joinedAlready, `{}`, false},
		{400, "M_USER_LIMIT_EXCEEDED", joinedAlready, `{}`, false},
		{413, "M_RESOURCE_LIMIT_EXCEEDED", joinedAlready, `{}`, false},
		{400, "M_UNRECOGNIZED", joinedAlready, `{}`, false},
		{500, "M_UNKNOWN", joinedAlready, `{}`, false},
	} {
		s, err := homeserver(t, func(path, _ string) (int, string) {
			switch {
			case strings.Contains(path, "/send/"), strings.Contains(path, "/redact/"):
				return c.status, `{"errcode":"` + c.code + `"}`
			case strings.Contains(path, "/event/"):
				return http.StatusOK, `{"event_id":"$ours","type":"m.room.message","sender":"` + ourUser + `","content":{"body":"text"}}`
			case strings.Contains(path, typeMember):
				return http.StatusOK, c.member
			case strings.Contains(path, typePower):
				return http.StatusOK, c.power
			}
			return 0, ""
		}).Source(Room{Address: "#r:example.org"})
		must(t, err)
		_, unsent := s.Send(t.Context(), s.notice("!r", "$j", "now"))
		for _, err := range []error{unsent, s.Retract(t.Context(), "$ours")} {
			if err == nil || !strings.Contains(err.Error(), c.code) || isRefused(err) != c.dropped {
				t.Errorf("%+v: %#v", c, err)
			}
		}
	}
}

// Client-Server API, "m.room.power_levels": since room version 12 they do not list the creator.
func TestAPortalsUnlistedCreatorMayWrite(t *testing.T) {
	for power, want := range map[string]bool{`{"events_default":50}`: true, `{"events_default":50,"users":{"` + ourUser + `":10}}`: false} {
		p, err := homeserver(t, func(path, _ string) (int, string) {
			if strings.Contains(path, typePower) {
				return http.StatusOK, power
			}
			return 0, ""
		}).Portal("#r:example.org", nil)
		must(t, err)
		if may, err := p.mayWrite(t.Context(), "!r"); may != want || err != nil {
			t.Errorf("%s gives %v, %v", power, may, err)
		}
	}
}

// Client-Server API, "Published room directory" and "Invite permission".
func TestAPortalNeedsNeitherTheDirectoryNorAnAdminsInvitation(t *testing.T) {
	var made atomic.Bool
	var invited atomic.Int32
	codes := []string{"M_INVITE_BLOCKED", "M_FORBIDDEN", "M_UNKNOWN"}
	p, err := homeserver(t, func(path, body string) (int, string) {
		switch {
		case strings.Contains(path, "/directory/") && !made.Load():
			return http.StatusNotFound, `{"errcode":"M_NOT_FOUND"}`
		case strings.HasSuffix(path, "/createRoom") && strings.Contains(body, `"visibility":"public"`):
			return http.StatusForbidden, `{"errcode":"M_FORBIDDEN"}`
		case strings.HasSuffix(path, "/createRoom"):
			made.Store(strings.Contains(body, "public_chat"))
		case strings.HasSuffix(path, "/invite"):
			return http.StatusForbidden, `{"errcode":"` + codes[invited.Add(1)-1] + `"}`
		}
		return 0, ""
	}).Portal("#r:example.org", []string{"@a:example.org", "@b:example.org", "@c:example.org"})
	must(t, err)
	if err := p.Found(t.Context(), network.Portal{Group: "alt.test@key", Name: "alt.test"}); err != nil || invited.Load() != 3 {
		t.Errorf("%v; invited: %v", err, invited.Load())
	}
}

// Client-Server API, "Authentication API discovery".
func TestAHomeserverWithoutPasswordsHasItsRemedy(t *testing.T) {
	a := homeserver(t, func(string, string) (int, string) { return http.StatusNotFound, `{"errcode":"M_UNRECOGNIZED"}` })
	if _, _, err := Login(t.Context(), a.options, "a password"); err == nil || !strings.Contains(err.Error(), "make an access token") {
		t.Error(err)
	}
}

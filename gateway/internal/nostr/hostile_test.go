package nostr

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"unseenet-box/internal/nostrevent"
)

// behind makes a source whose relay has a name that only the dialer can reach.
func behind(t *testing.T, handler http.HandlerFunc) *Source {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if agent, has := r.Header["User-Agent"]; has {
			t.Errorf("it names itself %q", agent)
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	r, err := NewRelay(Options{URL: "ws://relay.invalid", Secret: key(), Dial: func(ctx context.Context, address string) (net.Conn, error) {
		if address != "relay.invalid:80" {
			t.Errorf("it dials %s", address)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}})
	must(t, err)
	t.Cleanup(r.Close)
	s, err := r.Source("g", "")
	must(t, err)
	return s
}

// answering says the same to every request, with SUB for its name, as no real relay would.
func answering(t *testing.T, answers ...string) *Source {
	t.Helper()
	return behind(t, func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		for err == nil {
			var text []byte
			var words [2]string
			_, text, err = socket.Read(r.Context())
			_ = json.Unmarshal(text, &words)
			for i := 0; words[0] == "REQ" && i < len(answers); i++ {
				_ = socket.Write(r.Context(), websocket.MessageText, []byte(strings.Replace(answers[i], "SUB", words[1], 1)))
			}
		}
	})
}

func TestFollowsNoRedirect(t *testing.T) {
	s := behind(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://other.invalid/", http.StatusFound)
	})
	_, described := s.Describe(t.Context())
	_, served := s.Serves(t.Context(), []string{key().Public()})
	for _, err := range []error{described, served} {
		if err == nil || !strings.Contains(err.Error(), "give its new address") {
			t.Errorf("a redirect gives %v", err)
		}
	}
}

func TestPassesOverRubbishAndForgeries(t *testing.T) {
	var ids []string
	answers := []string{"", "[", `["EVENT","SUB",{"content":7}]`, `["EVENT","SUB",{"content":"` + strings.Repeat("x", 2*maxMessage) + `"}]`}
	for i, spoil := range []func(*nostrevent.Event){
		func(*nostrevent.Event) {},
		func(e *nostrevent.Event) { e.Content += "!" },
		func(e *nostrevent.Event) { e.ID = key().Public() },
		func(e *nostrevent.Event) { e.Sig = strings.Repeat("1", 128) },
	} {
		e, err := offline(t, "g", information{}).sign(nostrevent.KindChat, time.Unix(int64(i), 0), "text")
		must(t, err)
		spoil(&e)
		ids, answers = append(ids, e.ID), append(answers, fmt.Sprintf(`["EVENT","SUB",%s]`, e.JSON()))
	}
	s := answering(t, append(answers, `["EOSE","SUB"]`)...)
	s.relay.document.key = key().Public()
	s.listing = listing{last: []byte("x"), described: time.Now(), room: maxQueue}
	page, err := s.List(t.Context(), []byte("x"), time.Time{})
	if err != nil || len(page.Messages) != 1 || page.Messages[0].ID != ids[0] {
		t.Errorf("got %+v, %v", page.Messages, err)
	}
}

func TestEndsAFlood(t *testing.T) {
	flood := strings.Split(strings.Repeat(`["EVENT","SUB",{}] `, 6000), " ")
	if _, err := answering(t, flood...).Serves(t.Context(), []string{key().Public()}); err == nil || !strings.Contains(err.Error(), "far more") {
		t.Errorf("an answer without an end gives %v", err)
	}
}

func TestAFloodOfMarkersStopsNoExport(t *testing.T) {
	answers := make([]string, 0, 3)
	secret, marked := key(), nostrevent.Event{Kind: nostrevent.KindChat, CreatedAt: 1000, Tags: []nostrevent.Tag{{"h", "g"}, {marker, "<x@unseenet>"}}}
	own, err := secret.Sign(marked)
	must(t, err)
	marked.Content = strings.Repeat("x", 20_000)
	forged, err := nostrevent.Secret{31: 8}.Sign(marked)
	must(t, err)
	for _, e := range []nostrevent.Event{own, forged} {
		answers = append(answers, fmt.Sprintf(`["EVENT","SUB",%s]`, e.JSON()))
	}
	s := answering(t, append(answers, `["EOSE","SUB"]`)...)
	s.relay.public, s.relay.document.key = secret.Public(), key().Public()
	for room, want := range map[int]int{maxExports: 2, 10_000: 1} {
		s.exportsRoom = room
		found, err := s.Exports(t.Context(), time.Time{})
		if err != nil || len(found) != want || want == 1 && found[0].ID != own.ID {
			t.Errorf("with room for %d octets it finds %d, and %v", room, len(found), err)
		}
	}
}

func TestChecksAddresses(t *testing.T) {
	for address, good := range map[string]bool{
		"wss://relay.example.org/groups": true, "ws://[::1]:7": true,
		"https://relay.example.org": false, "relay.example.org": false, "wss://": false, "wss://a'b": false, "wss://me:secret@a": false,
	} {
		if err := CheckURL(address); (err == nil) != good || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

// NIP-01, "CLOSED". Taken for an answer, it would hide an admin's removal of the gateway.
func TestARelaysTroubleIsNoLeaveToWrite(t *testing.T) {
	for reason, fails := range map[string]bool{"error: could not connect to the database": true, "restricted: for members": false} {
		s := answering(t, `["CLOSED","SUB","`+reason+`"]`)
		s.relay.document.key = key().Public()
		if err := (Portal{s}).Join(t.Context()); (err != nil) != fails {
			t.Errorf("%s: %v", reason, err)
		}
	}
}

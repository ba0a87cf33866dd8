package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
)

// Trouble is what the front does to its clients. The zero value passes everything on.
type Trouble struct {
	// Cap is the most events that a request gives, whatever it asks for.
	Cap int
	// Refuse gives the reason of an "OK false", such as "rate-limited: slow down", or "" to pass the event on.
	Refuse func(nostrevent.Event) string
	// LoseOK hangs up in place of telling that an event was accepted.
	LoseOK bool
	// CloseRequests is the reason with which every request is closed.
	CloseRequests string
	// Hide lists ids that are no longer served, as after an admin's deletion.
	Hide []string
	// Auth serves and takes nothing before NIP-42.
	Auth bool
	// Information replaces the NIP-11 document.
	Information string
}

// Front answers NIP-11 and passes WebSockets on to the relay.
type Front struct {
	// URL is the one to give a gateway.
	URL                 string
	behind, information string
	events, asked       atomic.Int64

	mu      sync.Mutex
	trouble Trouble
	down    bool
	lines   []*line
}

func startFront(t testing.TB, host, behind, information string) *Front {
	t.Helper()
	_, port, _ := net.SplitHostPort(rig.FreeAddr(t))
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	must(t, err)
	f := &Front{URL: "ws://" + listener.Addr().String(), behind: behind, information: information}
	server := &http.Server{Handler: http.HandlerFunc(f.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(door{listener, f}) }()
	t.Cleanup(func() { _ = server.Close(); f.Cut() })
	return f
}

// Make replaces the trouble.
func (f *Front) Make(trouble Trouble) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trouble = trouble
}

// RateLimit refuses the next n events, and makes no other trouble.
func (f *Front) RateLimit(n int) {
	var seen atomic.Int64
	f.Make(Trouble{Refuse: func(nostrevent.Event) string {
		if seen.Add(1) <= int64(n) {
			return "rate-limited: slow down"
		}
		return ""
	}})
}

// Cut hangs up on everybody, and on whoever comes before Mend.
func (f *Front) Cut() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range f.lines {
		_ = l.Close()
	}
	f.down, f.lines = true, nil
}

// Stall makes the open connections silent for good without closing them. New ones work.
func (f *Front) Stall() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range f.lines {
		l.silent.Store(true)
	}
}

// Mend ends a cut and all trouble.
func (f *Front) Mend() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down, f.trouble = false, Trouble{}
}

// Served counts the requests that clients have made, and the events that they were given.
func (f *Front) Served() (requests, events int) { return int(f.asked.Load()), int(f.events.Load()) }

func (f *Front) now() Trouble {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.trouble
}

type door struct {
	net.Listener
	front *Front
}

func (d door) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l := &line{Conn: conn}
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	if d.front.lines = append(d.front.lines, l); d.front.down {
		_ = conn.Close()
	}
	return l, nil
}

type line struct {
	net.Conn
	silent atomic.Bool
}

func (l *line) Read(p []byte) (int, error) {
	for {
		if n, err := l.Conn.Read(p); err != nil || !l.silent.Load() {
			return n, err
		}
	}
}

func (l *line) Write(p []byte) (int, error) {
	if l.silent.Load() {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

func (f *Front) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		document := f.now().Information
		if document == "" {
			document = f.information
		}
		w.Header().Set("Content-Type", "application/nostr+json")
		_, _ = w.Write([]byte(document))
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	client, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = client.CloseNow() }()
	client.SetReadLimit(-1)
	relay, err := dial(ctx, f.behind)
	if err != nil {
		return
	}
	defer func() { _ = relay.CloseNow() }()
	go func() { f.passAnswers(ctx, relay, client); cancel() }()
	f.passRequests(ctx, client, relay)
}

func (f *Front) passAnswers(ctx context.Context, relay, client *websocket.Conn) {
	for {
		_, text, err := relay.Read(ctx)
		answer, _ := nostrevent.ParseAnswer(text)
		trouble := f.now()
		switch {
		case err != nil, answer.Label == nostrevent.OK && trouble.LoseOK:
			return
		case answer.Label != nostrevent.Found:
		case slices.Contains(trouble.Hide, answer.Event.ID):
			continue
		default:
			f.events.Add(1)
		}
		_ = client.Write(ctx, websocket.MessageText, text) // its reader notices
	}
}

func (f *Front) passRequests(ctx context.Context, client, relay *websocket.Conn) {
	const challenge, authFirst = "a challenge", "auth-required: say who you are"
	say := func(format string, first, second string) {
		_ = client.Write(ctx, websocket.MessageText, fmt.Appendf(nil, format, first, second))
	}
	for known := false; ; {
		_, text, err := client.Read(ctx)
		var parts []json.RawMessage
		if err != nil || json.Unmarshal(text, &parts) != nil || len(parts) < 2 {
			return
		}
		label, _ := strconv.Unquote(string(parts[0]))
		name, _ := strconv.Unquote(string(parts[1]))
		event, _ := nostrevent.Parse(parts[1])
		trouble, refusal := f.now(), ""
		switch {
		case label == "AUTH":
			known = event.Valid() && event.Value("challenge") == challenge && event.Value("relay") == f.URL
			say(`["OK",%q,%s,""]`, event.ID, strconv.FormatBool(known))
			continue
		case label == "CLOSE", label == "NEG-CLOSE":
		case trouble.Auth && !known:
			say(`[%q,%q]`, "AUTH", challenge)
			refusal = authFirst
		case label == "REQ":
			f.asked.Add(1)
			refusal, text = trouble.CloseRequests, capped(parts, trouble.Cap)
		case label == "EVENT" && trouble.Refuse != nil:
			refusal = trouble.Refuse(event)
		}
		switch {
		case refusal == "":
			_ = relay.Write(ctx, websocket.MessageText, text) // its reader notices
		case label == "REQ":
			say(`["CLOSED",%q,%q]`, name, refusal)
		default:
			say(`["OK",%q,false,%q]`, event.ID, refusal)
		}
	}
}

// capped writes a request with no limit above most, unless that is zero.
func capped(parts []json.RawMessage, most int) []byte {
	for i := 2; i < len(parts) && most > 0; i++ {
		var filter map[string]json.RawMessage
		if json.Unmarshal(parts[i], &filter) != nil {
			continue
		}
		if limit, err := strconv.Atoi(string(filter["limit"])); err != nil || limit > most {
			filter["limit"] = json.RawMessage(strconv.Itoa(most))
		}
		parts[i], _ = json.Marshal(filter)
	}
	text, _ := json.Marshal(parts)
	return text
}

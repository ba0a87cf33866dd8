package synapse

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// Request is one that a client made. URI is its path and query, as sent.
type Request struct {
	Method, URI string
	Header      http.Header
	Body        []byte
}

// Is tells whether a part of the path, such as "sync", "messages", "send" or "join", is that word.
func (r Request) Is(word string) bool {
	path, _, _ := strings.Cut(r.URI, "?")
	return slices.Contains(strings.Split(path, "/"), word)
}

// Answer is one for a client. The zero value hangs up.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Limited is the answer of a rate limit.
func Limited(wait time.Duration) Answer {
	return Answer{
		Status: http.StatusTooManyRequests,
		Header: http.Header{"Retry-After": {strconv.Itoa(int((wait + time.Second - 1) / time.Second))}},
		Body:   fmt.Appendf(nil, `{"errcode":"M_LIMIT_EXCEEDED","error":"Too Many Requests","retry_after_ms":%d}`, wait.Milliseconds()),
	}
}

// Trouble answers each request. It may hold it, alter it or its answer, and pass it on never, once or many times.
type Trouble func(r Request, pass func(Request) Answer) Answer

// Tap stands between a gateway and the server. Users go round it.
type Tap struct {
	// URL is the one to give a gateway.
	URL    string
	behind string

	mu      sync.Mutex
	trouble Trouble
	down    bool
	seen    []Request
	// stalled has the open connections.
	stalled map[net.Conn]bool
}

type connKey struct{}

func startTap(t testing.TB, behind string) *Tap {
	t.Helper()
	listener, err := net.Listen("tcp", rig.FreeAddr(t))
	must(t, err)
	p := &Tap{URL: "http://" + listener.Addr().String(), behind: behind, stalled: map[net.Conn]bool{}}
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: time.Minute, ConnState: p.track,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return p
}

// Make replaces the trouble. Nil passes everything on.
func (p *Tap) Make(trouble Trouble) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trouble = trouble
}

// Cut hangs up on everybody, and on whoever comes before Mend.
func (p *Tap) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
	for conn := range p.stalled {
		_ = conn.Close()
	}
}

// Stall makes the open connections silent for good without closing them. New ones work.
func (p *Tap) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.stalled {
		p.stalled[conn] = true
	}
}

// Mend ends a cut and all trouble.
func (p *Tap) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down, p.trouble = false, nil
}

// Requests gives all that clients have asked through this tap.
func (p *Tap) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

// Signals gives the requests that tell others when somebody is active (UN-RFC 0037 section 8).
func (p *Tap) Signals() (signals []string) {
	for _, r := range p.Requests() {
		online := r.Is("events") || r.Is("initialSync") || r.Is("sync") && !strings.Contains(r.URI, "set_presence=offline")
		if online || slices.ContainsFunc([]string{"typing", "presence", "receipt", "read_markers"}, r.Is) {
			signals = append(signals, r.Method+" "+r.URI)
		}
	}
	return signals
}

func (p *Tap) track(conn net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case state == http.StateClosed:
		delete(p.stalled, conn)
	case state == http.StateNew && p.down:
		_ = conn.Close()
	case state == http.StateNew:
		p.stalled[conn] = false
	}
}

func (p *Tap) serve(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	body, err := io.ReadAll(r.Body)
	request := Request{Method: r.Method, URI: r.RequestURI, Header: r.Header, Body: body}
	if err != nil || p.silenced(ctx) {
		panic(http.ErrAbortHandler)
	}
	p.mu.Lock()
	p.seen = append(p.seen, request)
	trouble := p.trouble
	p.mu.Unlock()

	var answer Answer
	if pass := func(r Request) Answer { return exchange(ctx, p.behind, r) }; trouble == nil {
		answer = pass(request)
	} else {
		answer = trouble(request, pass)
	}
	if p.silenced(ctx) || answer.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), answer.Header)
	w.Header().Del("Content-Length")
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // the client notices
}

// silenced holds a stalled connection until the client gives up.
func (p *Tap) silenced(ctx context.Context) bool {
	conn, _ := ctx.Value(connKey{}).(net.Conn)
	p.mu.Lock()
	stalled := p.stalled[conn]
	p.mu.Unlock()
	if stalled {
		<-ctx.Done()
	}
	return stalled
}

func exchange(ctx context.Context, address string, r Request) Answer {
	failed := Answer{Status: http.StatusBadGateway}
	request, err := http.NewRequestWithContext(ctx, r.Method, "http://"+address+r.URI, bytes.NewReader(r.Body))
	if err != nil {
		return failed
	}
	maps.Copy(request.Header, r.Header)
	request.Header.Set("Accept-Encoding", "identity")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return failed
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return failed
	}
	response.Header.Del("Connection")
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}
}

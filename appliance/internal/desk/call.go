package desk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
)

// A desk and the box are joined by two socket pairs. On each, one side serves HTTP/2 to the other.

// maxCall bounds a question and an answer. The largest is a vault's file of 64 MiB, in base64.
const maxCall = 96 << 20

// Call is a question that a desk can put to the box, with Q and A as JSON. Its name is one word.
// The box keeps what it is told, so a Q holds public facts, or what is sealed.
type Call[Q, A any] string

// Calls are the box's answers. They are all added before the first desk starts.
type Calls struct{ handlers map[string]http.HandlerFunc }

// Answer is for the box's side. An error reaches the desk as its text.
func (c Call[Q, A]) Answer(calls *Calls, answer func(context.Context, Q) (A, error)) {
	if calls.handlers == nil {
		calls.handlers = map[string]http.HandlerFunc{}
	}
	calls.handlers["/"+string(c)] = func(w http.ResponseWriter, r *http.Request) {
		var question Q
		var reply A
		err := json.NewDecoder(io.LimitReader(r.Body, maxCall)).Decode(&question)
		if err == nil {
			reply, err = answer(r.Context(), question)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // the asker then finds the answer cut short
	}
}

// Ask is for the desk's side.
func (c Call[Q, A]) Ask(ctx context.Context, d *Desk, question Q) (A, error) {
	return c.ask(ctx, d.run, question)
}

func (c Call[Q, A]) ask(ctx context.Context, to caller, question Q) (reply A, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://peer/"+string(c), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := to.RoundTrip(request)
	if err != nil {
		return reply, fmt.Errorf("the box does not answer: %w", err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxCall)); err != nil {
		return reply, fmt.Errorf("the box broke off: %w", err)
	} else if response.StatusCode != http.StatusOK {
		return reply, errors.New(string(bytes.TrimSpace(body)))
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}

// serve tells whether the request was one of the calls.
func (c *Calls) serve(w http.ResponseWriter, r *http.Request) bool {
	if c == nil || c.handlers[r.URL.Path] == nil {
		return false
	}
	c.handlers[r.URL.Path](w, r)
	return true
}

type none = struct{}

// What every desk asks of the box.
const (
	nodeCall     Call[none, string]  = "desk-node"
	clockCall    Call[none, none]    = "desk-clock"
	phaseCall    Call[Phase, none]   = "desk-phase"
	writableCall Call[bool, none]    = "desk-writable"
	pairCall     Call[Pairing, none] = "desk-pair"
	unpairCall   Call[string, none]  = "desk-unpair"
	outcomeCall  Call[Outcome, none] = "desk-outcome"

	othersCall Call[none, Others] = "desk-others"
	// writeOtherCall is writableCall for the stick with that number, and is ended alike.
	writeOtherCall Call[int, none] = "desk-write-other"
)

// endCall is all that the box asks of a desk: to eject if true, and else to lock.
const endCall Call[bool, none] = "desk-end"

type caller = http.RoundTripper

func protocols() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

// callOver makes requests over conn. It needs no answer to do so.
func callOver(conn net.Conn) (caller, error) {
	transport := &http.Transport{
		Protocols: protocols(), DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	return transport.NewClientConn(context.Background(), "http", "peer:80")
}

// serveOver answers requests over conn, until the server is closed.
func serveOver(conn net.Conn, handler http.HandlerFunc) *http.Server {
	server := &http.Server{Handler: handler, Protocols: protocols(), ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	l := &oneConn{conns: make(chan net.Conn, 1), address: conn.LocalAddr()}
	l.conns <- conn
	go func() { _ = server.Serve(l) }() // it ends only by being closed
	return server
}

type oneConn struct {
	conns   chan net.Conn
	address net.Addr
	closing sync.Once
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { l.closing.Do(func() { close(l.conns) }); return nil }
func (l *oneConn) Addr() net.Addr { return l.address }

package server

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/settings"
)

// patience only ends a test that has failed.
const patience = 2 * time.Minute

// fixture is a server on loopback, over a real store with one open group.
type fixture struct {
	*nodetest.Node
	t        testing.TB
	server   *Server
	turns    int
	addr     string
	log      syncBuffer
	elapsed  atomic.Int64
	manifest *article.Article
	group    string
	stop     func()
}

// setup is what a test may change before the server starts.
type setup struct {
	settings.Settings
	limits
	options  func(*fixture, *Options)
	listener func(net.Listener) net.Listener
}

func prepare(t testing.TB, changes ...func(*setup)) (*fixture, setup) {
	t.Helper()
	s := setup{Settings: nodetest.Cheap(), limits: defaultLimits()}
	s.authDelay = time.Millisecond
	s.Peers = []settings.Peer{{Name: "friend", Password: "open sesame", Accept: "*"}}
	for _, change := range changes {
		change(&s)
	}
	f := &fixture{t: t}
	f.Node = nodetest.New(t, s.Settings, f.now)
	o := Options{
		Store: f.Store, Judge: f.Judge, Settings: f.Settings, Key: articletest.Key("node"), Software: "unseenet-box 1.2.3",
		Now: f.now, Random: rand.Reader, Log: slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if s.options != nil {
		s.options(f, &o)
	}
	f.server = newServer(o, s.limits)
	f.turns = f.server.turns.free
	f.manifest = f.create("alt.test", `"title":"Testing","attachments":{"max_size":4194304}`)
	f.group = f.manifest.Group
	return f, s
}

func start(t testing.TB, changes ...func(*setup)) *fixture {
	t.Helper()
	f, s := prepare(t, changes...)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if f.addr = l.Addr().String(); s.listener != nil {
		l = s.listener(l)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- f.server.Serve(ctx, l) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		f.checkAllGivenBack(t)
	})
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) checkAllGivenBack(t testing.TB) {
	s := f.server
	held := []int{f.turns - s.turns.free, len(s.turns.queue), len(s.seats.taken), len(s.seats.lobby)}
	for _, b := range []*budget{s.articles, s.requests, s.answers, s.blobs} {
		b.mu.Lock()
		held = append(held, b.used, len(b.holds), len(b.queue))
		b.mu.Unlock()
	}
	if slices.Max(held) != 0 || slices.Min(held) != 0 {
		t.Fatalf("with no connection left, something is still held: %v", held)
	}
}

func (f *fixture) now() time.Time {
	return time.Date(2026, 10, 15, 12, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
}

func (f *fixture) pass(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) create(name, fields string) *article.Article {
	f.t.Helper()
	m := articletest.Manifest(f.t, articletest.Key("owner"), name, f.now(), fields)
	f.Take(f.t, m)
	return m
}

// sign makes a post without handing it in.
func (f *fixture) sign(body string, headers ...string) *article.Article {
	return articletest.Post(f.t, articletest.Key("owner"), f.group, f.now(), body, headers...)
}

func (f *fixture) add(body string, headers ...string) *article.Article {
	f.t.Helper()
	a := f.sign(body, headers...)
	f.Take(f.t, a)
	return a
}

func (f *fixture) control(group, control string) *article.Article {
	f.t.Helper()
	a := articletest.Control(f.t, articletest.Key("owner"), group, f.now(), control, "")
	f.Take(f.t, a)
	return a
}

// holding waits until so many connections hold part of b.
func (f *fixture) holding(b *budget, n int) {
	f.t.Helper()
	f.eventually(fmt.Sprint(n, " holders"), func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return len(b.holds) == n
	})
}

func (f *fixture) eventually(what string, cond func() bool) {
	f.t.Helper()
	for began := time.Now(); !cond(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			f.t.Fatal("waited in vain for ", what)
		}
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// caller speaks the wire's own words.
type caller struct {
	t testing.TB
	net.Conn
	r *bufio.Reader
}

func (f *fixture) connect() caller {
	f.t.Helper()
	conn, err := net.Dial("tcp", f.addr)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = conn.Close() })
	return caller{f.t, patient{conn}, bufio.NewReader(patient{conn})}
}

// patient gives each read and write all the patience, so that a test's own work uses up none.
type patient struct{ net.Conn }

func (c patient) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(patience))
	return c.Conn.Read(p)
}

func (c patient) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(patience))
	return c.Conn.Write(p)
}

// pipe is dial for a fixture that was prepared in a bubble. The session is waiting when it returns.
func (f *fixture) pipe() caller {
	f.t.Helper()
	ours, theirs := net.Pipe()
	var running sync.WaitGroup
	running.Go(newSession(f.t.Context(), f.server, theirs).run)
	f.t.Cleanup(running.Wait)
	c := caller{f.t, ours, bufio.NewReader(ours)}
	c.want("200 ")
	synctest.Wait()
	return c
}

func (f *fixture) dial() caller {
	f.t.Helper()
	c := f.connect()
	c.want("200 ")
	return c
}

func (f *fixture) peer() caller {
	f.t.Helper()
	c := f.dial()
	c.ask("AUTHINFO USER friend", "381 ")
	c.ask("AUTHINFO PASS open sesame", "281 ")
	return c
}

func (c caller) send(text string) {
	c.t.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.t.Fatal(err)
	}
}

// want reads a line, which must be the text given, or begin with it if that ends in a space.
func (c caller) want(text string) string {
	c.t.Helper()
	line, err := c.r.ReadString('\n')
	line, whole := strings.CutSuffix(line, "\r\n")
	if !whole || line != text && (!strings.HasSuffix(text, " ") || !strings.HasPrefix(line, text)) {
		c.t.Fatalf("got %.200q (%v), want %q", line, err, text)
	}
	return line
}

func (c caller) ask(command, want string) string {
	c.t.Helper()
	c.send(command + "\r\n")
	return c.want(want)
}

func (c caller) block() string {
	c.t.Helper()
	text, err := onntp.ReadBlock(c.r, nil, 64<<20)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(text)
}

// list asks for a block, which must be exactly these lines.
func (c caller) list(command, status string, lines ...string) {
	c.t.Helper()
	c.ask(command, status)
	if got, want := c.block(), strings.Join(append(lines, ""), "\r\n"); got != want {
		c.t.Fatalf("%s:\ngot  %.2000q\nwant %.2000q", command, got, want)
	}
}

func (c caller) post(a *article.Article, want string) {
	c.t.Helper()
	c.ask("POST", "340 ")
	c.send(stuffed(a.Raw))
	c.want(want)
}

// hungUp wants the connection to end after these lines.
func (c caller) hungUp(last ...string) {
	c.t.Helper()
	for _, line := range last {
		c.want(line)
	}
	if rest, err := c.r.ReadString('\n'); err == nil || rest != "" || strings.Contains(err.Error(), "timeout") {
		c.t.Fatalf("the connection goes on: %q, %v", rest, err)
	}
}

func stuffed(raw []byte) string {
	var text strings.Builder
	_ = onntp.WriteBlock(&text, raw)
	return text.String()
}

func takeThis(a *article.Article) string {
	return fmt.Sprint("TAKETHIS ", a.ID, "\r\n", stuffed(a.Raw))
}

func ids(articles ...*article.Article) (all []string) {
	for _, a := range articles {
		all = append(all, a.ID.String())
	}
	return all
}

const unknownID = "<aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa@unseenet>"

// Package hometest gives tests a real node in their own process. It is reached through pipes, so it works under synctest.
package hometest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// Node is a box's node without peers. The test's end stops it.
type Node struct {
	// Config is its node.toml, Dir its store and Seed its key. Start reads them.
	Config, Dir string
	Seed        [32]byte
	// Hidden, which Start reads too, makes it a node whose place is a secret.
	Hidden bool

	t  testing.TB
	mu sync.Mutex
	// up is nil while the node is stopped.
	up *life
}

type life struct {
	node    *node.Node
	calls   chan net.Conn
	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup
}

// NewNode starts one. Without a config it takes what articletest signs.
func NewNode(t testing.TB, config string) *Node {
	t.Helper()
	n := &Node{Config: cmp.Or(config, articletest.CheapNode), Dir: t.TempDir(), t: t}
	n.Start()
	t.Cleanup(n.Stop)
	return n
}

func (n *Node) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Start follows Stop.
func (n *Node) Start() {
	n.t.Helper()
	settings, _, err := node.ParseSettings([]byte(n.Config))
	n.check(err)
	l := &life{calls: make(chan net.Conn)}
	l.node, err = node.Open(node.Options{Dir: n.Dir, NodeSeed: n.Seed, Settings: settings, Hidden: n.Hidden, Now: time.Now, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	n.check(err)
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.serving.Go(func() { _ = l.node.Serve(l.ctx, l) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.up = l
}

// Stop breaks every connection.
func (n *Node) Stop() {
	n.mu.Lock()
	l := n.up
	n.up = nil
	n.mu.Unlock()
	if l != nil {
		l.stop()
		l.serving.Wait()
		n.check(l.node.Close())
	}
}

// Wipe starts the node again with nothing but its key.
func (n *Node) Wipe() {
	n.Stop()
	n.Dir = n.t.TempDir()
	n.Start()
}

func (l *life) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
func (l *life) Close() error   { return nil }
func (l *life) Accept() (net.Conn, error) {
	select {
	case conn := <-l.calls:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (n *Node) take(conn net.Conn) error {
	n.mu.Lock()
	l := n.up
	n.mu.Unlock()
	if l != nil {
		select {
		case l.calls <- conn:
			return nil
		case <-l.ctx.Done():
		}
	}
	return errors.Join(errors.New("the node is stopped"), conn.Close())
}

// Dial is an onntp.Dialer that reaches this node, whatever the address.
func (n *Node) Dial(context.Context, string) (net.Conn, error) {
	near, far := net.Pipe()
	if err := n.take(far); err != nil {
		return nil, err
	}
	return near, nil
}

// Listen gives the node an address on loopback. It is not for synctest.
func (n *Node) Listen() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	n.check(err)
	n.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = n.take(conn) // the caller sees the hang-up
		}
	}()
	return listener.Addr().String()
}

// Connect gives a gateway's client, with a folder of its own.
func (n *Node) Connect(key keys.Private) *home.Client {
	n.t.Helper()
	c, err := home.Connect(home.Options{Dial: n.Dial, Key: key, ChainFile: filepath.Join(n.t.TempDir(), "gateway.key.state.json")})
	n.check(err)
	n.t.Cleanup(c.Close)
	return c
}

// Post fails the test unless the node takes the article.
func (n *Node) Post(a *article.Article) {
	n.t.Helper()
	c, err := onntp.Dial(n.t.Context(), n.Dial, "", time.Minute)
	n.check(err)
	defer c.Close()
	n.check(c.Post(a.Raw))
}

// Write posts a signed letter to a key's inbox.
func (n *Node) Write(from keys.Private, to keys.Public, inner article.Message) {
	n.t.Helper()
	letter := inbox.Letter{Inbox: manifest.GroupID(manifest.InboxName, to), To: to, Form: inbox.OneEnvelope, Inner: inner, Sender: &from}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	n.check(err)
	n.Post(articletest.Sign(n.t, oneTime, draft))
}

// Submit sends an article to a moderator (UN-RFC 0009 section 3).
func (n *Node) Submit(author keys.Private, submission *article.Article, moderator keys.Public) {
	n.t.Helper()
	n.Write(author, moderator, article.Message{Body: string(submission.Raw), Headers: []article.Header{
		{Name: "From", Value: submission.Get("From")}, {Name: "Subject", Value: "Submission"}, {Name: "Content-Type", Value: "message/unseenet"},
	}})
}

package ownkey

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// trueTime moves synctest's clock, which starts in 2000, to 2027.
func trueTime() time.Time { return time.Now().Add(9862 * manifest.Day).Round(0).UTC() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// farNode is a real node whose clock is right. It serves only while somebody is
// connected, so that years of its own upkeep cost nothing.
type farNode struct {
	t       *testing.T
	dir     string
	node    *node.Node
	serving sync.WaitGroup
	// says rewrites its answers.
	says *strings.Replacer

	mu sync.Mutex
	// sent is every article that it was sent, taken or not.
	sent []sent
}

type sent struct {
	*article.Article
	at time.Time
}

func announceGroup() string {
	return manifest.GroupID("unseenet.nodes.announce", articletest.Key("project").Public())
}

// newNode holds the group for announcements, and then takes settings for its [node].
func newNode(t *testing.T, settings string) *farNode {
	n := &farNode{t: t, dir: t.TempDir(), says: strings.NewReplacer()}
	n.open("min_pow = 0\nmin_ripe = '-'")
	t.Cleanup(n.close)
	n.post(articletest.Manifest(t, articletest.Key("project"), "unseenet.nodes.announce", trueTime(), `"min_pow":0`))
	n.reopen(settings)
	return n
}

func (n *farNode) open(settings string) {
	root := manifest.GroupID("unseenet.hierarchies", articletest.Key("project").Public())
	s, _, err := node.ParseSettings([]byte("[node]\nroot_list = '" + root + "'\n" + settings))
	if err != nil {
		n.t.Fatal(err)
	}
	n.node = must(node.Open(node.Options{Dir: n.dir, Settings: s, Address: onion, Now: trueTime, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)}))
}

func (n *farNode) close() {
	n.serving.Wait()
	if err := n.node.Close(); err != nil {
		n.t.Error(err)
	}
}

func (n *farNode) reopen(settings string) {
	n.close()
	n.open(settings)
	n.sent = nil
}

func (n *farNode) dial(context.Context, string) (net.Conn, error) {
	near, far := net.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	n.serving.Go(func() { _ = n.node.Serve(ctx, &oneCall{far, ctx.Done()}) })
	return &tap{Conn: near, node: n, stop: stop}, nil
}

func (n *farNode) client() *onntp.Client {
	return must(onntp.Dial(context.Background(), n.dial, "", time.Minute))
}

func (n *farNode) post(a *article.Article) {
	n.t.Helper()
	c := n.client()
	defer c.Close()
	if err := c.Post(a.Raw); err != nil {
		n.t.Fatal(err)
	}
}

// serves gives a group's current manifest, or nil.
func (n *farNode) serves(group string) *manifest.Manifest {
	c := n.client()
	defer c.Close()
	if raw, ok := must(c.Manifests([]string{group}))[group]; ok {
		return must(keybound.Verified(raw, group))
	}
	return nil
}

func (n *farNode) sentTo(group string) []sent {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.sent), func(s sent) bool { return s.Group != group })
}

type oneCall struct {
	conn net.Conn
	done <-chan struct{}
}

func (l *oneCall) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
func (l *oneCall) Close() error   { return nil }
func (l *oneCall) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn != nil {
		return conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

// tap is the client's end. It notes the date of all that is signed, even if the node refuses it.
type tap struct {
	net.Conn
	node    *farNode
	stop    func()
	written []byte
}

func (c *tap) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return copy(p, c.node.says.Replace(string(p[:n]))), err
}

func (c *tap) Write(p []byte) (int, error) {
	c.written = append(c.written, p...)
	if _, block, ok := bytes.Cut(c.written, []byte("POST\r\n")); ok && bytes.HasSuffix(block, []byte("\r\n.\r\n")) {
		a := must(article.Read(must(onntp.ReadBlock(bufio.NewReader(bytes.NewReader(block)), nil, article.MaxSize))))
		if !a.Date.Equal(article.Rounded(trueTime())) {
			c.node.t.Errorf("at %v an article was dated %v", trueTime(), a.Date)
		}
		c.node.mu.Lock()
		c.node.sent = append(c.node.sent, sent{a, trueTime()})
		c.node.mu.Unlock()
	}
	return c.Conn.Write(p)
}

func (c *tap) Close() error {
	defer c.stop()
	return c.Conn.Close()
}

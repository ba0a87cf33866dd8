// Package readingtest gives tests a real node in their own process, and groups to write in.
package readingtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// Node takes what package articletest signs.
type Node struct {
	Address string
	// Stop ends the serving, as the test's end does.
	Stop func()

	t testing.TB
	// began dates all that Group writes, so that no test depends on crossing a rounded Date.
	began time.Time
}

// Start adds config to the node's settings. dial reaches its sources, and may be nil.
func Start(t testing.TB, config string, dial onntp.Dialer) *Node {
	t.Helper()
	settings, _, err := node.ParseSettings([]byte(articletest.CheapNode + "require_peer_auth = false\n" + config))
	check(t, err)
	if dial == nil {
		dial = onntp.Direct
	}
	dir := t.TempDir()
	// A node takes a source with its own key for itself.
	n, err := node.Open(node.Options{
		Dir: dir, NodeSeed: sha256.Sum256([]byte(dir)), Settings: settings, Software: "test", Now: time.Now, Dial: dial, Random: rand.Reader, Log: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := cmp.Or(n.Serve(ctx, l), n.Close()); err != nil {
			t.Error(err)
		}
	})
	stop := func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(stop)
	return &Node{Address: l.Addr().String(), Stop: stop, t: t, began: time.Now()}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Connect suits reading.Options.
func (n *Node) Connect(ctx context.Context) (*onntp.Client, error) {
	return onntp.Dial(ctx, onntp.Direct, n.Address, time.Minute)
}

// Take streams articles to the node, as a peer would, and fails the test if one is refused.
func (n *Node) Take(articles ...*article.Article) {
	n.t.Helper()
	c, err := n.Connect(n.t.Context())
	check(n.t, err)
	defer c.Close()
	for batch := range slices.Chunk(articles, 128) {
		for _, a := range batch {
			check(n.t, cmp.Or(c.Send("TAKETHIS "+a.ID.String()), c.SendBlock(a.Raw)))
		}
		for range batch {
			_, err := c.Expect(239)
			check(n.t, err)
		}
	}
}

// Group is one that the key named "owner" has made. Authors go by their names for articletest.Key.
type Group struct {
	ID string
	*Node
}

// Group lays fields over the manifest, as articletest.Manifest does.
func (n *Node) Group(name, fields string) Group {
	n.t.Helper()
	a := articletest.Manifest(n.t, articletest.Key("owner"), name, n.began, fields)
	n.Take(a)
	return Group{a.Group, n}
}

// Draft signs a post from the author's name, and does not send it.
func (g Group) Draft(author, body string, headers ...string) *article.Article {
	g.t.Helper()
	return articletest.Post(g.t, articletest.Key(author), g.ID, g.began, body, append([]string{"From: " + author}, headers...)...)
}

// Post sends a Draft.
func (g Group) Post(author, body string, headers ...string) *article.Article {
	g.t.Helper()
	a := g.Draft(author, body, headers...)
	g.Take(a)
	return a
}

// Say sends a chat line.
func (g Group) Say(author, body string, headers ...string) *article.Article {
	g.t.Helper()
	return g.Post(author, body, append([]string{"Message-Kind: chat", "Subject:"}, headers...)...)
}

// React sends a reaction.
func (g Group) React(author string, to *article.Article, emoji string, headers ...string) *article.Article {
	g.t.Helper()
	return g.Post(author, emoji, append([]string{"Message-Kind: reaction", "Subject:", "Reaction: " + emoji, Under(to)}, headers...)...)
}

// Control sends a control article such as "pin" or "cancel", with a note for its body.
func (g Group) Control(author, word string, target *article.Article, note string, headers ...string) *article.Article {
	g.t.Helper()
	a := articletest.Control(g.t, articletest.Key(author), g.ID, g.began, word+" "+target.ID.String(), note, headers...)
	g.Take(a)
	return a
}

// Under is the header of a reply.
func Under(parent *article.Article) string {
	return "References: " + strings.Join(append(parent.References(), parent.ID.String()), " ")
}

// Replacing is the header of a new version.
func Replacing(old *article.Article) string {
	return strings.TrimSpace("Supersedes: " + old.ID.String() + " " + old.Get("Supersedes"))
}

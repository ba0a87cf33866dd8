//go:build slow

// Package peering_test peers real boxes and reference nodes.
package peering_test

import (
	"flag"
	"fmt"
	"net/textproto"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for the nodes' random delays, so all run at once however few the cores.
	_ = flag.Set("test.parallel", "32")
	rig.Main(m)
}

// patience covers the minute that a node may wait before it pushes or pulls, on a busy machine.
const patience = 170 * time.Second

// program is one of the two implementations.
type program struct {
	name    string
	start   func(testing.TB, rig.Node) *rig.Process
	showKey func(t testing.TB, dir string) *exec.Cmd
}

func box() program {
	return program{"box", rig.StartBox, func(t testing.TB, dir string) *exec.Cmd {
		return rig.Box(t, "run", "--data", dir, "--show-key")
	}}
}

func reference() program {
	return program{"reference", rig.StartReference, func(t testing.TB, dir string) *exec.Cmd {
		return rig.Reference(t, "unseenet-node", "--data", dir, "--show-key")
	}}
}

// bothWays runs a test with the box as the first node and the reference as the second, and the other way round.
func bothWays(t *testing.T, test func(t *testing.T, first, second *node)) {
	t.Parallel()
	for _, pair := range [][2]program{{box(), reference()}, {reference(), box()}} {
		t.Run(pair[0].name+" first", func(t *testing.T) {
			t.Parallel()
			test(t, newNode(t, pair[0], "first"), newNode(t, pair[1], "second"))
		})
	}
}

type node struct {
	*rig.Process
	t         testing.TB
	program   program
	name, key string
	// settings are the lines of node.toml after the name in [node], and peers those of its [[peer]] tables.
	settings, peers string
}

func newNode(t testing.TB, p program, name string) *node {
	dir := t.TempDir()
	return &node{
		Process: &rig.Process{Node: rig.Node{Dir: dir, Addr: rig.FreeAddr(t)}}, t: t, program: p, name: name,
		key: strings.TrimSpace(rig.Run(t, p.showKey(t, dir))), settings: "min_pow = 6\nmin_ripe = \"-\"\n",
	}
}

// list adds a peer at an address, by key unless the lines have a password.
func (n *node) list(peer *node, address string, lines ...string) {
	if !strings.Contains(strings.Join(lines, ""), "password") {
		lines = append(lines, fmt.Sprintf("key = %q", peer.key))
	}
	n.peers += fmt.Sprintf("[[peer]]\nname = %q\naddress = %q\n%s\n", peer.name, address, strings.Join(lines, "\n"))
}

const noPull, noPush = `pull = ""`, `groups = "nothing"`

func (n *node) start() {
	n.Config = fmt.Sprintf("[node]\nname = %q\n%s%s", n.name, n.settings, n.peers)
	n.Process = n.program.start(n.t, n.Node)
}

func (n *node) dial() *onntp.Client {
	n.t.Helper()
	c, err := onntp.Dial(n.t.Context(), onntp.Direct, n.Addr, time.Minute)
	if err != nil {
		n.t.Fatal(err)
	}
	return c
}

func (n *node) post(articles ...*article.Article) {
	n.t.Helper()
	c := n.dial()
	defer c.Close()
	for _, a := range articles {
		if err := c.Post(a.Raw); err != nil {
			n.t.Fatalf("posting to the %s: %v", n.program.name, err)
		}
	}
}

// postWith uploads a file, and posts its article.
func (n *node) postWith(a *article.Article, file []byte) {
	n.t.Helper()
	c, err := textproto.Dial("tcp", n.Addr)
	if err != nil {
		n.t.Fatal(err)
	}
	defer c.Close()
	for _, step := range []struct {
		send string
		code int
	}{{"", 200}, {fmt.Sprintf("BLOBPOST %s %d\r\n", blob.ID(file), len(file)), 345}, {string(file), 245}, {"POST\r\n", 340}, {string(a.Raw) + ".\r\n", 240}} {
		_, _ = c.W.WriteString(step.send)
		_ = c.W.Flush() // a failure shows in the answer
		if _, _, err := c.ReadCodeLine(step.code); err != nil {
			n.t.Fatalf("waiting for %d: %v", step.code, err)
		}
	}
}

// lacks gives the articles that the node does not serve octet for octet.
func (n *node) lacks(articles ...*article.Article) []*article.Article {
	c := n.dial()
	defer c.Close()
	return slices.DeleteFunc(slices.Clone(articles), func(a *article.Article) bool {
		raw, err := c.Article(a.ID.String())
		return err == nil && string(raw) == string(a.Raw)
	})
}

func (n *node) gets(articles ...*article.Article) {
	n.t.Helper()
	n.eventually(fmt.Sprintf("has %d articles", len(articles)), func() bool {
		articles = n.lacks(articles...)
		return len(articles) == 0
	})
}

// eventually asks seldom, since the nodes need the cores.
func (n *node) eventually(what string, cond func() bool) {
	n.t.Helper()
	tick := time.NewTicker(time.Second / 2)
	defer tick.Stop()
	rig.Eventually(n.t, fmt.Sprintf("%s (the %s) %s", n.name, n.program.name, what), patience, func() bool {
		<-tick.C
		return cond()
	})
}

const chat = `"low_latency":true`

func newGroup(t testing.TB, name, fields string) *article.Article {
	return articletest.Manifest(t, articletest.Key("owner"), name, time.Now(), fields)
}

func newPost(t testing.TB, group *article.Article, body string, headers ...string) *article.Article {
	return articletest.Post(t, articletest.Key("owner"), group.Group, time.Now(), body, headers...)
}

func newPosts(t testing.TB, group *article.Article, count int) (posts []*article.Article) {
	for i := range count {
		posts = append(posts, newPost(t, group, fmt.Sprintf("Post %d\n.\n..and a dot", i)))
	}
	return posts
}

func newControl(t testing.TB, group *article.Article, control string) *article.Article {
	return articletest.Control(t, articletest.Key("owner"), group.Group, time.Now(), control, "")
}

func newInbox(t testing.TB, person, serial int) *article.Article {
	return articletest.Manifest(t, articletest.Key(fmt.Sprint("person ", person)), "inbox", time.Now(), fmt.Sprintf(`"type":"inbox","serial":%d`, serial))
}

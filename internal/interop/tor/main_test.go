//go:build slow

// Package tor_test runs boxes, the reference and Debian's Tor on a private Tor network.
package tor_test

import (
	"context"
	"flag"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/proxy"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	tornet.Install()
	// The tests mostly wait for Tor, so all run at once however few the cores.
	_ = flag.Set("test.parallel", "32")
	rig.Main(m)
}

const patience = tornet.Patience

var shared struct {
	sync.Once
	*tornet.Network
}

// network serves all the tests.
func network(t testing.TB) *tornet.Network {
	t.Helper()
	shared.Do(func() { shared.Network = tornet.Start(t, "127.0.0.1") })
	if shared.Network == nil {
		t.Fatal("the Tor network could not be built; the first test to fail says why")
	}
	return shared.Network
}

// alone are the settings of a box that reads from nobody.
const alone = articletest.CheapNode + "[network]\nsources = []\n"

const reachable = "Node is reachable at "

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step names what a test does next, and when, for Tor's pace is the first question after a failure.
func step(t testing.TB, what string) {
	t.Helper()
	t.Log(time.Now().Format(time.TimeOnly), what)
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path) // callers wait for it, or find nothing in it
	return string(content)
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// through describes a node that starts the wrapper's Tor.
func through(w tornet.Wrapper, config string, args ...string) rig.Node {
	return rig.Node{Tor: true, Config: config, Args: append(args, "--tor", string(w))}
}

func awaitWords(t testing.TB, p *rig.Process, words string) {
	t.Helper()
	rig.Eventually(t, "the node says "+words, patience, func() bool { return strings.Contains(p.Output(), words) })
}

func local(t testing.TB, p *rig.Process) *onntp.Client {
	t.Helper()
	client, err := onntp.Dial(t.Context(), onntp.Direct, p.Addr, time.Minute)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// plant makes a group with one post, which it gives.
func plant(t testing.TB, p *rig.Process, name, body string) *article.Article {
	t.Helper()
	owner, client := articletest.Key("owner"), local(t, p)
	manifest := articletest.Manifest(t, owner, name, time.Now(), `"min_pow":6`)
	post := articletest.Post(t, owner, manifest.Group, time.Now(), body)
	must(t, client.Post(manifest.Raw))
	must(t, client.Post(post.Raw))
	return post
}

func serves(ctx context.Context, dial onntp.Dialer, address string, a *article.Article) bool {
	client, err := onntp.Dial(ctx, dial, address, 30*time.Second)
	if err != nil {
		return false
	}
	defer client.Close()
	raw, err := client.Article(a.ID.String())
	return err == nil && string(raw) == string(a.Raw)
}

// visit reads an article from an onion address, with a Tor that has no descriptor from an earlier run of that service.
func visit(t testing.TB, n *tornet.Network, onion string, a *article.Article) {
	t.Helper()
	name, port := "visitor"+portOf(rig.FreeAddr(t)), rig.FreeAddr(t)
	defer n.Run(t, name, "SocksPort "+port)()
	n.AwaitBootstrap(t, name)
	awaitOnion(t, port, onion, a)
}

func awaitOnion(t testing.TB, socksPort, onion string, a *article.Article) {
	t.Helper()
	socks, err := proxy.SOCKS5("tcp", socksPort, nil, new(net.Dialer))
	must(t, err)
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	rig.Eventually(t, "the article is served at the onion address", patience, func() bool { return serves(t.Context(), dial, onion+":119", a) })
}

// claim lets a new box's Tor start, and gives a function that waits for words on its home page.
func claim(t testing.TB, box *rig.Process, page string) (awaitPage func(words string)) {
	t.Helper()
	owner := box.Claim(t)
	return func(words string) {
		t.Helper()
		rig.AwaitPage(t, owner, "http://"+page+"/", words, patience)
	}
}

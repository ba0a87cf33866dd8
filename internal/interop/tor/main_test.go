//go:build slow

// Package tor_test runs boxes, the reference and Debian's Tor on a private Tor network.
package tor_test

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/proxy"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

// torVar hands the folder of Tor's programs into the namespace.
const torVar = "RIG_TOR"

func TestMain(m *testing.M) {
	if os.Getenv(torVar) == "" {
		install := exec.Command("../../../scripts/install-tor")
		install.Stderr = os.Stderr
		folder, err := install.Output()
		if err = errors.Join(err, os.Setenv(torVar, strings.TrimSpace(string(folder)))); err != nil {
			log.Fatal("installing Tor: ", err)
		}
	}
	// The tests mostly wait for Tor, so all run at once however few the cores.
	_ = flag.Set("test.parallel", "32")
	rig.Main(m)
}

// patience covers a Tor that meets a relay at a bad moment, on a busy machine.
const patience = 5 * time.Minute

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
func through(w wrapper, config string, args ...string) rig.Node {
	return rig.Node{Tor: true, Config: config, Args: append(args, "--tor", string(w))}
}

func awaitWords(t testing.TB, p *rig.Process, words string) {
	t.Helper()
	rig.Eventually(t, "the node says "+words, patience, func() bool { return strings.Contains(p.Output(), words) })
}

func onionOf(t testing.TB, p *rig.Process) string {
	t.Helper()
	awaitWords(t, p, reachable)
	return find(t, reachable+`([a-z2-7]{56}\.onion)\n`, p.Output())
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
func (n *testNetwork) visit(t testing.TB, onion string, a *article.Article) {
	t.Helper()
	name, port := "visitor"+portOf(rig.FreeAddr(t)), rig.FreeAddr(t)
	defer n.start(t, name, "SocksPort "+port)()
	n.awaitBootstrap(t, name)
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

// person gives the reference client's command line, for somebody new who uses one node.
func (n *testNetwork) person(t testing.TB, node string) func(args ...string) string {
	t.Helper()
	vault := filepath.Join(t.TempDir(), "vault")
	unseenet := func(args ...string) string {
		t.Helper()
		cmd := rig.Reference(t, "unseenet", append([]string{"--vault", vault}, args...)...)
		cmd.Env = append(cmd.Env, "UNSEENET_TOR_SOCKS="+n.socks)
		return rig.Run(t, cmd)
	}
	unseenet("id-new", "ada")
	unseenet("node-add", node)
	return unseenet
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

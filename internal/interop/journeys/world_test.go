//go:build slow

package journeys_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/journeys"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/onntp"
)

// anyPeer lets a test hand a node what is dated back, or a feed.
const anyPeer = "require_peer_auth = false\n"

// world is all that lies beyond the homes' routers: Tor, a time server, and a reference node at an onion address.
type world struct {
	host  string
	tor   *tornet.Network
	node  *rig.Process
	onion string
}

func newWorld(t *testing.T) *world {
	// With it, each start of a board would bring an address.
	must(t, os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0))
	w := &world{host: rig.LANHost(t)}
	emulated.ServeTime(t, w.host)
	w.tor = tornet.Start(t, w.host)
	w.tellOptions(t)
	w.node = rig.StartReference(t, rig.Node{Tor: true, Config: articletest.CheapNode + anyPeer, Args: []string{"--tor", string(w.tor.Wrap(t, ""))}})
	w.onion = tornet.OnionOf(t, w.node)
	return w
}

func (w *world) tellOptions(t *testing.T) {
	l, err := net.Listen("tcp", journeys.OptionsAt)
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, strings.Join(w.tor.Options(), "\n")) // the board may be off by now
			_ = conn.Close()
		}
	}()
}

// settings make a box read from the world's node, and take its cheap postage. More keys of [node] come first.
func (w *world) settings(more string) string {
	return fmt.Sprintf("%s%s[network]\nsources = [%q]\n", articletest.CheapNode, more, w.onion)
}

func (w *world) dial(t *testing.T) *onntp.Client {
	t.Helper()
	client, err := onntp.Dial(t.Context(), onntp.Direct, w.node.Addr, qemu.Patience)
	must(t, err)
	return client
}

func (w *world) post(t *testing.T, articles ...*article.Article) {
	t.Helper()
	client := w.dial(t)
	defer client.Close()
	for _, a := range articles {
		must(t, client.Post(a.Raw))
	}
}

// found makes a group with some posts.
func (w *world) found(t *testing.T, name string, bodies ...string) (group string) {
	t.Helper()
	owner := articletest.Key("owner of " + name)
	manifest := articletest.Manifest(t, owner, name, time.Now(), `"min_pow":6`)
	articles := []*article.Article{manifest}
	for _, body := range bodies {
		articles = append(articles, articletest.Post(t, owner, manifest.Group, time.Now(), body))
	}
	w.post(t, articles...)
	return manifest.Group
}

// holds gives the articles of a group at the world's node that have some words.
func (w *world) holds(t *testing.T, group, words string) (found []*article.Article) {
	t.Helper()
	client := w.dial(t)
	defer client.Close()
	numbers, err := client.Group(group)
	if errors.Is(err, onntp.ErrNoGroup) {
		return nil
	}
	must(t, err)
	for n := max(numbers.Low, 1); n <= numbers.High; n++ {
		raw, err := client.Article(fmt.Sprint(n))
		if errors.Is(err, onntp.ErrNoArticle) {
			continue
		}
		must(t, err)
		a, err := article.Read(raw)
		if must(t, err); strings.Contains(a.Body, words) {
			found = append(found, a)
		}
	}
	return found
}

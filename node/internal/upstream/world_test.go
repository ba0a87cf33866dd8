package upstream_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/server"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/upstream"
)

// world is whole nodes that reach one another through pipes, on simulated time. None of them pulls.
type world struct {
	*testing.T
	mu    sync.Mutex
	nodes map[string]*node
	calls []*call
}

// call is a connection that one node made to another.
type call struct {
	to, circuit string
	said        bytes.Buffer
}

type node struct {
	*nodetest.Node
	w       *world
	address string
	sources *sources.Set
	conns   chan net.Conn
	closed  chan struct{}
	// log, down and spoil are under the world's lock.
	log  strings.Builder
	down error
	// spoil stands between the node and its caller, and may change or hold up what the node says.
	spoil func(said []byte) []byte
}

func simulate(t *testing.T, test func(w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for relays in the middle of a pause
		test(&world{T: t, nodes: map[string]*node{}})
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// start takes what follows the cheap settings in node.toml. With published nodes it chooses its sources, as with Tor on.
func (w *world) start(name, config string, published ...nodelist.Node) *node {
	w.Helper()
	if !strings.HasPrefix(config, "[node]") {
		config = articletest.CheapNode + config
	}
	s, _, err := settings.Parse([]byte(config))
	w.must(err)
	n := &node{Node: nodetest.New(w, s, time.Now), w: w, address: name + ":119", conns: make(chan net.Conn), closed: make(chan struct{})}
	w.locked(func() { w.nodes[n.address] = n })
	log := slog.New(slog.NewTextHandler(n, nil))
	set, err := sources.New(sources.Options{
		Store: n.Store, Judge: n.Judge, Settings: n.Settings, Own: articletest.Key(name).Public(),
		Tor: published != nil, Published: published, Now: time.Now, Random: rand.Reader, Log: log,
	})
	w.must(err)
	n.sources = set
	u := upstream.New(upstream.Options{Store: n.Store, Judge: n.Judge, Settings: n.Settings, Sources: set, Dial: w.dial, Now: time.Now, Log: log})
	served := make(chan error)
	go func() {
		served <- server.New(server.Options{
			Store: n.Store, Judge: n.Judge, Settings: n.Settings, Upstream: u, Key: articletest.Key(name), Now: time.Now, Random: rand.Reader, Log: log,
		}).Serve(w.Context(), n)
	}()
	w.Cleanup(func() {
		w.must(<-served)
		u.Close()
	})
	synctest.Wait()
	return n
}

// from is the end of a node.toml that names sources.
func from(nodes ...*node) string {
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, `"`+n.address+`"`)
	}
	return "[network]\nsources = [" + strings.Join(addresses, ", ") + "]\n"
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (n *node) Write(p []byte) (int, error) {
	n.w.locked(func() { n.log.Write(p) })
	return len(p), nil
}

func (n *node) Accept() (net.Conn, error) {
	select {
	case conn := <-n.conns:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n *node) Close() error   { close(n.closed); return nil }
func (n *node) Addr() net.Addr { return &net.UnixAddr{} }

func (n *node) connect(ctx context.Context, _ string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case n.conns <- theirs:
		return ours, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// unplug has dials fail as the kernel's do, with addresses in the error.
func (n *node) unplug() {
	n.fail(&net.OpError{Op: "dial", Net: "tcp", Addr: &net.UnixAddr{Name: n.address}, Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)})
}

func (n *node) fail(err error) { n.w.locked(func() { n.down = err }) }

// instead has the node say something else where it would begin with those words. It hangs up for "".
func (n *node) instead(words string, other func() string) {
	n.w.locked(func() {
		n.spoil = func(said []byte) []byte {
			if bytes.HasPrefix(said, []byte(words)) {
				return []byte(other())
			}
			return said
		}
	})
}

// hangAt has the node fall silent where it would answer with one of those codes.
func (n *node) hangAt(codes ...string) {
	n.w.locked(func() {
		n.spoil = func(said []byte) []byte {
			if slices.Contains(codes, string(said[:min(3, len(said))])) {
				<-n.w.Context().Done()
			}
			return said
		}
	})
}

func (n *node) mend() { n.w.locked(func() { n.down, n.spoil = nil, nil }) }

func (w *world) dial(ctx context.Context, address string) (net.Conn, error) {
	w.mu.Lock()
	n, c := w.nodes[address], &call{to: address, circuit: onntp.Circuit(ctx)}
	w.calls = append(w.calls, c)
	down, spoil := n.down, n.spoil
	w.mu.Unlock()
	if down != nil {
		return nil, down
	}
	far, err := n.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	ours, near := net.Pipe()
	go relay(near, far, func(p []byte) []byte { w.locked(func() { c.said.Write(p) }); return p }, 0)
	go relay(far, near, spoil, trickleOf(n))
	return ours, nil
}

// trickleOf is the pause after each octet, for a node of that name.
func trickleOf(n *node) time.Duration {
	if strings.HasPrefix(n.address, "trickling") {
		return time.Second
	}
	return 0
}

func relay(src, dst net.Conn, change func([]byte) []byte, pause time.Duration) {
	defer src.Close()
	defer dst.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := src.Read(buffer)
		said := buffer[:n]
		if change != nil && n > 0 {
			said = change(said)
		}
		if err != nil || len(said) == 0 {
			return
		}
		for ; pause > 0 && len(said) > 1 && err == nil; said = said[1:] {
			time.Sleep(pause)
			_, err = dst.Write(said[:1])
		}
		if _, err := io.Copy(dst, bytes.NewReader(said)); err != nil {
			return
		}
	}
}

// called gives the connections between nodes since it was last asked, other than those for prices.
func (w *world) called() (calls []*call) {
	synctest.Wait()
	w.locked(func() {
		for _, c := range w.calls {
			if c.circuit != "prices" {
				calls = append(calls, c)
			}
		}
		w.calls = nil
	})
	return calls
}

func (w *world) quiet() {
	w.Helper()
	if calls := w.called(); len(calls) > 0 {
		w.Fatalf("%s was told:\n%s", calls[0].to, &calls[0].said)
	}
}

func (n *node) client() *onntp.Client {
	n.w.Helper()
	c, err := onntp.Dial(n.w.Context(), n.connect, "", time.Hour)
	n.w.must(err)
	return c
}

// post expects an answer that begins with want, and gives it and the time that it took.
func (n *node) post(a *article.Article, want string, files ...[]byte) (string, time.Duration) {
	n.w.Helper()
	c, began, got := n.client(), time.Now(), "240"
	defer c.Close()
	for _, file := range files {
		n.w.must(c.PostBlob(blob.ID(file), file))
	}
	if err := c.Post(a.Raw); err != nil {
		got = "441 " + err.Error()
	}
	if !strings.HasPrefix(got, want) {
		n.w.Errorf("%s answered %q, want %q", n.address, got, want)
	}
	return got, time.Since(began)
}

func (n *node) holds(want bool, articles ...*article.Article) {
	n.w.Helper()
	for i, a := range articles {
		if _, err := n.Store.Article(a.ID); (err == nil) != want {
			n.w.Errorf("%s should hold article %d: %v (%v)", n.address, i+1, want, err)
		}
	}
}

// give is as if the nodes had pulled an article.
func (w *world) give(a *article.Article, nodes ...*node) *article.Article {
	w.Helper()
	for _, n := range nodes {
		w.must(n.Judge.Accept(w.Context(), rules.Origin{Peer: true}, a.Raw)[0])
	}
	return a
}

func (w *world) manifest(who, name, fields string) *article.Article {
	return articletest.Manifest(w, articletest.Key(who), name, time.Now(), fields)
}

func (w *world) write(who string, in *article.Article, headers ...string) *article.Article {
	return articletest.Post(w, articletest.Key(who), in.Group, time.Now(), rand.Text(), headers...)
}

func (w *world) paying(bits int, key keys.Private, a *article.Article, headers ...string) *article.Article {
	draft := a.Message
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		draft = draft.With(name, value)
	}
	paid, err := article.Sign(w.Context(), draft, key, bits)
	w.must(err)
	return paid
}

// ripe is a key at level 0.
type ripe struct {
	*world
	key   keys.Private
	chain ripen.Chain
}

func (w *world) ripeKey() ripe {
	sample := vectors.Load[struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Ripening json.RawMessage
	}](w, "../../rules/testdata/ripe-key.json")
	v, _ := canon.Parse(sample.Ripening)
	chain, err := ripen.ParseChain(v)
	w.must(err)
	return ripe{w, keys.FromSeed([32]byte(sample.Seed)), chain}
}

func (r ripe) sign(a *article.Article) *article.Article {
	return r.paying(12, r.key, a, ripen.Header+": "+r.chain.End().String())
}

func (r ripe) manifest(name, fields string) *article.Article {
	return r.sign(articletest.Manifest(r, r.key, name, time.Now(), fields))
}

func (r ripe) published(serial int) *article.Article {
	return r.manifest("ripe", fmt.Sprintf(`"serial":%d,"ripening":%s`, serial, r.chain.Value().Canonical()))
}

func (r ripe) write(in *article.Article) *article.Article {
	return r.sign(articletest.Post(r, r.key, in.Group, time.Now(), rand.Text()))
}

package home_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vectors"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, reason article.Reason) {
	t.Helper()
	if article.ReasonOf(err) != reason {
		t.Errorf("want %s, got %v", reason, err)
	}
}

// world is a gateway, a real node with a group, and the line between them.
type world struct {
	*testing.T
	*home.Client
	node    *hometest.Node
	options home.Options
	owner   home.Signer
	group   string

	mu   sync.Mutex
	sent strings.Builder
	// forge changes what the node says.
	forge func(string) string
}

// run is on a false clock, unless the test ripens.
func run(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, "")) })
}

func newWorld(t *testing.T, config string) *world {
	w := &world{T: t, node: hometest.NewNode(t, ""), owner: home.Signer{Key: articletest.Key("owner")}}
	w.group = manifest.GroupID("nostr.test", w.owner.Key.Public())
	w.options = home.Options{Dial: w.dial, Key: articletest.Key("gateway"), ChainFile: filepath.Join(t.TempDir(), "gateway.key.state.json")}
	w.node.Post(w.manifest(`"serial":1`))
	if config != "" {
		w.configure(config)
	}
	w.restart()
	return w
}

func (w *world) manifest(fields string) *article.Article {
	return articletest.Manifest(w, w.owner.Key, "nostr.test", time.Now(), fields)
}

func (w *world) configure(config string) {
	w.node.Stop()
	w.node.Config = "[node]\n" + config
	w.node.Start()
}

func (w *world) restart() {
	w.Client = must(home.Connect(w.options))
	w.Cleanup(w.Close)
}

func (w *world) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := w.node.Dial(ctx, address)
	return &tap{Conn: conn, w: w}, err
}

type tap struct {
	net.Conn
	w      *world
	unread []byte
}

func (c *tap) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		n, err := c.Conn.Read(p)
		if err != nil {
			return 0, err
		}
		c.w.mu.Lock()
		if c.unread = slices.Clone(p[:n]); c.w.forge != nil {
			c.unread = []byte(c.w.forge(string(c.unread)))
		}
		c.w.mu.Unlock()
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *tap) Write(p []byte) (int, error) {
	c.w.mu.Lock()
	c.w.sent.Write(p)
	c.w.mu.Unlock()
	return c.Conn.Write(p)
}

func (w *world) forging(oldAndNew ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forge = strings.NewReplacer(oldAndNew...).Replace
}

// said gives what the gateway has sent since it was last asked.
func (w *world) said() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.sent.Reset()
	return w.sent.String()
}

func (w *world) write(bodies ...string) (last *article.Article) {
	for _, body := range bodies {
		last = articletest.Post(w, articletest.Key("author"), w.group, time.Now(), body)
		w.node.Post(last)
	}
	return last
}

// readAll gives the bodies of ordinary articles, and moves the cursor on.
func readAll(t *testing.T, c *home.Client, group string, cursor *[]byte) (bodies []string) {
	t.Helper()
	for more := true; more; {
		page, err := c.Read(t.Context(), group, *cursor)
		check(t, err)
		for _, a := range page.Articles {
			if len(a.Control()) == 0 {
				bodies = append(bodies, strings.TrimSpace(a.Body))
			}
		}
		*cursor, more = page.Cursor, page.More
	}
	return bodies
}

func (w *world) wantRead(cursor *[]byte, want ...string) {
	w.Helper()
	if got := readAll(w.T, w.Client, w.group, cursor); !slices.Equal(got, want) {
		w.Errorf("read %q, want %q", got, want)
	}
}

func draft(group, body string) article.Message {
	return articletest.Draft(group, time.Now(), body, "From: Somebody", "Subject: A test")
}

func moderated(owner, gateway keys.Public) canon.Value {
	return keybound.FirstBody(owner, "nostr.both", manifest.Moderated).With("moderators", canon.Array(canon.String(gateway.String())))
}

// nearlyRipe writes the state file of a key that lacks 300 iterations for level 0, as the reference would leave it.
func nearlyRipe(t *testing.T) home.Signer {
	sample := vectors.Load[struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Segments json.RawMessage
	}](t, "nearly-ripe.json")
	s := home.Signer{Key: keys.FromSeed([32]byte(sample.Seed)), ChainFile: filepath.Join(t.TempDir(), "ripe.key.state.json")}
	check(t, os.WriteFile(s.ChainFile, fmt.Appendf(nil, `{"v":1,"data":{"key":"%s","groups":{},"ripening":{"%[1]s":{"segments":%s,"published":0}}}}`,
		s.Key.Public(), sample.Segments), 0o600))
	return s
}

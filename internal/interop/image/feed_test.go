//go:build slow

package image_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/onntp"
)

func (b *box) node() string { return net.JoinHostPort(b.lease, "1119") }

// openNode lets the home's network feed the node, with cheap postage. It has no source to pass posts on to.
func (b *box) openNode(t *testing.T) {
	t.Helper()
	settings := b.owner.get(t, "/settings/node.toml")
	settings += articletest.CheapNode + "require_peer_auth = false\n[network]\nsources = []\n"
	page := b.owner.post(t, "/settings/file", "text", settings, "version", find(t, `name="version" value="(.*?)"`, b.owner.get(t, "/settings/file")))
	if strings.Contains(page, "Nothing is saved yet") {
		b.owner.post(t, "/settings/confirm", "change", find(t, `name="change" value="(.*?)"`, page))
	}
	b.owner.post(t, "/connect/lan", "lan", "on")
}

// dial waits for a node that knows the date.
func (b *box) dial(t *testing.T) (c *onntp.Client) {
	t.Helper()
	b.Await(t, "the node answers, and has the time from the time server", func() bool {
		var err error
		if c, err = onntp.Dial(b.story.Context(), onntp.Direct, b.node(), qemu.Patience); err != nil {
			return false
		}
		answer, _ := c.Ask("DATE", 111)
		if date, err := time.Parse("20060102150405", answer.Text); err != nil || time.Since(date).Abs() > 2*time.Minute {
			c.Close()
			return false
		}
		return true
	})
	b.story.Cleanup(c.Close)
	return c
}

// feed is a peer that sends articles on one connection until that breaks.
type feed struct {
	client *onntp.Client
	count  atomic.Int64
	ended  chan struct{}
	// taken and err may be read once it has ended.
	taken []*article.Article
	err   error
}

func (b *box) startFeed(t *testing.T, group string) *feed {
	t.Helper()
	c, author := b.dial(t), articletest.Key("author")
	f := &feed{client: c, ended: make(chan struct{})}
	manifest := articletest.Manifest(t, author, group, time.Now(), "")
	must(t, c.Post(manifest.Raw))
	go func() {
		defer close(f.ended)
		for f.err == nil {
			var batch []*article.Article
			for range 16 {
				a := articletest.Post(b.story, author, manifest.Group, time.Now(), fmt.Sprint(len(f.taken), len(batch), strings.Repeat("a line of text\n", 500)))
				batch, f.err = append(batch, a), errors.Join(f.err, c.Send("TAKETHIS "+a.ID.String()), c.SendBlock(a.Raw))
			}
			for ; len(batch) > 0 && f.err == nil; batch = batch[1:] {
				if _, f.err = c.Expect(239); f.err == nil {
					f.taken = append(f.taken, batch[0])
					f.count.Add(1)
				}
			}
		}
	}()
	b.story.Cleanup(f.stop)
	return f
}

func (f *feed) stop() {
	f.client.Close()
	<-f.ended
}

// awaitMore waits until the box has taken n more articles.
func (f *feed) awaitMore(t *testing.T, b *box, n int64) {
	t.Helper()
	n += f.count.Load()
	b.Await(t, "the feed goes on", func() bool {
		select {
		case <-f.ended:
			t.Fatalf("the feed broke after %d articles: %v", len(f.taken), f.err)
		default:
		}
		return f.count.Load() >= n
	})
}

// isServed is for a feed that has ended.
func (f *feed) isServed(t *testing.T, c *onntp.Client) {
	t.Helper()
	for i, a := range f.taken {
		if raw, err := c.Article(a.ID.String()); err != nil || !bytes.Equal(raw, a.Raw) {
			t.Fatalf("number %d of %d acknowledged articles is served as %.80q, %v", i+1, len(f.taken), raw, err)
		}
	}
}

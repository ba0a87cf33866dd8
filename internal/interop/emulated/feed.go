package emulated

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

// Node is the address at which the home's network reaches the node, once that is allowed.
func (b *Box) Node() string { return net.JoinHostPort(b.Lease, "1119") }

// Dial waits for a node that knows the date.
func (b *Box) Dial(t *testing.T) (c *onntp.Client) {
	t.Helper()
	b.Await(t, "the node answers, and has the time from the time server", func() bool {
		var err error
		if c, err = onntp.Dial(b.story.Context(), onntp.Direct, b.Node(), qemu.Patience); err != nil {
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

// Feed is a peer that sends articles on one connection until that breaks.
type Feed struct {
	// Slow has it rest between batches, which leaves an emulated board some time for other work.
	Slow   atomic.Bool
	client *onntp.Client
	count  atomic.Int64
	ended  chan struct{}
	// taken and err may be read once it has ended.
	taken []*article.Article
	err   error
}

// StartFeed makes a group, and fills it.
func (b *Box) StartFeed(t *testing.T, group string) *Feed {
	t.Helper()
	c, author := b.Dial(t), articletest.Key("author")
	f := &Feed{client: c, ended: make(chan struct{})}
	manifest := articletest.Manifest(t, author, group, time.Now(), "")
	must(t, errors.Join(c.Send("TAKETHIS "+manifest.ID.String()), c.SendBlock(manifest.Raw)))
	_, err := c.Expect(239)
	must(t, err)
	go func() {
		defer close(f.ended)
		for f.err == nil {
			if f.Slow.Load() {
				time.Sleep(2 * time.Second)
			}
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
	b.story.Cleanup(func() { f.Stop() })
	return f
}

// Stop hangs up, and tells how many articles were acknowledged.
func (f *Feed) Stop() int {
	f.client.Close()
	<-f.ended
	return len(f.taken)
}

// AwaitMore waits until the box has taken n more articles.
func (f *Feed) AwaitMore(t *testing.T, b *Box, n int64) {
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

// IsServed wants every article that was acknowledged.
func (f *Feed) IsServed(t *testing.T, c *onntp.Client) {
	t.Helper()
	f.Stop()
	for i, a := range f.taken {
		if raw, err := c.Article(a.ID.String()); err != nil || !bytes.Equal(raw, a.Raw) {
			t.Fatalf("number %d of %d acknowledged articles is served as %.80q, %v", i+1, len(f.taken), raw, err)
		}
	}
}

package peering

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/postage"
	"unseenet-box/node/internal/rules"
)

// blobLine is a - b - c and b - d, all carrying blobs, in a chat group that all have.
func blobLine(t *testing.T, n *network) (a, b, c, d *box, post *article.Article, file []byte) {
	a, b = n.pair()
	c, d = n.box("c"), n.box("d")
	b.list("c")
	b.list("d").Groups = "alt.*"
	c.list("b")
	d.list("b")
	group := newGroup(t, "alt.files", chat+`,"attachments":{"max_size":100000}`)
	for _, node := range []*box{a, b, c, d} {
		node.settings.Blobs.Enabled = true
		node.take(group)
	}
	post, file = postWithFile(t, group)
	return a, b, c, d, post, file
}

func postWithFile(t *testing.T, group *article.Article) (*article.Article, []byte) {
	file := bytes.Repeat([]byte("\r\n.\r\n\x00"), 9000)
	id := blob.ID(file)
	draft := articletest.Draft(group.Group, time.Now(), "see the file", "From: x", "Subject: x",
		fmt.Sprintf("Blobs: %s=%d", id, len(file)), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", id, len(file)))
	post, err := article.Sign(t.Context(), draft, owner(), postage.Floor+postage.BlobBits(int64(len(file))))
	if err != nil {
		t.Fatal(err)
	}
	return post, file
}

func (b *box) postWith(post *article.Article, file []byte) {
	b.takeFrom(rules.Origin{Staged: map[string][]byte{blob.ID(file): file}}, post)
}

func (b *box) serves(file []byte) bool {
	held, err := b.judge.Blob(blob.ID(file))
	return err == nil && bytes.Equal(held, file)
}

func TestASourceIsAskedForTheHouseholdsFilesAsForAnybodys(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, h := n.box("a"), n.home("a")
		group := newGroup(t, "alt.files", chat+`,"attachments":{"max_size":100000}`)
		a.settings.Blobs.Enabled, h.settings.Blobs.Enabled = true, true
		a.take(group)
		start(a, h.box)
		pass(time.Minute)
		post, file := postWithFile(t, group)
		h.postWith(post, file)
		a.postWith(post, file)
		for _, wait := range []time.Duration{time.Minute, 2 * day} {
			if pass(wait); len(n.sent("home>a", "BLOB ")) != 1 {
				t.Errorf("after %v the source was asked %d times", wait, len(n.sent("home>a", "BLOB ")))
			}
		}
	})
}

func TestBlobsFollowTheirArticle(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = 100 * time.Millisecond
		a, b, c, d, post, file := blobLine(t, n)
		start(a, b, c, d)
		a.postWith(post, file)
		within(t, 10*time.Second, "the blob reaches the ends", func() bool { return c.serves(file) && d.serves(file) })
		// Had b passed the article on early, the others would have asked twice.
		for route, want := range map[string]int{"b>a": 1, "c>b": 1, "d>b": 1, "b>c": 0, "b>d": 0} {
			if got := len(n.sent(route, "BLOB ")); got != want {
				t.Errorf("%s asked %d times, want %d", route, got, want)
			}
		}
	})
}

func TestOtherPeersAreAskedWhenTheSourceFails(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b, c, d, post, file := blobLine(t, n)
		a.settings.Blobs.Enabled = false
		b.settings.Peers[2].Groups = "other.*"
		c.postWith(post, file)
		start(a, b, c, d)
		a.take(post)
		within(t, 5*time.Second, "b has the blob", func() bool { return b.serves(file) })
		if len(n.dialled("b>d")) > 0 {
			t.Error("a peer without the group was asked")
		}
	})
}

func TestAnArticleWaitsTenMinutesForItsBlobsAcrossARestart(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b, c, d, post, _ := blobLine(t, n)
		a.settings.Blobs.Enabled = false
		start(a, b, c, d)
		other, _ := b.store.Groups("", 1)
		line := articletest.Post(t, owner(), other[0].ID, time.Now(), "needs no blob")
		a.take(post, line)
		c.gets(time.Second, line)
		pass(5 * time.Minute)
		b.restart()
		if pass(5*time.Minute - 5*time.Second); c.has(post) {
			t.Fatal("it was passed on early")
		}
		c.gets(10*time.Second, post)
		if asked := len(n.sent("b>c", "BLOB ")); asked < 20 || asked > 32 {
			t.Errorf("asked %d times", asked)
		}
	})
}

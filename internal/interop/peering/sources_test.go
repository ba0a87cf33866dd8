//go:build slow

package peering_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/postage"
)

// household gives a box whose only source is a reference node. Neither runs yet.
func household(t *testing.T) (home, source *node) {
	t.Parallel()
	home, source = newNode(t, box(), "home"), newNode(t, reference(), "source")
	home.peers = fmt.Sprintf("[network]\nsources = [%q]\n", source.Addr)
	return home, source
}

func TestABoxFillsFromAReferenceSourceAndKeepsUp(t *testing.T) {
	home, source := household(t)
	source.peers += "[blobs]\nenabled = true\n"
	home.peers += "[blobs]\nenabled = true\n"
	home.start() // before its source is there

	source.start()
	group := newGroup(t, "alt.files", `"attachments":{"max_size":100000}`)
	all := slices.Concat([]*article.Article{group, newInbox(t, 1, 1)}, newPosts(t, group, 200))
	source.post(all...)
	file := bytes.Repeat([]byte("\r\n.\r\n\x00"), 9000)
	ref := blob.Ref{ID: blob.ID(file), Size: int64(len(file))}
	draft := articletest.Draft(group.Group, time.Now(), "see the file", "From: x", "Subject: x",
		fmt.Sprintf("Blobs: %s=%d", ref.ID, ref.Size), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", ref.ID, ref.Size))
	withFile, err := article.Sign(t.Context(), draft, articletest.Key("owner"), postage.Floor+postage.BlobBits(ref.Size))
	if err != nil {
		t.Fatal(err)
	}
	source.postWith(withFile, file)
	home.gets(append(all, withFile)...)
	home.eventually("has the file", func() bool {
		c := home.dial()
		defer c.Close()
		got, _ := c.Blob(ref)
		return bytes.Equal(got, file)
	})

	// The next pull is an hour away, so each of these needs the watch, or its mending.
	for step, before := range []func(){func() {}, func() {}, func() { source.Kill(); source.start() }, func() { home.Kill(); home.start() }} {
		before()
		line := newPost(t, group, fmt.Sprint("line ", step))
		source.post(line)
		home.gets(line)
	}
}

func TestAPartialBoxPullsOnlyItsPartFromAReferenceSource(t *testing.T) {
	home, source := household(t)
	var patterns []string
	for i := range 63 {
		patterns = append(patterns, fmt.Sprintf("hierarchy%d.*", i))
	}
	cheap := home.settings
	home.settings += fmt.Sprintf("key_bound = [\"0\", \"1\", \"2\", \"3\", \"c\"]\ncarries = %q\n", strings.Join(append(patterns, "!*.not"), ","))
	source.start()
	first, last := newGroup(t, "hierarchy0.test", ""), newGroup(t, "hierarchy62.test", "")
	wanted := []*article.Article{first, last, newPost(t, first, "a"), newPost(t, last, "b")}
	unwanted := []*article.Article{newGroup(t, "rec.test", ""), newGroup(t, "hierarchy0.not", "")}
	for person := range 40 {
		if m := newInbox(t, person, 1); slices.Contains([]byte{0, 1, 2, 3, 0xc}, sha256.Sum256([]byte(m.Group))[0]>>4) {
			wanted = append(wanted, m)
		} else {
			unwanted = append(unwanted, m)
		}
	}
	source.post(slices.Concat(unwanted, wanted)...)
	home.start()
	home.gets(wanted...)
	if lacking := home.lacks(unwanted...); len(lacking) != len(unwanted) {
		t.Errorf("the box took %d articles that it does not carry", len(unwanted)-len(lacking))
	}
	home.Stop()
	home.settings = cheap
	home.start()
	home.gets(unwanted...)
}

// The reference counts the connection that watches among its clients.
func TestAPostGetsThroughToASourceWithOneSeat(t *testing.T) {
	home, source := household(t)
	source.peers = "[limits]\nmax_clients = 1\n"
	source.start()
	group := newGroup(t, "alt.test", "")
	source.eventually("takes the group", func() bool {
		c := source.dial()
		defer c.Close()
		return c.Post(group.Raw) == nil
	})
	home.start()
	home.gets(group)
	post := newPost(t, group, "From the household")
	home.eventually("hands the post on", func() bool {
		c := home.dial()
		defer c.Close()
		return c.Post(post.Raw) == nil
	})
	home.Stop()
	source.gets(post)
}

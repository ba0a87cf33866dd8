//go:build slow

package peering_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
)

func TestPushByKey(t *testing.T)      { testPush(t) }
func TestPushByPassword(t *testing.T) { testPush(t, `password = "open-sesame"`) }

func testPush(t *testing.T, credentials ...string) {
	bothWays(t, func(t *testing.T, from, to *node) {
		from.list(to, to.Addr, append(credentials, noPull)...)
		to.list(from, from.Addr, append(credentials, noPull)...)
		from.start()
		local, room, channel := newGroup(t, "alt.home", chat+`,"local":true`), newGroup(t, "alt.chat", chat), newGroup(t, "alt.news", `"type":"channel","comments":"open"`)
		secret, root := newPost(t, local, "stays here"), newPost(t, channel, "A thread")
		comment := articletest.Post(t, articletest.Key("reader"), channel.Group, time.Now(), "A comment", "References: "+root.ID.String())
		all := slices.Concat([]*article.Article{room, channel, root, comment}, newPosts(t, room, 30))
		from.post(local, secret)
		from.post(all...)
		from.Kill() // the queue must outlast this, and the peer's being down
		from.start()
		to.start()
		to.gets(all...)
		if len(to.lacks(local, secret)) != 2 {
			t.Error("a local group left its node")
		}
	})
}

func TestTheAuthorsChainIsPushedFirst(t *testing.T) {
	bothWays(t, func(t *testing.T, from, to *node) {
		var saved struct {
			Seed     string `json:"seed_hex"`
			Header   string
			Ripening json.RawMessage
		}
		if file, _ := os.ReadFile("testdata/ripe_key.json"); json.Unmarshal(file, &saved) != nil {
			t.Fatal("testdata/ripe_key.json cannot be read")
		}
		seed, _ := hex.DecodeString(saved.Seed)
		key := keys.FromSeed([32]byte(seed))
		stamp := func(a *article.Article) *article.Article {
			return articletest.Sign(t, key, a.Without("Signature").Without("Message-ID").Without("Proof-Of-Work").With("Key-Ripening", saved.Header))
		}
		chain := stamp(articletest.Manifest(t, key, "ripe", time.Now(), `"type":"channel","ripening":`+string(saved.Ripening)))
		room := stamp(articletest.Manifest(t, key, "alt.chat", time.Now(), chat))
		line := stamp(articletest.Post(t, key, room.Group, time.Now(), "From a ripe key"))

		from.list(to, to.Addr, noPull, `groups = "alt.*"`)
		to.list(from, from.Addr, noPull)
		to.settings = "min_pow = 6\n" // so it asks for level 0
		to.start()
		from.start()
		from.post(chain, room, line)
		to.gets(chain, room, line)
	})
}

func TestPull(t *testing.T) {
	t.Parallel()
	for name, listed := range map[string]bool{"as a peer": true, "as a reader": false} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, from, to *node) {
				if listed {
					from.list(to, to.Addr, noPull, noPush)
				}
				to.list(from, from.Addr, noPush)
				to.settings += "pull_interval = 3\n"
				from.start()
				count := 50
				if listed && to.program.name == "box" {
					count = 1600 // more Message-IDs than the reference itself can read in one answer
				}
				group, doomed := newGroup(t, "alt.test", ""), newGroup(t, "alt.doomed", "")
				posts := newPosts(t, group, count)
				from.post(group, doomed)
				from.post(posts...)
				to.start()
				to.gets(append(posts, group, doomed)...)

				cancel, edit := newControl(t, group, "cancel "+posts[0].ID.String()), newPost(t, group, "Edited", "Supersedes: "+posts[1].ID.String())
				removal := newControl(t, doomed, "rmgroup")
				from.post(cancel, edit, removal)
				to.gets(cancel, edit, removal)
				if len(to.lacks(posts[0], posts[1], doomed)) != 3 {
					t.Error("what was withdrawn is still served")
				}
			})
		})
	}
}

// Only the first node pulls, and no key-bound group matches what it gives NEWNEWS.
func TestReconciliation(t *testing.T) {
	bothWays(t, func(t *testing.T, caller, called *node) {
		var shared, onlyCaller, onlyCalled []*article.Article
		for person := range 200 {
			shared = append(shared, newInbox(t, person, 1))
		}
		for person := range 20 {
			onlyCaller = append(onlyCaller, newInbox(t, person, 2), newInbox(t, 1000+person, 1))
			onlyCalled = append(onlyCalled, newInbox(t, 100+person, 2), newInbox(t, 2000+person, 1))
		}
		caller.start()
		caller.post(slices.Concat(shared, onlyCaller)...)
		caller.Stop()
		called.list(caller, caller.Addr, noPull, noPush)
		called.start()
		called.post(slices.Concat(shared, onlyCalled)...)
		caller.list(called, called.Addr, `pull = "alt.*"`)
		caller.start()
		caller.gets(onlyCalled...)
		called.gets(onlyCaller...)

		var groups []string
		for _, m := range slices.Concat(onlyCaller, onlyCalled) {
			groups = append(groups, m.Group)
		}
		for _, n := range []*node{caller, called} {
			c := n.dial()
			defer c.Close()
			current, err := c.Manifests(groups)
			for _, m := range slices.Concat(onlyCaller, onlyCalled) {
				if err != nil || !bytes.Equal(current[m.Group], m.Raw) {
					t.Fatalf("the %s has another current manifest of %s: %v", n.program.name, m.Group, err)
				}
			}
		}
	})
}

func TestAMissingManifestIsFetchedFromThePusher(t *testing.T) {
	t.Parallel()
	from, to := newNode(t, reference(), "from"), newNode(t, box(), "to")
	room := newGroup(t, "alt.chat", chat)
	from.start()
	from.post(room)
	from.Stop()
	from.list(to, to.Addr, noPull)
	to.list(from, from.Addr, noPull)
	from.start()
	to.start()
	line := newPost(t, room, "In a group from before the peering")
	from.post(line)
	to.gets(room, line)
}

func TestBlobsFollowTheirArticle(t *testing.T) {
	bothWays(t, func(t *testing.T, from, to *node) {
		from.list(to, to.Addr, noPull)
		to.list(from, from.Addr, noPull)
		for _, n := range []*node{from, to} {
			n.settings += "[blobs]\nenabled = true\n"
			n.start()
		}
		room, file := newGroup(t, "alt.files", chat+`,"attachments":{"max_size":1000000}`), bytes.Repeat([]byte("\r\n.\r\n\x00\xff"), 40_000)
		ref := blob.Ref{ID: blob.ID(file), Size: int64(len(file))}
		draft := articletest.Draft(room.Group, time.Now(), "See the file", "From: A test", "Subject: A file",
			fmt.Sprintf("Blobs: %s=%d", ref.ID, ref.Size), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", ref.ID, ref.Size))
		post, err := article.Sign(t.Context(), draft, articletest.Key("owner"), postage.Floor+postage.BlobBits(ref.Size))
		if err != nil {
			t.Fatal(err)
		}
		from.post(room)
		from.postWith(post, file)
		to.gets(post)
		c := to.dial()
		defer c.Close()
		to.eventually("serves the blob", func() bool {
			got, err := c.Blob(ref)
			if err != nil && !errors.Is(err, onntp.ErrNoBlob) {
				t.Fatal(err)
			}
			return bytes.Equal(got, file)
		})
	})
}

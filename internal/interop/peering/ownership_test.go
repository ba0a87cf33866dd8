//go:build slow

package peering_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

// councilWithChain makes a group with that many manifests, of which the last admits the author of its post.
func councilWithChain(t *testing.T, length int) (all []*article.Article, last articletest.Council) {
	now := time.Now()
	c := articletest.NewCouncil(t, "alt.council", now.Add(-40*manifest.Day), chat, "ann", "bo", "cy")
	all = c.Copies(now, "ann", "bo", "cy")
	for seq := 2; seq <= length; seq++ {
		if c = c.Next(now).With(fmt.Sprintf(`"title":"Manifest %d"`, seq)); seq == length {
			c = c.Admit("dee")
		}
		all = append(all, c.Copies(now, "ann", "bo")...)
	}
	return append(all, articletest.Post(t, articletest.Key("dee"), c.Group, now, "From the newest member")), c
}

// transferredChannel gives the founder's manifest, the heir's, and the heir's post.
func transferredChannel(t *testing.T) []*article.Article {
	const fields = chat + `,"type":"channel"`
	heirs := articletest.Transferred(t, "alt.handed", time.Now(), fields, articletest.Key("owner"), articletest.Key("heir"))
	return []*article.Article{
		newGroup(t, "alt.handed", fields+`,"serial":9`), heirs,
		articletest.Post(t, articletest.Key("heir"), heirs.Group, time.Now(), "From the new owner"),
	}
}

func (n *node) hasCurrent(group, body string) {
	n.t.Helper()
	c := n.dial()
	defer c.Close()
	found, err := c.Manifests([]string{group})
	if m, _ := article.ParseMessage(found[group]); err != nil || m.Body != body {
		n.t.Errorf("%s has as the manifest of %s: %q (%v)", n.name, group, m.Body, err)
	}
}

func TestANewBoxPullsACouncilAndATransferredGroup(t *testing.T) {
	t.Parallel()
	from, to := newNode(t, box(), "from"), newNode(t, box(), "to")
	council, last := councilWithChain(t, 300)
	handed := transferredChannel(t)
	from.start()
	from.post(slices.Concat(council, handed)...)
	to.list(from, from.Addr, noPush)
	to.start() // its second pull is an hour away
	to.gets(slices.Concat(council, handed)...)
	to.Kill()
	to.start()
	to.gets(slices.Concat(council, handed)...)
	for _, n := range []*node{from, to} {
		n.hasCurrent(last.Group, string(last.Body.Canonical())+"\r\n")
		n.hasCurrent(handed[1].Group, handed[1].Body)
	}
}

func TestTheCopiesOfAGenesisComeTogether(t *testing.T) {
	t.Parallel()
	here, there := newNode(t, box(), "here"), newNode(t, box(), "there")
	here.list(there, there.Addr, noPull)
	there.list(here, here.Addr, noPull)
	here.start()
	there.start()
	c := articletest.NewCouncil(t, "alt.council", time.Now(), "", "ann", "bo")
	copies := c.Copies(time.Now(), "ann", "bo")
	here.post(copies[0])
	there.post(copies[1])
	for _, n := range []*node{here, there} {
		n.gets(copies...)
		n.hasCurrent(c.Group, copies[0].Body)
	}
}

func TestWhatTheReferenceRefusesDoesNotJamItsQueue(t *testing.T) {
	t.Parallel()
	from, to := newNode(t, box(), "from"), newNode(t, reference(), "to")
	from.list(to, to.Addr, noPull)
	to.list(from, from.Addr, noPull)
	from.start()
	to.start()
	council, _ := councilWithChain(t, 300)
	handed, room := transferredChannel(t), newGroup(t, "alt.chat", chat)
	after := []*article.Article{room, newPost(t, room, "After all that")}
	from.post(slices.Concat(council, handed, after)...)
	to.gets(append(after, handed[0])...)
	if refused := slices.Concat(council, handed[1:]); len(to.lacks(refused...)) != len(refused) {
		t.Error("the reference takes councils or transfers, so this tests nothing")
	}
}

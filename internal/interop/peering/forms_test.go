//go:build slow

package peering_test

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// asIfLater leads to a node, and adds capabilities that nobody knows yet to its list. It counts the lists.
func asIfLater(t *testing.T, to string, lists *atomic.Int64) string {
	l, err := net.Listen("tcp", rig.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	carry := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		for in := bufio.NewReader(far); err == nil; {
			var line string
			if line, err = in.ReadString('\n'); strings.HasPrefix(line, "101 ") {
				line += "UNSEENET-TELEPATHY 3 quietly\r\nXUN-TOMORROW\r\n"
				lists.Add(1)
			}
			_, _ = io.WriteString(near, line) // a caller that has gone ends the other direction
		}
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			go carry(near)
		}
	}()
	return l.Addr().String()
}

// pushedAndPulled posts articles at one box, and wants them octet for octet at a box
// that it pushes to, and at a third that pulls from there.
func pushedAndPulled(t *testing.T, all ...*article.Article) (last *node) {
	first, second, third := newNode(t, box(), "first"), newNode(t, box(), "second"), newNode(t, box(), "third")
	var toPusher, toPuller atomic.Int64
	first.list(second, asIfLater(t, second.Addr, &toPusher), noPull)
	second.list(first, first.Addr, noPull, noPush)
	third.list(second, asIfLater(t, second.Addr, &toPuller), noPush)
	second.start()
	first.start()
	first.post(all...)
	second.gets(all...)
	third.start()
	third.gets(all...)
	if toPusher.Load() == 0 || toPuller.Load() == 0 {
		t.Error("a box saw no unknown capability, so this does not test them")
	}
	return third
}

func TestRFC0000Section5_WhatIsUnknownPassesUnchanged(t *testing.T) {
	t.Parallel()
	const fields = chat + `,"view":"hologram","mood":{"of":["the",1e+100,null],"größe":123456789012345678901234567890}`
	group, keyBound := newGroup(t, "alt.later", fields), newGroup(t, "names", fields)
	pushedAndPulled(t, group, keyBound, newPost(t, keyBound, "Text", "X-Mood: fine"),
		newPost(t, group, ".A dot\n\n", "X-Mood: søvnig\tand more", "zzz:", "Message-Kind: poll", "Content-Type: application/x-unseenet-later"))
}

func TestNewerFormsPassBetweenBoxes(t *testing.T) {
	t.Parallel()
	now, reader := time.Now(), articletest.Key("reader")
	group := newGroup(t, "alt.feed", chat+`,"view":"feed","comment_days":7,"tags":["økonomi"]`)
	root := newPost(t, group, "A thread", "Comment-Days: 3", "Tags: spoiler", "Content-Language: da")
	reply := func(text string) *article.Article {
		return articletest.Post(t, reader, group.Group, now, text, "References: "+root.ID.String())
	}
	share := articletest.Post(t, reader, group.Group, now, "unseenet:"+group.Group+"?m="+strings.Trim(root.ID.String(), "<>"),
		"Subject:", "Message-Kind: share", "Share-Of: "+root.ID.String(), "Share-Group: "+group.Group)
	team := newGroup(t, "inbox", `"type":"inbox","readers":["`+reader.Public().String()+`"]`)
	letter := articletest.Sign(t, reader, articletest.Draft(team.Group, now, strings.Repeat("AAAA\n", 500), "Encrypted: teambox"))
	last := pushedAndPulled(t, group, root, reply("In time"), share, newControl(t, group, "comments-close "+root.ID.String()), team, letter)
	c := last.dial()
	defer c.Close()
	if err := c.Post(reply("Too late").Raw); err == nil || !strings.Contains(err.Error(), "were closed") {
		t.Errorf("a reply to the closed thread: %v", err)
	}
}

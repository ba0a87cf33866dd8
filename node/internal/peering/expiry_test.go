package peering

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/manifest"
)

func TestRFC0029Section5WhatExpiresInAQueueIsNotOffered(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a)
		feed := newGroup(t, "feed", fmt.Sprintf(`"type":"channel","view":"feed","expires":%q`, manifest.FormatExpires(time.Now().Add(time.Hour))))
		ordinary := newGroup(t, "alt.test", "")
		a.take(feed, newPost(t, feed, "an entry"), ordinary)
		pass(2 * time.Hour)
		start(b)
		pass(2 * time.Hour)
		if offered := n.sent("a>b", "CHECK"); len(offered) != 1 || !b.has(ordinary) {
			t.Errorf("want the ordinary manifest alone, got %v", offered)
		}
	})
}

package peering

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// The root was edited last, so it is listed after its comments, and they are more than can be held for it.
func TestRFC0030Section4_NewNodePullsAClosedThreadWhole(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", `"type":"channel","comments":"open"`)
		root := newPost(t, group, "A thread")
		var thread []*article.Article
		for i := range 150 {
			thread = append(thread, newComment(t, root, fmt.Sprint(i, strings.Repeat("A long comment.\n", 1800))))
		}
		thread = append(thread,
			articletest.Control(t, owner(), group.Group, time.Now(), "comments-close "+root.ID.String(), ""),
			newPost(t, group, "The thread, edited", "Supersedes: "+root.ID.String()))
		a.take(group, root)
		a.take(thread...)
		start(a, b)
		b.gets(2*time.Minute, thread...)
	})
}

//go:build slow

package peering_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// mesh is a ring of nodes with two chords, in which the last is the reference.
type mesh struct {
	t      *testing.T
	random *rand.Rand
	nodes  []*node
	down   map[*node]bool
	cables []*cable
	// live are the articles that every node must end with, and withdrawn those that none may.
	live, withdrawn []*article.Article
	groups          []*article.Article
}

func newMesh(t *testing.T) *mesh {
	seed := cmp.Or(os.Getenv("SEED"), "1")
	t.Logf("SEED=%s", seed)
	m := &mesh{t: t, random: rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed)))), down: map[*node]bool{}}
	for i := range 5 {
		m.nodes = append(m.nodes, newNode(t, box(), fmt.Sprint("box", i)))
	}
	m.nodes = append(m.nodes, newNode(t, reference(), "reference"))
	for _, edge := range [][2]int{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 0}, {0, 2}, {3, 5}} {
		for i, end := range edge {
			from, to := m.nodes[end], m.nodes[edge[1-i]]
			c := newCable(t, to.Addr, 20*time.Millisecond)
			m.cables = append(m.cables, c)
			from.list(to, c.addr)
		}
	}
	for _, n := range m.nodes {
		n.settings += "pull_interval = 15\n"
		n.start()
	}
	return m
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// disturb kills or restarts a node, or cuts or mends a cable.
func (m *mesh) disturb() {
	switch n := pick(m.random, m.nodes); {
	case m.random.IntN(3) > 0:
		pick(m.random, m.cables).setCut(m.random.IntN(2) == 0)
	case m.down[n]:
		n.start()
		delete(m.down, n)
	case len(m.down) < 3:
		n.Kill()
		m.down[n] = true
	}
}

// write posts something at a node that is up. What is posted depends only on the
// seed: whatever it needs is posted there with it, as a client would.
func (m *mesh) write(step int) {
	t, n := m.t, pick(m.random, m.nodes)
	if m.down[n] {
		return
	}
	if step%10 == 0 || len(m.groups) == 0 {
		m.groups = append(m.groups, newGroup(t, fmt.Sprint("alt.group", step), pick(m.random, []string{"", chat, `"type":"channel","comments":"open"`})))
	}
	group := pick(m.random, m.groups)
	c := n.dial()
	defer c.Close()
	if err := c.Post(group.Raw); err != nil && article.ReasonOf(err) != article.Duplicate {
		t.Fatal(err)
	}
	post := newPost(t, group, fmt.Sprint("Step ", step))
	var then *article.Article
	switch m.random.IntN(4) {
	case 0:
		then, m.withdrawn = newControl(t, group, "cancel "+post.ID.String()), append(m.withdrawn, post)
	case 1:
		then, m.withdrawn = newPost(t, group, "Edited", "Supersedes: "+post.ID.String()), append(m.withdrawn, post)
	case 2:
		then, m.live = articletest.Post(t, articletest.Key("reader"), group.Group, time.Now(), "A reply", "References: "+post.ID.String()), append(m.live, post)
	default:
		then, m.live = newInbox(t, step, 1), append(m.live, post)
	}
	n.post(post, then)
	if m.live = append(m.live, then); !slices.Contains(m.live, group) {
		m.live = append(m.live, group)
	}
}

func TestFiveBoxesAndAReferenceNodeEndWithTheSameArticles(t *testing.T) {
	t.Parallel()
	m := newMesh(t)
	pace := time.NewTicker(time.Second / 3)
	defer pace.Stop()
	for step := range 120 {
		<-pace.C
		m.disturb()
		m.write(step)
	}
	for _, c := range m.cables {
		c.setCut(false)
	}
	for n := range m.down {
		n.start()
	}
	for _, n := range m.nodes {
		n.gets(m.live...)
		if gone := n.lacks(m.withdrawn...); len(gone) != len(m.withdrawn) {
			t.Errorf("%s serves %d withdrawn articles", n.name, len(m.withdrawn)-len(gone))
		}
	}
	t.Logf("%d articles, %d withdrawn", len(m.live), len(m.withdrawn))
}

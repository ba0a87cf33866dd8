package peering

import (
	"context"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

func TestNewArticlesPassABacklogUnlessTheyNeedIt(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = time.Second
		a, b := n.pair()
		room := newGroup(t, "alt.chat", chat)
		a.take(room)
		b.take(room)
		start(a)
		a.stop()
		backlog := a.stuff(room, window+6*batchSize)
		b.remember(backlog)
		buried := newGroup(t, "alt.buried", chat)
		a.take(buried)
		a.stuff(room, expressSize)
		pass(time.Hour)

		push, err := newPusher(newTestPeer(t, a))
		if err != nil {
			t.Fatal(err)
		}
		start(b)
		defer push.stream.hangUp()
		free, bound := newPost(t, room, "needs nothing"), newPost(t, buried, "needs its manifest")
		a.take(free, bound)
		begun, ctx := time.Now(), context.Background()
		for steps := 1; !b.has(bound); steps++ {
			if _, err := push.step(ctx); err != nil || steps > 100 {
				t.Fatalf("step %d: %v", steps, err)
			}
			if !b.has(free) || len(push.queue.waiting) > window {
				t.Fatalf("step %d: the new line has come: %t; %d offers in memory", steps, b.has(free), len(push.queue.waiting))
			}
		}
		if n.count("a>b", "TAKETHIS", bound) != 1 || time.Since(begun) > 80*time.Second {
			t.Errorf("the other line was sent %d times, after %s", n.count("a>b", "TAKETHIS", bound), time.Since(begun))
		}
	})
}

func TestABacklogForADeadPeerStaysInTheStore(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, _ := n.pair()
		group := newGroup(t, "alt.test", "")
		a.take(group)
		push, err := newPusher(newTestPeer(t, a))
		if err != nil {
			t.Fatal(err)
		}
		a.stuff(group, window+2*batchSize)
		pass(maxDelay)
		for range 2 * window / batchSize {
			if _, err := push.step(t.Context()); err == nil {
				t.Fatal("the peer is not dead")
			}
		}
		if held := len(push.queue.waiting); held > window || held < window-batchSize {
			t.Errorf("%d offers in memory", held)
		}
		if b := push.queue.bookmark(); len(b.putOff) > 0 || b.Cursor != 1 {
			t.Errorf("the bookmark moved to %d, with %d left behind", b.Cursor, len(b.putOff))
		}
	})
}

func newTestPeer(t *testing.T, b *box) *peer {
	p, err := newPeer(b.options(), b.settings.Peers[0])
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// stuff stores copies of one post under made-up IDs, which is far quicker than signing each.
func (b *box) stuff(group *article.Article, count int) (ids []article.ID) {
	post, first := newPost(b.t, group, "filler"), b.store.LastSeq()
	b.update(func(tx *store.Tx) error {
		for i := range uint64(count) {
			id := madeUpID(first + i)
			if _, err := tx.Add(store.New{ID: id, Group: post.Group, Date: post.Date, Raw: post.Raw}); err != nil {
				return err
			}
			ids = append(ids, id)
		}
		return nil
	})
	return ids
}

func madeUpID(n uint64) article.ID { return article.ID{byte(n), byte(n >> 8), byte(n >> 16), 0xff} }

func (b *box) remember(ids []article.ID) {
	b.update(func(tx *store.Tx) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			err = tx.Remember(ids[i], time.Now())
		}
		return err
	})
}

func (b *box) update(change func(*store.Tx) error) {
	if err := b.store.Update(change); err != nil {
		b.t.Fatal(err)
	}
	if err := b.store.Sync(); err != nil {
		b.t.Fatal(err)
	}
}

// fill leaves no room for an article.
func (b *box) fill() {
	b.disk.SetFree(0)
	for i := 0; b.store.Update(func(tx *store.Tx) error {
		return tx.PutBlob(madeUpID(uint64(i)).String(), make([]byte, 300), time.Now())
	}) == nil; {
		i++
	}
}

package peering

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/node/internal/sources"
)

func TestTheOwnerSeesAPeerFailAndRecover(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a)
		status := func() Status { return a.monitor.Peers()[0] }
		if s := status(); s != (Status{Name: "b", Address: "b", State: Waiting}) {
			t.Errorf("with nothing to send: %+v", s)
		}
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 3)
		a.take(group)
		a.take(posts...)
		pass(2 * time.Minute)
		down := status()
		if down.State != Failing || down.Queue != 4 || !down.LastContact.IsZero() ||
			down.Failure.What != "cannot reach the peer" || !strings.Contains(down.Failure.Remedy, "address") {
			t.Errorf("while it is down: %+v", down)
		}
		if pass(time.Hour); status().Failure.Since != down.Failure.Since {
			t.Errorf("the failure began at %v, and now at %v", down.Failure.Since, status().Failure.Since)
		}
		start(b)
		b.gets(10*time.Minute, posts...)
		pass(time.Second)
		if s := status(); s.State != Working || s.Queue != 0 || time.Since(s.LastContact) > time.Minute || s.Failure.What != down.Failure.What {
			t.Errorf("once it is up: %+v", s)
		}
		// The log keeps quiet about a trouble that soon comes again; the page must not.
		b.stop()
		a.take(newPost(t, group, "again"))
		within(t, 10*time.Minute, "the peer fails again", func() bool { return status().State == Failing })
	})
}

func TestTheOwnerSeesThatAPeerDoesNotListThisNode(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.box("a"), n.box("b")
		a.list("b")
		start(a, b)
		a.take(newGroup(t, "alt.test", ""))
		pass(2 * time.Minute)
		if s := a.monitor.Peers()[0]; s.State != Failing || s.LastContact.IsZero() || !strings.Contains(s.Failure.Remedy, "ask its operator") {
			t.Errorf("%+v", s)
		}
	})
}

func TestTheFirstFillCountsEachArticleOnceWhateverTheSources(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		const count = 2500
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, count)
		a, b, h := n.box("a"), n.box("b"), n.home("a", "b")
		for _, source := range []*box{a, b} {
			source.take(group)
			source.take(posts...)
		}
		n.latency = 2 * time.Second
		start(a, b, h.box)
		var last Fill
		within(t, time.Second, "the fill begins", func() bool { return h.monitor.Fill().First })
		midway := false
		within(t, 10*time.Minute, "the fill ends", func() bool {
			fill := h.monitor.Fill()
			if fill.First && fill.Done < last.Done || fill.Done > fill.Total || fill.Total > count+1 {
				t.Fatalf("%+v after %+v", fill, last)
			}
			last, midway = fill, midway || fill.First && fill.Total == count+1 && fill.Done > 0 && fill.Done < count
			return fill == Fill{}
		})
		if !midway || !h.has(posts...) {
			t.Errorf("progress was seen: %t; all came: %t", midway, h.has(posts...))
		}
		pass(time.Minute)
		h.restart()
		for range 20 {
			if pass(time.Second / 2); h.monitor.Fill().First {
				t.Fatal("a restart makes it the first fill again")
			}
		}
	})
}

func TestASourceThatFailedIsNotShownAsFailingWhileItFills(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		group := newGroup(t, "alt.test", "")
		a, h := n.box("a"), n.home("a")
		a.take(group)
		a.take(newPosts(t, group, 1200)...)
		n.latency = 2 * time.Second
		start(h.box)
		within(t, time.Minute, "it fails", func() bool { return h.set.Status()[0].State == sources.Failing })
		start(a)
		within(t, 2*time.Minute, "articles come", func() bool { return h.monitor.Fill().Done > 0 })
		if s := h.set.Status()[0]; s.State != sources.Filling {
			t.Errorf("%+v", s)
		}
	})
}

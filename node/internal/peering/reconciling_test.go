package peering

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/store"
)

// outOfNews is long enough ago that NEWNEWS lists nothing from then.
const outOfNews = 100 * day

func TestReconcilingEvensOutBothSidesFirst(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		b.settings.Peers[0].Groups = "*"
		shared, local := newInboxes(t, 0, 400, ""), newInboxes(t, 500, 501, `,"local":true`)
		onlyA := slices.Concat(newInboxes(t, 400, 402, ""), newInboxes(t, 0, 1, `,"serial":2`))
		onlyB := slices.Concat(newInboxes(t, 402, 404, ""), newInboxes(t, 1, 2, `,"serial":2`))
		a.take(slices.Concat(shared, onlyA)...)
		b.take(slices.Concat(shared, onlyB, local)...)
		pass(outOfNews)
		start(a, b)
		pass(time.Minute)
		ours, _ := b.store.Digest(store.KeyRange{ToEnd: true})
		if theirs, _ := a.store.Digest(store.KeyRange{ToEnd: true}); ours != theirs || !a.has(onlyB...) || !b.has(onlyA...) {
			t.Fatal("the sets differ")
		}
		if offers := n.sent("b>a", "CHECK"); len(offers) != len(onlyB) {
			t.Errorf("offered %v", offers)
		}
		lines := n.sent("b>a", "")
		news := slices.IndexFunc(lines, func(l sentLine) bool { return strings.HasPrefix(l.text, "NEWNEWS") })
		ranges := slices.DeleteFunc(slices.Clone(lines[:news]), func(l sentLine) bool { return !strings.Contains(l.text, " F ") })
		if news != len(lines)-1 || len(ranges) > 1+6 {
			t.Errorf("%d range lines for 6 differences, and %d lines after NEWNEWS", len(ranges), len(lines)-1-news)
		}
	})
}

func TestReconcilingLeavesToTheQueueOnlyWhatIsInIt(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		b.settings.Peers[0].Groups, b.settings.PullInterval = "*", time.Second
		before, queued := newInboxes(t, 0, 20, ""), newInboxes(t, 20, 40, "")
		b.take(before...)
		start(a, b)
		b.take(queued...)
		if pass(2 * time.Second); !a.has(before...) || a.has(queued...) {
			t.Errorf("those from before the peering came: %t; those in their delay: %t", a.has(before...), a.has(queued...))
		}
		a.gets(maxDelay, queued...)
	})
}

func TestReconcilingFetchesTheChainsThatManifestsNeed(t *testing.T) {
	for name, segmentsHeld := range map[string]int{"no chain": 0, "a shorter chain": 2} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.pullPair()
				key := loadRipeKey(t)
				if segmentsHeld > 0 {
					b.take(key.manifest(t, segmentsHeld))
				}
				b.settings.MinRipe = 0
				chain := key.manifest(t, 4)
				inbox := key.stamp(t, articletest.Manifest(t, key.Private, "inbox", time.Now(), `"type":"inbox"`))
				a.take(chain, inbox)
				start(a)
				p := newPuller(newTestPeer(t, b))
				defer p.hangUp()
				// Keys are hashes, so the chain may lie in a later round.
				if err := p.fetch(t.Context(), []article.ID{inbox.ID}); err != nil || !b.has(chain, inbox) {
					t.Errorf("the inbox was not taken: %v", err)
				}
			})
		})
	}
}

func TestAPeerThatCannotReconcileIsStillPulled(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		old := newInboxes(t, 0, 3, "")
		a.take(old...)
		pass(outOfNews)
		group := newGroup(t, "alt.test", "")
		a.take(group)
		n.cut(func(line string) bool { return line == "XUN-RECONCILE" })
		start(a, b)
		b.gets(2*time.Minute, group)
		n.cut(nil)
		b.gets(day/2, old...)
	})
}

package peering

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
)

func TestPackedPatternsFitALineAndMissNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string { return fmt.Sprintf("hierarchy%d.%d", random.IntN(8), random.IntN(8)) }
	for range 300 {
		var patterns []string
		for range 1 + random.IntN(64) {
			whole := name()
			patterns = append(patterns, []string{"", "", "!"}[random.IntN(3)]+whole[:len(whole)-2*random.IntN(2)]+"*@*")
		}
		lines, all := pack(patterns), wildmat.Pattern(strings.Join(patterns, ","))
		for _, line := range lines {
			if command := fmt.Sprintf("NEWNEWS %s 20260101 000000 GMT\r\n", line); len(command) > onntp.MaxLine {
				t.Fatalf("a command of %d octets", len(command))
			}
		}
		for range 50 {
			group := name() + "@abcdefghijklmnop"
			if want, got := all.Match(group), matchesAny(lines, group); want && !got || got && !want && len(all) <= maxWildmat {
				t.Fatalf("%q gives %t for %s, and %q gives %t", all, want, group, lines, got)
			}
		}
	}
}

// threeGroups gives a manifest and a post in each of two hierarchies, and in a group of the network's own.
func threeGroups(t *testing.T, boxes ...*box) (alt, rec, own []*article.Article) {
	list, _ := ownNetwork(t, boxes...)
	with := func(group *article.Article) []*article.Article {
		return []*article.Article{group, newPost(t, group, "text")}
	}
	return with(newGroup(t, "alt.test", "")), with(newGroup(t, "rec.test", "")), with(list)
}

func TestRFC0055Section6_APeerIsSentWhatBothCarry(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		b.settings.Carries.Groups = "alt.*"
		alt, rec, own := threeGroups(t, a, b)
		inbox := newInboxes(t, 0, 1, "")
		start(a, b)
		a.take(slices.Concat(alt, rec, own, inbox)...)
		b.gets(3*time.Minute, slices.Concat(alt, own, inbox)...)
		if pass(time.Hour); n.count("a>b", "CHECK", rec[0])+n.count("a>b", "CHECK", rec[1]) != 0 {
			t.Error("the peer was offered what it does not carry")
		}
		b.restart(func() { b.settings.Carries.Groups = wildmat.All })
		more := newGroup(t, "rec.more", "")
		a.take(more)
		b.gets(3*time.Minute, more)
	})
}

func TestRFC0055Section6_NoPatternLeavesOutTheNetworksGroups(t *testing.T) {
	for _, pulled := range []bool{false, true} {
		t.Run(fmt.Sprint("pulled ", pulled), func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.box("a"), n.box("b")
				peer := b.list("a")
				if peer.Accept = "alt.*"; pulled {
					peer.Pull = "alt.*"
				} else {
					a.list("b").Groups = "alt.*"
				}
				alt, rec, own := threeGroups(t, a, b)
				start(a, b)
				a.take(slices.Concat(alt, rec, own)...)
				b.gets(3*time.Minute, slices.Concat(alt, own)...)
				later := newPost(t, own[0], "later")
				a.take(later)
				if b.gets(2*time.Hour, later); b.has(rec[0]) {
					t.Error("an ordinary group got past the patterns")
				}
			})
		})
	}
}

func TestOnlyWhatIsCarriedIsPulledAndMoreWhenThatWidens(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, h := n.box("a"), n.home("a")
		h.settings.Carries.Groups = "alt.*"
		for i := range 62 {
			h.settings.Carries.Groups += wildmat.Pattern(fmt.Sprintf(",hierarchy%d.*", i))
		}
		alt, rec, own := threeGroups(t, a, h.box)
		last, inbox := newGroup(t, "hierarchy61.test", ""), newInboxes(t, 0, 1, "")
		a.take(slices.Concat(alt, rec, own, inbox, []*article.Article{last})...)
		start(a, h.box)
		h.gets(5*time.Second, slices.Concat(alt, own, inbox, []*article.Article{last})...)
		pass(time.Minute)
		watched := newPost(t, rec[0], "told of by the watcher")
		a.take(watched)
		if pass(3 * day); n.count("home>a", "ARTICLE", rec[0])+n.count("home>a", "ARTICLE", watched) != 0 {
			t.Error("what is not carried was fetched")
		}
		h.restart(func() { h.settings.Carries.Groups = "alt.*,rec.*" })
		h.gets(5*time.Second, append(rec, watched)...)
	})
}

func TestAGroupThatIsEndorsedLaterIsPulledWhole(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, h := n.box("a"), n.home("a")
		h.settings.Excludes = "unseenet.help@*"
		ownNetwork(t, a, h.box)
		help, lists := newGroup(t, "unseenet.help", ""), newGroup(t, "unseenet.checkgroups", `"type":"channel"`)
		post := newPost(t, help, "A question")
		a.take(help, post, lists)
		start(a, h.box)
		if pass(3 * day); h.has(help) || n.count("home>a", "ARTICLE", post) != 1 {
			t.Fatal("the excluded group was taken, or not fetched just once")
		}
		a.take(newPost(t, lists, fmt.Sprintf(`{"v":1,"hierarchy":"unseenet","groups":[{"group":%q}]}`, help.Group)))
		h.gets(2*time.Hour, help, post)
	})
}

func TestRFC0040Section8_APartialBoxReconcilesItsRangesAndKeepsWhatItNeeds(t *testing.T) {
	for name, prefixes := range map[string][]string{"a part": {"0", "1", "2", "3", "a"}, "none": nil} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, h := n.box("a"), n.home("a")
				h.settings.Carries.Partial, h.settings.Carries.Prefixes = true, prefixes
				h.settings.Retention = day
				h.close()
				h.open()
				inboxes := newInboxes(t, 0, 24, `,"serial":2`)
				a.take(inboxes...)
				pass(3 * day) // so that NEWNEWS lists none of them
				outside := slices.IndexFunc(inboxes, func(m *article.Article) bool { return h.judge.OnDemand(m.Group) })
				needed := inboxes[outside]
				h.take(newInboxes(t, outside, outside+1, "")...) // an earlier one, posted by its owner
				start(a, h.box)
				pass(time.Minute)
				for _, m := range inboxes {
					want := m == needed || !h.judge.OnDemand(m.Group)
					if h.has(m) != want || !want && n.count("home>a", "ARTICLE", m) != 0 {
						t.Fatalf("%s: wanted %t, held %t", m.Group, want, h.has(m))
					}
				}
				renewed := newInboxes(t, outside, outside+1, `,"serial":3`)[0]
				a.take(renewed)
				if h.gets(2*time.Hour, renewed); len(h.labels("a")) != 2 {
					t.Errorf("the needed group was not asked for apart from the pull: %q", h.labels("a"))
				}
			})
		})
	}
}

func TestAShorterWindowIsNotPulledAgainButALongerIs(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		old := articletest.Post(t, owner(), group.Group, time.Now().Add(-50*day), "old")
		a.take(group, old)
		b.restart(func() { b.settings.Retention = 30 * day })
		start(a)
		pass(2 * time.Hour)
		n.forget()
		b.restart(func() { b.settings.Retention = 10 * day })
		pass(2 * time.Minute)
		if pull := n.sent("b>a", "NEWNEWS")[0]; pull.at.Sub(askedSince(t, pull)) > 2*day || n.count("b>a", "ARTICLE", old) != 0 {
			t.Errorf("with a shorter window: %q", pull.text)
		}
		b.restart(func() { b.settings.Retention = 60 * day })
		b.gets(2*time.Minute, old)
	})
}

func TestRFC0012Section5_3_OnlyArchivePeersExchangeOldArticles(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b, ordinary := n.box("a"), n.box("b"), n.box("ordinary")
		a.list("b").Archive = true
		peer := b.list("a")
		peer.Archive, peer.Pull = true, wildmat.All
		b.list("ordinary")
		ordinary.list("b")
		for _, archive := range []*box{a, b} {
			archive.close()
			archive.settings.Card.Archive = true
			archive.open()
		}
		group := newGroup(t, "alt.test", "")
		old := newPost(t, group, "old")
		a.take(group, old)
		pass(400 * day)
		fresh := newPost(t, group, "fresh")
		a.take(fresh)
		start(a, b, ordinary)
		b.gets(2*time.Minute, group, old, fresh)
		if ordinary.gets(5*time.Minute, group, fresh); n.count("b>ordinary", "CHECK", old)+n.count("b>a", "CHECK", old) != 0 {
			t.Error("an article older than its window was offered")
		}
	})
}

func TestRFC0054Section6_TheCopiesOfAGenesisMeet(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		council := articletest.NewCouncil(t, "alt.council", time.Now(), "", "ann", "bo")
		a.take(council.Copies(time.Now(), "ann")...)
		b.take(council.Copies(time.Now(), "bo")...)
		within(t, 3*time.Minute, "the group counts on both", func() bool {
			_, errA := a.judge.Manifest(council.Group)
			_, errB := b.judge.Manifest(council.Group)
			return errA == nil && errB == nil
		})
	})
}

// The groups that a partial box needs tell who lives there.
func TestRFC0055Section11_AnAnnouncedNodeIsNotToldWhichGroupsAreNeeded(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		first, stranger, h := n.box("first"), n.box("stranger"), n.home()
		h.published, h.settings.Carries.Partial = listed("first"), true
		_, announce := ownNetwork(t, first, stranger, h.box)
		first.take(announce, announcement(t, announce, stranger))
		inbox := newInboxes(t, 0, 1, "")[0]
		h.take(inbox)
		start(first, stranger, h.box)
		pass(3 * time.Hour)
		told := func(route string) bool {
			return slices.ContainsFunc(n.sent(route, ""), func(l sentLine) bool { return strings.Contains(l.text, inbox.Author.Fingerprint()) })
		}
		if pulls := len(n.sent("home>stranger", "NEWNEWS")); pulls == 0 || told("home>stranger") || !told("home>first") {
			t.Errorf("the announced node was pulled %d times, and told: %t; the published one was told: %t", pulls, told("home>stranger"), told("home>first"))
		}
	})
}

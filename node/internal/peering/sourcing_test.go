package peering

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/nodelist/nodelisttest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/sources"
)

// stocked gives a box that holds a group with some posts, and those.
func (n *network) stocked(name string, posts int) (*box, []*article.Article) {
	b, group := n.box(name), newGroup(n.t, "alt.test", "")
	all := append([]*article.Article{group}, newPosts(n.t, group, posts)...)
	b.take(all...)
	return b, all
}

func TestASourceIsOnlyReadAndIsToldNothingOfTheBox(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, all := n.stocked("a", 5)
		b, h := n.box("b"), n.home("a", "b")
		inboxes := newInboxes(t, 0, 2, "")
		a.take(inboxes[0])
		h.take(inboxes[1])
		start(a, b, h.box)
		h.gets(2*time.Second, append(all, inboxes[0])...)
		own := newPost(t, all[0], "taken here")
		h.take(own)
		pass(2 * day)
		if a.has(own) || a.has(inboxes[1]) || b.has(all[0]) {
			t.Error("something was pushed to a source")
		}
		for _, line := range slices.Concat(n.sent("home>a", ""), n.sent("home>b", "")) {
			command, _, _ := strings.Cut(line.text, " ")
			reads := []string{"CAPABILITIES", "LIST", "DATE", "XUN-RECONCILE", ".", "NEWNEWS", "ARTICLE", "XUN-WATCH"}
			isRange := len(command) == 64
			if !slices.Contains(reads, command) && !isRange || strings.Contains(line.text, "home") || strings.Contains(line.text, "ed25519") {
				t.Fatalf("a source was sent %q", line.text)
			}
		}
		if first, second := h.labels("a"), h.labels("b"); len(first) != 1 || len(second) != 1 || first[0] == second[0] || first[0] == "" {
			t.Errorf("the circuits were %q and %q", first, second)
		}
		if status := h.set.Status()[0]; status.State != sources.Working || time.Since(status.LastPull) > 2*time.Hour || status.Software != "test 0" {
			t.Errorf("the status is %+v", status)
		}
	})
}

func TestTheFirstFillBeginsSecondsAfterASourceComesInReach(t *testing.T) {
	for name, torDown := range map[string]bool{"Tor was starting": true, "the source was down": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, all := n.stocked("a", 3)
				h := n.home()
				h.published = listed("a")
				h.torDown.Store(torDown)
				start(h.box)
				pass(time.Hour)
				status, warnings := h.set.Status()[0], h.logged("level=WARN")
				if torDown && (status.State != sources.Waiting || warnings != 0) || !torDown && (status.Cause == "" || warnings != 1) {
					t.Errorf("%d warnings, and the status is %+v", warnings, status)
				}
				if dials := len(n.dialled("home>a")); dials > int(time.Hour/(eagerRetry/2)) {
					t.Errorf("%d dials in an hour", dials)
				}
				start(a)
				h.torDown.Store(false)
				h.gets(eagerRetry+time.Second, all...)
			})
		})
	}
}

func TestANewBoxGetsEachArticleFromOneSourceAlone(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = time.Second
		a, all := n.stocked("a", 3*fetchBatch)
		b, c, h := n.box("b"), n.box("c"), n.home("a", "b", "c")
		b.take(all...)
		c.take(all...)
		start(a, b, c, h.box)
		h.gets(time.Minute, all...)
		pass(time.Minute)
		if got := len(slices.Concat(n.sent("home>a", "ARTICLE"), n.sent("home>b", "ARTICLE"), n.sent("home>c", "ARTICLE"))); got != len(all) {
			t.Errorf("%d articles were fetched %d times", len(all), got)
		}
	})
}

func TestAStuckSourceDoesNotKeepItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, _ *network) {
		fetching, began := newTurn(), time.Now()
		defer fetching.take(t.Context(), 1000)()
		fetching.take(t.Context(), 1000)()
		if waited := time.Since(began); waited != turnSpell {
			t.Errorf("the second waited for %s", waited)
		}
	})
}

func TestAChatLineComesWithinSeconds(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = 250 * time.Millisecond
		a, all := n.stocked("a", 0)
		h := n.home("a")
		start(a, h.box)
		pass(20 * time.Minute)
		n.forget()
		for i := range 5 {
			line := newPost(t, all[0], fmt.Sprint("line ", i))
			a.take(line)
			h.gets(3*time.Second, line)
		}
		if pulls, dials := len(n.sent("home>a", "NEWNEWS")), len(n.dialled("home>a")); pulls != 0 || dials != 1 {
			t.Errorf("five lines took %d pulls and %d connections", pulls, dials)
		}

		a.stop()
		missed := newPost(t, all[0], "while the line was down")
		a.take(missed)
		pass(time.Minute)
		start(a)
		h.gets(2*time.Minute, missed)
		pass(2 * time.Minute)
		again := newPost(t, all[0], "watched again")
		a.take(again)
		h.gets(3*time.Second, again)
	})
}

func TestASourceCannotTellTheHouseholdsPostsFromOthers(t *testing.T) {
	for _, watch := range []bool{true, false} {
		t.Run(fmt.Sprint("watching ", watch), func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, all := n.stocked("a", 0)
				b, h := n.box("b"), n.home("a", "b")
				h.settings.Network.Watch = watch
				b.take(all...)
				start(a, b, h.box)
				pass(time.Minute)
				own, other := newPost(t, all[0], "from the household"), newPost(t, all[0], "from elsewhere")
				h.take(own)
				a.take(own, other)
				pass(80 * time.Minute)
				b.take(own, other)
				pass(2 * day)
				for _, post := range []*article.Article{own, other} {
					if first, second := n.count("home>a", "ARTICLE", post), n.count("home>b", "ARTICLE", post); first != 1 || second != 0 {
						t.Errorf("%q was asked of the first source %d times, and of the second %d", post.Body, first, second)
					}
				}
			})
		})
	}
}

func TestWithoutWatchingASourceIsPulledAtTheInterval(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, _ := n.stocked("a", 0)
		h := n.home("a")
		h.settings.Network.Watch, h.settings.PullInterval = false, 10*time.Minute
		start(a, h.box)
		pass(100 * time.Minute)
		if pulls := len(n.sent("home>a", "NEWNEWS")); pulls < 9 || pulls > 13 || len(n.sent("home>a", "XUN-WATCH")) != 0 {
			t.Errorf("%d pulls in ten intervals, or it was watched", pulls)
		}
	})
}

func TestTheWatcherGivesItsSeatToAPost(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, all := n.stocked("a", 0)
		h := n.home("a")
		start(a, h.box)
		pass(5 * time.Minute)
		n.forget()
		h.set.Report(h.set.For("")[0], onntp.Answer{Code: 400, Text: "too many connections"})
		pass(time.Second)
		line := newPost(t, all[0], "not watched")
		a.take(line)
		if pass(30 * time.Minute); h.has(line) || len(n.dialled("home>a")) != 0 {
			t.Error("the watcher kept its connection, or came straight back")
		}
		within(t, 2*giveWay, "it watches again", func() bool { return len(n.sent("home>a", "XUN-WATCH")) == 1 })
	})
}

func TestBlobsComeFromASource(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, _, _, _, post, file := blobLine(t, n)
		a.settings.Peers = nil
		h := n.home("a")
		h.settings.Blobs.Enabled = true
		a.takeFrom(rules.Origin{Staged: map[string][]byte{blob.ID(file): file}}, post)
		start(a, h.box)
		within(t, 10*time.Second, "the blob comes", func() bool { return h.serves(file) })
	})
}

func TestRFC0055Section5_3_NothingIsTakenFromANodeWithAnotherKey(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, all := n.stocked("a", 1)
		b, h := n.box("b"), n.home()
		h.published = listed("a", "b")
		h.published[0].Key = articletest.Key("another").Public()
		start(a, b, h.box)
		pass(time.Hour)
		h.restart()
		pass(22 * time.Hour)
		if dials := len(n.dialled("home>a")); dials != 1 || h.has(all[0]) || !slices.Equal(h.uses(), []string{"b"}) {
			t.Errorf("the wrong node was dialled %d times within a day; the sources are %q", dials, h.uses())
		}
		within(t, 4*time.Hour, "it is tried again after a day", func() bool { return len(n.dialled("home>a")) == 2 })
	})
}

func TestABoxIsNotItsOwnSource(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		h := n.home("home")
		start(h.box)
		pass(time.Minute)
		if status := h.set.Status()[0]; len(h.set.For("")) != 0 || !strings.Contains(status.Cause, "this box itself") || len(n.sent("home>home", "NEWNEWS")) != 0 {
			t.Errorf("the status is %+v", status)
		}
	})
}

// ownNetwork gives boxes a network whose groups belong to owner, and gives the manifests of its list and its announcements.
func ownNetwork(t *testing.T, boxes ...*box) (list, announce *article.Article) {
	for _, b := range boxes {
		b.close()
		b.settings.Carries.RootList = manifest.GroupID("unseenet.hierarchies", owner().Public())
		b.open()
	}
	return newGroup(t, nodelist.ListName, `"type":"channel"`), newGroup(t, "unseenet.nodes.announce", "")
}

func announcement(t *testing.T, in *article.Article, b *box) *article.Article {
	name := b.settings.Name
	draft := nodelisttest.Draft(t, nodelist.Self{Name: name, Address: onion(name).String(), Carries: b.judge.CarriesField()}, in.Group, time.Now())
	return articletest.Sign(t, articletest.Key(name), draft)
}

func TestABoxFindsTheNetworkAndChangesItsSourcesDaily(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		h := n.home()
		h.published, h.settings.PullInterval, h.settings.Network.Watch = listed("first"), 6*time.Hour, false
		var others []*box
		for _, name := range []string{"first", "known", "a", "b", "c", "d", "e"} {
			others = append(others, n.box(name))
			others[len(others)-1].settings.Avatars = "accept"
		}
		list, announce := ownNetwork(t, append(others, h.box)...)
		group := newGroup(t, "alt.test", "")
		all := append(newPosts(t, group, 3), newPost(t, list, fmt.Sprintf(`{"v":1,"nodes":[{"address":%q}]}`, onion("known").Host)))
		for _, b := range others[2:] {
			all = append(all, announcement(t, announce, b))
		}
		all = append([]*article.Article{list, announce, group}, all...)
		unwanted := articletest.Manifest(t, owner(), manifest.AvatarName, time.Now(), `"type":"channel"`)
		for _, b := range others {
			b.take(append(all, unwanted)...)
		}
		start(append(others, h.box)...)
		h.gets(5*time.Second, all...)
		pass(time.Minute)
		if uses := h.uses(); len(uses) != 4 || uses[3] != "known" {
			t.Fatalf("once it has the list, its sources are %q", uses)
		}
		choices := map[string]bool{}
		for range 8 {
			pass(day)
			choices[fmt.Sprint(h.uses())] = true
		}
		var fetched []sentLine
		for _, b := range others {
			fetched = append(fetched, n.sent("home>"+b.settings.Name, "ARTICLE")...)
		}
		if len(choices) < 3 || len(fetched) != len(all)+1 {
			t.Errorf("%d articles were fetched %d times, from %v", len(all)+1, len(fetched), choices)
		}

		// The announcements are not renewed.
		h.stop()
		pass(nodelist.StaleAfter)
		h.restart()
		pass(time.Hour)
		marks, err := h.store.Facts(pullSubject)
		if uses := h.uses(); err != nil || len(marks) > 2 || !slices.Equal(uses, []string{"first", "known"}) {
			t.Errorf("in the end it has %d bookmarks and the sources %q (%v)", len(marks), uses, err)
		}
	})
}

func TestInDoubtOnlyTheTimeIsAsked(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, all := n.stocked("a", 2)
		a.skew = -200 * day
		b, h := n.box("b"), n.home("a", "b")
		b.take(all...)
		h.wakesAfter(400 * day)
		start(a, h.box)
		pass(time.Hour)
		if h.clock.Believed() {
			t.Fatal("a source with a wrong clock confirmed the jump")
		}
		asked := n.sent("home>a", "DATE")
		marks, _ := h.store.Facts(pullSubject)
		if len(asked) < 10 || len(asked) > 40 || len(marks) != 0 || len(n.sent("home>a", "NEWNEWS"))+len(n.sent("home>a", "XUN-")) != 0 {
			t.Errorf("in an hour of doubt: %d times DATE, %d bookmarks, or more was asked", len(asked), len(marks))
		}
		start(b)
		h.gets(eagerRetry+time.Second, all...)
		within(t, time.Second, "the other source is pulled at once too", func() bool { return len(n.sent("home>a", "NEWNEWS")) > 0 })
	})
}

func TestAPeerThatIsNotPulledConfirmsTheClock(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, h := n.box("a"), n.home()
		a.list("home")
		h.list("a")
		h.wakesAfter(400 * day)
		start(a, h.box)
		within(t, time.Second, "the clock is believed", h.clock.Believed)
	})
}

func TestASourceWithAWrongClockSpoilsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, all := n.stocked("a", 0)
		h := n.home("a")
		h.settings.Network.Watch, a.skew = false, 3650*day
		start(a, h.box)
		pass(2 * time.Hour)
		a.restart(func() { a.skew = 0 })
		post := newPost(t, all[0], "after its clock was set")
		a.take(post)
		h.gets(2*time.Hour, post)
		if held, _ := h.store.Article(post.ID); !bytes.Equal(held.Raw, post.Raw) || h.logged("the source's clock and this node's differ") != 2 {
			t.Error("the trouble and its end were not logged once each")
		}
	})
}

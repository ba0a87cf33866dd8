package peering

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

func TestTheDelayIsUpToAMinuteAndIndependent(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		c := n.box("c")
		a.list("c")
		c.list("a")
		group := newGroup(t, "alt.test", "")
		a.take(group)
		b.take(group)
		c.take(group)
		start(a, b, c)
		posts, posted := newPosts(t, group, 300), time.Now()
		a.take(posts...)
		pass(maxDelay)
		if !b.has(posts...) || !c.has(posts...) {
			t.Fatal("some posts took more than a minute")
		}
		var tenths [6]int
		together := 0
		for _, post := range posts {
			toB, toC := n.sent("a>b", "CHECK "+post.ID.String())[0].at, n.sent("a>c", "CHECK "+post.ID.String())[0].at
			if tenths[(toB.Sub(posted)-1)/(10*time.Second)]++; toB.Equal(toC) {
				together++
			}
		}
		if slices.Min(tenths[:]) < 25 || together > 20 {
			t.Errorf("by ten seconds the delays are %v, and %d are the same for both peers", tenths, together)
		}
		if back := n.sent("b>a", "CHECK"); len(back) > 0 {
			t.Errorf("offered back to where they came from: %v", back)
		}
	})
}

func TestChatGoesAtOnceAndManifestsWait(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		slow, fast := newGroup(t, "alt.slow", ""), newGroup(t, "alt.chat", chat)
		line := newPost(t, fast, "hello")
		a.take(slow, fast, line)
		if pass(0); !b.has(fast, line) || b.has(slow) {
			t.Errorf("at once: the chat came %t, the other manifest %t", b.has(fast, line), b.has(slow))
		}
		b.gets(maxDelay, slow)
	})
}

// The peer refuses or puts off what comes too early, so each article must be taken at its first offer.
func TestNothingOvertakesWhatItNeeds(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		var all []*article.Article
		var pairs [][2]*article.Article
		after := func(first, then *article.Article) *article.Article {
			all, pairs = append(all, then), append(pairs, [2]*article.Article{first, then})
			return then
		}
		for i := range 12 {
			group := newGroup(t, fmt.Sprint("alt.channel", i), channel)
			all = append(all, group)
			root := after(group, newPost(t, group, "root"))
			comment := after(root, newComment(t, root, "comment"))
			after(root, articletest.Control(t, owner(), group.Group, time.Now(), "pin "+root.ID.String(), ""))
			ban := fmt.Sprintf(`%s,"serial":2,"banned":[{"key":%q}]`, channel, articletest.Key("reader").Public())
			after(comment, newGroup(t, fmt.Sprint("alt.channel", i), ban))

			closed := newGroup(t, fmt.Sprint("alt.closed", i), `"type":"closed"`)
			all = append(all, closed)
			last := closed
			for epoch := 1; epoch <= 3; epoch++ {
				last = after(last, newKeyUpdate(t, closed, epoch))
				last = after(last, newEncrypted(t, closed, epoch))
			}
		}
		a.take(all...)
		pass(maxDelay)
		order := n.sent("a>b", "TAKETHIS")
		place := func(a *article.Article) int {
			return slices.IndexFunc(order, func(l sentLine) bool { return strings.HasSuffix(l.text, a.ID.String()) })
		}
		for _, pair := range pairs {
			if place(pair[0]) > place(pair[1]) {
				t.Errorf("%q overtook %q", pair[1].Raw, pair[0].Raw)
			}
		}
		if !b.has(all...) || len(order) != len(all) {
			t.Errorf("%d articles were sent %d times; all taken: %t", len(all), len(order), b.has(all...))
		}
	})
}

func TestEditsAndCancelsLeaveThePeerAsWeAre(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 40)
		a.take(group)
		a.take(posts...)
		pass(40 * time.Second) // some have gone, and some wait
		var changes []*article.Article
		for i, post := range posts {
			if i%2 == 0 {
				changes = append(changes, newPost(t, group, "edited", "Supersedes: "+post.ID.String()))
			} else {
				changes = append(changes, articletest.Control(t, owner(), group.Group, time.Now(), "cancel "+post.ID.String(), ""))
			}
		}
		a.take(changes...)
		b.gets(maxDelay, changes...)
		if slices.ContainsFunc(posts, func(p *article.Article) bool { return b.has(p) != a.has(p) }) {
			t.Error("the peer kept a withdrawn post")
		}
	})
}

func TestANewReactionFollowsTheCancelOfTheOld(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		group := newGroup(t, "alt.test", "")
		a.take(group)
		react := func(to *article.Article, symbol string) *article.Article {
			return articletest.Sign(t, owner(), articletest.Draft(group.Group, time.Now(), symbol, "From: x", "Subject:", "Reaction: "+symbol, "References: "+to.ID.String()))
		}
		var changes []*article.Article
		for _, post := range newPosts(t, group, 12) {
			old := react(post, "\U0001F44D")
			a.take(post, old)
			changes = append(changes, articletest.Control(t, owner(), group.Group, time.Now(), "cancel "+old.ID.String(), ""), react(post, "\U0001F44E"))
		}
		pass(maxDelay)
		a.take(changes...)
		b.gets(maxDelay, changes...)
	})
}

func TestTheAuthorsChainGoesFirstWhateverGroupsAreSent(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		a.settings.Peers[0].Groups = "alt.*"
		key, group := loadRipeKey(t), newGroup(t, "alt.chat", chat)
		chain := key.manifest(t, 4)
		a.take(group, chain)
		b.take(group)
		b.settings.MinRipe = 0
		start(a, b)
		unripe := newPost(t, group, "no chain")
		for _, body := range []string{"one", "two"} {
			line := key.stamp(t, articletest.Post(t, key.Private, group.Group, time.Now(), body))
			a.take(line)
			if pass(0); !b.has(chain, line) {
				t.Fatal("the line did not come at once, with its chain")
			}
		}
		a.take(unripe)
		if pass(time.Minute); n.count("a>b", "CHECK", chain) != 1 || n.count("a>b", "CHECK", unripe) != 0 {
			t.Errorf("the chain should be offered once, and an unripe post never: %v", n.sent("a>b", "CHECK"))
		}
	})
}

func TestWhatIsNotForThePeerIsNeverOffered(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		a.settings.Peers[0].Groups, b.settings.MaxSize = "*,!alt.other@*", article.MinLimit
		old := newGroup(t, "alt.old", "")
		a.take(old) // a new peer starts at the present
		start(a, b)
		local, gone := newGroup(t, "alt.home", `"local":true`), newGroup(t, "alt.gone", `"local":true`)
		other, open, theirs := newGroup(t, "alt.other", ""), newGroup(t, "alt.open", ""), newGroup(t, "alt.theirs", "")
		removal := articletest.Control(t, owner(), old.Group, time.Now(), "rmgroup", "")
		a.take(local, newPost(t, local, "private"), gone, articletest.Control(t, owner(), gone.Group, time.Now(), "rmgroup", ""))
		a.take(other, newPost(t, other, "other"), open, newPost(t, open, strings.Repeat("too large for b\n", 2500)), removal)
		a.takeFrom(rules.Origin{Peer: true, Name: "b"}, theirs)
		regret := newPost(t, open, "withdrawn within its delay")
		a.take(regret)
		pass(0)
		a.update(func(tx *store.Tx) error { return tx.Delete(regret.ID) })
		pass(time.Hour)
		if offered := n.sent("a>b", "CHECK"); len(offered) != 2 || !b.has(open, removal) {
			t.Errorf("want the open manifest and the open removal alone, got %v", offered)
		}
	})
}

func TestAQueueOutlastsOutagesRestartsAndPowerCuts(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a)
		group := newGroup(t, "alt.test", "")
		all := append([]*article.Article{group}, newPosts(t, group, 20)...)
		a.take(all...)
		a.cutPower(1)
		pass(3 * time.Hour)
		dials := n.dialled("a>b")
		gaps := map[time.Duration]bool{}
		for i := 1; i < len(dials); i++ {
			gaps[dials[i].Sub(dials[i-1])] = true
		}
		if len(dials) < 36 || len(dials) > 85 || len(gaps) != len(dials)-1 || a.logged(string(unreachable)) != 1 {
			t.Errorf("%d tries at %d different intervals, %d log lines", len(dials), len(gaps), a.logged(string(unreachable)))
		}
		a.restart()
		start(b)
		b.gets(5*time.Minute, all...)

		pass(saveEvery + linger)
		n.forget()
		a.cutPower(2)
		if pass(time.Hour); len(n.dialled("a>b")) > 0 {
			t.Error("what was delivered and saved is offered again")
		}
	})
}

func TestAPeerThatDoesNotListUsLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(a, b *box)
		log   trouble
	}{
		"key not listed": {func(_, b *box) { b.settings.Peers = nil }, notListed},
		"another node":   {func(a, _ *box) { a.settings.Peers[0].Key = new(owner().Public()) }, wrongNode},
		"480":            {func(a, _ *box) { a.settings.Peers[0].Key = nil }, notListed},
		"wrong password": {func(a, b *box) { byPassword(a, "not the secret"); byPassword(b, "the secret") }, notListed},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.pair()
				c.spoil(a, b)
				start(a, b)
				group := newGroup(t, "alt.test", "")
				post := newPost(t, group, "kept")
				a.take(group, post)
				pass(2 * day)
				if len(n.sent("a>b", "TAKETHIS")) > 0 || a.logged("WARN") != 1 || a.logged(string(c.log)) != 1 || a.logged("secret") > 0 {
					t.Error("want nothing sent, and one warning without the password")
				}
				if c.log == wrongNode && len(n.sent("a>b", "XUN-PEER-PROOF")) > 0 {
					t.Error("a proof went to the wrong node")
				}
				b.restart(func() { b.settings.Peers = nil; b.list("a"); byPassword(b, "the secret") })
				a.restart(func() { byPassword(a, "the secret") })
				b.gets(time.Second, group, post)
			})
		})
	}
}

func byPassword(b *box, password string) {
	b.settings.Peers[0].Key, b.settings.Peers[0].Password = nil, password
}

func TestAPoisonousArticleBlocksNothingAndIsKept(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		group := newGroup(t, "alt.chat", chat)
		posts := newPosts(t, group, 30)
		poison, reply := posts[10], newComment(t, posts[10], "reply")
		n.cut(func(line string) bool { return line == "TAKETHIS "+poison.ID.String() })
		a.take(slices.Concat([]*article.Article{group}, posts, []*article.Article{reply})...)
		b.gets(10*time.Second, slices.Concat(posts[:10], posts[11:])...)
		b.gets(2*time.Minute, reply)
		pass(3 * time.Hour)
		if tries := n.count("a>b", "TAKETHIS", poison); tries > 15 {
			t.Errorf("tried %d times in three hours", tries)
		}
		n.forget()
		n.cut(nil)
		a.cutPower(1)
		b.gets(time.Second, poison)
		if offered := n.sent("a>b", "CHECK"); len(offered) != 1 {
			t.Errorf("the cursor had not moved past it: %d offers", len(offered))
		}
	})
}

func TestAFullPeerLosesNothingHoweverLong(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		start(a, b)
		group := newGroup(t, "alt.test", "")
		a.take(group)
		b.gets(maxDelay, group)
		b.fill()
		posts := newPosts(t, group, 5)
		a.take(posts...)
		if pass(3 * day); b.has(posts...) {
			t.Fatal("the disk is not full")
		}
		b.disk.SetFree(1 << 30)
		b.gets(2*lastRetry, posts...)
	})
}

func TestAnArticleThatAloneIsPutOffIsGivenUpInTheEnd(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		group := newGroup(t, "alt.channel", channel)
		root := newPost(t, group, "before the peering")
		a.take(group, root)
		b.take(group)
		start(a, b)
		comment := newComment(t, root, "on what b never gets")
		a.take(comment)
		for range 16 {
			a.take(newPosts(t, group, 1)...)
			pass(time.Hour)
		}
		tries := n.sent("a>b", "TAKETHIS "+comment.ID.String())
		if span := tries[len(tries)-1].at.Sub(tries[0].at); span < keepTrying || span > keepTrying+lastRetry || a.logged("offered no more") != 1 {
			t.Errorf("tried %d times over %s", len(tries), span)
		}
	})
}

func TestAPushedArticleFetchesTheManifestThatItLacks(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		group := newGroup(t, "alt.chat", chat)
		a.take(group)
		start(a, b)
		post := newPost(t, group, "in a group from before the peering")
		a.take(post)
		b.gets(firstRetry+time.Second, group, post)
		if asked := n.sent("b>a", "XUN-MANIFESTS"); len(asked) != 1 {
			t.Errorf("asked %d times", len(asked))
		}
	})
}

func TestAnIdleNodeWritesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pair()
		a.settings.Peers[0].Pull, b.settings.Peers[0].Pull = "*", "*"
		start(a, b)
		a.take(newGroup(t, "alt.test", ""), newGroup(t, "alt.home", `"local":true`))
		pass(3 * time.Hour)
		before := a.disk.Steps() + b.disk.Steps()
		if pass(7 * day); a.disk.Steps()+b.disk.Steps() != before || len(n.sent("a>b", "NEWNEWS")) < 140 {
			t.Errorf("%d writes in a week of %d pulls", a.disk.Steps()+b.disk.Steps()-before, len(n.sent("a>b", "NEWNEWS")))
		}
	})
}

func TestRestoreKeepsAQueueAndACursor(t *testing.T) {
	for _, queued := range []int{3, maxPutOff + 1} {
		t.Run(fmt.Sprint(queued), func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.pair()
				a.settings.Peers[0].Pull = "*"
				group := newGroup(t, "alt.test", "")
				b.take(group)
				a.take(group)
				ids := a.stuff(group, 10+queued)
				since := time.Now().Add(-3 * day)
				if err := Restore(a.store, "b", since, append(ids[10:], article.ID{1})); err != nil {
					t.Fatal(err)
				}
				start(a, b)
				pass(2 * time.Minute)
				if offered := n.sent("a>b", "CHECK"); len(offered) != queued {
					t.Errorf("%d offers", len(offered))
				}
				if asked := askedSince(t, n.sent("a>b", "NEWNEWS")[0]); !asked.Equal(since.Add(-margin)) {
					t.Errorf("pulled since %s", asked)
				}
			})
		})
	}
}

package peering

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/store"
)

func askedSince(t *testing.T, line sentLine) time.Time {
	since, err := time.Parse("NEWNEWS * 20060102 150405 GMT", line.text)
	if err != nil {
		t.Fatal(err)
	}
	return since
}

func TestPullsKeepTheirSchedule(t *testing.T) {
	for _, interval := range []time.Duration{10 * time.Second, time.Hour} {
		t.Run(interval.String(), func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.pullPair()
				b.settings.PullInterval = interval
				last := time.Now()
				start(a, b)
				pass(100 * interval)
				pulls := n.sent("b>a", "NEWNEWS")
				if pulls[0].at.Sub(last) > min(interval, time.Minute) || pulls[0].at.Sub(askedSince(t, pulls[0])) < b.settings.Retention {
					t.Errorf("the first pull, after %s, was %q", pulls[0].at.Sub(last), pulls[0].text)
				}
				var gaps []time.Duration
				withState := 1
				for i, pull := range pulls[1:] {
					gaps = append(gaps, pull.at.Sub(pulls[i].at))
					if since := askedSince(t, pull); pull.at.Sub(since) >= onntp.StateAge {
						withState++
					} else if !since.Equal(pulls[i].at.Truncate(time.Second).Add(-margin)) {
						t.Fatalf("after a pull at %s: %q", pulls[i].at, pull.text)
					}
				}
				if least, most := slices.Min(gaps), slices.Max(gaps); least < interval*8/10 || most > interval*12/10 || most-least < interval*3/10 {
					t.Errorf("pulls are %s to %s apart", least, most)
				}
				days, reconciled := int(100*interval/day), len(n.sent("b>a", "XUN-RECONCILE"))
				if min(withState, reconciled) < max(1, days) || max(withState, reconciled) > 1+days*3/2 {
					t.Errorf("in %d days, %d pulls with state and %d reconciliations", days, withState, reconciled)
				}
			})
		})
	}
}

func TestPullingIsPipelined(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = 250 * time.Millisecond
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 1200)
		a.take(group)
		a.take(posts...)
		h := n.home("a")
		start(a, b, h.box)
		// From a source and from a peer. The first begins sooner.
		for _, puller := range []struct {
			*box
			link string
		}{{h.box, "home>a"}, {b, "b>a"}} {
			within(t, time.Minute, "the pull begins", func() bool { return len(n.dialled(puller.link)) > 0 })
			puller.gets(10*time.Second, posts...)
			// The simulated clock stands still while the nodes compute, so this counts round trips alone.
			if took := time.Since(n.dialled(puller.link)[0]); took > time.Duration(len(posts))*time.Second/200 {
				t.Errorf("%s: %d articles took %s from dialling", puller.link, len(posts), took)
			}
		}
	})
}

func TestAPullResumesWithoutFetchingAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 300)
		a.take(group)
		a.take(posts...)
		asked := 0
		n.cut(func(line string) bool {
			if strings.HasPrefix(line, "ARTICLE") {
				asked++
			}
			return asked > 0 && asked%70 == 0 && strings.HasPrefix(line, "ARTICLE")
		})
		start(a, b)
		b.gets(2*time.Minute, posts[:100]...)
		b.stop()
		fetches := map[*article.Article]int{}
		for _, post := range posts {
			if b.has(post) {
				fetches[post] = n.count("b>a", "ARTICLE", post)
			}
		}
		b.restart()
		b.gets(2*time.Minute, posts...)
		for post, before := range fetches {
			// The one at which the link was cut had to be asked for twice.
			if now := n.count("b>a", "ARTICLE", post); now != before || now > 1 && post != posts[68] && post != posts[137] {
				t.Errorf("post %d was fetched %d times, and %d before the restart", slices.Index(posts, post), now, before)
			}
		}
	})
}

func TestAListLongerThanAPassIsPulledWhole(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 100)
		a.take(group)
		a.take(posts...)
		start(a)
		p := newPuller(newTestPeer(t, b))
		defer p.hangUp()
		p.passSize = 30
		if err := p.pull(t.Context()); err != nil || !b.has(posts...) {
			t.Fatalf("the pull ended with %v", err)
		}
		if lists, fetches := len(n.sent("b>a", "NEWNEWS")), len(n.sent("b>a", "ARTICLE")); lists != 4 || fetches != 101 {
			t.Errorf("%d lists and %d fetches", lists, fetches)
		}
	})
}

func TestNoPowerCutLetsTheCursorPassAnArticle(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		n.latency = 100 * time.Millisecond
		a, b := n.pullPair()
		b.settings.PullInterval = time.Second
		group := newGroup(t, "alt.test", "")
		a.take(group)
		start(a, b)
		random := rand.New(rand.NewPCG(1, 1))
		for seed := range uint64(12) {
			posts := newPosts(t, group, 5)
			b.stop()
			a.take(posts...)
			pass(2 * day) // beyond the margin, and the day that a pull at start reaches back
			b.restart()
			pass(time.Duration(random.Int64N(int64(3 * time.Second))))
			b.cutPower(seed)
			b.gets(time.Minute, posts...)
		}
	})
}

func TestWhatIsPutOffIsPulledAgainUntilItIsHopeless(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.channel", channel)
		late, never := newPost(t, group, "comes late"), newPost(t, group, "never comes")
		onLate, onNever := newComment(t, late, "one"), newComment(t, never, "two")
		a.take(group)
		a.smuggle(onLate, onLate.Raw)
		a.smuggle(onNever, onNever.Raw)
		pass(2 * day)
		start(a, b)
		pass(5 * time.Hour)
		b.restart() // the rules forget what they held back
		b.take(late)
		b.gets(2*time.Minute, onLate)
		pass(2 * day)
		tries := n.sent("b>a", "ARTICLE "+onNever.ID.String())
		if span := tries[len(tries)-1].at.Sub(tries[0].at); span < keepTrying || span > keepTrying+2*time.Hour {
			t.Errorf("tried %d times over %s", len(tries), span)
		}
	})
}

// smuggle stores a copy of an article without judging it.
func (b *box) smuggle(a *article.Article, raw []byte) {
	b.update(func(tx *store.Tx) error {
		_, err := tx.Add(store.New{ID: a.ID, Group: a.Group, Date: a.Date, Raw: raw})
		return err
	})
}

func TestAPulledArticleFetchesTheManifestThatItLacks(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		post := newPost(t, group, "listed without its manifest")
		a.take(group, post)
		start(a)
		p := newPuller(newTestPeer(t, b))
		defer p.hangUp()
		if err := p.fetch(t.Context(), []article.ID{post.ID}); err != nil || !b.has(group, post) {
			t.Errorf("the post was not taken: %v", err)
		}
	})
}

func TestTheCursorWaitsWhenTooManyArePutOff(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		post := newPost(t, group, "one too many")
		a.take(group, post)
		b.take(group)
		start(a)
		p := newPuller(newTestPeer(t, b))
		defer p.hangUp()
		for i := range uint64(maxPutOff) {
			p.setAside(madeUpID(i))
		}
		b.skew = -2 * time.Hour // so that the post is put off
		if err := p.pull(t.Context()); err != nil || p.cursor != 0 {
			t.Fatalf("the pull ended with %v, and the cursor is %d", err, p.cursor)
		}
		b.skew = 0
		if err := p.pull(t.Context()); err != nil || p.cursor == 0 || !b.has(post) {
			t.Fatalf("the next ended with %v, and the cursor is %d", err, p.cursor)
		}
	})
}

func TestTheCursorDoesNotWaitForEver(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.channel", channel)
		a.take(group)
		comment := newComment(t, newPost(t, group, "never comes"), "hopeless")
		a.update(func(tx *store.Tx) (err error) {
			for i := uint64(0); i < 2*maxPutOff+1 && err == nil; i++ {
				_, err = tx.Add(store.New{ID: madeUpID(i), Group: group.Group, Date: comment.Date, Raw: comment.Raw})
			}
			return err
		})
		pass(2 * day)
		start(a)
		p := newPuller(newTestPeer(t, b))
		for _, moves := range []bool{false, true} {
			if err := p.pull(t.Context()); err != nil || (p.cursor != 0) != moves {
				t.Fatalf("the pull ended with %v, and the cursor is %d", err, p.cursor)
			}
			p.hangUp()
			pass(keepTrying + time.Minute)
		}
	})
}

func TestAFullDiskMissesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		a.take(group)
		start(a, b)
		b.gets(time.Minute, group)
		b.fill()
		posts := newPosts(t, group, 5)
		a.take(posts...)
		if pass(3 * day); b.has(posts...) || b.logged(string(diskFull)) != 1 {
			t.Fatalf("%d warnings of a full disk", b.logged(string(diskFull)))
		}
		b.disk.SetFree(1 << 30)
		b.gets(10*time.Minute, posts...)
	})
}

func TestASpoiltCopyIsRefusedFromItsPeerAlone(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		c := n.box("c")
		peer := b.list("c")
		peer.Groups, peer.Pull = "", "*"
		group := newGroup(t, "alt.test", "")
		post := newPost(t, group, "postage lies outside the ID")
		a.take(group)
		a.smuggle(post, bytes.Replace(post.Raw, []byte("nonce="), []byte("nonce=AAAA"), 1))
		start(a, b)
		pass(time.Hour)
		b.restart()
		if pass(time.Hour); b.store.Seen(post.ID) || n.count("b>a", "ARTICLE", post) != 1 {
			t.Fatalf("fetched %d times", n.count("b>a", "ARTICLE", post))
		}
		c.take(group, post)
		start(c) // it does not list b, which reads as anyone may
		b.gets(10*time.Minute, post)
	})
}

func TestNewSettingsOrALiftedDropPullEverythingAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		unwanted, dropped := newGroup(t, "alt.unwanted", ""), newGroup(t, "alt.dropped", "")
		one, two := newPost(t, unwanted, "one"), newPost(t, dropped, "two")
		a.take(unwanted, dropped, one, two)
		b.settings.Peers[0].Accept = "alt.dropped@*"
		if _, err := b.judge.DropGroup(dropped.Group); err != nil {
			t.Fatal(err)
		}
		start(a, b)
		if pass(3 * day); b.has(one) || b.has(two) {
			t.Fatal("they were taken")
		}
		b.restart(func() { b.settings.Peers[0].Accept = "*" })
		b.gets(time.Minute, one)
		if _, err := b.judge.UndropGroup(dropped.Group); err != nil {
			t.Fatal(err)
		}
		b.gets(2*time.Hour, two)
	})
}

func TestWhatTheStoreLosesIsPulledAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 60)
		a.take(group)
		a.take(posts...)
		start(a, b)
		pass(3 * day)
		b.restart()
		image := b.disk.PowerCut(rand.New(rand.NewPCG(1, 1)))
		for name, file := range image {
			if name[0] == '0' && len(file) > 20_000 {
				clear(file[10_000:11_000])
			}
		}
		b.replaceDisk(image)
		pass(time.Hour) // the damage shows only when it is read
		lost := slices.DeleteFunc(slices.Clone(posts), func(p *article.Article) bool {
			_, err := b.store.Article(p.ID)
			return err == nil
		})
		if len(lost) == 0 {
			t.Fatal("nothing was lost")
		}
		b.gets(2*time.Hour, posts...)
	})
}

func TestAnArticleThatBreaksThePullBlocksNothing(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		group := newGroup(t, "alt.test", "")
		posts := newPosts(t, group, 20)
		a.take(group)
		a.take(posts...)
		pass(2 * day)
		n.cut(func(line string) bool { return line == "ARTICLE "+posts[5].ID.String() })
		start(a, b)
		b.gets(2*time.Minute, slices.Concat(posts[:5], posts[6:])...)
		pass(time.Hour)
		n.cut(nil)
		b.gets(2*time.Hour, posts[5])
	})
}

func TestWrongClocksLoseNothing(t *testing.T) {
	for name, wrong := range map[string]func(a, b *box) *box{
		"ours is behind":       func(_, b *box) *box { b.skew = -400 * day; return b },
		"ours is ahead":        func(_, b *box) *box { b.skew = 400 * day; return b },
		"the peer's was ahead": func(a, _ *box) *box { a.skew = 400 * day; return a },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				a, b := n.pullPair()
				group := newGroup(t, "alt.test", "")
				post := newPost(t, group, "dated rightly")
				a.take(group, post)
				pass(2 * day)
				odd := wrong(a, b)
				start(a, b)
				if pass(day); b.has(post) || b.logged(string(clocksDiffer)) != 1 {
					t.Fatalf("%d warnings", b.logged(string(clocksDiffer)))
				}
				odd.restart(func() { odd.skew = 0 })
				b.gets(2*time.Hour, group, post)
			})
		})
	}
}

func TestAPullEndsAtTheWrongNode(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		a, b := n.pullPair()
		b.settings.Peers[0].Key = new(articletest.Key("another").Public())
		start(a, b)
		if pass(day); len(n.sent("b>a", "XUN-PEER ")) == 0 || len(n.sent("b>a", "DATE")) > 0 || b.logged("WARN") != 1 {
			t.Error("want a check of the key, no pull, and one warning")
		}
	})
}

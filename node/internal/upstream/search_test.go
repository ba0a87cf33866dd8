package upstream_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	partial = "key_bound = []\n"
	asFeed  = `"type":"channel","view":"feed"`
)

func (w *world) feed(who string) *article.Article { return w.manifest(who, "feed", asFeed) }

// finds expects a look-up of all the groups to give the first so many, and says how long it took.
func (n *node) finds(found int, groups ...*article.Article) time.Duration {
	n.w.Helper()
	var ids []string
	for _, a := range groups {
		ids = append(ids, a.Group)
	}
	c, began := n.client(), time.Now()
	defer c.Close()
	got, err := c.Manifests(ids)
	for i, a := range groups {
		if err != nil || (string(got[a.Group]) == string(a.Raw)) != (i < found) {
			n.w.Errorf("manifest %d of %d: %q, %v", i+1, len(groups), got[a.Group], err)
		}
	}
	return time.Since(began)
}

func TestRFC0040Section8AGroupIsFetchedWhenAskedFor(t *testing.T) {
	for _, way := range []string{"source", "peer", "source without the batch look-up"} {
		t.Run(way, func(t *testing.T) {
			simulate(t, func(w *world) {
				source := w.start("source", strict)
				config := from(source)
				if way == "peer" {
					config = "[[peer]]\nname = \"friend\"\naddress = \"source:119\"\n"
				} else if way != "source" {
					source.instead("101", func() string { return "101 \r\nVERSION 2\r\n.\r\n" })
				}
				box, ann := w.start("box", strict+partial+config), w.ripeKey()
				chain := w.give(ann.published(1), source)
				feed := w.give(ann.manifest("feed", asFeed), source)
				posts := []*article.Article{w.give(ann.write(feed), source), w.give(ann.write(feed), source)}
				if g, err := box.client().Group(feed.Group); g.Count != 3 {
					w.Fatalf("got %+v, %v", g, err)
				}
				box.holds(true, append(posts, chain, feed)...)
				if !strings.Contains(fmt.Sprint(box.Judge.Needed()), feed.Group) {
					w.Errorf("it is not kept: %v", box.Judge.Needed())
				}
				for _, c := range w.called() {
					if strings.Contains(c.said.String(), "XUN-PEER") || strings.Contains(c.said.String(), "AUTHINFO") {
						w.Errorf("the box named itself:\n%s", &c.said)
					}
				}
				box.finds(1, feed)
				w.quiet()
			})
		})
	}
}

func TestRFC0040Section8AMissIsRemembered(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box, feed := w.start("box", partial+from(source)), w.feed("ann")
		source.unplug()
		box.finds(0, feed) // nobody was asked, so that is no miss
		source.mend()
		w.called()
		box.finds(0, feed)
		w.give(feed, source)
		time.Sleep(4 * time.Minute)
		box.finds(0, feed)
		if calls := w.called(); len(calls) != 1 {
			w.Errorf("%d look-ups", len(calls))
		}
		time.Sleep(time.Minute)
		box.finds(1, feed)

		w.called()
		c := box.client()
		for i := range 500 {
			if _, err := c.Group(manifest.GroupID("inbox", articletest.Key(fmt.Sprint(i)).Public())); !errors.Is(err, onntp.ErrNoGroup) {
				w.Fatal(err)
			}
		}
		if calls := w.called(); len(calls) > 120 {
			w.Errorf("a flood made %d look-ups", len(calls))
		}
	})
}

func TestRFC0040Section8OnlyAPartialNodeAsksAndOnlyForKeyBoundGroups(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		feed := w.give(w.feed("ann"), source)
		w.start("whole", from(source)).finds(0, feed)
		box := w.start("box", partial+`excludes = "inbox@*"`+"\n"+from(source))
		box.finds(0, w.give(w.manifest("ann", "alt.a", ""), source), w.give(w.manifest("ann", "inbox", `"type":"inbox"`), source), w.manifest("ann", "avatar", ""))
		w.quiet()
	})
}

func TestRFC0040Section8TheHouseholdsOwnGroupsAreCarried(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box, own := w.start("box", partial+from(source)), w.feed("ann")
		box.post(own, "240")
		if needed := box.Judge.Needed(); len(needed) != 1 || needed[0] != own.Group {
			w.Errorf("the box needs %v", needed)
		}
		theirs := w.give(w.manifest("ben", "feed", asFeed+`,"comments":"open"`), source)
		root := w.give(w.write("ben", theirs), source)
		post := w.write("ann", theirs, "References: "+root.ID.String())
		box.post(post, "240")
		box.holds(true, own, theirs, post)
	})
}

func TestRFC0041Section4_2OneRequestToEachNode(t *testing.T) {
	simulate(t, func(w *world) {
		first, second := w.start("first", ""), w.start("second", "")
		box := w.start("box", partial+from(first, second))
		var groups []*article.Article
		for i := range 40 {
			groups = append(groups, w.manifest(fmt.Sprint(i), "profile", `"type":"channel","profile":{"v":1}`))
			if i < 30 {
				w.give(groups[i], []*node{first, second}[i%2])
			}
		}
		box.finds(30, groups...)
		calls := w.called()
		if len(calls) != 2 || strings.Count(calls[0].said.String(), "profile@") != 40 || strings.Count(calls[1].said.String(), "profile@") != 25 ||
			strings.Count(calls[0].said.String()+calls[1].said.String(), "XUN-MANIFESTS") != 2 {
			w.Errorf("got %+v", calls)
		}

		circuits := map[string]bool{calls[0].circuit: true}
		for _, who := range [][]string{{"a"}, {"b"}, {"c", "d"}, {"c", "e", "f"}} {
			groups = nil
			for _, name := range who {
				groups = append(groups, w.feed(name))
			}
			box.finds(0, groups...)
			circuits[w.called()[0].circuit] = true
		}
		box.post(w.feed("a"), "240")
		if circuits[w.called()[0].circuit] = true; len(circuits) != 6 {
			w.Errorf("requests share circuits: %v", circuits)
		}
	})
}

func TestRFC0041Section4_2TheWholeAnswerIsHeldForTenSeconds(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", partial+from(source))
		slowBy := func(d time.Duration) {
			source.instead("200", func() string { time.Sleep(d); return "200 ready\r\n" })
		}
		slowBy(9 * time.Second)
		prompt := w.give(w.feed("ann"), source)
		var clients sync.WaitGroup
		for range 3 {
			clients.Go(func() { box.finds(1, prompt) })
		}
		if calls := w.called(); len(calls) != 1 {
			w.Errorf("%d look-ups of one group", len(calls))
		}
		clients.Wait()

		slowBy(11 * time.Second)
		late := []*article.Article{prompt, w.give(w.feed("ben"), source), w.give(w.feed("cai"), source)}
		if took := box.finds(1, late...); took != 10*time.Second {
			w.Errorf("the answer took %v", took)
		}
		time.Sleep(time.Minute)
		box.finds(3, late...)
	})
}

func TestWhatASourceMakesUpIsNotTaken(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box, feed := w.start("box", partial+from(source)), w.feed("ann")
		for _, raw := range []string{string(w.feed("ben").Raw), strings.Replace(string(feed.Raw), `"serial":1`, `"serial":2`, 1), "junk\r\n"} {
			source.instead("296", func() string { return "296 1\r\n220 0 <id> " + feed.Group + "\r\n" + raw + ".\r\n" })
			box.finds(0, feed)
			time.Sleep(time.Hour)
		}
		if held := box.Store.Stats().Articles; held != 0 || len(box.Judge.Needed()) > 0 {
			w.Errorf("the box holds %d articles, and needs %v", held, box.Judge.Needed())
		}
	})
}

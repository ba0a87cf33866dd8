package upstream_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
)

const (
	strict    = "[node]\nmin_pow = 6\n"
	withBlobs = "[blobs]\nenabled = true\n"
)

func TestAPostIsStoredOnceASourceHasIt(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", `name = "our-house"`+"\n"+from(source))
		group := w.give(w.manifest("owner", "alt.a", ""), source, box)
		posts := []*article.Article{w.write("ann", group), w.write("ben", group), w.write("ann", group)}
		for _, a := range posts {
			box.post(a, "240")
		}
		source.holds(true, posts...)
		box.holds(true, posts...)
		calls := w.called()
		if len(calls) != 3 || calls[0].circuit != calls[2].circuit || calls[0].circuit == calls[1].circuit {
			w.Fatalf("each author needs a circuit: %+v", calls)
		}
		for i, c := range calls {
			if want := "CAPABILITIES\r\nPOST\r\n" + string(posts[i].Raw) + ".\r\n"; c.said.String() != want {
				w.Errorf("the source was told more than the post:\n%s", &c.said)
			}
		}
		box.post(w.write("ann", group, "Message-Kind: reaction"), "441 syntax")
		stale := w.write("ann", group)
		time.Sleep(time.Hour + time.Second)
		box.post(stale, "441 date")
		w.quiet()
	})
}

func TestRepeatsEndWithThePostInBothPlaces(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", from(source))
		group := w.give(w.manifest("owner", "alt.a", ""), source, box)

		// The source's answer is lost, as it is when the power fails.
		lost := w.write("ann", group)
		source.instead("240", func() string { return "" })
		box.post(lost, "441 later")
		box.holds(false, lost)
		source.mend()
		box.post(lost, "240")
		box.post(lost, "441 duplicate")

		pulled := w.write("ann", group)
		source.instead("240", func() string { w.give(pulled, box); return "240 ok\r\n" })
		box.post(pulled, "240")
		source.mend()

		stranded := w.give(w.write("ann", group), box)
		source.unplug()
		box.post(stranded, "441 later")
		source.mend()
		box.post(stranded, "240")

		lastMinute := w.write("ann", group)
		time.Sleep(time.Until(lastMinute.Date.Add(time.Hour - time.Second)))
		source.instead("240", func() string { time.Sleep(5 * time.Second); return "240 ok\r\n" })
		box.post(lastMinute, "240")
		source.holds(true, lost, pulled, stranded, lastMinute)
		box.holds(true, lost, pulled, stranded, lastMinute)
	})
}

func TestASourcesRefusalIsPassedOn(t *testing.T) {
	simulate(t, func(w *world) {
		source, other := w.start("source", "[node]\nmin_pow = 8\nmin_ripe = \"-\"\n"), w.start("other", "")
		box := w.start("box", from(source, other))
		if got := box.client().Number("UNSEENET-MINPOW", 0); got != 8 {
			w.Errorf("the box shows %d bits, and not its source's price", got)
		}
		group := w.give(w.paying(14, articletest.Key("owner"), w.manifest("owner", "alt.a", "")), source, other, box)
		cheap := w.write("ann", group)
		for cheap.Paid() >= 14 {
			cheap = w.write("ann", group)
		}
		box.post(cheap, "441 postage: need 14 bits")
		box.holds(false, cheap)
		box.post(w.paying(14, articletest.Key("ann"), cheap), "240")
		other.holds(false, cheap)

		source.instead("441", func() string { return "441 permission: \x1b[2J\r" + strings.Repeat("æ", 1000) + "\r\n" })
		got, _ := box.post(cheap, "441 permission: [2J æ")
		if len(got) > onntp.MaxLine-2 || !utf8.ValidString(got) {
			w.Errorf("%d octets: %q", len(got), got)
		}

		// No client pays that much.
		source.instead("441", func() string { return "441 postage: need 40 bits\r\n" })
		box.post(cheap, "240")
		other.holds(true, cheap)
	})
}

func TestASourceThatLacksTheAuthorsChainGetsIt(t *testing.T) {
	simulate(t, func(w *world) {
		first, second := w.start("first", strict), w.start("second", strict)
		box, ann := w.start("box", from(first, second)), w.ripeKey()
		if got, _ := box.client().Capability("UNSEENET-MINRIPE"); got != "0" {
			w.Errorf("the box shows level %s, and not its source's", got)
		}
		chain := w.give(ann.published(1), box)
		box.post(ann.manifest("alt.a", ""), "240")
		first.holds(true, chain)

		// The second takes no old copy. The client's new one must go there, though the first is back.
		time.Sleep(2 * time.Hour)
		first.unplug()
		group := ann.manifest("alt.b", "")
		box.post(group, "441 ripening: unknown")
		first.mend()
		box.post(ann.published(2), "240")
		box.post(group, "240")
		second.holds(true, group)
	})
}

func TestTheNextSourceIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		spoil  func(*node)
	}{
		"excluding": {`excludes = "alt.*"` + "\n", func(*node) {}},
		"down":      {"", (*node).unplug},
		"full":      {"", func(n *node) { n.instead("340", func() string { return "400 too many connections\r\n" }) }},
		"crammed":   {"", func(n *node) { n.instead("441", func() string { return "441 later: the disk is full\r\n" }) }},
		"hanging":   {"", func(n *node) { n.hangAt("340") }},
		"trickling": {"", func(*node) {}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				bad, good := w.start(name, c.config), w.start("good", "")
				c.spoil(bad)
				box := w.start("box", from(bad, good))
				post := w.write("ann", w.give(w.manifest("owner", "alt.a", ""), good, box))
				if _, took := box.post(post, "240"); took > 10*time.Second {
					w.Errorf("it took %v", took)
				}
				good.holds(true, post)
			})
		})
	}
}

func TestWithNoSourceInReachAPostIsPutOffInTime(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*node)
		cause string
	}{
		"down":      {(*node).unplug, "connection refused"},
		"torless":   {func(n *node) { n.fail(onntp.ErrTorDown) }, onntp.ErrTorDown.Error()},
		"mute":      {func(n *node) { n.hangAt("200") }, "no answer"},
		"hanging":   {func(n *node) { n.hangAt("240", "296") }, "no answer"},
		"trickling": {func(*node) {}, "no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				bad := []*node{w.start(name+"1", ""), w.start(name+"2", "")}
				box := w.start("box", from(bad...))
				group := w.give(w.manifest("owner", "alt.a", ""), box, bad[0], bad[1])
				c.spoil(bad[0])
				c.spoil(bad[1])
				post := w.write("ann", group)
				for _, a := range []*article.Article{post, w.write("ann", w.manifest("owner", "alt.unheard", ""))} {
					if got, took := box.post(a, "441 later"); took >= 30*time.Second || !strings.Contains(got, c.cause) || strings.Contains(got, name+"1") {
						w.Errorf("after %v: %s", took, got)
					}
				}
				box.holds(false, post)
				w.locked(func() {
					if log := box.log.String(); !strings.Contains(log, c.cause) || strings.Contains(log, "alt.") || strings.Contains(log, post.Author.Fingerprint()) {
						w.Errorf("the log needs the cause, and no more:\n%s", log)
					}
				})
			})
		})
	}
}

func TestReadingGoesOnWhilePostsWait(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", "[limits]\nmax_clients = 100\n"+from(source))
		group := w.give(w.manifest("owner", "alt.a", ""), source, box)
		source.hangAt("340")
		var posters sync.WaitGroup
		for i := range 60 {
			a := w.write(fmt.Sprint(i), group, "X-Padding: "+strings.Repeat("x", 60000))
			posters.Go(func() {
				if _, took := box.post(a, "441 later"); took >= 30*time.Second {
					w.Errorf("it took %v", took)
				}
			})
		}
		if calls := w.called(); len(calls) != 8 {
			w.Errorf("%d hand-overs at once", len(calls))
		}
		began := time.Now()
		_, err := box.client().Article(group.ID.String())
		w.must(err)
		local := w.manifest("owner", "house", `"local":true`)
		box.post(local, "240")
		box.post(w.write("ann", local, "X-Padding: "+strings.Repeat("x", 60000)), "240")
		if time.Since(began) > 0 {
			w.Errorf("others waited for %v", time.Since(began))
		}
		posters.Wait()
	})
}

func TestWhatIsLocalNeverLeaves(t *testing.T) {
	simulate(t, func(w *world) {
		box, ann := w.start("box", from(w.start("source", ""))), w.ripeKey()
		group := w.manifest("owner", "house", `"local":true`)
		post, removal := w.write("ann", group), articletest.Control(w, articletest.Key("owner"), group.Group, time.Now(), "rmgroup", "")
		for _, a := range []*article.Article{group, post, ann.write(group), w.manifest("ann", "inbox", `"type":"inbox","local":true`), removal} {
			box.post(a, "240")
			box.post(a, "441 duplicate")
			box.post(w.manifest("owner", "house", `"serial":2`), "441 ")
		}
		box.post(post, "441 duplicate")
		box.post(group, "441 duplicate")
		box.post(w.write("ann", group), "441 group")
		w.quiet()
	})
}

func TestALocalChainDoesNotFollowItsOwnersPost(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", strict)
		box, ann := w.start("box", from(source)), w.ripeKey()
		chain := ann.manifest("ripe", fmt.Sprintf(`"local":true,"ripening":%s`, ann.chain.Value().Canonical()))
		box.post(chain, "240")
		box.post(ann.manifest("alt.a", ""), "441 ripening: unknown")
		source.holds(false, chain)
	})
}

func TestOtherNodesAnswerAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		for i, config := range []string{"", from(), from(source) + "[[peer]]\nname = \"friend\"\naddress = \"source:119\"\n"} {
			n, group := w.start(fmt.Sprint("node", i), config), w.manifest("owner", "alt.a", "")
			n.post(group, "240")
			n.holds(true, group)
		}
		w.quiet()
	})
}

func TestANewGroupCanBePostedToAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		first, second := w.start("first", ""), w.start("second", "")
		box := w.start("box", from(first, second))
		first.instead("441", func() string { return "441 later\r\n" })
		group := w.manifest("owner", "alt.new", "")
		w.give(group, first)
		box.post(group, "240")
		first.mend()
		post := w.write("ann", group)
		box.post(post, "240")
		second.holds(true, post)

		// Its only source goes, and the other is given the manifest.
		group = w.manifest("owner", "alt.newer", "")
		box.post(group, "240")
		first.holds(true, group)
		first.unplug()
		post = w.write("ann", group)
		box.post(post, "240")
		second.holds(true, group, post)

		// This one was made elsewhere since the last pull.
		group = w.give(w.manifest("ben", "alt.theirs", ""), second)
		post = w.write("ann", group)
		box.post(post, "240")
		box.holds(true, group, post)
		box.post(w.write("ann", w.manifest("ben", "alt.nowhere", "")), "441 group: group not carried")
	})
}

func TestWhatTheBoxDoesNotCarry(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", `sites = "accept"`+"\n")
		box := w.start("box", `carries = ["alt.*"]`+"\n"+`excludes = "feed@*"`+"\n"+from(source))
		group := w.give(w.manifest("owner", "rec.a", ""), source)
		box.post(w.write("ann", group), "441 group: group not carried") // the client then tries its other nodes
		box.post(w.manifest("owner", "rec.b", ""), "441 group: group not carried")
		box.post(w.feed("owner"), "441 group: excluded")
		w.quiet()
		site := w.manifest("owner", "site", `"type":"channel","view":"pages"`)
		box.post(site, "240")
		source.holds(true, site)
		box.holds(false, site)
	})
}

func TestFilesGoWithTheirPost(t *testing.T) {
	simulate(t, func(w *world) {
		bare, first, second := w.start("bare", ""), w.start("first", withBlobs), w.start("second", withBlobs)
		box := w.start("box", withBlobs+from(bare, first, second))
		group := w.give(w.manifest("owner", "alt.a", `"attachments":{"max_size":100000}`), bare, first, second, box)
		file := bytes.Repeat([]byte("\r\n.\r\n"), 10000)
		attached := func() *article.Article {
			return w.paying(postage.Floor+postage.BlobBits(int64(len(file))), articletest.Key("ann"), w.write("ann", group,
				fmt.Sprintf("Blobs: %s=%d", blob.ID(file), len(file)), fmt.Sprintf("Attachment-1: %s; type=image/png; size=%d", blob.ID(file), len(file))))
		}
		box.post(attached(), "441 blobs")
		box.post(attached(), "240", file)
		first.unplug()
		box.post(attached(), "240", file) // the box holds it now, and has the client skip it
		for _, n := range []*node{box, first, second} {
			if got, err := n.Judge.Blob(blob.ID(file)); !bytes.Equal(got, file) {
				w.Errorf("%s lacks the file: %v", n.address, err)
			}
		}
		second.unplug()
		post := attached()
		box.post(post, "441 blobs: the node that the post goes to does not take a file: unsupported", file)
		bare.holds(false, post)
	})
}

func TestAManifestMadeFromAStaleCopyIsStopped(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", from(source))
		profile := func(serial int, about string) *article.Article {
			return w.manifest("ann", "profile", fmt.Sprintf(`"type":"channel","serial":%d,"profile":{"v":1,"about":%q}`, serial, about))
		}
		w.give(profile(1, "first"), source, box)
		elsewhere, stale := w.give(profile(2, "from the phone"), source), profile(2, "from the laptop")
		box.post(stale, "441 later: another device")
		source.holds(false, stale)
		box.holds(true, elsewhere)
		box.post(profile(3, "both"), "240")
	})
}

func TestThePriceIsLearntWhenASourceComesInReach(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "[node]\nmin_pow = 20\n")
		source.fail(onntp.ErrTorDown)
		box := w.start("box", from(source))
		time.Sleep(10 * time.Minute)
		source.mend()
		time.Sleep(5 * time.Second)
		synctest.Wait()
		if got := box.client().Number("UNSEENET-MINPOW", 0); got != 20 {
			w.Errorf("the box shows %d bits", got)
		}
	})
}

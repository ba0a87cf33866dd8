package simulation

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// portalScene is an open group that has no portal yet.
func portalScene(t *testing.T, like likeness, gateways int) (*world, *gateway) {
	t.Helper()
	w := newWorld(t, 1, gateways)
	w.name, w.portal, w.relay.like = "portal", "open", like
	w.publish("")
	w.wait(time.Hour)
	return w, w.gateways[0]
}

func TestAPortalCarriesOnlyWhileItIsListed(t *testing.T) {
	for _, watching := range []bool{true, false} {
		w, g := portalScene(t, likeNostr, 1)
		pass := func() {
			if watching {
				_, _ = g.pass(true)
			}
		}
		w.post("cat", "before")
		late := w.write("cat", w.now.Add(-time.Hour), "written before, and came late")
		if _, err := g.pass(true); !errors.Is(err, engine.ErrNoPortal) || !errors.Is(err, engine.ErrNotAdmitted) || w.relay.founded != 0 ||
			!strings.Contains(g.status().Closed, `{"network":"sim","source":"there","gateway":["`+g.key.Public().String()+`"]}`) {
			t.Fatalf("unlisted, it gives %v", err)
		}
		w.post("cat", "just before")
		w.publish("", g)
		w.nodes[0].take(late)
		first := w.post("cat", "first")
		g.works()
		reply := w.relay.say("ann", "reply", w.relay.exportsOf(first.ID)[0].ID)
		g.works()
		w.hasSent("first")
		equal(t, "References", w.importOf(reply).Get("References"), first.ID.String())
		equal(t, "founded", w.relay.founded, 1)

		w.post("cat", "waiting")
		w.befall("send", 1, mishap{err: errDown})
		g.fails("refused")
		w.publish("")
		w.post("cat", "while closed")
		w.relay.say("ann", "said while closed")
		pass()
		w.wait(time.Hour)
		w.publish("", g)
		w.post("cat", "again", "References: "+w.importOf(reply).ID.String())
		w.relay.say("ann", "said again")
		g.works()
		w.hasSent("first", "again")
		equal(t, "its parent", strings.Join(w.relay.messages[len(w.relay.messages)-1].Parents, " "), reply.ID)
		equal(t, "imports", len(w.imports), 2)
		equal(t, "founded", w.relay.founded, 2)
	}
}

func TestAPortalThatIsClosedInMidPassStopsThere(t *testing.T) {
	w, g := portalScene(t, likeMatrix, 1)
	w.publish("", g)
	w.post("cat", "one")
	w.post("dan", "two")
	w.relay.say("ann", "in")
	w.fault = func(_ *gateway, call string) mishap {
		if call != "send" {
			return mishap{}
		}
		w.publish("")
		return mishap{takes: time.Minute}
	}
	g.fails("does not list it")
	w.hasSent("one")
	w.holds("one", "two")
	equal(t, "founded", w.relay.founded, 1)
}

func TestWhichGroupsHaveNoPortal(t *testing.T) {
	for fields, why := range map[string]string{
		`"type":"channel"`:                         "only open and moderated",
		`"local":true`:                             "no local one",
		`"type":"moderated","moderators":[]`:       "to its moderators",
		`"kinds":["post"]`:                         "takes no chat lines",
		`"gateway":{"network":"sim"}`:              "gatewayed from sim already",
		`"banned":[{"key":"KEY","reason":"spam"}]`: "banned",
		`"portals":[{"network":"sim","source":"elsewhere","gateway":["KEY"]}]`: "does not list it",
	} {
		w, g := portalScene(t, likeMatrix, 1)
		w.publish(strings.ReplaceAll(fields, "KEY", g.key.Public().String()), g)
		equal(t, fields+": the serial", g.node.manifest.Serial, 2)
		w.post("cat", "stays")
		g.fails(why)
		equal(t, fields, len(w.relay.messages)+w.relay.founded, 0)
	}
}

func TestWhatStaysOutOfAPortal(t *testing.T) {
	w, g := portalScene(t, likeNostr, 1)
	g.policy.MaxDelay = 10 * time.Minute
	w.publish("", g)
	root := w.post("cat", "goes")
	w.post("cat", "{}", "Content-Type: application/json")
	w.post("cat", "from a third network", "Origin-Network: other", "Origin-ID: 1")
	w.post("eve", "a forged import", "Origin-Network: sim", "Origin-ID: m0")
	w.post("cat", "brief", "Expires: "+w.now.Add(time.Minute).Format(time.RFC1123Z))
	w.give("dan", "👍", root)
	regretted, spam := w.post("cat", "regretted"), w.post("eve", "spam")
	w.relay.say("ann", "comes in")
	w.always(errDown, "join")
	_, _ = g.pass(true)
	w.withdraw("cat", regretted)
	w.cancel(spam.ID)
	w.wait(11 * time.Minute)
	w.fault = nil
	g.works()
	w.withdraw("cat", root) // UN-RFC 0023 section 5.4
	g.works()
	w.hasSent("goes")
	equal(t, "imports", len(w.imports), 1)
	equal(t, "letters and asides", len(g.node.letters)+len(g.status().SetAside)+g.status().Exports, 0)
}

func TestEditsThroughAPortal(t *testing.T) {
	for _, like := range []likeness{likeNostr, likeMatrix} {
		w, g := portalScene(t, like, 1)
		old := w.post("cat", "from before")
		w.publish("", g)
		edit := func(author, text string, of ...*article.Article) *article.Article {
			var ids []string
			for _, a := range of {
				ids = append(ids, a.ID.String())
			}
			return w.post(author, text, "Supersedes: "+strings.Join(ids, " "))
		}
		draft := w.post("cat", "a typo")
		first := edit("cat", "mended in time", draft)
		edit("cat", "from before, mended", old)
		g.works()
		w.hasSent("mended in time")
		there := w.relay.exportsOf(first.ID)[0]
		equal(t, "the first to go out edits", there.Edits, "")

		second := edit("cat", "mended later", first, draft)
		forged := edit("eve", "not hers", first)
		reply := w.post("dan", "reply", "References: "+second.ID.String())
		g.works()
		if like == likeNostr {
			w.hasSent("mended in time", "not hers", "reply")
		} else {
			w.hasSent("mended in time", "mended later", "not hers", "reply")
			equal(t, "the edit edits", w.relay.exportsOf(second.ID)[0].Edits, there.ID)
		}
		equal(t, "another's edits", w.relay.exportsOf(forged.ID)[0].Edits, "")
		equal(t, "the reply's parent", strings.Join(w.relay.exportsOf(reply.ID)[0].Parents, " "), there.ID)
	}
}

func TestAPortalOutlastsACrashAtEveryStep(t *testing.T) {
	for step, reached := 1, true; reached; step++ {
		for variant := range 4 {
			w, g := portalScene(t, likeMatrix, 1)
			w.post("cat", "before")
			w.publish("", g)
			doomed := w.relay.say("ann", "doomed")
			g.works()
			w.post("dan", "two", "References: "+w.post("cat", "one").ID.String())
			w.relay.say("ann", "in")
			w.relay.retract("ann", doomed)
			reached = w.crashAt(g, step, variant)
			w.hasSent("one", "two")
			w.holds("before", "one", "two", "in")
			records, err := engine.Save(g.journal, engine.PortalName(w.group, source{g}.Profile()))
			must(t, err)
			equal(t, w.name+": on record", len(records.Exports), 2)
		}
	}
}

func TestALostJournalBringsNothingBackThatWasRemovedFromAPortal(t *testing.T) {
	w, g := portalScene(t, likeMatrix, 1)
	w.publish("", g)
	spam := w.post("eve", "spam")
	g.works()
	w.relay.retract(moderator, w.relay.exportsOf(spam.ID)[0])
	w.wait(48 * time.Hour)
	w.post("cat", "sent")
	g.works()
	w.wait(time.Minute)
	w.post("cat", "unsent")
	g.replaceJournal(nil)
	g.works()
	w.hasSent("sent", "unsent")
	w.holds("spam", "sent", "unsent")
}

func TestAPortalLeavesAnotherPortalsImportsAlone(t *testing.T) {
	w, g := portalScene(t, likeNostr, 1)
	w.publish("", g)
	w.relay.say("ann", "ours")
	a, err := client{g}.Sign(t.Context(), article.Draft(w.group, w.now, "from another relay",
		article.Header{Name: "From", Value: "bob"}, article.Header{Name: "Subject", Value: "Hello"},
		article.Header{Name: "Origin-Network", Value: "sim"}, article.Header{Name: "Origin-ID", Value: "elsewhere"}))
	must(t, err)
	w.nodes[0].take(a)
	for range 3 {
		g.works()
	}
	w.holds("from another relay", "ours")
	w.hasSent()
}

func TestAPassThatIsAskedForStaysThroughShortRateLimits(t *testing.T) {
	w, g := portalScene(t, likeMatrix, 1)
	w.publish("", g)
	var texts []string
	for i := range 25 {
		texts = append(texts, fmt.Sprint("line ", i))
		w.post(fmt.Sprint("author ", i), texts[i])
	}
	var last time.Time
	w.fault = func(_ *gateway, call string) (m mishap) {
		if wait := last.Add(5 * time.Second).Sub(w.now); call == "send" && wait > 0 {
			m.err = network.Later{Why: "too many requests", After: wait}
		} else if call == "send" {
			last = w.now
		}
		return m
	}
	g.works()
	w.hasSent(texts...)
	w.post("cat", "one more")
	w.always(network.Later{Why: "too many requests", After: time.Second}, "send")
	g.fails("too many")
}

func TestPortalsInAStorm(t *testing.T) { simulatePortals(t, 6) }

// simulatePortals has several gateways in a moderated group, where each can cancel the others' imports.
func simulatePortals(t *testing.T, runs uint64) {
	t.Helper()
	for seed := uint64(0); seed < runs && !t.Failed(); seed++ {
		w := newWorld(t, seed, 1+int(seed%3))
		w.portal, w.relay.like = map[bool]string{true: "open", false: "moderated"}[len(w.gateways) == 1], likeness(seed%2)
		w.name = fmt.Sprint("a portal with seed ", seed)
		w.storm()
	}
}

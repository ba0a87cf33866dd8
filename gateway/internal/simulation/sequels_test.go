package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func roomScene(t *testing.T, gateways int) (*world, *gateway) {
	t.Helper()
	w, g := scene(t, gateways)
	w.relay.like = likeMatrix
	w.publish(`"view":"chat"`, w.gateways...)
	return w, g
}

func (r *relay) edit(author, text string, of *message) *message {
	return r.add(network.Message{
		Place: network.Place{Author: author}, From: author, Subject: "Edited", Body: text, Edits: of.ID, Parents: []string{of.ID},
		Headers: []article.Header{{Name: "Sim-Edit", Value: of.ID}},
	})
}

func (r *relay) react(author, emoji string, to *message) *message {
	return r.add(network.Message{Place: network.Place{Author: author}, From: author, Reaction: emoji, Parents: []string{to.ID}})
}

// post writes straight to the group.
func (w *world) post(author, body string, headers ...string) *article.Article {
	a := w.write(author, w.now, body, headers...)
	w.nodes[0].take(a)
	return a
}

func (w *world) give(author, emoji string, to *article.Article, headers ...string) *article.Article {
	return w.post(author, emoji, append(headers, "Message-Kind: reaction", "Reaction: "+emoji, "References: "+to.ID.String())...)
}

func (w *world) withdraw(author string, a *article.Article) {
	w.nodes[0].take(articletest.Control(w.t, articletest.Key(author), w.group, w.now, "cancel "+a.ID.String(), ""))
}

// shows checks the reactions that gateways have on the other network.
func (w *world) shows(want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range w.relay.messages {
		if m.by != nil && !m.gone && m.Reaction != "" {
			got = append(got, m.Reaction)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Fatalf("%s: the source shows %q, want %q", w.name, got, want)
	}
}

func TestOnlyItsSenderEditsAMessageThatWasImported(t *testing.T) {
	for _, backwards := range []bool{false, true} {
		w, g := roomScene(t, 1)
		w.relay.pageSize, w.relay.backwards = 1, backwards
		first, broken := w.relay.say("ann", "at ten"), w.relay.say("ann", "broken")
		broken.Fault = "it is malformed"
		edit := w.relay.edit("ann", "at eleven", first)
		w.relay.edit("eve", "never", first)
		w.relay.edit("ann", "mended", broken)
		g.works()
		w.holds("at ten", "at eleven")
		equal(t, "References", w.importOf(edit).Get("References"), w.importOf(first).ID.String())
		equal(t, "waiting", g.status().Imports, 0)
	}
}

func TestARedactionTakesTheEdits(t *testing.T) {
	for variant := range 4 {
		w, g := roomScene(t, 1)
		w.ordered, w.relay.pageSize, w.relay.backwards = true, 1, variant&1 != 0
		first := w.relay.say("ann", "my number is 1234")
		w.relay.edit("ann", "my number is 12345", first)
		w.relay.say("bob", "a reply", first.ID)
		g.works()
		w.relay.edit("ann", "my number is 123456", first)
		w.relay.retract(moderator, first)
		if variant&2 != 0 {
			g.replaceJournal(nil)
		}
		g.works()
		w.holds("a reply")
		for _, a := range g.node.served(func(a *article.Article) bool { _, ok := cancelOf(a); return ok }) {
			equal(t, "the reason", strings.TrimSpace(a.Body), "Removed by a moderator at its source.")
		}
	}
}

func TestARedactionTakesEditsThatWereNeverListed(t *testing.T) {
	w, g := roomScene(t, 1)
	w.ordered = true
	first := w.relay.say("ann", "my number is 1234")
	edit := w.relay.edit("ann", "my number is 12345", first)
	w.relay.say("bob", "stays")
	g.works()
	edit.gone = true // as from before the invitation, or the cursor that was taken over
	g.replaceJournal(nil)
	w.relay.retract("ann", first)
	g.works()
	w.holds("stays")
}

func TestNoSequelToASequelComesIn(t *testing.T) {
	w, g := roomScene(t, 1)
	first := w.relay.say("ann", "at ten")
	edit, reaction := w.relay.edit("ann", "at eleven", first), w.relay.react("eve", "👍", first)
	w.relay.edit("ann", "unseen there", edit)
	w.relay.edit("eve", "unseen too", reaction)
	w.relay.react("eve", "😂", reaction)
	g.works()
	w.holds("at ten", "at eleven", "👍")
}

func TestOnlyItsKeyOpensALock(t *testing.T) {
	for _, lost := range []bool{false, true} {
		w, g := scene(t, 1)
		w.relay.like, w.ordered = likeUsenet, true
		first, second := w.relay.say("ann", "first"), w.relay.say("ann", "second")
		g.works()
		w.relay.retract("eve", first)
		w.relay.retract("ann", second)
		early := w.relay.say("ann", "cancelled before it came")
		w.relay.retract("ann", early)
		second.gone, early.gone = false, false // the server obeys no cancel
		w.relay.pageSize, w.relay.backwards = 1, true
		if lost {
			g.replaceJournal(nil)
		}
		g.works()
		w.holds("first")
		equal(t, "cancels", w.cancels(), 1)
	}
}

func TestMessageIDsMapToThemselvesWhereTheyAreKept(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.like, w.doubted = likeUsenet, true
	elsewhere := w.write("dan", w.now, "in another group").ID.String()
	root := w.relay.say("ann", "root")
	whole, partly := w.relay.say("bob", "whole", elsewhere, root.ID), w.relay.say("bob", "partly", "<lost@example.org>", root.ID)
	whole.Unthreaded = []article.Header{{Name: "Usenet-References", Value: "as it was"}}
	partly.Unthreaded = whole.Unthreaded
	g.works()
	rootID := w.importOf(root).ID.String()
	equal(t, "References", w.importOf(whole).Get("References"), elsewhere+" "+rootID)
	equal(t, "kept though whole", w.importOf(whole).Has("Usenet-References"), false)
	equal(t, "kept", w.importOf(partly).Get("Usenet-References"), "as it was")

	a := w.submit("cat", "out", "References: "+elsewhere+" "+rootID)
	w.befall("send", 1, mishap{crash: true, done: true})
	g.fails("crashed")
	g.works()
	w.hasSent("out")
	equal(t, "its references", strings.Join(w.relay.find(a.ID.String()).Parents, " "), elsewhere+" "+root.ID)
	equal(t, "exported", g.status().Exported, 1)
}

func TestASourceThatTakesNoPostsHasItsAuthorsToldAndIsStillRead(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.like = likeUsenet
	w.always(network.ReadOnly{Why: "it is moderated"}, "join")
	a := w.submit("cat", "out")
	w.relay.say("ann", "in")
	g.works()
	w.wasTold(a, "it is moderated")
	w.hasSent()
	w.holds("in")
}

func TestOnlyTheFirstSendOfAnExportIsUntried(t *testing.T) {
	w, g := scene(t, 1)
	w.submit("cat", "out")
	w.befall("send", 1, mishap{crash: true})
	g.fails("crashed")
	g.works()
	w.hasSent("out")
	equal(t, "untried sends", w.counts["untried"], 1)
}

func TestAnExportStaysUntriedWhileTheSourceSaysNo(t *testing.T) {
	for _, c := range []struct {
		answer  error
		untried int
	}{{network.Later{Why: "no", After: 10 * time.Minute}, 2}, {network.Declined{Err: errDown}, 2}, {errDown, 1}} {
		w, g := scene(t, 1)
		w.submit("cat", "out")
		w.befall("send", 1, mishap{err: c.answer})
		g.fails(c.answer.Error())
		w.wait(11 * time.Minute)
		w.befall("send", 1, mishap{crash: true})
		g.fails("crashed")
		g.works()
		w.hasSent("out")
		equal(t, "untried sends", w.counts["untried"], c.untried)
	}
}

func TestAFailingReactionHoldsUpTheOthersForAnHour(t *testing.T) {
	w, g := roomScene(t, 1)
	said := w.relay.say("ann", "news")
	g.works()
	w.give("cat", "👍", w.importOf(said))
	w.give("dan", "😮", w.importOf(said))
	for _, sent := range []int{0, 1} {
		w.befall("send", 1, mishap{err: errDown})
		g.fails("passing on a reaction")
		equal(t, "reactions sent", len(w.relay.messages)-1, sent)
		w.wait(61 * time.Minute)
	}
}

func TestAnAuthorOptsOutUnderEveryFormOfTheirName(t *testing.T) {
	w, g := scene(t, 1)
	w.ordered = true
	w.relay.say("Ann", "one")
	w.relay.say("bob", "two")
	g.works()
	must(t, g.running().OptOut("ANN"))
	w.relay.say("ann", "three")
	g.works()
	w.holds("two")
	equal(t, "opted out", strings.Join(g.status().OptedOut, " "), "ann")
}

func TestReactionsComeInOneForEachAuthor(t *testing.T) {
	w, g := roomScene(t, 1)
	w.ordered = true
	root := w.relay.say("ann", "root")
	reply := w.relay.say("bob", "reply", root.ID)
	first := w.relay.react("cat", "👍", reply)
	dans := w.relay.react("dan", "😂", reply)
	w.relay.react("cat", "🥦", reply)
	w.relay.react("cat", "yes", reply)
	w.relay.react("cat", "👍", &message{Message: network.Message{Place: network.Place{ID: "unknown"}}})
	g.works()
	w.holds("root", "reply", "👍", "😂")
	a := w.importOf(first)
	equal(t, "the reaction", a.Get("Message-Kind")+a.Get("Reaction")+a.Get("Subject")+a.Get("Origin-From"), "reaction👍cat")
	equal(t, "References", a.Get("References"), w.importOf(root).ID.String()+" "+w.importOf(reply).ID.String())

	w.relay.react("cat", "👎", reply)
	w.relay.retract("dan", dans)
	w.always(errDown, "post")
	g.fails("refused")
	w.befall("post", 1, mishap{err: errDown})
	g.fails("refused")
	w.holds("root", "reply", "👍", "😂") // the new one waits for the cancel of the old
	g.works()
	w.holds("root", "reply", "👎")
	g.replaceJournal(nil)
	g.works()
	w.holds("root", "reply", "👎")
	w.shows()
	equal(t, "set aside", len(g.status().SetAside), 0)
}

func TestOneReactionGoesOutWhileAnyKeyGivesIt(t *testing.T) {
	w, g := roomScene(t, 1)
	g.policy.MaxDelay = 10 * time.Minute
	settle := func() {
		g.works()
		w.wait(11 * time.Minute)
		g.works()
	}
	said, ours := w.relay.say("ann", "news"), w.submit("cat", "from Unseenet")
	settle()
	target := w.importOf(said)
	cats, dans := w.give("cat", "👍", target), w.give("dan", "👍", target)
	w.give("dan", "😂", ours)
	g.works()
	w.shows()
	settle()
	w.shows("👍")
	equal(t, "messages that name a giver's article", len(w.relay.exportsOf(cats.ID))+len(w.relay.exportsOf(dans.ID)), 0)
	w.withdraw("cat", cats)
	settle()
	w.shows("👍")
	w.give("dan", "😮", target, "Supersedes: "+dans.ID.String())
	settle()
	w.shows("😮")
	w.give("cat", "👍", target)
	settle()
	w.shows("👍", "😮")
	equal(t, "imported", g.status().Imported, 1)
}

func TestAReactionGoesOutOnceOverACrashAtEveryStep(t *testing.T) {
	for step, reached := 1, true; reached; step++ {
		for variant := range 4 {
			w, g := roomScene(t, 1)
			said := w.relay.say("ann", "news")
			g.works()
			given := w.give("cat", "👍", w.importOf(said))
			reached = w.crashAt(g, step, variant)
			w.shows("👍")
			w.withdraw("cat", given)
			w.crashAt(g, step, variant)
			w.shows()
		}
	}
}

func TestOneGatewayOfTwoShowsAReaction(t *testing.T) {
	w, first := roomScene(t, 2)
	said := w.relay.say("ann", "news")
	first.works()
	w.give("cat", "👍", w.importOf(said))
	w.gateways[1].works()
	first.works()
	w.give("dan", "😂", w.importOf(said))
	w.gateways[1].works()
	w.shows("👍")
	w.wait(stagger)
	w.gateways[1].works()
	first.works()
	w.shows("👍", "😂")
}

func TestNoReactionGoesToANetworkWithout(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.like = likeUsenet
	said := w.relay.say("ann", "news")
	g.works()
	w.give("cat", "👍", w.importOf(said))
	g.works()
	w.hasSent()
}

func TestNothingCrossesWhileTheSourceIsClosed(t *testing.T) {
	for _, call := range []string{"describe", "list"} {
		w, g := roomScene(t, 1)
		w.always(network.Refused{Why: "the room is encrypted"}, call)
		w.relay.say("ann", "in")
		w.submit("cat", "out")
		g.fails("encrypted")
		w.holds()
		w.hasSent()
		w.fault = nil
		g.works()
		w.holds("out", "in")
	}
}

func TestANoticeIsSentOnce(t *testing.T) {
	for step, reached := 1, true; reached; step++ {
		for variant := range 2 {
			w, g := roomScene(t, 1)
			w.relay.notice = "gatewayed"
			reached = w.crashAt(g, step, variant)
			w.hasSent("gatewayed")
			w.holds()
		}
	}
}

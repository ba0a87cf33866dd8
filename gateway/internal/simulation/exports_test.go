package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

func TestAnExportIsEchoedOnceAndThenThereIsSilence(t *testing.T) {
	w, g := scene(t, 1)
	a := w.submit("cat", "out")
	w.deliver(a)
	for range 3 {
		g.works()
		w.wait(time.Hour)
	}
	w.deliver(a)
	g.works()
	w.holds("out")
	w.hasSent("out")
	equal(t, "exported", g.status().Exported, 1)
}

func TestDueTimesAreKeptAndRanksNeverMeet(t *testing.T) {
	w, _ := scene(t, 3)
	var drawn []time.Duration
	for range 20 {
		a := w.submit("cat", fmt.Sprint(w.now))
		var before time.Time
		for _, g := range w.gateways {
			g.policy.MaxDelay, g.policy.Interval = 10*time.Minute, time.Hour
			due := g.works()
			g.engine = nil
			if again := g.works(); !again.Equal(due) || due.Sub(before) < time.Minute {
				t.Fatalf("%s is due at %v, then at %v, and the rank before at %v", g.account, due, again, before)
			}
			drawn, before = append(drawn, due.Sub(w.now)), due
		}
		w.wait(30 * time.Minute)
		w.gateways[0].works()
		equal(t, "copies", len(w.relay.exportsOf(a.ID)), 1)
	}
	if slices.Min(drawn) > 2*time.Minute || slices.Max(drawn) > 20*time.Minute {
		t.Errorf("delays of %v", drawn)
	}
}

func TestAnExportThatAnotherGatewayDidNotLiveToApproveIsApproved(t *testing.T) {
	w, _ := scene(t, 3)
	sender, heir := w.gateways[1], w.gateways[2] // the manifest names the account of neither
	a := w.submit("cat", "out\nin two lines")
	sender.works()
	heir.works()
	w.wait(2 * stagger)
	w.befall("post", 1, mishap{crash: true})
	sender.fails("crashed")
	heir.works()
	equal(t, "approved", heir.node.serves(a.ID), true)
	w.hasSent("out")
}

func TestAForgedMarkerStopsNothing(t *testing.T) {
	for gateways, forged := range map[int]string{1: "out", 2: "other words"} {
		w, g := scene(t, gateways)
		a := w.submit("cat", "out")
		w.relay.add(network.Message{Place: network.Place{Author: "eve"}, Body: forged, Exported: a.ID.String()})
		g.works()
		w.submit("dog", "reply", "References: "+a.ID.String())
		g.works()
		w.holds("out", "reply")
		w.hasSent("out", "reply")
		equal(t, "the reply's parent", w.relay.messages[2].Parents[0], w.relay.messages[1].ID)
	}
}

func TestThreadsRunThroughOtherGatewaysWork(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	root := w.relay.say("ann", "root")
	first.works()
	a := w.submit("cat", "out", "Subject: Re: cats", "References: "+w.importOf(root).ID.String())
	first.works()
	out := w.relay.exportsOf(a.ID)[0]
	answer := w.relay.say("ann", "answer", out.ID)
	// A reply can reach the inbox before its parent.
	parent := w.write("dog", w.now, "parent", "References: "+a.References()[0]+" "+a.ID.String())
	child := w.submit("dog", "child", "References: "+parent.ID.String())
	w.deliver(parent)
	second.works()
	w.wait(stagger)
	second.works()
	w.hasSent("out", "parent", "child")
	equal(t, "References", w.importOf(answer).Get("References"), a.ID.String())
	equal(t, "Subject", w.importOf(answer).Get("Subject"), "Re: cats")
	equal(t, "parents", fmt.Sprint(w.relay.exportsOf(parent.ID)[0].Parents), fmt.Sprint([]string{root.ID, out.ID}))
	equal(t, "parent", w.relay.exportsOf(child.ID)[0].Parents[0], w.relay.exportsOf(parent.ID)[0].ID)
}

func TestRateLimitsAndOutagesAreWaitedOutInOrder(t *testing.T) {
	w, g := scene(t, 1)
	var want []string
	for i := range 25 {
		want = append(want, fmt.Sprint("out ", i))
		w.submit(fmt.Sprint("author ", i), want[i])
	}
	w.always(errDown, "list", "exports", "send")
	g.fails("refused")
	w.always(network.Refused{Why: "not a member yet"}, "join")
	g.fails("leave to write")
	w.holds()
	w.befall("send", 3, mishap{err: network.Later{Why: "slow down", After: 3 * time.Second}})
	w.wait(time.Hour)
	next, _ := g.pass(false)
	equal(t, "the wait", next.Sub(w.now), 3*time.Second)
	w.wait(time.Second)
	_, _ = g.pass(false)
	w.hasSent(want[:2]...)
	w.wait(2 * time.Second)
	_, err := g.pass(false)
	must(t, err)
	w.hasSent(want...)
	w.holds(want...)
}

func TestABurstWaitsUnderLimitsThatHoldForAllGateways(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	first.policy.PerGroup, second.policy.PerGroup = 12, 12
	var want []string
	for i := range 15 {
		want = append(want, fmt.Sprint("out ", i))
		w.submit("cat", want[i])
	}
	for _, author := range []string{"dog", "fox", "hen"} {
		w.submit(author, author)
	}
	second.works()
	first.works()
	w.wait(59 * time.Minute)
	first.works()
	second.works()
	w.hasSent(slices.Concat(want[:10], []string{"dog", "fox"})...)
	equal(t, "backlog", first.status().Exports, 6)
	w.wait(time.Minute)
	first.works()
	w.hasSent(slices.Concat(want[:10], []string{"dog", "fox"}, want[10:], []string{"hen"})...)
}

func TestMoreThanADaysWorthIsRefusedAloud(t *testing.T) {
	w, g := scene(t, 1)
	g.policy.PerKey = 1
	var last *article.Article
	for i := range 25 {
		last = w.submit("cat", fmt.Sprint(i))
	}
	g.works()
	w.wasTold(last, "24 of your messages are waiting")
}

func TestARefusedAuthorIsToldWhyOnce(t *testing.T) {
	const day = manifest.Day
	for _, c := range []struct {
		why, manifest, header string
		age                   time.Duration
		prepare               func(*world, *gateway)
	}{
		{why: "banned", manifest: `"banned":[{"key":"` + articletest.Key("cat").Public().String() + `"}]`},
		{why: "only brings messages in from sim", manifest: `"gateway":{"network":"sim","direction":"import"}`},
		{why: "takes chat lines", manifest: `"kinds":["chat"]`},
		{why: "30 bits", manifest: `"min_pow":30`},
		{why: "control articles", header: "Control: cancel <x>"},
		{why: "encrypted", header: "Encrypted: sealedbox"},
		{why: "only text", header: "Content-Type: application/json"},
		{why: "only text", header: "Message-Kind: reaction"},
		{why: "only text", header: "Blobs: x"},
		{why: "edits", header: "Supersedes: <x>"},
		{why: "too old", age: 89*day + time.Hour},
		{why: "a day ahead", age: -2 * day},
		{why: "does not pass on", prepare: func(_ *world, g *gateway) { g.policy.Refuses = func(keys.Public) bool { return true } }},
		{why: "this gateway only brings", prepare: func(_ *world, g *gateway) { g.policy.Export = false }},
		{why: "31 bits", prepare: func(_ *world, g *gateway) { g.policy.MinPostage = 31 }},
		{why: "blocked: spam", prepare: func(w *world, _ *gateway) { w.always(network.Refused{Why: "blocked: spam"}, "send") }},
		{why: "would not take it: ripening", prepare: func(w *world, _ *gateway) { w.always(article.Refuse(article.Ripening, "too young"), "approve") }},
	} {
		w, g := scene(t, 1)
		w.name = c.why
		if w.publish(c.manifest, g); c.prepare != nil {
			c.prepare(w, g)
		}
		a := w.write("cat", w.now.Add(-c.age), "out", slices.DeleteFunc([]string{c.header}, func(h string) bool { return h == "" })...)
		g.policy.MaxDelay = time.Minute
		w.deliver(a)
		for range 3 {
			g.works()
			w.wait(time.Minute)
			w.deliver(a)
		}
		w.holds()
		w.hasSent()
		equal(t, c.why+": refused", g.status().Refused, 1)
		if c.age <= 0 { // the envelope in this world has the submission's Date
			w.wasTold(a, c.why)
		}
	}
}

func TestASubmissionThatGrowsTooOldAfterItIsSentIsShown(t *testing.T) {
	w, g := scene(t, 1)
	g.node.window = 2 * manifest.Day
	a := w.submit("cat", "out")
	w.always(article.Refuse(article.Later, ""), "post")
	g.fails("later")
	w.wait(3 * manifest.Day)
	w.fault = nil
	g.works()
	w.hasSent("out")
	w.wasTold(a, "it was passed on to sim, but")
	records, err := engine.Save(g.journal, w.group)
	must(t, err)
	equal(t, "on record", records.Exports[0].Author, a.Author)
}

func TestAnAuthorCanCancelASubmissionThatWaitsAndNobodyElse(t *testing.T) {
	w, g := scene(t, 1)
	for _, by := range []string{"cat", "eve"} {
		a := w.submit("cat", "cancelled by "+by)
		w.nodes[0].take(articletest.Control(t, articletest.Key(by), w.group, w.now, "cancel "+a.ID.String(), ""))
	}
	g.works()
	w.hasSent("cancelled by eve")
}

func TestRecordsGoThroughABackup(t *testing.T) {
	w, g := scene(t, 1)
	a := w.submit("cat", "out")
	must(t, g.running().OptOut("ann"))
	g.works()
	saved, err := engine.Save(g.journal, w.group)
	must(t, err)
	data, err := json.Marshal(saved)
	must(t, err)

	w.wait(200 * manifest.Day)
	g.inbox = nil
	g.replaceJournal(nil)
	var read engine.Records
	must(t, json.Unmarshal(data, &read))
	must(t, engine.Restore(g.journal, read))
	w.relay.say("ann", "still opted out")
	must(t, g.running().Retract(a.ID.String()))
	g.works()
	w.holds()
	w.hasSent()
	again, err := engine.Save(g.journal, w.group)
	must(t, err)
	saved.Exports[0].Retracted = true
	equal(t, "records", fmt.Sprint(again), fmt.Sprint(saved))
	equal(t, "a later format is refused", engine.Restore(g.journal, engine.Records{Version: 2}) != nil, true)
}

func TestAnotherProgramsStateIsCarriedOn(t *testing.T) {
	w, g := scene(t, 1)
	w.ordered = true
	w.sayMany(3)
	g.works()
	refused, waits := w.submit("cat", "refused"), w.submit("dog", "waits")
	expired := w.relay.say("ann", "expired")
	g.replaceJournal(nil)
	must(t, engine.Restore(g.journal, engine.Records{
		Group: w.group, Settled: []article.ID{refused.ID}, Due: map[article.ID]time.Time{waits.ID: w.now.Add(time.Minute)},
		Imports: []engine.Import{{ID: expired.ID, Article: article.ID{1}}, {ID: "m0", Article: w.importOf(w.relay.messages[0]).ID}},
	}))
	w.relay.messages[0].gone = true
	g.works()
	w.hasSent()
	w.wait(time.Minute)
	g.works()
	w.holds("line 1", "line 2", "waits")
}

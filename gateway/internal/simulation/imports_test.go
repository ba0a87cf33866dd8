package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestRankOneTakesOverAfterAStaggerAndGivesWayAgain(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	second.policy.Interval = time.Hour
	second.works()
	missed := w.relay.say("ann", "missed")
	equal(t, "the next pass", second.works(), w.now.Add(stagger))
	w.wait(stagger - time.Second)
	second.engine = nil
	second.works()
	w.holds()
	w.wait(time.Second)
	second.works()
	reply := w.relay.say("bob", "reply", missed.ID)
	first.works()
	w.wait(stagger)
	second.works()
	w.holds("missed", "reply")
	equal(t, "References", w.importOf(reply).Get("References"), w.importOf(missed).ID.String())
	equal(t, "Subject", w.importOf(reply).Get("Subject"), "Re: About missed")
	equal(t, "rank", second.status().Rank, 1)
}

func TestAgeIsTheForeignTimeOnlyOnAFirstPass(t *testing.T) {
	w, _ := scene(t, 2)
	second := w.gateways[1]
	w.relay.say("ann", "old").Time = w.now.Add(-stagger)
	second.works()
	w.relay.say("ann", "dated back").Time = w.now.Add(-24 * time.Hour)
	w.relay.say("ann", "ahead").Time = w.now.Add(30 * time.Minute)
	w.relay.say("ann", "far ahead").Time = w.now.AddDate(5, 0, 0)
	w.relay.say("ann", "right")
	second.works()
	w.holds("old")
	for _, step := range []struct {
		wait time.Duration
		want int
	}{{stagger, 3}, {29 * time.Minute, 3}, {time.Minute, 4}, {30 * time.Minute, 5}} {
		w.wait(step.wait)
		second.works()
		w.holds([]string{"old", "dated back", "right", "ahead", "far ahead"}[:step.want]...)
	}
}

func TestTheManifestsStaggerAndRanksCountAtOnce(t *testing.T) {
	w, first := scene(t, 3)
	last := w.gateways[2]
	w.relay.say("ann", "one")
	last.works()
	w.publish(`"gateway":{"network":"sim","direction":"both","stagger":60}`, first, last)
	w.wait(time.Minute)
	last.works()
	w.holds("one")
}

func TestAHigherRankLeavesABacklogToALowerOneThatIsAtWork(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	want := w.sayMany(5)
	w.wait(time.Hour)
	// While the second pays postage, the first imports two and is stopped.
	posts := 0
	w.fault = func(g *gateway, call string) mishap {
		if g == second && call == "sign" && posts == 0 {
			_, _ = first.pass(true)
		} else if g == first && call == "post" {
			posts++
		}
		return mishap{crash: g == first && posts > 2}
	}
	second.works()
	w.holds(want[:2]...)
	w.wait(stagger)
	second.works()
	w.holds(want...)
}

func TestABacklogIsPagedToItsEndInOrderWithFewWrites(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.backwards = true
	want := w.sayMany(320)
	g.works()
	w.holds(want...)
	if n := g.journal.Commits(); n > 16 {
		t.Errorf("%d writes to the journal", n)
	}
	g.works()
	before := g.journal.Commits()
	for range 3 {
		w.wait(time.Hour)
		g.works()
	}
	equal(t, "writes while idle", g.journal.Commits(), before)
	equal(t, "cancels", w.cancels(), 0)
	equal(t, "imported", g.status().Imported, 320)
}

func TestSlowPostageHoldsUpNoExport(t *testing.T) {
	w, g := scene(t, 1)
	w.sayMany(10)
	w.after(90*time.Second, func() { w.submit("cat", "urgent") })
	w.fault = func(_ *gateway, call string) mishap {
		return map[string]mishap{"sign": {takes: 30 * time.Second}}[call]
	}
	g.works()
	equal(t, "imported", g.status().Imported, 10)
	if place := slices.IndexFunc(g.node.articles, func(a *article.Article) bool { return a.Has("Approved-By") }); place < 0 || place > 7 {
		t.Errorf("the export is article %d", place)
	}
}

func TestParentsGoFirstWhateverTheirClocksSay(t *testing.T) {
	w, g := scene(t, 1)
	root := w.relay.say("ann", "root")
	reply := w.relay.say("bob", "reply", root.ID)
	reply.Time = w.now.Add(-time.Minute)
	w.relay.say("ann", "circle", "m3").Time = w.now.Add(time.Minute)
	w.relay.say("ann", "round", "m2", "m3").Time = w.now.Add(time.Minute)
	w.doubted = true // one of a circle has to come without its parent
	g.works()
	w.holds("root", "reply", "round", "circle")
	equal(t, "References", w.importOf(reply).Get("References"), w.importOf(root).ID.String())
}

func TestOutagesAndLaterAreWaitedOutInOrder(t *testing.T) {
	for call, trouble := range map[string]error{
		"read": errDown, "list": errDown, "sign": errDown, "post": article.Refuse(article.Later, "busy"), "commit": errors.New("disk full"),
	} {
		w, g := scene(t, 1)
		want := w.sayMany(5)
		w.always(trouble, call)
		g.fails(trouble.Error())
		w.wait(20 * time.Minute)
		g.fails(trouble.Error())
		w.holds()
		w.fault = nil
		next, err := g.pass(false)
		if err == nil || !g.status().Failing {
			t.Fatalf("%s: a pass right after a failure gave %v", call, err)
		}
		w.wait(next.Sub(w.now))
		_, err = g.pass(false)
		must(t, err)
		w.holds(want...)
		if s := g.status(); s.Failing || !strings.Contains(s.LastError, trouble.Error()) {
			t.Errorf("%s: %+v", call, s)
		}
	}
}

func TestAMessageThatTheNodeAlwaysPutsOffIsPassedOver(t *testing.T) {
	w, g := scene(t, 1)
	w.sayMany(2)
	for _, want := range [][]string{nil, {"line 1"}} {
		w.befall("post", 1, mishap{err: article.Refuse(article.Later, "")})
		g.fails("later")
		w.holds(want...)
		w.wait(time.Hour)
	}
	g.works()
	w.holds("line 1", "line 0")
}

func TestSignedBytesAreSentAgainUntilTheyAreTooOld(t *testing.T) {
	w, g := scene(t, 1)
	m := w.relay.say("ann", "slow")
	w.befall("post", 1, mishap{crash: true, late: 25 * time.Minute})
	g.fails("crashed")
	w.wait(20 * time.Minute)
	g.works()
	w.wait(time.Hour)
	w.importOf(m)

	m = w.relay.say("ann", "stale")
	w.befall("post", 1, mishap{err: errDown})
	g.fails("refused")
	w.wait(3 * time.Hour)
	g.works()
	equal(t, "Date", w.importOf(m).Date.Unix(), article.Rounded(w.now).Unix())
}

func TestAWrongOrDoubtedClockLosesNothing(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.say("ann", "in")
	w.submit("cat", "out")
	g.doubt = errors.New("no time source")
	g.fails("clock is in doubt")
	g.doubt, g.skew = nil, 5*time.Hour
	g.policy.MaxDelay, g.engine = time.Minute, nil
	g.fails("date")
	g.skew = 0
	g.works()
	w.holds("out", "in")
}

func TestAMalformedMessageIsShownAndHoldsUpNoOther(t *testing.T) {
	w, g := scene(t, 1)
	g.node.maxSize = article.MinLimit
	w.relay.say("ann", "").Fault = "it has no text"
	w.relay.add(network.Message{Body: strings.Repeat("x", 70000)})
	tooLong := w.relay.add(network.Message{Place: network.Place{ID: "<long@example.org>"}, Body: strings.Repeat("x", 40000)})
	proved := w.relay.say("ann", "long proof")
	proved.Proof = strings.Repeat("p", 40000)
	odd := w.relay.say("ann", "odd\x00")
	odd.From, odd.Subject = "Ann\r\nControl: cancel", strings.Repeat("ø", 300)
	g.works()
	w.holds("long proof", "odd")
	equal(t, "proof", w.importOf(proved).Has("Origin-Proof"), false)
	equal(t, "From", w.importOf(odd).Get("From"), "Ann  Control: cancel")
	equal(t, "Subject", w.importOf(odd).Get("Subject"), strings.Repeat("ø", 256))
	g.works()
	equal(t, "set aside", len(g.status().SetAside), 3)
	equal(t, "why", g.status().SetAside[2].Why, "it has no text")

	g.node.maxSize = article.MaxSize
	must(t, g.running().Release("long@example.org")) // as a shell leaves it
	g.works()
	w.importOf(tooLong)
	equal(t, "set aside", len(g.status().SetAside), 2)
	equal(t, "releasing what cannot be", errors.Is(g.running().Release("m0"), engine.ErrUnknown), true)
}

func TestARequestNotToArchiveIsHonoured(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.say("ann", "over").Expires = w.now.Add(-time.Second)
	m := w.relay.say("ann", "for a year")
	m.Expires = w.now.AddDate(1, 0, 0)
	g.works()
	w.holds("for a year")
	equal(t, "Expires", w.importOf(m).Get("Expires"), "Mon, 08 Mar 2027 10:00:00 +0000")
}

func TestOnlyGatewaysPairsCount(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	w.relay.say("ann", "by the removed gateway")
	first.works()
	// The node keeps the current manifest alone, which does not tell that the first was a gateway.
	w.nodes[0].cancelled[w.nodes[0].manifest.ID] = true
	w.publish("", second)
	m := w.relay.say("ann", "forged")
	claim := []string{"Origin-Network: sim", "Origin-ID: " + m.ID}
	approved := w.write("eve", w.now, "approved", append(claim, "Approved-By: "+second.key.Public().String())...)
	for _, a := range []*article.Article{
		approved, w.write("owner", w.now, "owner's", claim...), w.write("eve", w.now, "reaction", append(claim, "Message-Kind: reaction")...),
		articletest.Control(t, articletest.Key("eve"), w.group, w.now, "cancel "+article.ID{1}.String(), "", "Cancelled-Origin: sim "+m.ID),
	} {
		w.nodes[0].take(a)
	}
	second.works()
	w.holds("by the removed gateway", "approved", "owner's", "reaction", "forged")
}

func TestARemovedGatewayWritesNothingMore(t *testing.T) {
	w, g := scene(t, 2)
	gone := w.relay.say("ann", "deleted")
	g.works()
	w.relay.say("ann", "new")
	// It is removed while it pays for an import.
	w.fault = func(_ *gateway, call string) mishap {
		if call == "sign" {
			w.publish("", w.gateways[1])
		}
		return mishap{}
	}
	g.fails("admit")
	w.fault = nil
	w.relay.retract("ann", gone)
	w.submit("cat", "out")
	w.submit("cat", "")
	if _, err := g.pass(true); !errors.Is(err, engine.ErrNotAdmitted) || g.status().Rank != -1 {
		t.Fatal(err, g.status())
	}
	w.holds("deleted")
	w.hasSent()
	w.publish("", g)
	g.works()
	w.holds("out", "new")
}

func TestStartNewLeavesHistoryButNothingSince(t *testing.T) {
	w := newWorld(t, 1, 1)
	g := w.gateways[0]
	g.policy.All = false
	w.relay.say("ann", "last year").Time = w.now.AddDate(-1, 0, 0)
	w.sayMany(5)
	w.publish("", g)
	w.always(errDown, "list")
	g.fails("refused")
	w.fault = nil
	w.wait(time.Second)
	w.relay.say("ann", "while the source was down")
	g.works()
	w.relay.say("ann", "dated back").Time = w.now.Add(-time.Hour)
	g.works()
	w.holds("while the source was down", "dated back")
}

func TestALostJournalIsRebuilt(t *testing.T) {
	for _, all := range []bool{true, false} {
		w, g := scene(t, 1)
		g.policy.All = all
		w.sayMany(3)
		g.works()
		// All three expire, and the next stays.
		w.wait(80 * manifest.Day)
		root := w.relay.say("ann", "root")
		g.works()
		w.wait(20 * manifest.Day)
		g.replaceJournal(nil)
		reply := w.relay.say("bob", "while it was down", root.ID)
		w.wait(manifest.Day)
		g.works()
		w.holds("root", "while it was down")
		equal(t, "References", w.importOf(reply).Get("References"), w.importOf(root).ID.String())
	}
}

func TestWhatThePrunedJournalHasForgottenIsNotImportedAgain(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.say("ann", "ancient")
	g.works()
	w.wait(401 * manifest.Day)
	w.relay.say("ann", "new") // the relay repeats the one before, if it is asked for
	g.works()
	equal(t, "set aside", len(g.status().SetAside), 0)
	w.relay.add(w.relay.messages[0].Message)
	g.works()
	w.holds("new")
	equal(t, "set aside", len(g.status().SetAside), 1)
}

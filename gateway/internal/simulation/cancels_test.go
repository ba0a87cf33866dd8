package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
)

func TestAnImportThatTheOwnerCancelledDoesNotReturn(t *testing.T) {
	for _, named := range []bool{true, false} {
		for cancelled := range 3 {
			w, first := scene(t, 2)
			joiner := w.gateways[1]
			w.publish("", first)
			want := w.sayMany(3)
			first.works()
			w.cancel(w.importOf(w.relay.messages[cancelled]).ID)
			if named {
				first.works()
			}
			w.relay.say("ann", "after")
			w.publish("", first, joiner)
			w.wait(stagger)
			joiner.works()
			want = append(slices.Delete(want, cancelled, cancelled+1), "after")
			w.holds(want...)
			equal(t, "held for the operator", len(joiner.status().SetAside) == 1, !named)
			// The first gateway's cancel names the pair, and ends the doubt.
			first.works()
			joiner.works()
			w.holds(want...)
			equal(t, "held for the operator", len(joiner.status().SetAside), 0)
		}
	}
}

func TestAWrongGuessIsPutRightByTheGatewayThatKnows(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	w.relay.say("ann", "stays")
	spam := w.relay.say("eve", "spam")
	first.works()
	w.cancel(w.importOf(spam).ID)
	spam.gone = true
	w.wait(time.Second)
	w.relay.say("ann", "innocent")
	w.wait(stagger)
	second.works()
	w.holds("stays")
	w.befall("post", 2, mishap{crash: true})
	first.fails("crashed")
	second.works()
	w.wait(stagger)
	second.works()
	w.holds("stays", "innocent")
}

func TestOnlyItsAuthorRetractsAMessageAndGatewaysCancelByTurns(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	w.sayMany(3)
	first.works()
	w.relay.retract("eve", w.relay.messages[0])
	w.relay.retract("ann", w.relay.messages[1])
	second.works()
	equal(t, "cancels before rank 1's turn", w.cancels(), 0)
	first.works()
	w.relay.retract("ann", w.relay.messages[2])
	second.works()
	w.wait(stagger)
	second.works()
	first.works()
	w.holds("line 0")
	equal(t, "cancels", w.cancels(), 2)
}

func TestARetractionCountsThoughTheSourceKeepsTheMessageAndListsItLater(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.pageSize, w.relay.backwards = 1, true
	m := w.relay.say("ann", "regretted")
	w.relay.say("ann", "stays")
	w.relay.retract("ann", m)
	m.gone = false
	g.works()
	w.holds("stays")
}

func TestRemovalAtTheSourceTakesTwoPassesAndNoOutage(t *testing.T) {
	w, g := scene(t, 1)
	want := w.sayMany(3)
	g.works()
	w.relay.empty = true
	for range 3 {
		g.works()
	}
	w.relay.empty, w.relay.messages[1].gone = false, true
	g.works()
	w.always(errDown, "serves")
	g.fails("refused")
	w.fault, g.engine = nil, nil
	g.works()
	w.holds(want...)
	g.engine = nil
	g.works()
	w.holds("line 0", "line 2")

	w.wait(8 * 24 * time.Hour)
	w.relay.messages[0].gone = true
	g.works()
	g.works()
	w.holds("line 0", "line 2")
}

func TestWhatIsDeletedDuringSlowPostageIsNotImported(t *testing.T) {
	w, g := scene(t, 1)
	w.sayMany(3)
	w.fault = func(_ *gateway, call string) mishap {
		return map[string]mishap{"sign": {takes: 20 * time.Second}}[call]
	}
	w.after(10*time.Second, func() { w.relay.retract("ann", w.relay.messages[0]) })
	w.after(30*time.Second, func() { w.relay.messages[1].gone = true })
	g.works()
	g.works()
	w.holds("line 2")
	equal(t, "imports and backlog", len(w.imports)+g.status().Imports, 1)
}

func TestAnOptOutCancelsAndBindsEveryGatewayAndSurvivesTheJournal(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	w.ordered = true
	w.relay.say("ann", "before")
	w.relay.say("bob", "other")
	first.works()
	must(t, second.running().OptOut(" ann\n"))
	equal(t, "orders", len(second.running().Ordered()), 1)
	second.engine = nil
	second.works()
	w.holds("other")
	first.replaceJournal(nil)
	w.relay.say("ann", "after")
	first.works()
	w.wait(stagger)
	second.works()
	w.holds("other")
	equal(t, "opted out", strings.Join(second.status().OptedOut, ""), "ann")

	must(t, first.running().OptIn("ann"))
	w.relay.say("ann", "back")
	first.works()
	w.holds("other", "back")
	equal(t, "an empty author is refused", first.running().OptOut(" ") != nil, true)
}

func TestAFailingRetractionHoldsUpTheOthersForAnHour(t *testing.T) {
	w, g := scene(t, 1)
	first, second := w.submit("cat", "first"), w.submit("cat", "second")
	g.works()
	must(t, g.running().Retract(first.ID.String()))
	w.wait(time.Second)
	must(t, g.running().Retract(second.ID.String()))
	for _, left := range [][]string{{"first", "second"}, {"first"}} {
		w.befall("retract", 1, mishap{err: errDown})
		g.fails("taking back")
		w.hasSent(left...)
		w.wait(61 * time.Minute)
	}
	g.works()
	w.hasSent()
}

func TestTheOperatorRetractsEitherWay(t *testing.T) {
	w, g := scene(t, 2)
	other := w.gateways[1]
	w.ordered = true
	w.sayMany(3)
	a := w.submit("cat", "out")
	g.works()
	other.works()
	if err := other.running().Retract(a.ID.String()); err == nil || !strings.Contains(err.Error(), "another gateway") {
		t.Fatal(err)
	}
	for _, id := range []string{"m0", strings.Trim(w.importOf(w.relay.messages[1]).ID.String(), "<>"), w.relay.exportsOf(a.ID)[0].ID} {
		must(t, g.running().Retract(id))
	}
	equal(t, "an unknown id", errors.Is(g.running().Retract("m9"), engine.ErrUnknown), true)
	w.always(errDown, "retract")
	g.fails("taking back")
	w.fault = nil
	g.works()
	records, err := engine.Save(g.journal, w.group)
	must(t, err)
	equal(t, "retracted on record", records.Exports[0].Retracted, true)
	g.replaceJournal(nil)
	g.works()
	other.works()
	w.holds("out", "line 2")
	w.hasSent()
}

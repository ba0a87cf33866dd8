package simulation

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestARemovedGatewayCannotCensorThroughTheOthers(t *testing.T) {
	w, g := scene(t, 2)
	removed := w.gateways[1]
	w.relay.say("ann", "stays")
	g.works()
	w.publish("", g)
	g.works()
	// Its own node has not heard of the removal, and its cancel passes for one of an unknown article.
	removed.node = w.newNode()
	for _, a := range w.nodes[0].articles[:2] {
		removed.node.take(a)
	}
	w.ordered = true
	must(t, removed.running().OptOut("ann"))
	removed.works()
	mark := removed.node.articles[2].Get("Cancelled-Author")
	equal(t, "it has a mark", mark != "", true)
	cancel := func(target byte, header string) {
		g.node.take(articletest.Control(t, removed.key, w.group, w.now, "cancel "+article.ID{target}.String(), "", header))
	}
	removed.node = g.node
	w.events = nil
	cancel(1, "Cancelled-Author: "+mark)
	g.works()
	w.holds("stays")

	w.wait(manifest.Day)
	cancel(2, "Cancelled-Origin: sim "+w.relay.say("bob", "named by a cancel").ID)
	claim := []string{"Origin-Network: sim", "Origin-ID: " + w.relay.say("bob", "named by a reaction").ID, "Message-Kind: reaction", "From: a gateway", "Subject: A test"}
	reaction, err := article.Sign(t.Context(), articletest.Draft(w.group, w.now, "+", claim...), removed.key, 0)
	must(t, err)
	g.node.take(reaction)
	g.works()
	w.holds("stays", "+", "named by a cancel", "named by a reaction")
}

func TestWhatExpiredWhileAGatewayWasAwayIsNotImportedAgain(t *testing.T) {
	w, first := scene(t, 2)
	second := w.gateways[1]
	w.relay.say("ann", "queued by both")
	second.works()
	w.wait(time.Hour)
	w.relay.say("ann", "after it left")
	first.works()
	w.wait(100 * manifest.Day)
	w.relay.say("ann", "after both left")
	second.works()
	w.wait(stagger)
	second.works()
	w.holds("after both left")
	equal(t, "set aside", len(second.status().SetAside), 2)
}

func TestALostJournalBringsBackNoHistoryToAQuietGroup(t *testing.T) {
	w, g := scene(t, 1)
	w.relay.say("ann", "expires")
	g.works()
	w.wait(100 * manifest.Day)
	g.replaceJournal(nil)
	w.relay.say("ann", "new")
	g.works()
	w.holds("new")
}

func TestDearLettersHoldUpNoImport(t *testing.T) {
	w, g := scene(t, 1)
	for i := range 20 {
		w.submit(fmt.Sprint("eve ", i), "")
	}
	w.fault = func(_ *gateway, call string) mishap {
		return map[bool]mishap{true: {takes: 2 * time.Minute}}[call == "sign"]
	}
	var m *message
	w.after(time.Minute, func() { m = w.relay.say("ann", "meanwhile") })
	g.works()
	equal(t, "imported soon", w.importOf(m).Date.Sub(m.Time) < 5*time.Minute, true)
	equal(t, "letters", len(g.node.letters), 20)
}

func TestRetractionsOfUnknownMessagesAreKeptUpToALimit(t *testing.T) {
	w, g := scene(t, 1)
	var ids []string
	for i := range 10_001 {
		ids = append(ids, fmt.Sprint("future ", i))
	}
	eve := network.Place{Author: "eve"}
	w.relay.add(network.Message{Place: eve, Retracts: ids})
	g.works()
	for _, eve.ID = range ids[len(ids)-2:] {
		w.relay.add(network.Message{Place: eve, From: "eve", Subject: "A test", Body: eve.ID})
	}
	g.works()
	w.holds("future 10000")
}

package server

import (
	"fmt"
	"net"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/rules"
)

func TestRFC0038Section7AStoppedGroupLeavesTheListsAndStillOpens(t *testing.T) {
	owner := articletest.Key("owner")
	f := start(t, func(s *setup) { s.Carries.RootList = manifest.GroupID("unseenet.hierarchies", owner.Public()) })
	fromPeer := func(a *article.Article) string {
		if err := f.Judge.Accept(t.Context(), rules.Origin{Peer: true}, a.Raw)[0]; err != nil {
			t.Fatal(err)
		}
		return a.Group
	}
	directory := f.create(gatewayed.DirectoryName, "").Group
	group := fromPeer(articletest.Manifest(t, owner, "nostr.plums", f.now(), gatewayedtest.Fields("import", "gate")))
	for range 11 {
		f.pass(3 * manifest.Day)
		fromPeer(f.sign("news"))
		if err := f.Judge.Maintain(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	c := f.dial()
	c.list("LIST ACTIVE nostr.*", "215 ")
	c.ask("GROUP "+group, "211 ")
	c.ask("XUN-GATEWAYED "+group, "288 false stopped 0")
	c.ask("XUN-GATEWAYED nostr.none@abcdefghijklmnop", "411 ")

	doubting := rules.New(rules.Options{Store: f.Store, Settings: f.Settings, Now: f.now, Log: f.server.o.Log, Clock: clock.Open(clock.Options{
		Machine: f.now, Built: f.now().AddDate(1, 0, 0), Saved: &machine.RecordInMemory{}, Log: f.server.o.Log,
	})})
	if s, err := doubting.Standing(group); err != nil || s.Service != gatewayed.Untold {
		t.Errorf("with the clock in doubt it stands at %v (%v)", s, err)
	}

	fromPeer(gatewayedtest.Announcing(t, "gate", directory, f.now(), group))
	c.list("LIST ACTIVE nostr.*", "215 ", group+" 1 1 y")
	c.ask("XUN-GATEWAYED "+group, fmt.Sprint("288 false active ", f.now().Unix()))
}

func TestOnlyTheBoxItselfAsksForAGroupsStanding(t *testing.T) {
	f := start(t, func(s *setup) { s.listener = func(l net.Listener) net.Listener { return farListener{l} } })
	f.dial().ask("XUN-GATEWAYED "+f.group, "500 ")
}

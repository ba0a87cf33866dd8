//go:build slow

package gateway_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/nostrevent"
)

func refusalReachesTheRequester(s *scene) {
	const reason = "We do not know you yet"
	owner, asker := s.founder(1), s.newGateway(0)
	s.say("in")
	asker.once()
	asker.once()
	asked := owner.status().Petitions
	if len(asked) != 1 || len(s.articles(inboxOf(owner.key))) != 1 {
		s.t.Fatalf("the desk has %+v", asked)
	}
	owner.do("refuse", asked[0].ID, reason)
	asker.once()
	if shown := asker.status().Groups[0]; shown.Refusal != reason || len(s.letters(asker.operator, reason)) != 1 {
		s.t.Errorf("the asker shows %+v, and its operator has %d letters with the reason", shown, len(s.letters(asker.operator, reason)))
	}
	s.wantGateways(owner)
	s.holds(nil, nil)

	asker.do("ask-again", s.group)
	asked = owner.status().Petitions
	if asked[0].State != "pending" {
		s.t.Fatalf("the desk has %+v", asked)
	}
	owner.do("approve", asked[0].ID)
	asker.once()
	s.holds([]string{"in"}, nil)
	s.signedBy(asker, "in")
}

func removedGatewayWritesNothing(s *scene) {
	owner := s.founder(1)
	removed := owner.admitted(0)
	regretted := s.say("regretted")
	s.submit("sent")
	removed.once()
	s.say("half imported")
	removed.killedPosting("half imported")
	s.submit("half sent")
	removed.killedSending("half sent")

	written := func() [2]int {
		return [2]int{removed.tap.posts(s.group), len(s.relay.Find(s.t, nostrevent.Filter{Authors: []string{relay.Person(removed.name).Public()}}))}
	}
	before := written()
	s.submit("waiting")
	owner.do("remove-gateway", s.group, removed.key.Public().String())
	s.relay.Write(s.t, s.deletion(s.id, regretted))
	s.say("new")
	removed.once()
	removed.once()
	if after := written(); after != before || removed.status().Groups[0].Place != "removed" {
		s.t.Errorf("it had written %v to the node and the relay, and now %v; it shows %+v", before, after, removed.status().Groups[0])
	}
	owner.once()
	s.holds([]string{"half imported", "new"}, []string{"sent", "half sent", "waiting"})
}

func refusedAuthorsAreToldWhy(s *scene) {
	g, author := s.founder(0), s.author.Public().String()
	refused := func(text, why string) {
		s.t.Helper()
		id := s.submit(text).ID.String()
		g.once()
		g.once()
		if told := s.letters(s.author, id); len(told) != 1 || !strings.Contains(told[0].Body, why) {
			s.t.Fatalf("of %q the author is told %v", text, told)
		}
	}
	g.do("stop", author)
	refused("stopped", "operator")
	g.do("allow", author)

	// The group key is on a stick, and is needed for a ban alone.
	stick := filepath.Join(s.t.TempDir(), "group.key")
	must(s.t, os.Rename(filepath.Join(g.dir, "group.key"), stick))
	g.fails("stick", "ban", s.group, author)
	g.do("ban", s.group, author, "spam", "--group-key-file", stick)
	refused("banned", "banned")
	g.do("unban", s.group, author, "--group-key-file", stick)

	s.relay.Make(relay.Trouble{Refuse: func(e nostrevent.Event) string {
		if strings.HasPrefix(e.Content, "rude") {
			return "blocked: mind your words"
		}
		return ""
	}})
	refused("rude", "mind your words")
	s.submit("polite")
	g.once()
	s.holds(nil, []string{"polite"})
}

func retractingAndOptingOut(s *scene) {
	g := s.founder(0)
	g.run()
	s.say("one", "two")
	export := s.submit("out")
	s.comesToHold([]string{"one", "two"}, []string{"out"})
	sent := s.relay.Find(s.t, nostrevent.Filter{Authors: []string{relay.Person(g.name).Public()}, Kinds: []int{nostrevent.KindThread}})[0]
	if record := g.do("exports", sent.ID); !strings.Contains(record, s.author.Public().String()) {
		s.t.Errorf("the record of the export is %q", record)
	}
	g.do("retract", export.ID.String())
	g.do("retract", s.find("one").ID.String())
	s.eventually("both are taken back", func() bool { return len(s.overThere()) == 0 && len(s.onNode()) == 2 })
	s.same("the node", s.onNode(), []string{"two", "out"})

	g.do("opt-out", relay.Person(s.id).Npub())
	s.eventually("the author's imports are cancelled", func() bool { return len(s.onNode()) == 1 })
	s.say("three")
	s.relay.Say(s.t, s.id, "somebody else", "four")
	s.eventually("others are still imported", func() bool { return slices.Contains(s.onNode(), "four") })
	s.same("the node", s.onNode(), []string{"out", "four"})
}

func groupIsHandedOver(s *scene) {
	old, heirsKey := s.founder(0), articletest.Key("heir")
	heir := old.admitted(1)
	heir.hold(heirsKey)
	old.fails("cannot be taken back", "hand-over", s.group, heirsKey.Public().String())
	old.do("hand-over", s.group, heirsKey.Public().String(), "--yes")
	heir.do("accept", s.group)
	heir.do("remove-gateway", s.group, old.key.Public().String())
	old.do("create-groups")
	if s.wantGateways(heir); !s.manifest().OwnedBy(heirsKey.Public()) {
		s.t.Fatalf("the group is %s's", s.manifest().Owner)
	}
	s.say("in")
	s.submit("out")
	old.once()
	heir.once()
	s.holds([]string{"in"}, []string{"out"})
	s.signedBy(heir, "in", "out")
}

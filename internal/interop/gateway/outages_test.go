//go:build slow

package gateway_test

import (
	"fmt"
	"sync/atomic"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
)

func rateLimitIsWaitedOut(s *scene) {
	g, texts := s.founder(0), numbered("out", 25)
	s.submit(texts...)
	var sent atomic.Int32
	s.relay.Make(relay.Trouble{Refuse: func(e nostrevent.Event) string {
		if e.Has("unseenet") && sent.Add(1) > 12 {
			return "rate-limited: slow down"
		}
		return ""
	}})
	g.run()
	g.awaitTrouble()
	s.say("imports go on")
	s.comesToHold([]string{"imports go on"}, texts[:12])
	s.relay.Mend()
	s.eventually("the limit is waited out", func() bool { return len(s.articles(s.group)) > len(texts) })
	s.holds([]string{"imports go on"}, texts)
	s.inOrder(texts)
}

func relayIsDownWhenDue(s *scene) {
	g, texts := s.founder(0), numbered("out", 3)
	s.submit(texts[0])
	s.relay.Cut()
	g.fails(s.group, "import-once")
	s.holds(nil, nil)
	s.relay.Mend()
	g.once()
	s.holds(nil, texts[:1])

	s.submit(texts[1])
	s.relay.Make(relay.Trouble{LoseOK: true})
	g.fails(s.group, "import-once")
	s.relay.Mend()
	g.once()
	s.holds(nil, texts[:2])

	g.run()
	s.relay.Cut()
	s.submit(texts[2])
	g.awaitTrouble()
	s.relay.Mend()
	s.comesToHold(nil, texts)
}

func nodeIsDownOrPutsOff(s *scene) {
	g, texts := s.founder(0), numbered("in", 22)
	s.sayOverTime(time.Now().Add(-time.Minute), texts[:10]...)
	s.node.Stop()
	g.fails("node does not answer", "import-once")
	p := g.run()
	g.awaitTrouble()
	s.node = rig.StartBox(s.t, s.node.Node)
	s.comesToHold(texts[:10], nil)
	p.stop()

	s.sayOverTime(time.Now().Add(-time.Minute/2), texts[10:]...)
	for i, answer := range []string{"441 later: busy", "441 date: too old", "400 closing"} {
		taken := 12 + 2*i
		g.tap.set(func(a *article.Article) string {
			if a.Group == s.group && firstLine(a.Body) >= texts[taken] {
				return answer
			}
			return ""
		})
		g.fails(s.group, "import-once")
		s.holds(texts[:taken], nil)
		s.far.rename()
	}
	g.tap.set(nil)
	g.once()
	s.holds(texts, nil)
	s.inOrder(texts)
}

func oneRelayOfTwoIsDown(s *scene) {
	g, other := s.newGateway(0).own(), *s
	other.id += "-other"
	other = *other.onNostr(s.relay)
	delete(g.section, "relay")
	delete(g.section, "groups")
	g.section["relays"] = fmt.Sprintf("[{url = %q, groups = [%q]}, {url = %q, groups = [%q]}]", s.relay.URL, s.id, other.relay.URL, other.id)
	g.do("create-groups")

	s.relay.Cut()
	s.say("behind the cut")
	other.say("in")
	other.submit("out")
	g.run()
	other.comesToHold([]string{"in"}, []string{"out"})
	g.awaitTrouble()
	s.holds(nil, nil)
	s.relay.Mend()
	s.comesToHold([]string{"behind the cut"}, nil)
}

func relayFallsSilent(s *scene) {
	g := s.founder(0)
	g.settings["interval"] = "3600" // so that no pass comes by itself
	g.run()
	s.say("before")
	s.comesToHold([]string{"before"}, nil)
	s.relay.Stall()
	s.say("missed")
	s.comesToHold([]string{"before", "missed"}, nil)
	s.say("after")
	s.comesToHold([]string{"before", "missed", "after"}, nil)
}

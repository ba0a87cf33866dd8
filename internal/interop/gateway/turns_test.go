//go:build slow

package gateway_test

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// takesOver writes to both sides while only rank 1 runs, and waits for its turn.
func (s *scene) takesOver(second *gateway, stagger time.Duration, in, out []string) {
	s.t.Helper()
	before, began := len(s.onNode()), time.Now()
	s.say(in...)
	s.submit(out...)
	s.eventually("rank 1 begins", func() bool { return len(s.onNode()) > before })
	if waited := time.Since(began); waited < stagger-time.Second { // Nostr's dates are whole seconds
		s.t.Errorf("rank 1 waited only %v", waited)
	}
	s.eventually("rank 1 is done", func() bool { return len(s.onNode()) >= before+len(in)+len(out) })
	s.signedBy(second, slices.Concat(in, out)...)
}

func rankOneTakesOverAndGivesWay(s *scene) {
	first, in, out := s.founder(0), numbered("in", 7), numbered("out", 4)
	second, stagger := first.admitted(1), s.shortenStagger()
	s.say(in[0])
	s.submit(out[0])
	first.once()
	second.run()
	s.takesOver(second, stagger, in[1:6], out[1:3])
	s.holds(in[:6], out[:3])

	first.once()
	s.holds(in[:6], out[:3])
	s.say(in[6])
	s.submit(out[3])
	first.once()
	s.holds(in, out)
	s.signedBy(first, in[0], in[6], out[0], out[3])
}

func twoGatewaysStartTogether(s *scene) {
	second, in, out := s.founder(1), numbered("in", 20), numbered("out", 10)
	first := second.admitted(0)
	s.say(in...)
	s.submit(out...)
	second.once() // whatever it draws, rank 1 is not first
	s.holds(nil, nil)
	for _, p := range []*process{second.start("import-once"), first.start("import-once")} {
		p.succeeds()
	}
	second.once()
	s.holds(in, out)
	s.signedBy(first, slices.Concat(in, out)...)
	if waiting := second.status().Groups[0].Exports; waiting != 0 {
		s.t.Errorf("rank 1 still means to export %d", waiting)
	}
}

// overtakenAt lets another gateway make a whole pass while this one waits for the node's answer to an article.
func (g *gateway) overtakenAt(text string, other *gateway, begin func()) {
	g.s.t.Helper()
	reached, overtaken := make(chan *article.Article, 1), make(chan struct{})
	g.tap.set(func(a *article.Article) string {
		if firstLine(a.Body) == text {
			g.tap.set(nil)
			reached <- a
			<-overtaken
		}
		return ""
	})
	defer close(overtaken)
	begin()
	g.s.eventually("the gateway comes to "+text, func() bool { return len(reached) > 0 })
	g.s.post(<-reached)
	other.once()
}

// Rank 1 is in the middle of its turn, with the rest signed or due, when rank 0 returns.
func bothGatewaysAreDue(s *scene) {
	first, in, out := s.founder(0), numbered("in", 20), numbered("out", 10)
	second := first.admitted(1)
	s.shortenStagger()
	s.sayOverTime(time.Now().Add(-time.Hour), in...)
	second.overtakenAt(in[4], first, func() { second.run() })
	second.overtakenAt(out[0], first, func() { s.submit(out...) })
	s.eventually("rank 1 has nothing left", func() bool {
		shown := second.status().Groups[0]
		return shown.Imports+shown.Exports == 0
	})
	s.holds(in, out)
	s.signedBy(second, in[:5]...)
	s.signedBy(first, slices.Concat(in[5:], out[1:])...)
}

// The node drops the origin pair with the article. The first gateway may see the cancel, or be gone by then.
func ownerCancelsBeforeAnotherJoins(s *scene, seen bool) {
	old := s.founder(1)
	s.sayOverTime(time.Now().Add(-time.Minute), "before", "spam", "after")
	old.once()
	s.post(articletest.Control(s.t, s.owner, s.group, time.Now(), "cancel "+s.find("spam").ID.String(), ""))
	if seen {
		old.once()
	}
	joiner := old.admitted(0)
	s.say("new")
	for _, g := range []*gateway{joiner, old, joiner} {
		g.once()
		s.holds([]string{"before", "after", "new"}, nil)
	}
}

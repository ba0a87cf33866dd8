//go:build slow

package gateway_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func (s *scene) wantGateways(all ...*gateway) {
	s.t.Helper()
	listed := s.manifest().Moderators
	if len(listed) != len(all) || slices.ContainsFunc(all, func(g *gateway) bool { return !slices.Contains(listed, g.key.Public()) }) {
		s.t.Fatalf("the manifest lists %v, where %d gateways are due", listed, len(all))
	}
}

// answer has the operator reply to the question about another gateway.
func (g *gateway) answer(about *gateway, text string) {
	g.s.t.Helper()
	questions := g.s.letters(g.operator, about.account)
	if len(questions) != 1 {
		g.s.t.Fatalf("the operator was asked %d times", len(questions))
	}
	g.s.write(g.operator, g.key.Public(), article.Message{Body: text + "\n"}.
		With("From", "Operator").With("Subject", "Re: "+questions[0].Get("Subject")).With("References", questions[0].outer.String()))
}

func referenceAdmitsTheBoxWhichTakesOver(s *scene) {
	reference, box := s.newGateway(0).own(), s.newGateway(1)
	reference.reference, reference.settings["auto_create"] = true, "true"
	reference.do("create-groups")
	box.run()
	s.eventually("the box asks", func() bool { return len(s.articles(inboxOf(reference.key))) > 0 })
	reference.once()
	reference.answer(box, "approve")
	reference.once()
	s.wantGateways(reference, box)

	in, out := numbered("in", 6), numbered("out", 3)
	s.say(in[:2]...)
	s.submitByTheReference(out[0])
	reference.once()
	s.holds(in[:2], out[:1])
	s.signedBy(reference, in[0], in[1], out[0])

	s.takesOver(box, s.shortenStagger(), in[2:], out[1:])
	s.holds(in, out)
	reference.once()
	s.holds(in, out)
}

func referenceTakesOver(s *scene) {
	box, in, out := s.founder(0), numbered("in", 7), numbered("out", 4)
	reference := s.newGateway(1)
	reference.reference = true
	box.do("admit", s.group, reference.key.Public().String())
	stagger := s.shortenStagger()
	reference.once()
	s.say(in[0])
	s.submit(out[0])
	box.once()
	s.holds(in[:1], out[:1])

	p := reference.start("run")
	s.takesOver(reference, stagger, in[1:6], out[1:3])
	s.holds(in[:6], out[:3])

	s.say(in[6])
	s.submit(out[3])
	box.once()
	p.kill()
	reference.once()
	s.holds(in, out)
	s.signedBy(box, in[0], in[6], out[0], out[3])
}

func boxAdmitsTheReference(s *scene) {
	box, reference := s.founder(1), s.newGateway(0)
	reference.reference = true
	s.say("by the box")
	s.submit("sent by the box")
	box.once()
	reference.once()
	asked := box.status().Petitions
	if len(asked) != 1 || asked[0].Account != reference.account || asked[0].State != "pending" {
		s.t.Fatalf("the desk has %+v", asked)
	}
	box.do("approve", asked[0].ID)
	s.wantGateways(box, reference)

	s.say("by the reference")
	s.submit("sent by the reference")
	box.once()
	reference.once()
	box.once()
	in, out := []string{"by the box", "by the reference"}, []string{"sent by the box", "sent by the reference"}
	s.holds(in, out)
	s.signedBy(reference, in[1], out[1])

	// At rank 0 again, the box repeats nothing of what the other did.
	box.do("remove-gateway", s.group, reference.key.Public().String())
	s.wantGateways(box)
	box.once()
	s.holds(in, out)
}

func operatorSwitches(s *scene) {
	g, in, out := s.newGateway(0).own(), numbered("in", 8), numbered("out", 2)
	g.reference = true
	delete(g.section, "start")
	s.sayOverTime(time.Now().Add(-time.Hour), "history")
	g.do("create-groups")
	g.once()
	s.sayOverTime(time.Now().Add(time.Second), append(in[:5:5], "spam")...)
	s.submit(out[0])
	g.once()
	s.post(articletest.Control(s.t, s.owner, s.group, time.Now(), "cancel "+s.find("spam").ID.String(), ""))
	if s.news != nil { // where the reference leaves submissions unread
		s.holds(in[:5], nil)
	} else {
		s.holds(in[:5], out[:1])
	}

	read := func() (files [][]byte) {
		secrets, _ := filepath.Glob(filepath.Join(g.dir, "*.key"))
		for _, path := range append(secrets, filepath.Join(g.dir, "gateway.toml"), filepath.Join(g.dir, "state.sqlite")) {
			file, err := os.ReadFile(path)
			must(s.t, err)
			files = append(files, file)
		}
		return files
	}
	before, serial := read(), s.manifest().Serial
	s.far.rename()
	s.say(in[5:]...)
	s.submit(out[1])
	g.reference = false
	g.do("create-groups")
	g.once()
	g.once()
	s.holds(in, out)
	if now := s.manifest(); now.Serial != serial {
		s.t.Errorf("the same settings gave another manifest: %s", now.Fields.Canonical())
	}
	var stats struct{ Imported map[string]int }
	if must(s.t, json.Unmarshal([]byte(g.do("stats")), &stats)); stats.Imported[g.network] != len(in)+1 {
		s.t.Errorf("stats has %v", stats)
	}
	if !slices.EqualFunc(before, read(), bytes.Equal) {
		s.t.Error("a file of the reference's was changed")
	}

	// The way back stays open.
	g.reference = true
	g.do("create-groups")
}

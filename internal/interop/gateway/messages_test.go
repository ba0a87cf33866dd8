//go:build slow

package gateway_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
)

func backlogIsPagedToItsEnd(s *scene, count int) {
	g, texts := s.founder(0), numbered("in", count)
	s.sayOverTime(time.Now().Add(-time.Hour), texts...)
	g.once()
	s.inOrder(texts)
}

func manyAreSubmittedAtOnce(s *scene) {
	g, texts := s.founder(0), numbered("out", 25)
	s.submit(texts...)
	for range 2 {
		g.once()
		s.holds(nil, texts)
	}
	s.inOrder(texts)
	s.exportedInOrder(texts)
}

func threadsCrossBothWays(s *scene) {
	g, in, out := s.founder(0), []string{"a question", "a guess", "thanks"}, []string{"the answer"}
	question := s.say(in[0])
	guess := s.reply(in[1], question)
	g.once()
	thread := []string{s.find(in[0]).ID.String(), s.find(in[1]).ID.String()}
	answer := s.submitWith(out[0], "References: "+strings.Join(thread, " "))
	g.once()
	s.holds(in[:2], out)
	export := s.far.exports()[0]
	if !slices.Equal(export.parents, []string{question, guess}) {
		s.t.Errorf("the export answers %q, and not %s and %s", export.parents, question, guess)
	}
	s.reply(in[2], question, export.id)
	g.once()
	s.holds(in, out)
	for text, want := range map[string][]string{in[0]: nil, in[1]: thread[:1], in[2]: {thread[0], answer.ID.String()}} {
		if a := s.find(text); !slices.Equal(a.References(), want) {
			s.t.Errorf("this should refer to %q:\n%s", want, a.Raw)
		}
	}
}

func shortPagesCancelNothing(s *scene) {
	g, texts := s.founder(0), numbered("in", 150)
	ids := s.sayOverTime(time.Now().Add(-5*time.Minute), texts...)
	s.relay.Make(relay.Trouble{Cap: 100})
	for range 3 {
		g.once()
	}
	s.holds(texts, nil)

	// What an admin did delete is cancelled, but not on one look.
	s.relay.Make(relay.Trouble{Cap: 100, Hide: []string{ids[0]}})
	g.once()
	s.holds(texts, nil)
	g.once()
	s.holds(texts[1:], nil)
}

func wrongClocksLoseNothing(s *scene) {
	g, texts := s.founder(0), numbered("in", 5)
	s.sayOverTime(time.Now().Add(30*time.Minute), "ahead")
	g.once()
	s.say(texts...)
	g.once()
	s.sayOverTime(time.Now().Add(-30*time.Second), "behind")
	s.sayOverTime(time.Now().Add(-3*time.Hour), "far behind")
	g.once()
	texts = append(texts, "ahead", "behind", "far behind")
	s.holds(texts, nil)

	g.run()
	s.say("live")
	s.comesToHold(append(texts, "live"), nil)
	s.sayOverTime(time.Now().Add(-3*time.Hour), "live and far behind")
	s.comesToHold(append(texts, "live", "live and far behind"), nil)
}

func malformedHoldsUpNothing(s *scene) {
	g, person, at := s.founder(0), relay.Person(s.id), time.Now().Add(-time.Minute)
	notText := s.event(at, "not\x00text")
	empty := relay.Event(person, s.id, nostrevent.KindThread, at, "")
	s.relay.Write(s.t, notText, empty,
		relay.Event(person, s.id, nostrevent.KindThread, at, "no title"),
		relay.Event(person, s.id, nostrevent.KindThread, at, "a header in the title", nostrevent.Tag{"title", "Hello\r\nControl: cancel"}),
		relay.Event(person, s.id, nostrevent.KindComment, at, "a comment on nothing"),
		relay.Event(person, "", nostrevent.KindProfile, at, `{"name":7}`),
	)
	s.say("after them")
	g.once()
	s.holds([]string{"no title", "a header in the title", "a comment on nothing", "after them"}, nil)
	if shown := g.do("set-aside"); strings.Count(shown, notText.ID) != 1 || strings.Count(shown, empty.ID) != 1 {
		s.t.Errorf("the operator is shown %q", shown)
	}
}

func onlyAuthorsRetract(s *scene) {
	g, kept := s.founder(0), s.event(time.Now(), "kept")
	s.relay.Write(s.t, s.deletion("a stranger", kept.ID)) // first, or the relay itself may refuse it
	s.relay.Write(s.t, kept)
	regretted := s.say("regretted")
	g.once()
	s.holds([]string{"kept", "regretted"}, nil)
	s.relay.Write(s.t, s.deletion(s.id, regretted), s.deletion(s.id, s.say("regretted at once")))
	s.far.rename()
	for range 2 {
		g.once()
		s.holds([]string{"kept"}, nil)
	}
}

// submitByTheReference posts with the reference client, which finds its own way to the gateways.
func (s *scene) submitByTheReference(text string) {
	s.t.Helper()
	kind := "post"
	if !s.manifest().Posts {
		kind = "chat"
	}
	script := fmt.Sprintf(`import asyncio
from unseenet.client.session import Session
from unseenet.core.crypto import Identity
async def main():
	s = Session.from_key(Identity.from_seed(bytes.fromhex("%x")), %q, display="Somebody", status=lambda _: None)
	s.add_node(%q)
	await s.fetch_manifest(%[4]q)
	s.subscribe(%[4]q)
	await s.fetch_group(%[4]q)
	await s.post(%[4]q, "A subject", %[5]q, kind=%[6]q)
	await s.close()
asyncio.run(main())`, s.author.Seed(), filepath.Join(s.t.TempDir(), "state.json"), s.node.Addr, s.group, text, kind)
	rig.Run(s.t, rig.Reference(s.t, "python", "-c", script))
}

func echoesDieAway(s *scene) {
	g, out := s.founder(0), []string{"Grüße"}
	p := g.run()
	s.submitByTheReference(out[0])
	s.comesToHold(nil, out)
	export := s.relay.Holds(s.t, s.id)[0]
	s.relay.Write(s.t, relay.Event(relay.Person(s.id), s.id, nostrevent.KindComment, time.Now(), "a reply",
		nostrevent.Tag{"E", export.ID}, nostrevent.Tag{"e", export.ID}))
	s.comesToHold([]string{"a reply"}, out)
	p.stop()
	g.once()
	s.holds([]string{"a reply"}, out)
	if reply := s.find("a reply"); !slices.Contains(reply.References(), s.find(out[0]).ID.String()) || g.tap.posts(s.group) != 3 {
		s.t.Errorf("after %d posts, where a manifest and two are due, the reply is:\n%s", g.tap.posts(s.group), reply.Raw)
	}
}

func oneKeySubmitsTooMuch(s *scene) {
	g, texts := s.founder(0), numbered("out", 15)
	delete(g.settings, "export_per_hour")
	s.submit(texts...)
	g.once()
	g.once()
	s.holds(nil, texts[:10])
	if waiting := g.status().Groups[0].Exports; waiting != 5 {
		s.t.Errorf("%d exports are shown as waiting", waiting)
	}
	g.settings["export_per_hour"] = "15"
	g.once()
	s.holds(nil, texts)
	s.inOrder(texts)
}

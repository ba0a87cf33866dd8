//go:build slow

package gateway_test

import (
	"os"
	"path/filepath"
	"time"

	"unseenet-box/internal/article"
)

// killedAt starts a pass, and kills it while the hook that it has run into holds it there.
func killedAt[T *article.Article | parcel](g *gateway, set func(hold func(T))) (held T) {
	g.s.t.Helper()
	reached, dead := make(chan T, 1), make(chan struct{})
	defer close(dead)
	set(func(what T) { reached <- what; <-dead })
	p := g.start("import-once")
	select {
	case held = <-reached:
		p.kill()
	case <-p.ended:
		g.s.t.Fatal("the pass ended before it came to the point")
	}
	return held
}

// killedPosting gives the article with that text, which has not reached the node.
func (g *gateway) killedPosting(text string) *article.Article {
	g.s.t.Helper()
	defer g.tap.set(nil)
	return killedAt(g, func(hold func(*article.Article)) {
		g.tap.set(func(a *article.Article) string {
			if firstLine(a.Body) != text {
				return ""
			}
			hold(a)
			return "441 later: too late"
		})
	})
}

// killedSending gives the export with that text, which has not reached the other network.
func (g *gateway) killedSending(text string) parcel {
	g.s.t.Helper()
	defer g.s.far.intercept(nil)
	return killedAt(g, func(hold func(parcel)) {
		g.s.far.intercept(func(p parcel) bool {
			if p.text == text {
				hold(p)
			}
			return p.text == text
		})
	})
}

func killedWhileExporting(s *scene) {
	g, texts := s.founder(0), numbered("out", 6)
	s.submit(texts...)
	g.killedSending(texts[0])
	s.holds(nil, nil)
	g.killedSending(texts[1]).deliver() // taken, and the answer never heard
	late := g.killedSending(texts[2])
	g.killedPosting(texts[3]) // between sending and approving
	s.same("the far side", s.overThere(), texts[:4])
	s.post(g.killedPosting(texts[4])) // approved, and the 240 never heard
	g.once()
	s.holds(nil, texts)
	s.inOrder(texts)
	late.deliver() // it was only slow
	s.holds(nil, texts)
}

func killedWhileImporting(s *scene) {
	g, texts := s.founder(0), numbered("in", 5)
	s.sayOverTime(time.Now(), texts...)
	late := g.killedPosting(texts[1])
	s.holds(texts[:1], nil)
	s.far.rename()
	s.post(g.killedPosting(texts[3])) // taken, and the 240 never heard
	s.far.rename()
	g.once()
	s.holds(texts, nil)
	s.inOrder(texts)
	if g.tap.offers(texts[3]) != 1 {
		s.t.Error("an import that the node had was offered again")
	}
	if s.find(texts[1]).ID != late.ID {
		s.t.Error("an import was signed anew, so the first would double it if it arrived late")
	}
}

func journalIsLost(s *scene) {
	g, in, out := s.founder(0), numbered("in", 22), numbered("out", 4)
	journal := filepath.Join(g.dir, "state.sqlite.journal")
	s.say(in[:20]...)
	s.submit(out[:2]...)
	g.once()
	s.holds(in[:20], out[:2])

	s.submit(out[2])
	g.killedPosting(out[2]) // only the far side knows now that it was sent
	must(s.t, os.Remove(journal))
	s.far.rename()
	s.say(in[20])
	g.once()
	s.holds(in[:21], out[:3])

	must(s.t, os.Truncate(journal, 5000))
	g.section["start"] = `"new"`
	s.far.rename()
	s.say(in[21])
	s.submit(out[3])
	g.once()
	s.holds(in, out)
}

func writtenWhileStopped(s *scene) {
	g, texts := s.newGateway(0).own(), numbered("in", 6)
	delete(g.section, "start")
	s.sayOverTime(time.Now().Add(-time.Hour), "history")
	g.do("create-groups")
	s.say(texts[0]) // before the first pass, but after the group was made
	p := g.run()
	s.comesToHold(texts[:1], nil)
	p.stop()
	s.sayOverTime(time.Now(), texts[1:]...)
	s.far.rename()
	g.run()
	s.comesToHold(texts, nil)
	s.inOrder(texts)
}

package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/article"
)

// scene is a world in which the test says who makes a pass, and when. Its gateways are in the order of their ranks.
func scene(t *testing.T, gateways int) (*world, *gateway) {
	t.Helper()
	w := newWorld(t, 1, gateways)
	w.name = "scene"
	w.publish("", w.gateways...)
	w.wait(time.Hour)
	return w, w.gateways[0]
}

func (g *gateway) works() time.Time {
	g.w.t.Helper()
	next, err := g.pass(true)
	if err != nil {
		g.w.t.Fatalf("%s: %v", g.account, err)
	}
	return next
}

func (g *gateway) fails(with string) {
	g.w.t.Helper()
	if _, err := g.pass(true); err == nil || !strings.Contains(err.Error(), with) {
		g.w.t.Fatalf("%s's pass gave %v, want %q", g.account, err, with)
	}
}

func (g *gateway) status() engine.Status { return g.running().Status() }

// befall lets a mishap meet the nth call of a name from now on, and no other.
func (w *world) befall(call string, nth int, m mishap) {
	w.fault = func(_ *gateway, name string) mishap {
		if name == call {
			if nth--; nth == 0 {
				return m
			}
		}
		return mishap{}
	}
}

// crashAt kills a pass at a step, tells whether it had so many, and makes another. The variant's bits have the
// step take effect first, and the journal lost.
func (w *world) crashAt(g *gateway, step, variant int) bool {
	w.t.Helper()
	w.name = fmt.Sprintf("step %d, variant %d", step, variant)
	w.fault = func(*gateway, string) mishap {
		step--
		return mishap{crash: step == 0, done: variant&1 != 0}
	}
	_, err := g.pass(false)
	if w.fault = nil; variant&2 != 0 {
		g.replaceJournal(nil)
	}
	g.works()
	return errors.Is(err, errCrashed)
}

func (w *world) always(err error, calls ...string) {
	w.fault = func(_ *gateway, name string) mishap {
		if slices.Contains(calls, name) {
			return mishap{err: err}
		}
		return mishap{}
	}
}

func (w *world) sayMany(n int) (texts []string) {
	for i := range n {
		texts = append(texts, w.relay.say("ann", fmt.Sprint("line ", i)).Body)
		w.wait(time.Second)
	}
	return texts
}

func (w *world) importOf(m *message) *article.Article {
	w.t.Helper()
	if len(w.imports[m.ID]) != 1 {
		w.t.Fatalf("%q has %d imports", m.Body, len(w.imports[m.ID]))
	}
	return w.imports[m.ID][0].Article
}

// holds checks the texts in the group, in the node's order.
func (w *world) holds(want ...string) {
	w.t.Helper()
	var got []string
	for _, a := range w.nodes[0].served(func(a *article.Article) bool { return len(a.Control()) == 0 }) {
		got = append(got, strings.TrimSpace(a.Body))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s: the group holds %q, want %q", w.name, got, want)
	}
}

// hasSent checks the texts that gateways have on the other network.
func (w *world) hasSent(want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range w.relay.messages {
		if m.by != nil && !m.gone {
			text, _, _ := strings.Cut(m.Body, "\n")
			got = append(got, text)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the source has %q, want %q", got, want)
	}
}

func (w *world) cancels() int {
	return len(w.nodes[0].served(func(a *article.Article) bool { _, ok := cancelOf(a); return ok }))
}

func (w *world) wasTold(a *article.Article, why string) {
	w.t.Helper()
	letters := slices.DeleteFunc(slices.Clone(w.nodes[0].letters), func(l *article.Article) bool { return l.Get("References") != a.ID.String() })
	if len(letters) != 1 || !strings.Contains(letters[0].Body, why) || letters[0].Group != "inbox@"+a.Author.Fingerprint() {
		w.t.Fatalf("want one letter with %q, got %d; the status is %+v", why, len(letters), w.gateways[0].status().SetAside)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestACrashAtEveryStep kills a lone gateway before and after each call of a busy pass, and starts it again at
// once, or after its signed articles have grown too old, with its journal or without.
func TestACrashAtEveryStep(t *testing.T) {
	for step, reached := 1, true; reached; step++ {
		for variant := range 4 {
			w, g := scene(t, 1)
			done, lost := variant&1 != 0, variant&2 != 0
			w.name = fmt.Sprintf("step %d, done %t, journal lost %t", step, done, lost)
			g.node.dateFirst = true
			doomed := w.relay.say("ann", "doomed")
			g.works()
			w.relay.say("bob", "reply", w.relay.say("ann", "root").ID)
			w.relay.retract("ann", doomed)
			w.submit("cat", "out")
			bad := w.submit("cat", "edit", "Supersedes: "+w.importOf(doomed).ID.String())
			left := step
			w.fault = func(*gateway, string) mishap {
				left--
				return mishap{crash: left == 0, done: done}
			}
			_, err := g.pass(false)
			if reached = errors.Is(err, errCrashed); !reached && step < 30 {
				t.Fatalf("the pass has only %d steps", step)
			}
			if w.fault = nil; lost {
				g.replaceJournal(nil)
			}
			w.wait(time.Duration(step%2) * 2 * time.Hour)
			g.works()
			w.holds("out", "root", "reply")
			w.hasSent("out")
			equal(t, w.name+": cancels", w.cancels(), 1)
			equal(t, w.name+": told", len(w.told[bad.ID]) == 1 || lost && len(w.told[bad.ID]) == 2, true)
		}
	}
}

// TestGatewaysThatComeBackTogetherDoNotRaceThroughABacklog starts rank 1 from a little before rank 0 to a little after.
func TestGatewaysThatComeBackTogetherDoNotRaceThroughABacklog(t *testing.T) {
	for _, exports := range []bool{false, true} {
		for lead := -time.Second; lead <= 3*time.Second; lead += 500 * time.Millisecond {
			w, first := scene(t, 2)
			for i := range 10 {
				if exports {
					w.submit(fmt.Sprint("author ", i), "out")
				} else {
					w.relay.say("ann", fmt.Sprint(i))
				}
			}
			w.always(errDown, "list")
			for _, g := range w.gateways {
				g.fails("refused")
			}
			w.wait(time.Hour)
			w.fault = func(_ *gateway, call string) mishap {
				return map[bool]mishap{true: {takes: 50 * time.Millisecond}}[call != "commit"]
			}
			stopFirst := first.start(time.Minute, func() { _, _ = first.pass(true) })
			stopSecond := w.gateways[1].start(time.Minute-lead, func() { _, _ = w.gateways[1].pass(true) })
			w.wait(2 * time.Minute)
			stopFirst()
			stopSecond()
			doubled := w.counts["imports doubled in a race"] + w.counts["exports doubled in a race"]
			if crossed := len(w.nodes[0].articles) - 1; crossed < 10 || doubled > 2 || doubled > 0 && lead < time.Second {
				t.Errorf("exports %t, rank 1 ahead by %v: %d crossed, %d doubled", exports, lead, crossed, doubled)
			}
		}
	}
}

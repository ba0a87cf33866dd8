package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

const (
	// A run is a storm, and then a calm in which all must be made good.
	storm = 70 * time.Minute
	calm  = 150 * time.Minute
)

// run is one seeded life of a group.
type run struct {
	*world
	end      time.Time
	survivor *gateway
	// nodeDown and relayDown are outages, each as one gateway meets it.
	nodeDown, relayDown map[*gateway]time.Time
	crashes, errors     float64
	good, bad           []*article.Article
}

// simulate gives counts of what happened. The seed decides everything but the number of gateways.
func simulate(t *testing.T, seed uint64, gateways int) map[string]int {
	t.Helper()
	w := newWorld(t, seed, gateways)
	w.name = fmt.Sprintf("seed %d with %d gateways", seed, gateways)
	w.relay.like = likeness(seed % 3)
	return w.storm()
}

func (w *world) storm() map[string]int {
	r := &run{world: w, nodeDown: map[*gateway]time.Time{}, relayDown: map[*gateway]time.Time{}}
	r.build()
	r.planTraffic()
	r.planTrouble()
	for _, g := range w.gateways {
		defer g.start(w.upTo(10*time.Minute), func() { r.live(g) })()
	}
	w.wait(storm + calm)
	r.checkNothingLost()
	return w.counts
}

func (r *run) stormy() bool { return r.now.Before(r.end) }

func (r *run) build() {
	r.survivor = r.gateways[r.random.IntN(len(r.gateways))]
	r.relay.pageSize, r.relay.backwards = 2+r.random.IntN(4), r.chance(0.5)
	all := r.chance(0.5)
	for i, g := range r.gateways {
		if i > 0 && r.chance(0.7) {
			g.node = r.newNode()
			r.nodes = append(r.nodes, g.node)
		}
		g.node.dateFirst = r.chance(0.5)
		g.policy = engine.Policy{Export: true, All: all, Interval: 12 * time.Minute, MaxDelay: time.Duration(r.random.IntN(2)) * 10 * time.Minute}
		if r.chance(0.5) {
			g.skew = r.upTo(60*time.Minute) - 30*time.Minute
		}
	}
	// All but the survivor may come late, and may be removed.
	admitted := []*gateway{r.survivor}
	toggle := func(g *gateway) {
		if i := slices.Index(admitted, g); i >= 0 {
			admitted = slices.Delete(admitted, i, i+1)
		} else {
			admitted = append(admitted, g)
		}
		r.publish("", admitted...)
		r.counts["changes of gateways"]++
	}
	const founded = 3 * time.Hour
	for _, g := range r.gateways {
		if g == r.survivor {
			continue
		}
		if r.chance(0.85) {
			admitted = append(admitted, g)
		}
		if r.chance(0.25) {
			r.after(founded+r.upTo(storm), func() { toggle(g) })
		}
	}
	r.publish("", admitted...)
	r.wait(founded)
	r.end = r.now.Add(storm)
}

func (r *run) planTraffic() {
	said := []*message{r.relay.say("ann", "the first, which stays")}
	pick := func() *message { return said[r.random.IntN(len(said))] }
	burst := r.upTo(storm)
	when := func() time.Duration {
		if r.chance(0.4) {
			return burst
		}
		return r.upTo(storm)
	}
	for i := range 2 + r.random.IntN(4) {
		r.after(when(), func() {
			var parents []string
			if r.chance(0.4) {
				parents = []string{pick().ID}
			}
			m := r.relay.say("bob", fmt.Sprint("message ", i), parents...)
			switch r.random.IntN(10) {
			case 0:
				m.Time = m.Time.Add(-r.upTo(time.Hour))
			case 1:
				m.Time = m.Time.Add(r.upTo(time.Hour))
			case 2:
				m.Time = m.Time.AddDate(1, 0, 0)
			case 3:
				m.Fault = "it is malformed"
			case 4:
				r.after(r.upTo(r.end.Sub(r.now)+1), func() { r.relay.retract("bob", m) })
			case 5:
				r.after(r.upTo(r.end.Sub(r.now)+1), func() {
					if m.gone = r.relay.like == likeNostr; r.relay.like == likeMatrix {
						r.relay.retract(moderator, m)
					}
				})
			case 6:
				r.relay.retract("a stranger", m)
			}
			said = append(said, m)
		})
	}
	for i := range 1 + r.random.IntN(3) {
		r.after(when(), func() {
			text := fmt.Sprint("submission ", i)
			if r.chance(0.2) {
				r.bad = append(r.bad, r.submit("eve", text, "Origin-Network: sim", "Origin-ID: "+pick().ID))
				return
			}
			a := r.submit("cat", text)
			if r.good = append(r.good, a); r.chance(0.2) && r.relay.like != likeUsenet {
				r.relay.add(network.Message{Place: network.Place{Author: "a stranger"}, Body: "forged", Exported: a.ID.String()})
			}
		})
	}
	if r.chance(0.15) && r.portal == "" {
		r.after(r.upTo(storm), func() {
			if copies := r.imports[pick().ID]; len(copies) > 0 {
				r.cancel(copies[0].ID)
				r.counts["cancels by the owner"]++
			}
		})
	}
}

func (r *run) planTrouble() {
	r.crashes, r.errors = r.random.Float64()*0.15, r.random.Float64()*0.2
	r.fault = r.mishap
	for _, g := range r.gateways {
		for _, down := range []map[*gateway]time.Time{r.nodeDown, r.relayDown} {
			if r.chance(0.3) {
				r.after(r.upTo(storm), func() { down[g] = r.now.Add(r.upTo(storm)) })
			}
		}
	}
	for _, n := range r.nodes[1:] {
		if r.chance(0.4) {
			r.after(r.upTo(storm), func() { n.cutUntil = r.now.Add(r.upTo(storm)); r.counts["splits"]++ })
		}
	}
}

func (r *run) mishap(g *gateway, call string) (m mishap) {
	onRelay := slices.Contains([]string{"found", "describe", "list", "serves", "join", "send", "exports"}, call)
	writes := call == "post" || call == "send"
	if call != "commit" {
		m.takes = 1 + r.upTo(200*time.Millisecond)
	}
	if (call == "sign" || call == "approve" || call == "join") && r.chance(0.5) {
		m.takes = r.upTo(2 * time.Minute)
	}
	odds := 1.0
	if writes {
		odds = 4
	}
	switch {
	case onRelay && r.now.Before(r.relayDown[g]), !onRelay && call != "commit" && r.now.Before(r.nodeDown[g]):
		m.err = errDown
	case !r.stormy():
	case r.chance(odds * r.crashes / 2):
		m.crash, m.done = true, r.chance(0.5)
		r.counts["crashes at "+call]++
	case !r.chance(odds * r.errors / 2):
	case writes && r.chance(0.3):
		m.err, m.late = errDown, 1+r.upTo(20*time.Minute)
		r.counts["late writes"]++
	case writes && r.chance(0.5):
		m.err, m.done = errDown, true
		r.counts["lost answers"]++
	case call == "post":
		m.err = article.Refuse(article.Later, "busy")
	case call == "send":
		m.err = network.Later{Why: "rate-limited", After: r.upTo(10 * time.Minute)}
		r.counts["rate limits"]++
	default:
		m.err = errDown
	}
	return m
}

// live is a gateway's process, and whoever starts it again.
func (r *run) live(g *gateway) {
	var backup *journal.Journal
	for {
		next, err := g.pass(false)
		pause := max(time.Second, next.Sub(g.clock()))
		switch {
		case !errors.Is(err, errCrashed):
			if err != nil { // fewer retries make a cheaper run
				pause = max(pause, r.upTo(6*time.Minute))
			}
			if r.chance(0.2) {
				backup = g.journal.Copy()
			}
		case g != r.survivor && r.chance(0.15):
			r.counts["deaths"]++
			return
		default:
			pause = r.upTo([]time.Duration{time.Minute, 20 * time.Minute, storm}[r.random.IntN(3)])
			if r.chance(0.25) {
				g.replaceJournal(nil)
				r.counts["lost journals"]++
			} else if backup != nil && r.chance(0.3) {
				g.replaceJournal(backup.Copy())
				r.counts["old journals"]++
			}
		}
		g.sleep(pause)
	}
}

func (r *run) checkNothingLost() {
	n, status := r.survivor.node, r.survivor.running().Status()
	aside := func(id string) bool {
		return slices.ContainsFunc(status.SetAside, func(a engine.Aside) bool { return a.ID == id })
	}
	if status.Failing || status.Imports+status.Exports+status.Cancels > 0 {
		r.failf("the survivor has not come to rest: %+v", status)
	}
	for _, m := range r.relay.messages {
		live := n.served(func(a *article.Article) bool { return a.Get("Origin-ID") == m.ID && !slices.Contains(r.bad, a) })
		switch {
		case m.Exported != "" || m.Retracts != nil:
		case m.Fault != "":
			if !aside(m.ID) {
				r.failf("the malformed %s is not shown", m.ID)
			}
		case m.gone:
			if len(live) > 0 {
				r.failf("%s is deleted at its source, and still in the group", m.ID)
			}
		case len(r.imports[m.ID]) == 0 && r.doubted && aside(m.ID):
			r.counts["held for the operator"]++
		case len(live) == 0 && (!r.doubted || len(r.imports[m.ID]) == 0):
			r.failf("%s is lost", m.ID)
		default:
			r.counts["imports"]++
		}
	}
	name := r.group
	if r.portal != "" {
		name = engine.PortalName(r.group, r.survivor.source().Profile())
	}
	records, err := engine.Save(r.survivor.journal, name)
	for _, a := range r.good {
		if r.counts["exports"]++; !n.serves(a.ID) || len(r.relay.exportsOf(a.ID)) == 0 || len(r.told[a.ID]) > 0 {
			r.failf("%q is lost", strings.TrimSpace(a.Body))
		}
		if err != nil || !slices.ContainsFunc(records.Exports, func(x engine.Export) bool { return x.Article == a.ID && x.Author == a.Author }) {
			r.failf("who wrote %q is not on record (%v)", strings.TrimSpace(a.Body), err)
		}
	}
	for _, a := range r.bad {
		if len(r.relay.exportsOf(a.ID)) > 0 || r.portal == "" && (n.serves(a.ID) || len(r.told[a.ID]) == 0) {
			r.failf("%q is not refused, or its author not told", strings.TrimSpace(a.Body))
		}
	}
}

// simulateMany runs seeds with 2 to 5 gateways on each kind of network, and every fifth also with a lone gateway.
func simulateMany(t *testing.T, runs uint64) map[string]int {
	t.Helper()
	total := map[string]int{}
	add := func(counts map[string]int) {
		for what, n := range counts {
			total[what] += n
		}
	}
	for seed := uint64(0); seed < runs && !t.Failed(); seed++ {
		add(simulate(t, seed, 2+int(seed%4)))
		if seed%5 == 0 {
			add(simulate(t, seed, 1))
		}
	}
	return total
}

func TestSomeSeeds(t *testing.T) { simulateMany(t, 36) }

func TestASeedDecidesItsRun(t *testing.T) {
	if first, second := fmt.Sprint(simulate(t, 7, 3)), fmt.Sprint(simulate(t, 7, 3)); first != second {
		t.Errorf("one seed gave\n%s and\n%s", first, second)
	}
}

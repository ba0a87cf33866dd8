package simulation

import (
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// raceWindow is the most that may pass between a gateway's last look and its write. No postage fits in it.
const raceWindow = 5 * time.Second

// sight is what a gateway could last have seen, and when.
type sight struct {
	manifest *manifest.Manifest
	// articles is how many its node had taken.
	articles      int
	read, exports time.Time
	// at is the time of the write that it goes with.
	at time.Time
}

type imported struct {
	*article.Article
	by *gateway
}

func (g *gateway) checkSigning() {
	if g.doubt != nil {
		g.w.failf("%s signs while its clock is in doubt", g.account)
	}
}

func (w *world) gatewaysOf(m *manifest.Manifest) []keys.Public {
	if w.portal != "" {
		return gatewayed.PortalGateways(m, "sim", "there")
	}
	return gatewayed.Gateways(m)
}

func (g *gateway) checkWriting() sight {
	if !slices.Contains(g.w.gatewaysOf(g.saw.manifest), g.key.Public()) {
		g.w.failf("%s writes though it has seen that it is no gateway", g.account)
	}
	saw := g.saw
	saw.at = g.w.now
	return saw
}

func (g *gateway) wait(saw sight) time.Duration {
	rank := slices.Index(g.w.gatewaysOf(saw.manifest), g.key.Public())
	return time.Duration(rank) * gatewayed.Stagger(saw.manifest)
}

// couldKnow tells whether a gateway's node had an import's origin pair when the gateway last looked.
func (g *gateway) couldKnow(a *article.Article, saw sight) bool {
	held := g.node.articles[:saw.articles]
	if !g.node.cancelled[a.ID] {
		return slices.ContainsFunc(held, func(b *article.Article) bool { return b.ID == a.ID })
	}
	return slices.ContainsFunc(held, func(b *article.Article) bool {
		target, ok := cancelOf(b)
		return ok && target == a.ID && b.Author != g.w.owner.Public()
	})
}

func (g *gateway) sawCancel(id article.ID, saw sight) bool {
	return slices.ContainsFunc(g.node.articles[:saw.articles], func(a *article.Article) bool {
		target, ok := cancelOf(a)
		return ok && target == id
	})
}

// checkImport allows a second copy only in the race of UN-RFC 0038 section 8: another gateway wrote the first,
// and it had not reached this one's node when this one looked, within raceWindow before writing.
// The one other excuse, for several gateways only, is counted apart.
func (g *gateway) checkImport(a *article.Article, saw sight) {
	w, id := g.w, a.Get("Origin-ID")
	m := w.relay.find(id)
	if m.Exported != "" || m.Fault != "" || m.Retracts != nil {
		w.failf("%s imports %s, which is not for import", g.account, id)
	}
	if saw.at.Sub(saw.read) > raceWindow {
		w.failf("%s imports %s %v after it last read the group", g.account, id, saw.at.Sub(saw.read))
	}
	// The foreign time counts for at most an hour ahead.
	if wait := g.wait(saw); wait > 0 && saw.at.Add(g.skew).Sub(m.Time) < wait && saw.at.Sub(m.arrived) < wait+time.Hour {
		w.failf("%s imports %s before its turn", g.account, id)
	}
	for _, first := range w.imports[id] {
		if g.couldKnow(first.Article, saw) || first.by == g && !g.node.cancelled[first.ID] {
			w.failf("%s doubles %s's import of %s, outside any race", g.account, first.by.account, id)
		}
		if !g.sawCancel(first.ID, saw) {
			w.counts["imports doubled in a race"]++
			continue
		}
		// No race: the node has dropped the pair, and no gateway has named it, so this one had to guess what the owner meant.
		if w.counts["imports back after the owner's cancel"]++; len(w.gateways) == 1 {
			w.failf("the lone %s brings back %s, which the owner cancelled", g.account, id)
		}
	}
	for _, parent := range m.Parents {
		if p := w.relay.find(parent); p != nil && !p.gone && p.Fault == "" && p.arrived.Before(m.arrived) && !w.doubted && !a.Has("References") {
			w.failf("%s imports the reply %s without its parent", g.account, id)
		}
	}
	w.imports[id] = append(w.imports[id], imported{a, g})
}

// checkExport is checkImport for the other way: the first copy arrived after this gateway last asked for exports.
func (g *gateway) checkExport(m network.Message, saw sight) {
	w := g.w
	id, _ := article.ParseID(m.Exported)
	several := len(w.gatewaysOf(saw.manifest)) > 1
	if saw.at.Sub(saw.read) > raceWindow || several && saw.at.Sub(saw.exports) > raceWindow {
		w.failf("%s exports %s without having just looked at both sides", g.account, id)
	}
	if saw.at.Sub(w.written[id]) < g.wait(saw) {
		w.failf("%s exports %s before its turn", g.account, id)
	}
	if place := g.node.history[id]; place > 0 && place <= saw.articles && w.portal == "" {
		w.failf("%s exports %s, which the group holds", g.account, id)
	}
	for _, first := range w.relay.exportsOf(id) {
		if first.by == g || first.arrived.Before(saw.exports) {
			w.failf("%s doubles %s's export of %s, outside any race", g.account, first.by.account, id)
		}
		w.counts["exports doubled in a race"]++
	}
}

func (g *gateway) checkApproval(a *article.Article) {
	if len(g.w.relay.exportsOf(a.ID)) == 0 {
		g.w.failf("%s approves %s, which no gateway has sent", g.account, a.ID)
	}
}

func (g *gateway) checkCancel(a *article.Article) {
	target, _ := cancelOf(a)
	for id, copies := range g.w.imports {
		if slices.ContainsFunc(copies, func(i imported) bool { return i.ID == target }) {
			if !g.w.relay.find(id).gone && !g.node.cancelled[target] && !g.w.ordered {
				g.w.failf("%s cancels %s, which the source still has", g.account, id)
			}
			return
		}
	}
	if !g.w.doubted && !g.w.ordered {
		g.w.failf("%s cancels %s, which is no import", g.account, target)
	}
}

func (g *gateway) checkLetter(a *article.Article, journal int) {
	about, _ := article.ParseID(a.Get("References"))
	teller := fmt.Sprint(g.account, " ", journal)
	if slices.Contains(g.w.told[about], teller) {
		g.w.failf("%s tells an author twice", g.account)
	}
	g.w.told[about] = append(g.w.told[about], teller)
}

package peering

import (
	"errors"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// offer is what is kept in memory of an article on its way to a peer.
type offer struct {
	store.Entry
	// fromPeer marks one that came from this very peer.
	fromPeer bool
	role     role
	// prompt marks one in a low-latency group.
	prompt    bool
	encrypted bool
	// ripe is its author's ripe@ group, if it points into that.
	ripe string
	// needs are the articles that must reach the peer first.
	needs []article.ID

	size, paid int
	level      ripen.Level
	// mustBeRipe marks one to which a node's minimum level applies.
	mustBeRipe bool

	progress
}

// role is what an article means to the others in its group.
type role int

const (
	// plain articles concern only those that they name.
	plain role = iota
	// A key has one reaction to an article, so a reacting one must follow the cancelling
	// one that made room for it (UN-RFC 0048 section 5).
	cancelling
	reacting
	// ruling ones may change what the group takes, so they keep their place in its order.
	ruling
	// founding ones are ruling ones without which a peer can judge nothing that follows.
	founding
)

func roleOf(m article.Message) role {
	switch control := m.Control(); {
	case len(control) == 0 && m.Has("Reaction"):
		return reacting
	case len(control) == 0:
		return plain
	case control[0] == "cancel":
		return cancelling
	case control[0] == "manifest" || strings.HasPrefix(control[0], "key-"):
		return founding
	}
	return ruling
}

// progress is how an offer has fared in the queue.
type progress struct {
	due time.Time
	// blobsLate marks one that was seen waiting for its blobs.
	blobsLate bool
	// putOffAt is when it was first put off, and tries how often.
	putOffAt time.Time
	tries    int
	// singledOut counts the tries before which the peer had taken others; takenThen is its count at the last.
	singledOut, takenThen int
	// suspect marks one at which a connection broke.
	suspect bool
}

// describe gives nil for an article that is gone, or may not leave this node.
func (p *peer) describe(id article.ID) (*offer, error) {
	held, err := p.node.Store.Article(id)
	if err != nil || held.Source == rules.LocalSource {
		return nil, store.UnlessNotFound(err)
	}
	group, ok, err := p.mayLeave(id)
	if !ok {
		return nil, err
	}
	a, err := article.Reread(held.Raw)
	if err != nil {
		p.node.Log.Warn("a stored article is not passed on", "cause", err.Error())
		return nil, nil
	}
	o := &offer{
		Entry: held.Entry, fromPeer: held.Source == p.Name, role: roleOf(a.Message), encrypted: a.Encrypted(),
		needs: named(a.Message), size: len(a.Raw), paid: a.Paid(), level: ripen.Unripe, ripe: ripeGroup(a.Message),
	}
	if point, err := ripen.ParsePoint(a.Get(ripen.Header)); err == nil {
		o.level = ripen.LevelOf(point.T)
	}
	if group != nil {
		o.prompt = group.LowLatency
		o.mustBeRipe = group.MinRipe != ripen.Unripe && len(a.Control()) == 0 && !o.encrypted
	}
	return o, nil
}

// mayLeave tells whether an article is still held, in a group that is not local
// (UN-RFC 0009 section 4). The manifest is nil for an rmgroup, whose group is no more.
func (p *peer) mayLeave(id article.ID) (group *manifest.Manifest, ok bool, err error) {
	entry, err := p.node.Store.Entry(id)
	if err == nil && entry.Number != 0 {
		// Nothing past its window circulates (UN-RFC 0012 sections 3 and 5.3).
		if entry.Archived || !p.node.Judge.Serves(entry.Group) {
			return nil, false, nil
		}
		// The copies of a council's genesis go on before it counts, or they never meet (UN-RFC 0054 section 6).
		if group, err = p.node.Judge.Manifest(entry.Group); errors.Is(err, store.ErrNotFound) && p.node.Judge.Founding(entry.Group) {
			return nil, true, nil
		}
	}
	return group, err == nil && (group == nil || !group.Local), store.UnlessNotFound(err)
}

// ripeGroup names the group that an article's Key-Ripening points into, unless that is its own.
func ripeGroup(m article.Message) string {
	author, err := keys.ParsePublic(m.Get("Author-Key"))
	if err != nil || !m.Has(ripen.Header) {
		return ""
	}
	if group := manifest.GroupID(manifest.RipeName, author); group != m.Get("Newsgroups") {
		return group
	}
	return ""
}

// named gives the articles that m comments on, reacts to, replaces, cancels or pins.
func named(m article.Message) (ids []article.ID) {
	const maxNamed = 40 // an edit names up to 32 (UN-RFC 0042 section 2)
	words := slices.Concat(m.Control(), keys.Fields(m.Get("Supersedes")))
	if thread := m.References(); len(thread) > 0 {
		words = append([]string{thread[0], thread[len(thread)-1]}, words...)
	}
	for _, word := range words {
		if id, ok := article.ParseID(word); ok && len(ids) < maxNamed {
			ids = append(ids, id)
		}
	}
	return ids
}

// suits tells whether the limits that a peer advertises could let the article in (UN-RFC 0005
// section 2.3, UN-RFC 0006 section 3, UN-RFC 0025 section 5). In doubt it is offered.
func (o *offer) suits(c *onntp.Client) bool {
	return o.size <= c.Number("UNSEENET-MAXSIZE", article.MaxSize) &&
		o.paid >= c.Number("UNSEENET-MINPOW", 0)+min(0, o.level.Surcharge()) &&
		(!o.mustBeRipe || int(o.level) >= c.Number("UNSEENET-MINRIPE", int(ripen.Unripe)))
}

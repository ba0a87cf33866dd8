package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// dateStep is how much earlier than the truth an article's Date may be (UN-RFC 0002 section 2.5).
const dateStep = 10 * time.Minute

// look reads the group to its end, and fails unless this gateway may write there now.
func (e *Engine) look(ctx context.Context) error {
	before := e.manifest
	for more := true; more; {
		page, err := e.o.Node.Read(ctx, e.o.Group, e.state.GroupAt)
		if err != nil {
			return fmt.Errorf("reading the group: %w", err)
		}
		// The manifest comes second, so that it knows every gateway that wrote on the page.
		m, err := e.o.Node.Manifest(ctx, e.o.Group)
		if err != nil {
			return fmt.Errorf("reading the group's manifest: %w", err)
		}
		e.adopt(m)
		for _, a := range page.Articles {
			if err := e.learn(a); err != nil {
				return err
			}
		}
		if e.state.GroupAt, more = page.Cursor, page.More; more {
			if err := e.commit(); err != nil {
				return err
			}
		}
	}
	// All that came before this manifest has now been read, even if it was not among the articles.
	e.follow(before)
	e.noteLeavers()
	e.noteAbsence()
	switch {
	case e.closed != "":
		return closed{e.closed}
	case e.o.Portal:
	case e.rank < 0:
		return ErrNotAdmitted
	case e.manifest.Type != manifest.Moderated || e.object.Network != e.profile.Network:
		return fmt.Errorf("the group is not a moderated one that is gatewayed from %s; check its Group ID in gateway.toml", e.profile.Network)
	}
	return e.clock()
}

func (e *Engine) adopt(m *manifest.Manifest) {
	e.state.Oldest = earlier(e.state.Oldest, m.Date)
	if e.manifest != nil && e.manifest.ID == m.ID {
		e.admit(e.gateways...)
		return
	}
	e.manifest, e.gateways, e.stagger = m, e.gatewaysOf(m), gatewayed.Stagger(m)
	e.admit(e.gateways...)
	if e.o.Portal {
		e.closed = e.closedBy(m)
	} else {
		e.object, _ = gatewayed.Of(m)
	}
	if e.rank = slices.Index(e.gateways, e.o.Node.Key()); slices.Contains(m.Banned, e.o.Node.Key()) || e.closed != "" {
		e.rank = -1
	}
	e.release(func(a aside) bool { return a.Refused != nil && *a.Refused != m.ID })
}

func (e *Engine) admit(gateways ...keys.Public) {
	for _, key := range gateways {
		if !e.wasGateway(key) {
			e.state.Gateways = append(e.state.Gateways, key)
		}
	}
}

// wasGateway includes those that were removed since: their imports stay in the group, and would be doubled.
func (e *Engine) wasGateway(key keys.Public) bool { return slices.Contains(e.state.Gateways, key) }

func (e *Engine) ranksBefore(key keys.Public) bool {
	return slices.Contains(e.gateways[:max(e.rank, 0)], key)
}

func (e *Engine) learn(a *article.Article) error {
	e.state.Oldest = earlier(e.state.Oldest, a.Date)
	control := a.Control()
	pair, hasPair := gatewayed.PairOf(a.Message)
	switch {
	case manifest.Is(a):
		if m, err := manifest.Reparse(a); err == nil {
			e.admit(e.gatewaysOf(m)...)
			if m.Council == nil { // one member's copy proves nothing
				e.follow(m)
			}
		}
	case len(control) == 2 && control[0] == "cancel":
		if target, ok := article.ParseID(control[1]); ok {
			e.learnCancel(a, target)
		}
	case len(control) > 0:
	case hasPair && pair.Network == e.profile.Network && e.byGateway(a) && (!a.Has(originPortal) || a.Get(originPortal) == e.profile.Source):
		e.admit(a.Author)
		e.learnImport(a, pair.ID)
	case isReaction(a):
		e.learnReaction(a)
	case e.o.Portal:
		return e.learnPosted(a)
	default:
		e.learnApproved(a)
	}
	return nil
}

// byGateway also knows a gateway whose manifests have all expired: the node took its article without an approval.
func (e *Engine) byGateway(a *article.Article) bool {
	unapproved := !e.o.Portal && e.manifest.Type == manifest.Moderated && !a.Has("Approved-By") && !slices.Contains(e.manifest.Owners(), a.Author)
	return slices.Contains(e.gateways, a.Author) || ordinary(a) && (e.wasGateway(a.Author) || unapproved)
}

// ordinary is a post or a chat line. Reactions, and edits of pages, need no approval.
func ordinary(a *article.Article) bool {
	return !a.Has("Page") && slices.Contains([]string{"", "post", "chat"}, strings.ToLower(a.Get("Message-Kind")))
}

func (e *Engine) learnImport(a *article.Article, id string) {
	o, _ := e.origins.Get(id)
	if restored := o.Seen.IsZero(); slices.Contains(o.Articles, a.ID) && !restored {
		return
	}
	written, _ := network.ParseDate(a.Get("Origin-Date"))
	e.state.FirstImport = earlier(e.state.FirstImport, a.Date)
	e.state.FirstOrigin = earlier(e.state.FirstOrigin, earlier(written, a.Date.Add(dateStep)))
	if e.ranksBefore(a.Author) {
		if w, queued := e.queue.Get(o.Queued); len(o.Articles) > 0 || queued && !e.turn(w.From).After(e.o.Now()) {
			e.yield(&e.yieldImports)
		}
	}
	if o.Queued != "" && a.Author == e.o.Node.Key() {
		e.state.Imported++
	}
	if o.Time.IsZero() {
		if locks := strings.Fields(a.Get(originLocks)); len(locks) > 0 {
			o.Locks = locks[:min(len(locks), maxLocks)]
		}
		o.Here = o.Here || a.Has(originPortal)
		e.putOrigin(id, o)
	}
	e.watch(id, o, a.Date)
	if references := e.keptReferences(a); e.o.Portal || len(references) > 0 {
		n := e.note(a.ID)
		n.Author, n.References = &a.Author, references
		e.putNote(a.ID, n)
	}
	e.pair(Import{ID: id, Author: a.Get("Origin-From"), Subject: a.Get("Subject"), Article: a.ID})
	// An edit from before this gateway came is never listed, and has to go with its message all the same.
	if header := e.profile.EditHeader; header != "" {
		if why := e.link(network.Message{Place: network.Place{ID: id, Author: a.Get("Origin-From")}, Edits: a.Get(header)}); why != "" {
			e.withdraw(id, why, e.o.Now())
		}
	}
}

// watch has the source asked for an import.
func (e *Engine) watch(id string, o origin, imported time.Time) {
	if o.Gone == "" && e.profile.Authority > 0 && e.o.Now().Sub(imported) < e.profile.Authority && e.isHere(o) {
		e.watched.Put(id, imported)
	}
}

// isHere is false for an import that may have come through another of the group's portals.
func (e *Engine) isHere(o origin) bool { return !e.o.Portal || o.Here || o.Export || !o.Time.IsZero() }

// pair remembers that a message is in the group, or was.
func (e *Engine) pair(i Import) {
	o, _ := e.origins.Get(i.ID)
	if o.Queued != "" {
		e.cover(o.Time)
	}
	e.dequeue(i.ID, &o)
	if o.Author == "" {
		o.Author = i.Author
	}
	if o.Export { // a marker's word does not count against a gateway's
		o.Export, o.Articles = false, nil
	}
	if !slices.Contains(o.Articles, i.Article) {
		o.Articles = append(o.Articles, i.Article)
	}
	e.putOrigin(i.ID, o)
	n := e.note(i.Article)
	n.Origin, n.Import, n.Subject, n.Cancelled = i.ID, true, i.Subject, n.Cancelled || i.Cancelled
	e.explain(i.Article, &n)
	e.putNote(i.Article, n)
	if why := e.unwanted(i.ID, o); why != "" {
		e.withdraw(i.ID, why, e.o.Now())
	}
}

func (e *Engine) putOrigin(id string, o origin) {
	if o.Seen.IsZero() {
		o.Seen = e.o.Now()
	}
	e.origins.Put(id, o)
}

func (e *Engine) learnApproved(a *article.Article) {
	if s, waits := e.submissions.Get(a.ID.String()); waits {
		if by, err := keys.ParsePublic(a.Get("Approved-By")); err == nil && e.ranksBefore(by) && !e.exportTurn(s).After(e.o.Now()) {
			e.yield(&e.yieldExports)
		}
		if !s.Sent {
			e.count(s.Author)
		}
	}
	e.settle(a)
}

// maxWithdrawn bounds the keys that are remembered to have cancelled one Message-ID.
const maxWithdrawn = 8

func (e *Engine) learnCancel(a *article.Article, target article.ID) {
	n, gateway := e.note(target), e.cancelsAsGateway(a.Author)
	moderator := gateway || slices.Contains(e.manifest.Owners(), a.Author) || e.manifest.Moderates(a.Author)
	if moderator || n.Author != nil && *n.Author == a.Author {
		e.ungive(target, n)
	}
	if !moderator {
		if !n.Import && len(n.Withdrawn) < maxWithdrawn && !slices.Contains(n.Withdrawn, a.Author) {
			n.Withdrawn = append(n.Withdrawn, a.Author)
			e.putNote(target, n)
		}
		return
	}
	if id, named := strings.CutPrefix(a.Get(cancelledOrigin), e.profile.Network+" "); named && gateway {
		n.Origin, n.Import, n.Named = id, true, true
	}
	first := !n.Cancelled
	n.Cancelled, n.Subject = true, ""
	// In a group with a portal, most of what is cancelled never was an import.
	if first && !gateway && n.Origin == "" && n.Author == nil && !e.submissions.Has(target.String()) && (!e.o.Portal || !e.state.Listed) {
		e.doubt(target, a.Date, &n)
	}
	e.putNote(target, n)
	if n.Import {
		e.pair(Import{ID: n.Origin, Article: target})
	}
	switch {
	case gateway:
		e.cancels.Delete(target.String())
		// An opt-out has this gateway cancel articles, which a removed one must not bring about.
		if mark := a.Get(optedOut); mark != "" && slices.Contains(e.gateways, a.Author) && !e.optOuts.Has(mark) {
			e.optOut(mark, optOut{}, e.o.Now())
		}
	case first && n.Import && !e.cancels.Has(target.String()):
		// The node has dropped the pair with the article. A cancel that names it keeps it for gateways to come.
		e.cancels.Put(target.String(), cancel{Target: target, Origin: n.Origin, Why: byOwner, From: e.o.Now()})
	}
}

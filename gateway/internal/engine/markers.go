package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// exportMargin covers an author's clock that is ahead, and another gateway's that is behind.
const exportMargin = 3 * time.Hour

// marks are the messages on the other network that carry a Message-ID, as last asked for in this pass.
type marks struct {
	since time.Time
	found []network.Message
	// ours are the Message-IDs that this pass has sent.
	ours []string
}

// findExport looks for a submission on the other network (UN-RFC 0038 section 5).
func (e *Engine) findExport(ctx context.Context, a *article.Article, p parcel) (*network.Message, error) {
	if e.profile.KeepsIDs {
		return e.findByID(ctx, a, p)
	}
	since := a.Date.Add(-exportMargin)
	// A lone gateway races with nobody, and asks once.
	if e.marks.since.IsZero() || since.Before(e.marks.since) || len(e.gateways) > 1 {
		found, err := e.o.Source.Exports(ctx, since)
		if err != nil {
			return nil, fmt.Errorf("looking for an earlier export: %w", err)
		}
		e.marks.since, e.marks.found = since, found
		for _, m := range found {
			e.marked(m)
			if m.Author != e.profile.Host && slices.Contains(e.marks.ours, m.Exported) {
				e.yield(&e.yieldExports)
			}
		}
	}
	var there *network.Message
	for i, m := range e.marks.found {
		if m.Exported == a.ID.String() && (m.Author == e.profile.Host || there == nil && e.genuine(m, a)) {
			there = &e.marks.found[i]
		}
	}
	return there, nil
}

// findByID follows UN-RFC 0024 section 6.1. Until the message is listed, it is this gateway's if that may have sent it.
func (e *Engine) findByID(ctx context.Context, a *article.Article, p parcel) (*network.Message, error) {
	id := a.ID.String()
	served, err := e.o.Source.Serves(ctx, []string{id})
	if err != nil {
		return nil, fmt.Errorf("looking for an earlier export: %w", err)
	}
	o, listed := e.origins.Get(id)
	if len(served) == 0 && !listed {
		return nil, nil
	}
	if !listed {
		if o.Time = e.o.Now(); p.Prepared != nil {
			o.Author = e.profile.Host
		}
	}
	return &network.Message{Place: network.Place{ID: id, Author: o.Author, Thread: o.Thread}, Time: o.Time, Exported: id}, nil
}

func (e *Engine) gatewayAccount(account string) bool {
	return account == e.profile.Host || account != "" && account == e.object.Host
}

// genuine tells an export from a forged marker, which would keep a message from being sent. A manifest names
// only one gateway's account, so that of another is believed if its message has the submission's words.
func (e *Engine) genuine(m network.Message, a *article.Article) bool {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	return e.gatewayAccount(m.Author) || len(e.state.Gateways) > 1 && strings.Contains(words(m.Body), words(a.Body))
}

// marked takes note of a message that says it came from Unseenet. It is never imported (UN-RFC 0023 section 4.1),
// but replies thread through it in both directions.
func (e *Engine) marked(m network.Message) {
	id, ok := article.ParseID(m.Exported)
	sure := e.gatewayAccount(m.Author) || e.profile.KeepsIDs
	if !ok || !sure && len(e.state.Gateways) < 2 || e.origins.Has(m.ID) {
		return
	}
	n := e.note(id)
	if n.Import {
		return
	}
	if e.anchor(m.ID); e.o.Portal && sure && m.Time.Before(e.state.Born) {
		e.state.Opening.LastSent = later(e.state.Opening.LastSent, m.Time)
	}
	e.putOrigin(m.ID, origin{Author: m.Author, Thread: m.Thread, Time: m.Time, Export: true, Articles: []article.ID{id}})
	if n.Origin == "" || sure && !n.Sure || m.Author == e.profile.Host {
		n.Origin, n.Sure = m.ID, sure
	}
	e.explain(id, &n)
	e.putNote(id, n)
	e.record(id, n)
}

// record keeps which key wrote an export, once both are known (UN-RFC 0023 section 6.2).
func (e *Engine) record(id article.ID, n note) {
	if n.Import || n.Origin == "" || n.Author == nil {
		return
	}
	o, _ := e.origins.Get(n.Origin)
	if old, ok := e.exports.Get(id.String()); ok && (old.ID == n.Origin || old.Account == e.profile.Host && o.Author != e.profile.Host) {
		return
	}
	e.exports.Put(id.String(), Export{Article: id, Author: *n.Author, ID: n.Origin, Account: o.Author, At: o.Time.UTC().Truncate(time.Second)})
}

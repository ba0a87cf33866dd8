package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unseenet-box/internal/article"
)

const (
	// A batch shares one write to the journal. It ends early where postage is slow.
	maxBatch  = 32
	batchTime = 2 * time.Second
	// roundTime of imports is followed by the other work.
	roundTime = time.Minute
	// maxDepth bounds the walk from a reply to its oldest waiting ancestor.
	maxDepth = 256
)

type signed struct {
	id      string
	article *article.Article
	// again is a second signing in one pass.
	again bool
}

// importDue imports what this gateway's turn has come for, oldest first, and parents before their replies.
func (e *Engine) importDue(ctx context.Context) error {
	var batch []signed
	began, opened := e.o.Now(), e.o.Now()
	flush := func() error {
		err := e.send(ctx, batch)
		batch, opened = nil, e.o.Now()
		e.publishCounts()
		return err
	}
	for _, w := range e.queue.All() {
		for e.due(w) && !e.tried[w.ID] && e.queued(w.ID) {
			if e.resolveDoubts() {
				continue
			}
			if e.holdBack(ctx, e.turn(w.From)) {
				if err := e.look(ctx); err != nil {
					return err
				}
				continue
			}
			first := e.firstInLine(w)
			if e.tried[first.ID] && len(batch) > 0 {
				// A reply can name its parent only once it is known which article that is.
				if err := flush(); err != nil {
					return err
				}
				continue
			}
			if e.tried[first.ID] || !e.due(first) {
				break
			}
			e.tried[first.ID] = true
			a, err := e.signImport(ctx, first.ID)
			if err != nil {
				return err
			}
			if a != nil {
				batch = append(batch, signed{id: first.ID, article: a})
			}
			if len(batch) == maxBatch || e.o.Now().Sub(opened) > batchTime {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if len(batch) == 0 && opened.Sub(began) > roundTime {
			e.more = true
			break
		}
	}
	return flush()
}

// due applies UN-RFC 0038 section 4. Rank 0 imports at once, also what is dated ahead.
func (e *Engine) due(w waiting) bool {
	return e.rank == 0 || e.reached(later(e.turn(e.stamped(w.From)), e.yieldImports))
}

func (e *Engine) waitingFor(id string) (key string, w waiting, ok bool) {
	if o, _ := e.origins.Get(id); o.Queued != "" {
		w, ok = e.queue.Get(o.Queued)
		return o.Queued, w, ok
	}
	return "", w, false
}

func (e *Engine) queued(id string) bool {
	o, _ := e.origins.Get(id)
	return o.Queued != ""
}

// firstInLine gives the oldest ancestor that waits too, or w. Messages can name each other, so a circle is cut.
func (e *Engine) firstInLine(w waiting) waiting {
	for path := []string{w.ID}; len(path) < maxDepth; path = append(path, w.ID) {
		i := slices.IndexFunc(w.Parents, func(id string) bool { return !slices.Contains(path, id) && e.queued(id) })
		if i < 0 {
			break
		}
		_, w, _ = e.waitingFor(w.Parents[i])
	}
	return w
}

// signImport gives a message's article, which is signed only once. It gives none for one that has left the queue.
func (e *Engine) signImport(ctx context.Context, id string) (*article.Article, error) {
	m, ok := e.messages.Get(id)
	if !ok {
		return nil, nil
	}
	orphaned, err := e.orphaned(ctx, m)
	if expires := expiry(m); orphaned || !expires.IsZero() && !expires.After(e.o.Now()) {
		e.drop(id)
		return nil, nil
	}
	if err != nil || e.early(m) {
		return nil, err
	}
	if raw, ok := e.signed.Get(id); ok {
		return article.Reread(raw)
	}
	draft, err := e.draft(m)
	if err != nil {
		e.park(id, aside{Aside: Aside{Why: err.Error()}})
		return nil, nil
	}
	a, err := e.sign(ctx, draft)
	if final(err) {
		return nil, e.refused(ctx, id, err)
	} else if err != nil {
		return nil, fmt.Errorf("signing an import: %w", err)
	}
	e.signed.Put(id, a.Raw)
	// It may be cancelled before this gateway has heard that the node took it.
	n := e.note(a.ID)
	n.Origin, n.Import = id, true
	e.putNote(a.ID, n)
	if n.Cancelled {
		e.pair(Import{ID: id, Article: a.ID})
	}
	return a, nil
}

// drop takes a message out of the queue without a word.
func (e *Engine) drop(id string) {
	o, _ := e.origins.Get(id)
	e.dequeue(id, &o)
	e.putOrigin(id, o)
}

// send journals a batch, checks both sides again, and posts what is still wanted.
func (e *Engine) send(ctx context.Context, batch []signed) error {
	if len(batch) == 0 {
		return nil
	}
	batch, err := e.stillThere(ctx, batch)
	if err != nil {
		return err
	}
	if err := e.commit(); err != nil {
		return err
	}
	for i, s := range batch {
		if i == 0 || len(e.gateways) > 1 {
			if err := e.look(ctx); err != nil {
				return err
			}
		}
		if _, w, ok := e.waitingFor(s.id); !ok || !e.due(w) {
			continue
		}
		if err := e.post(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) post(ctx context.Context, s signed) error {
	err := e.o.Node.Post(ctx, s.article.Raw)
	if e.outdated(s.article, err) {
		// Some nodes look at the Date first, and so refuse what they took from an earlier try.
		held, failure := e.o.Node.Holds(ctx, s.article.ID)
		if failure != nil {
			return fmt.Errorf("asking the node for an import: %w", failure)
		}
		if held {
			err = nil
		}
	}
	if err == nil {
		e.learnImport(s.article, s.id)
		return nil
	}
	m, _ := e.messages.Get(s.id)
	switch {
	case e.outdated(s.article, err) && !s.again:
		if err := e.look(ctx); err != nil {
			return err
		}
	case article.ReasonOf(err) == article.Size && s.article.Has(originProof):
		m.Proof = "" // UN-RFC 0023 section 4.3.1
	case final(err):
		return e.refused(ctx, s.id, err)
	default:
		key, w, _ := e.waitingFor(s.id)
		err = e.passOver(&w.Failing, fmt.Errorf("posting an import: %w", err))
		e.queue.Put(key, w)
		return err
	}
	if !e.queued(s.id) {
		return nil
	}
	e.messages.Put(s.id, m)
	e.signed.Delete(s.id)
	a, err := e.signImport(ctx, s.id)
	if a == nil {
		return err
	}
	return e.send(ctx, []signed{{s.id, a, true}})
}

// refused sets a message aside, unless the node's no was to a gateway that has just been removed.
func (e *Engine) refused(ctx context.Context, id string, refusal error) error {
	under := e.manifest.ID
	if err := e.look(ctx); err != nil {
		return err
	}
	if under != e.manifest.ID {
		return fmt.Errorf("posting an import: %w", refusal)
	}
	// Older nodes take one reaction to an article from a gateway, and the rest would crowd out all else that is shown.
	if m, _ := e.messages.Get(id); m.Reaction != "" {
		e.drop(id)
		return nil
	}
	e.park(id, aside{Aside: Aside{Why: "the node refuses it: " + refusal.Error(), Releasable: true}, Refused: &under})
	return nil
}

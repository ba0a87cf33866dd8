package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

// While any key in Unseenet gives an emoji to an imported message, one gateway's reaction is on it at the source.
// How many gave it stays in Unseenet (UN-RFC 0048 section 9).

// maxGivers of one emoji to one message are remembered.
const maxGivers = 256

func isReaction(a *article.Article) bool { return strings.EqualFold(a.Get("Message-Kind"), "reaction") }

func tallyKey(id, symbol string) string { return id + " " + emoji.Bare(symbol) }

// changeTally has the source brought in line with a tally, after a random delay.
func (e *Engine) changeTally(key string, change func(*tally)) {
	t, _ := e.tallies.Get(key)
	change(&t)
	t.Seen = e.o.Now()
	e.tallies.Put(key, t)
	if !t.wantsWork() {
		e.unshown.Delete(key)
	} else if !e.unshown.Has(key) {
		e.unshown.Put(key, submission{Seen: e.o.Now(), Draw: -1})
	}
}

func (t tally) wantsWork() bool {
	if t.Ours != "" {
		return len(t.Givers) == 0
	}
	return t.Prepared != nil || len(t.Givers) > 0 && t.Theirs == "" && !t.Refused
}

func (e *Engine) learnReaction(a *article.Article) {
	references := a.References()
	if e.reactor == nil || len(references) == 0 || e.wasGateway(a.Author) || e.handled(a.ID, a.Author) {
		return
	}
	target, _ := e.notes.Get(references[len(references)-1])
	if !target.Import {
		return
	}
	key := tallyKey(target.Origin, a.Get("Reaction"))
	e.putNote(a.ID, note{Settled: true, Author: &a.Author, Tally: key})
	e.changeTally(key, func(t *tally) {
		if t.To, t.Emoji = target.Origin, a.Get("Reaction"); len(t.Givers) < maxGivers {
			t.Givers = append(t.Givers, giver{a.ID, a.Author})
		}
	})
	for _, id := range superseded(a) {
		if n := e.note(id); n.Author != nil && *n.Author == a.Author {
			e.ungive(id, n)
		}
	}
}

func superseded(a *article.Article) (ids []article.ID) {
	const most = 32 // UN-RFC 0042 section 2
	for _, text := range keys.Fields(a.Get("Supersedes")) {
		if id, ok := article.ParseID(text); ok && len(ids) < most {
			ids = append(ids, id)
		}
	}
	return ids
}

// ungive takes a reaction's article out of its tally, if it is in one.
func (e *Engine) ungive(id article.ID, n note) {
	if n.Tally != "" {
		e.changeTally(n.Tally, func(t *tally) {
			t.Givers = slices.DeleteFunc(t.Givers, func(g giver) bool { return g.ID == id })
		})
	}
}

// shown takes note of a gateway's reaction at the source.
func (e *Engine) shown(m network.Message) {
	ours := m.Author == e.profile.Host
	if len(m.Parents) == 0 || e.origins.Has(m.ID) || !ours && len(e.state.Gateways) < 2 {
		return
	}
	key := tallyKey(targetOf(m), m.Reaction)
	e.putOrigin(m.ID, origin{Author: m.Author, Time: m.Time, Export: true, Tally: key})
	e.changeTally(key, func(t *tally) {
		if ours {
			t.Ours, t.Prepared = m.ID, nil
		} else {
			t.Theirs = m.ID
		}
	})
}

// reactionGone follows a retraction at the source. This gateway's own, which a moderator removed, is not given again.
func (e *Engine) reactionGone(id string, o origin) {
	if t, _ := e.tallies.Get(o.Tally); t.Theirs == id {
		e.changeTally(o.Tally, func(t *tally) { t.Theirs = "" })
	}
}

// reactDue gives and takes back the reactions whose turn has come.
func (e *Engine) reactDue(ctx context.Context) error {
	for key, s := range e.unshown.All() {
		if s.Draw < 0 {
			var err error
			if s.Draw, err = e.draw(); err != nil {
				return err
			}
			e.unshown.Put(key, s)
		}
		if !e.reached(e.exportTurn(s)) {
			continue
		}
		if err := e.o.Source.Join(ctx); err != nil {
			return fmt.Errorf("waiting for leave to write in the source: %w", err)
		}
		if err := e.look(ctx); err != nil {
			return err
		}
		err := e.react(ctx, key)
		if err == nil {
			continue
		}
		if err = fmt.Errorf("passing on a reaction: %w", err); e.loaded && e.unshown.Has(key) {
			err = e.passOver(&s.Failing, err)
			e.unshown.Put(key, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) react(ctx context.Context, key string) (err error) {
	t, _ := e.tallies.Get(key)
	switch {
	case !t.wantsWork():
		return nil
	case t.Ours != "":
		if err = e.o.Source.Retract(ctx, t.Ours); err == nil || isRefused(err) {
			e.changeTally(key, func(t *tally) { t.Ours = "" })
			return nil
		}
		return err
	case t.Prepared == nil:
		if t.Prepared, err = e.prepareReaction(ctx, key, t); t.Prepared != nil {
			e.tallies.Put(key, t)
		} else if !isRefused(err) {
			return err
		}
	}
	var place network.Place
	if err == nil {
		place, err = e.sendOut(ctx, network.Prepared{Bytes: t.Prepared})
	}
	if err == nil {
		e.putOrigin(place.ID, origin{Author: place.Author, Time: e.o.Now(), Export: true, Tally: key})
	} else if !isRefused(err) && !errors.As(err, new(network.Stale)) {
		return err
	}
	e.unshown.Delete(key)
	e.changeTally(key, func(t *tally) { t.Ours, t.Prepared, t.Refused = place.ID, nil, isRefused(err) })
	return nil
}

// prepareReaction gives nothing for one that is not to go out, or not yet.
func (e *Engine) prepareReaction(ctx context.Context, key string, t tally) ([]byte, error) {
	p := e.o.Policy
	o, _ := e.origins.Get(t.To)
	i := slices.IndexFunc(t.Givers, func(g giver) bool { return p.Refuses == nil || !p.Refuses(g.Author) })
	if _, stands := e.standing(o); !stands || i < 0 || !p.Export || e.object.Direction != gatewayed.Both {
		e.unshown.Delete(key)
		return nil, nil
	}
	// A key's reactions are limited apart from its messages.
	counted := keys.Public(keys.Hash("UNSEENET-BOX-GATEWAY-REACTIONS-1", t.Givers[i].Author[:]))
	if !e.reached(e.allowed(counted)) {
		return nil, nil
	}
	// The article's own Message-ID would tell the other network who gave it.
	marker := keys.Hash("UNSEENET-BOX-GATEWAY-REACTION-MARKER-1", t.Givers[i].ID[:])
	prepared, err := e.reactor.PrepareReaction(ctx, network.Reaction{
		ID: article.ID(marker[:]), To: network.Place{ID: t.To, Author: o.Author, Thread: o.Thread}, Emoji: t.Emoji, Now: e.o.Now(),
	})
	if err != nil {
		return nil, err
	}
	e.count(counted)
	return prepared.Bytes, nil
}

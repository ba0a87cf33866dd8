package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
)

// ErrUnknown is an id that the group's journal does not know.
var ErrUnknown = errors.New("no message of this group has that id; give its Message-ID, or its id on the other network")

const maxAuthor = 512

// An order is journalled at once and carried out by the next pass, so that the operator waits for no postage.
type order struct {
	Verb verb
	// Of is a foreign id or an author; for takingBack it is a Message-ID.
	Of      string
	Failing time.Time `json:",omitzero"`
}

type verb string

const (
	withdrawing verb = "cancel"
	takingBack  verb = "retract"
	optingOut   verb = "opt out"
	optingIn    verb = "opt in"
	releasing   verb = "release"
)

// Ordered has a value when an order waits for a pass.
func (e *Engine) Ordered() <-chan struct{} { return e.ordered }

// give journals the order that decide makes, in a session of its own.
func (e *Engine) give(decide func(book) (order, error)) error {
	b := openBook(e.o.Journal, e.name)
	o, refusal := decide(b)
	if refusal == nil {
		b.orders.Put(fmt.Sprintf("%020d %s %s", e.o.Now().UnixNano(), o.Verb, o.Of), o)
	}
	if err := b.session.Commit(); err != nil || refusal != nil {
		return errors.Join(err, refusal)
	}
	idle.Wake(e.ordered)
	return nil
}

// spellings are what a typed id may stand for: a shell takes the brackets of one that has them.
func spellings(id string) []string { return []string{id, "<" + id + ">"} }

// Retract orders an export taken back, or an import cancelled, by either of its ids.
func (e *Engine) Retract(id string) error {
	id = strings.TrimSpace(id)
	if parsed, ok := article.ParseID("<" + strings.Trim(id, "<>") + ">"); ok {
		id = parsed.String()
	}
	return e.give(func(b book) (order, error) {
		if n, _ := b.notes.Get(id); n.Import {
			return order{Verb: withdrawing, Of: n.Origin}, nil
		}
		for _, id := range spellings(id) {
			if o, ok := b.origins.Get(id); ok && !o.Export {
				return order{Verb: withdrawing, Of: id}, nil
			}
		}
		for key, x := range b.exports.All() {
			if key != id && x.ID != id {
				continue
			}
			if x.Account != "" && x.Account != e.profile.Host {
				return order{}, fmt.Errorf("another gateway sent that message, as %s, and only it can take it back; ask its operator", article.Quote(x.Account))
			}
			return order{Verb: takingBack, Of: key}, nil
		}
		return order{}, ErrUnknown
	})
}

// OptOut orders that nothing by a person of the other network is imported, and what was is cancelled.
func (e *Engine) OptOut(author string) error { return e.opt(optingOut, author) }

// OptIn ends an opt-out. What was cancelled or passed over stays so.
func (e *Engine) OptIn(author string) error { return e.opt(optingIn, author) }

func (e *Engine) opt(v verb, author string) error {
	if author = strings.TrimSpace(author); author == "" || line(author, maxAuthor) != author {
		return fmt.Errorf("name the author in one line of at most %d characters, as the Origin-From of their articles does", maxAuthor)
	}
	person, err := e.o.Source.Person(author)
	if err != nil {
		return err
	}
	return e.give(func(book) (order, error) { return order{Verb: v, Of: person}, nil })
}

// Release orders a message that was set aside tried again.
func (e *Engine) Release(id string) error {
	id = strings.TrimSpace(id)
	return e.give(func(b book) (order, error) {
		for _, a := range b.asides.All() {
			if a.Releasable && slices.Contains(spellings(id), a.ID) {
				return order{Verb: releasing, Of: a.ID}, nil
			}
		}
		return order{}, ErrUnknown
	})
}

// obey carries out the orders that need no network, in the order that they were given.
func (e *Engine) obey() {
	orders := map[string]order{}
	for key, o := range e.orders.All() {
		if o.Verb != takingBack {
			orders[key] = o
		}
	}
	for _, key := range slices.Sorted(maps.Keys(orders)) {
		switch o := orders[key]; o.Verb {
		case withdrawing:
			e.withdraw(o.Of, byOperator, time.Time{})
		case optingOut:
			e.optOut(e.markOf(o.Of), optOut{Author: o.Of}, time.Time{})
		case optingIn:
			e.optOuts.Put(e.markOf(o.Of), optOut{Author: o.Of, Lifted: true})
		case releasing:
			e.release(func(a aside) bool { return a.ID == o.Of })
		}
		e.orders.Delete(key)
	}
}

// takeBack retracts exports on the other network. Their authors' articles stay in the group.
func (e *Engine) takeBack(ctx context.Context) error {
	for key, o := range e.orders.All() {
		if o.Verb != takingBack {
			continue
		}
		if x, ok := e.exports.Get(o.Of); ok && !x.Retracted {
			if err := e.look(ctx); err != nil {
				return err
			}
			err := e.o.Source.Retract(ctx, x.ID)
			if isRefused(err) {
				e.setAside(aside{Aside: Aside{ID: o.Of, Author: x.Author.String(), Why: "it cannot be taken back: " + err.Error()}})
			} else if err != nil {
				err = e.passOver(&o.Failing, fmt.Errorf("taking back an export: %w", err))
				if e.orders.Put(key, o); err != nil {
					return err
				}
				continue
			}
			x.Retracted = err == nil
			e.exports.Put(o.Of, x)
		}
		e.orders.Delete(key)
	}
	return nil
}

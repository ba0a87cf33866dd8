package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

const (
	// Each letter costs postage, which a flood of bad submissions must not use up.
	lettersPerHour = 30
	// A letter is given up if it fails after letterPatience, or still waits after letterLife.
	letterPatience = manifest.Day
	letterLife     = 7 * manifest.Day
)

// refuse drops a submission, shows it, and has its author told (UN-RFC 0023 section 5.2).
func (e *Engine) refuse(s submission, a *article.Article, why string) {
	if e.settle(a); why == passedOverByPortal {
		return
	}
	e.state.Refused++
	e.setAside(aside{Aside: Aside{ID: s.ID.String(), Author: s.Author.String(), Why: "refused: " + why}})
	if leftToOthers := !e.o.Policy.Export && len(e.gateways) > 1 && e.object.Direction == gatewayed.Both; s.Quiet || leftToOthers || e.o.Portal {
		return
	}
	body := fmt.Sprintf("This gateway has not put your message %s in %s: %s.\n", s.ID, e.o.Group, why)
	if len(e.gateways) > 1 {
		body += "\nThe group has other gateways, and each decides for itself.\n"
	}
	e.letters.Put(s.ID.String(), letter{
		Inbox: s.ReplyInbox, Answers: s.Outer, At: e.o.Now(), Body: body,
		Subject: line("Not posted: "+cmp.Or(a.Get("Subject"), "your message to "+e.manifest.Name), network.MaxSubject),
	})
}

func (e *Engine) tell(ctx context.Context) error {
	var failure error
	began := e.o.Now()
	for key, l := range e.letters.All() {
		now := e.o.Now()
		e.lettersSent = slices.DeleteFunc(e.lettersSent, func(at time.Time) bool { return now.Sub(at).Abs() >= time.Hour })
		if now.Sub(l.At) > letterLife {
			e.letters.Delete(key)
			continue
		}
		if len(e.lettersSent) >= lettersPerHour {
			break
		}
		if err := e.look(ctx); err != nil {
			return err
		}
		err := e.postLetter(ctx, key, l)
		if !e.loaded || ctx.Err() != nil {
			return err
		}
		hopeless := final(err) || errors.Is(err, home.ErrNoGroup) || slices.Contains([]article.Reason{article.Group, article.Postage}, article.ReasonOf(err))
		if err == nil || hopeless || now.Sub(l.At) > letterPatience {
			e.letters.Delete(key)
			// A stranger sets the price of a letter, so the other work goes between two dear ones.
			if e.o.Now().Sub(began) > batchTime {
				e.more = true
				break
			}
		} else {
			failure = fmt.Errorf("telling an author of a refusal: %w", err)
		}
	}
	return failure
}

func (e *Engine) postLetter(ctx context.Context, key string, l letter) error {
	old := l.Signed != nil
	if !old {
		sealed, err := e.o.Node.Seal(ctx, l.Inbox, article.Message{Body: l.Body, Headers: []article.Header{
			{Name: "From", Value: line(cmp.Or(e.o.Policy.Name, "Gateway"), network.MaxFrom)},
			{Name: "Subject", Value: l.Subject},
			{Name: "References", Value: l.Answers.String()},
		}})
		if err != nil {
			return err
		}
		e.lettersSent, l.Signed = append(e.lettersSent, e.o.Now()), sealed.Raw
		e.letters.Put(key, l)
	}
	a, err := article.Reread(l.Signed)
	if err != nil {
		return err
	}
	if err := e.commit(); err != nil {
		return err
	}
	if err = e.o.Node.Post(ctx, a.Raw); !old || !e.outdated(a, err) {
		return err
	}
	if held, err := e.o.Node.Holds(ctx, a.ID); held || err != nil {
		return err
	}
	l.Signed = nil
	return e.postLetter(ctx, key, l)
}

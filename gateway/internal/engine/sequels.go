package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
)

// A sequel is a message that means nothing without an earlier one: an edit or a reaction.

// maxSequels of one kind, by one author to one message, are imported.
const maxSequels = 200

func editsKey(id, author string) string     { return "edits " + id + " " + author }
func reactionsKey(id, author string) string { return "reactions " + id + " " + author }

// targetOf gives the message that m is a sequel to, if it is one.
func targetOf(m network.Message) string {
	if m.Reaction != "" && len(m.Parents) > 0 {
		return m.Parents[len(m.Parents)-1]
	}
	return m.Edits
}

// takes applies UN-RFC 0048 section 9. Only a gatewayed group counts a gateway's reactions one by one.
func (e *Engine) takes(m network.Message) bool {
	return m.Reaction == "" || !e.o.Portal && len(m.Parents) > 0 && emoji.Valid(m.Reaction) && e.manifest.TakesReaction(m.Reaction)
}

// link ties a sequel to its message, whichever was listed first. It says why the sequel is unwanted, if it is.
func (e *Engine) link(m network.Message) (why string) {
	target := targetOf(m)
	if target == "" {
		return ""
	}
	key := editsKey(target, m.Author)
	if m.Reaction != "" {
		key = reactionsKey(target, m.Author)
	}
	s, _ := e.sequels.Get(key)
	if slices.Contains(s.IDs, m.ID) {
		return ""
	} else if len(s.IDs) >= maxSequels {
		return tooMany
	}
	if t, _ := e.origins.Get(target); m.Reaction == "" && t.Author == m.Author {
		why = t.Gone
	}
	for _, id := range s.IDs {
		// An author has one reaction to an article, the latest (UN-RFC 0048 section 5).
		switch other, _ := e.origins.Get(id); {
		case m.Reaction == "" || other.Gone != "":
		case other.Time.After(m.Time):
			why = byNext
		default:
			e.withdraw(id, byNext, e.o.Now())
		}
	}
	e.sequels.Put(key, sequels{append(s.IDs, m.ID), e.o.Now()})
	return why
}

// standing gives the article that a message is in the group as. Of several, readers show the lowest (UN-RFC 0038 section 8).
func (e *Engine) standing(o origin) (id article.ID, ok bool) {
	live := slices.DeleteFunc(slices.Clone(o.Articles), func(id article.ID) bool { return e.note(id).Cancelled })
	if len(live) == 0 || o.Gone != "" {
		return id, false
	}
	return slices.MinFunc(live, byText), true
}

func byText(a, b article.ID) int { return strings.Compare(a.String(), b.String()) }

// orphaned tells whether a sequel whose turn has come lacks its message (UN-RFC 0037 section 4.4, UN-RFC 0048 section 6.1).
func (e *Engine) orphaned(ctx context.Context, m network.Message) (bool, error) {
	if targetOf(m) == "" {
		return false, nil
	}
	o, _ := e.origins.Get(targetOf(m))
	target, stands := e.standing(o)
	// The source's clients show no sequel to a sequel, so its moderators could not remove one.
	stands = stands && !o.Sequel
	if m.Reaction == "" || !stands {
		return !stands || o.Export || o.Author != m.Author, nil
	}
	// A node puts off a reaction to what it lacks, for ever if that has expired. An export may yet be approved.
	held, err := e.o.Node.Holds(ctx, target)
	if err != nil {
		return false, fmt.Errorf("asking the node for the article of a reaction: %w", err)
	}
	return !held && !e.submissions.Has(target.String()), nil
}

// early tells whether a reaction waits for its article's approval, or for the cancel of the reaction before it.
func (e *Engine) early(m network.Message) bool {
	if m.Reaction == "" {
		return false
	}
	has := func(id string, table func(string) bool) bool {
		o, _ := e.origins.Get(id)
		return slices.ContainsFunc(o.Articles, func(a article.ID) bool { return table(a.String()) })
	}
	s, _ := e.sequels.Get(reactionsKey(targetOf(m), m.Author))
	return has(targetOf(m), e.submissions.Has) || slices.ContainsFunc(s.IDs, func(id string) bool { return has(id, e.cancels.Has) })
}

// asReaction follows UN-RFC 0048 section 3.1.
func (e *Engine) asReaction(d article.Message, m network.Message) article.Message {
	o, _ := e.origins.Get(targetOf(m))
	target, _ := e.standing(o)
	references := append(e.note(target).References, target.String())
	return d.With("Subject", "").With("Message-Kind", "reaction").With("Reaction", m.Reaction).With("References", strings.Join(references, " "))
}

// keptReferences are those that a reaction to an article will need.
func (e *Engine) keptReferences(a *article.Article) []string {
	if e.reactor == nil {
		return nil
	}
	return shortened(a.References())
}

// shortened keeps a thread's root, and the latest of the rest.
func shortened(references []string) []string {
	if over := len(references) - maxReferences; over > 0 {
		return slices.Delete(references, 1, 1+over)
	}
	return references
}

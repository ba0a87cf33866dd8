package reading

import (
	"cmp"
	"slices"

	"unseenet-box/internal/article"
)

// Chat is a page of a group's lines and posts, oldest first (UN-RFC 0028 section 6.2).
type Chat struct {
	Lines []*Post
	// Earlier and Later are the numbers at which the neighbouring pages end, or 0.
	Earlier, Later int64
}

// Chat gives the page that ends at a number, or the newest for 0.
func (v *Visit) Chat(upTo int64) (*Chat, error) {
	top := v.top(upTo)
	chat := &Chat{}
	var cards []*card
	for from, lines, read := top, 0, 0; from > 0 && lines <= PostsPerPage && read < v.stretch; read += 2 * PostsPerPage {
		rows, earlier, err := v.rows(0, from, 2*PostsPerPage)
		if err != nil {
			return nil, err
		}
		more, err := v.cardsOf(rows)
		if err != nil {
			return nil, err
		}
		for _, c := range more {
			if c.kind < reaction && !v.hides(c.author) {
				lines++
			}
		}
		cards, from, chat.Earlier = append(cards, more...), earlier, earlier
	}
	later, err := v.reactionsAfter(top, cards, chat)
	if err != nil {
		return nil, err
	}
	l, err := v.layOut(append(cards, later...))
	if err != nil {
		return nil, err
	}
	// Pages go by number, so that every line is on one, wherever an edit is shown within it or a duplicate lies.
	entries := slices.DeleteFunc(slices.Clone(l.shown), func(e *entry) bool { return e.number > top || e.number <= chat.Earlier })
	if len(entries) > PostsPerPage {
		byNumber := slices.SortedFunc(slices.Values(entries), func(a, b *entry) int { return cmp.Compare(b.number, a.number) })
		chat.Earlier = byNumber[PostsPerPage].number
		entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.number <= chat.Earlier })
	}
	chat.Lines, err = v.posts(l, entries)
	return chat, err
}

// reactionsAfter finds the reactions to some cards in the stretch after top, and there the end of the next page.
func (v *Visit) reactionsAfter(top int64, cards []*card, chat *Chat) ([]*card, error) {
	if top >= v.held.High {
		return nil, nil
	}
	chat.Later = min(top+int64(v.stretch), v.held.High)
	rows, _, err := v.rows(top+1, chat.Later, v.stretch)
	if err != nil {
		return nil, err
	}
	if len(rows) > PostsPerPage {
		chat.Later = rows[PostsPerPage-1].number
	}
	var ids []article.ID
	for _, c := range cards {
		ids = append(append(ids, c.ID), c.replaces...)
	}
	targets := setOf(ids)
	found, err := v.cardsOf(slices.DeleteFunc(rows, func(r row) bool { return !targets[r.last] }))
	return slices.DeleteFunc(found, func(c *card) bool { return c.kind != reaction }), err
}

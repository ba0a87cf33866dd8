package engine

import (
	"cmp"
	"fmt"
	"slices"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

const recordsVersion = 1

// Save gives a group's records, also while its engine runs.
func Save(j *journal.Journal, group string) (Records, error) {
	b := openBook(j, group)
	r := Records{Version: recordsVersion, Group: group, OptedOut: b.optedOut()}
	for _, x := range b.exports.All() {
		r.Exports = append(r.Exports, x)
	}
	slices.SortFunc(r.Exports, func(a, b Export) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return r, b.session.Commit()
}

func (b book) optedOut() (authors []string) {
	for _, out := range b.optOuts.All() {
		if out.Author != "" && !out.Lifted {
			authors = append(authors, out.Author)
		}
	}
	slices.Sort(authors)
	return authors
}

// Restore adds records to a journal, before the group's engine is made. What the journal knows already stays.
func Restore(j *journal.Journal, r Records) error {
	if r.Version > recordsVersion {
		return fmt.Errorf("the gateway's records have format %d, from a later release; update, and restore them again", r.Version)
	}
	b := openBook(j, r.Group)
	amend := func(id article.ID, change func(*note)) {
		n := b.note(id)
		change(&n)
		b.notes.Put(id.String(), n)
	}
	for _, x := range r.Exports {
		if b.exports.Has(x.Article.String()) {
			continue
		}
		amend(x.Article, func(n *note) {
			if n.Origin = cmp.Or(n.Origin, x.ID); x.Author == (keys.Public{}) { // a portal's, whose author the group will tell
				n.Settled = true
				return
			}
			// It is not settled, for the backup may have been made between sending and approving.
			n.Author = &x.Author
			b.exports.Put(x.Article.String(), x)
		})
		if !b.origins.Has(x.ID) {
			b.origins.Put(x.ID, origin{Author: x.Account, Export: true, Articles: []article.ID{x.Article}, Time: x.At})
		}
	}
	for _, i := range r.Imports {
		if !b.origins.Has(i.ID) {
			b.origins.Put(i.ID, origin{Author: i.Author, Articles: []article.ID{i.Article}})
			amend(i.Article, func(n *note) { n.Origin, n.Import, n.Subject, n.Cancelled = i.ID, true, i.Subject, i.Cancelled })
		}
	}
	if s, _ := b.head.Get(""); !s.Begun && (!r.Since.IsZero() || r.Cursor != nil) {
		s.Since, s.SourceAt, s.Resumed = r.Since, r.Cursor, r.Cursor != nil
		b.head.Put("", s)
	}
	if s, _ := b.head.Get(""); r.InboxRead > 0 {
		s.InboxRead = r.InboxRead
		b.head.Put("", s)
	}
	for _, id := range r.Settled {
		amend(id, func(n *note) { n.Settled = true })
	}
	for id, due := range r.Due {
		amend(id, func(n *note) { n.Due = due })
	}
	for _, author := range r.OptedOut {
		if mark := markOf(r.Group, author); !b.optOuts.Has(mark) {
			b.optOuts.Put(mark, optOut{Author: author})
			b.orders.Put("0 "+mark, order{Verb: optingOut, Of: author})
		}
	}
	return b.session.Commit()
}

package rules

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

const maxVersions = 32 // UN-RFC 0042 section 2

// supersedes reads the earlier versions that an article names. The network takes
// anything in angle brackets; what can be no article's Message-ID is left out.
func supersedes(a *article.Article) ([]article.ID, error) {
	value, ok := a.Lookup("Supersedes")
	if !ok {
		return nil, nil
	}
	names := keys.Fields(value)
	if len(names) == 0 || len(names) > maxVersions {
		return nil, malformed(fmt.Sprintf("Supersedes lists 1 to %d Message-IDs", maxVersions))
	}
	var ids []article.ID
	for i, name := range names {
		if len(name) <= 2 || !bracketed(name) || slices.Contains(names[:i], name) {
			return nil, malformed("Supersedes lists Message-IDs, each once")
		}
		if id, ok := article.ParseID(name); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func bracketed(text string) bool { return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") }

// edit is what an article replaces, and those versions that the node holds.
type edit struct {
	replaces []article.ID
	held     map[article.ID]bool
}

// checkEdit applies UN-RFC 0042 sections 2 and 3.1.
func (ad *admission) checkEdit() (e edit, err error) {
	if e.replaces, err = supersedes(ad.Article); err != nil || !ad.Has("Supersedes") {
		return e, err
	}
	if ad.group.Type == manifest.Inbox {
		return e, forbid("private posts cannot be edited")
	}
	e.held = map[article.ID]bool{}
	for _, id := range e.replaces {
		switch old, err := withdrawable(ad.tx, id); {
		case err != nil:
			return e, err
		case old == nil:
		case old.Group != ad.Group || old.Get("Author-Key") != ad.Get("Author-Key"): // the network compares the text
			return e, forbid("only its author can edit a post, and in its own group")
		case len(old.Control()) > 0:
			return e, forbid("control articles cannot be edited")
		case !kindOf(old).mayBe(kindOf(ad.Article)) || !slices.Equal(old.References(), ad.References()):
			return e, forbid("an edit keeps a post's kind and its place in the thread")
		default:
			e.held[id] = true
		}
	}
	return e, nil
}

// applyEdit withdraws the versions that are held, and notes the edit for all.
func (ad *admission) applyEdit(e edit) error {
	first := int64(0)
	for _, id := range e.replaces {
		if !e.held[id] {
			continue
		}
		old, err := withdrawable(ad.tx, id)
		if err != nil || old == nil {
			return err
		}
		written, err := firstWritten(ad.tx, old)
		if err != nil {
			return err
		}
		first = earlier(first, written)
		if err := withdraw(ad.tx, old); err != nil {
			return err
		}
	}
	for _, id := range e.replaces {
		before, err := editBy(ad.tx, ad.Group, id, ad.Author)
		if err != nil {
			return err
		}
		w := withdrawal{
			By: ad.Author, Valid: e.held[id] || before.Valid, Edit: &ad.ID, Kind: kindOf(ad.Article), First: earlier(first, before.First),
		}
		if err := ad.note(id, w); err != nil {
			return err
		}
	}
	return nil
}

// earlier is the lesser of two dates, of which 0 is unknown.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func editBy(view store.View, group string, id article.ID, author keys.Public) (withdrawal, error) {
	return factValue[withdrawal](view, withdrawnSubject(group, id), editItem(author))
}

// firstWritten is the Date of a post's earliest version known, in Unix seconds.
func firstWritten(view store.View, a *article.Article) (int64, error) {
	first := a.Date.Unix()
	replaced, _ := supersedes(a)
	for _, id := range replaced {
		w, err := editBy(view, a.Group, id, a.Author)
		if err != nil {
			return 0, err
		}
		first = earlier(first, w.First)
	}
	return first, nil
}

// currentVersion follows a post's edits to the last.
func currentVersion(view store.View, group string, id article.ID) (article.ID, error) {
	path, err := versionsFrom(view, group, id)
	return path[len(path)-1], err
}

// versionsFrom gives id and the edits that followed it. An edit of an article that
// has not come cannot be checked, and counts until it does.
func versionsFrom(view store.View, group string, id article.ID) ([]article.ID, error) {
	path := []article.ID{id}
	for range maxVersions {
		if _, err := view.Entry(id); !absent(err) {
			return path, err
		}
		all, err := withdrawalsOf(view, group, id)
		if err != nil {
			return path, err
		}
		came := view.Seen(id) || slices.ContainsFunc(all, func(w withdrawal) bool { return w.Valid })
		all = slices.DeleteFunc(all, func(w withdrawal) bool { return w.Edit == nil || came && !w.Valid })
		if len(all) == 0 {
			break
		}
		if id, err = nextVersion(view, group, id, all[0]); err != nil {
			return path, err
		}
		path = append(path, id)
	}
	return path, nil
}

// nextVersion is the newest of one key's edits from several devices (UN-RFC 0042 section 5.2).
// If none is held, the one that was noted leads to what replaced or cancelled it.
func nextVersion(view store.View, group string, id article.ID, w withdrawal) (article.ID, error) {
	edits, err := view.Tagged(editsTag(group, id, w.By))
	if len(edits) == 0 {
		return *w.Edit, err
	}
	return slices.MinFunc(edits, func(a, b store.Tagged) int { return newestFirst(versionAt(a.Entry), versionAt(b.Entry)) }).ID, err
}

// claimsOn gives the edits of an article that never came. Any key can write one.
func claimsOn(view store.View, group string, id article.ID) ([]withdrawal, error) {
	if _, err := view.Entry(id); !absent(err) {
		return nil, err
	}
	all, err := withdrawalsOf(view, group, id)
	if view.Seen(id) || slices.ContainsFunc(all, func(w withdrawal) bool { return w.Valid }) {
		return nil, err
	}
	return slices.DeleteFunc(all, func(w withdrawal) bool { return w.Edit == nil }), err
}

// firstClaim gives the first claim whose current version is held and fits, or nil.
func firstClaim(view store.View, group string, id article.ID, claims []withdrawal, fits func(*article.Article) bool) (*article.Article, error) {
	for _, w := range claims {
		current, err := nextVersion(view, group, id, w)
		if err == nil {
			current, err = currentVersion(view, group, current)
		}
		if err != nil {
			return nil, err
		}
		if a, err := held(view, current); err != nil || a != nil && fits(a) {
			return a, err
		}
	}
	return nil, nil
}

package rules

import (
	"cmp"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/store"
)

// version is a pin or a page: one of several articles about one subject, of
// which the current one counts (UN-RFC 0042 section 2.1).
type version struct {
	// ID and Date, in Unix seconds, come from the store's entry.
	ID   article.ID `json:"-"`
	Date int64      `json:"-"`
	// Subject is a pin's target or a page's path.
	Subject string      `json:"subject"`
	Author  keys.Public `json:"author"`
	// Undoes is set for an unpin and for a page's removal.
	Undoes   bool         `json:"undoes,omitempty"`
	Replaces []article.ID `json:"replaces,omitempty"`
}

func versionOf(a *article.Article, subject string, undoes bool) (version, error) {
	replaces, err := supersedes(a)
	return version{a.ID, a.Date.Unix(), subject, a.Author, undoes, replaces}, err
}

// versionsUnder gives the versions with a tag, and the extra ones, whose authors count.
func versionsUnder(view store.View, tag string, counts func(keys.Public) bool, extra ...version) ([]version, error) {
	tagged, err := view.Tagged(tag)
	if err != nil {
		return nil, err
	}
	all := slices.Clone(extra)
	for _, t := range tagged {
		v, err := decode[version](t.Value)
		if err != nil {
			return nil, err
		}
		v.ID, v.Date = t.ID, t.Date.Unix()
		all = append(all, v)
	}
	slices.SortFunc(all, newestFirst)
	return slices.DeleteFunc(all, func(v version) bool { return !counts(v.Author) }), nil
}

func versionAt(e store.Entry) version { return version{ID: e.ID, Date: e.Date.Unix()} }

func newestFirst(a, b version) int {
	if byDate := cmp.Compare(b.Date, a.Date); byDate != 0 {
		return byDate
	}
	return strings.Compare(a.ID.String(), b.ID.String())
}

// currentOnes picks for each subject the newest version that no other replaces
// (UN-RFC 0042 section 5.2). Both lists are newest first.
func currentOnes(all []version) (current []version) {
	type named struct {
		subject string
		id      article.ID
	}
	replaced, settled := map[named]bool{}, map[string]bool{}
	for _, v := range all {
		for _, id := range v.Replaces {
			replaced[named{v.Subject, id}] = true
		}
	}
	for _, v := range all {
		if !settled[v.Subject] && !replaced[named{v.Subject, v.ID}] {
			settled[v.Subject] = true
			current = append(current, v)
		}
	}
	return current
}

// checkReplaces refuses a version that names one of the same sort about something else.
func (ad *admission) checkReplaces(v version, parse func(*article.Article) (version, error), detail string) error {
	for _, id := range v.Replaces {
		old, err := held(ad.tx, id)
		if err != nil {
			return err
		}
		if old == nil {
			continue
		}
		if other, err := parse(old); err == nil && (old.Group != ad.Group || other.Subject != v.Subject) {
			return forbid(detail)
		}
	}
	return nil
}

// maxVersionsHeld bounds the work that one group's pins, or its pages, can make
// for the writer. It is four times what a group can keep.
const maxVersionsHeld = 1024

// thinOut deletes the versions beyond that which came first and are not state.
func (ad *admission) thinOut(tag string) error {
	all, err := ad.tx.Tagged(tag)
	excess := len(all) - maxVersionsHeld
	if excess <= 0 {
		return err
	}
	kept, err := keptIn(ad.tx, ad.Group)
	for i := 0; i < len(all) && excess > 0 && err == nil; i++ {
		if !kept.names(all[i].ID) {
			excess, err = excess-1, ad.tx.Delete(all[i].ID)
		}
	}
	return err
}

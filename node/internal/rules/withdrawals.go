package rules

import (
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// withdrawal is one key's cancel or edit of an article. Every key's is kept, so
// that a stranger's cannot shield an article from its author's (UN-RFC 0004 section 7.2).
type withdrawal struct {
	By keys.Public `json:"by"`
	// Valid is set once the article was seen, and found to be that key's to withdraw.
	Valid bool `json:"valid,omitempty"`
	// Author is that article's, noted with a valid cancel so that a later edit can still be checked.
	Author *keys.Public `json:"author,omitempty"`
	// Edit is the version that takes its place; nil for a cancel.
	Edit *article.ID `json:"edit,omitempty"`
	Kind kind        `json:"kind,omitempty"`
	// First is the Date of the earliest version known, in Unix seconds; 0 if none was.
	First int64 `json:"first,omitempty"`

	// lapses is set for one that was read from a fact which is not for ever.
	lapses bool
}

// fact files w. A zero until is for ever.
func (w withdrawal) fact(group string, target article.ID, until time.Time) store.Fact {
	item := cancelItem(w.By)
	if w.Edit != nil {
		item = editItem(w.By)
	}
	return store.Fact{Subject: withdrawnSubject(group, target), Item: item, Value: encode(w), Group: group, Until: until}
}

func withdrawalsOf(view store.View, group string, id article.ID) ([]withdrawal, error) {
	facts, err := view.Facts(withdrawnSubject(group, id))
	all := make([]withdrawal, len(facts))
	for i := 0; i < len(facts) && err == nil; i++ {
		all[i], err = decode[withdrawal](facts[i].Value)
		all[i].lapses = !facts[i].Until.IsZero()
	}
	if known := slices.IndexFunc(all, func(w withdrawal) bool { return w.Author != nil }); known >= 0 {
		for i := range all {
			all[i].Valid = all[i].Valid || all[i].By == *all[known].Author
		}
	}
	return all, err
}

// note files a withdrawal. A pin can bring an article back at any age, so a valid
// one is for good, as is any on a site or in an archive. A pending one lasts as long as the history.
func (ad *admission) note(target article.ID, w withdrawal) error {
	var until time.Time
	if !w.Valid && ad.group.View != manifest.PagesView && !ad.judge.Archives() {
		until = ad.now.Add(ad.settings.Retention + 2*manifest.Day)
	}
	return ad.tx.PutFact(w.fact(ad.Group, target, until))
}

// takeCancel applies UN-RFC 0004 sections 7.1 and 7.2.
func (ad *admission) takeCancel(targetText string) error {
	if ad.group.Council != nil { // UN-RFC 0054 section 6
		return forbid("a council's group takes no cancels")
	}
	id, ok := article.ParseID(targetText)
	if !ok {
		return ad.add() // it can never have a target, but the network relays it
	}
	target, err := withdrawable(ad.tx, id)
	if err != nil {
		return err
	}
	// A second cancel by one key must not make the first pending again.
	w, err := factValue[withdrawal](ad.tx, withdrawnSubject(ad.Group, id), cancelItem(ad.Author))
	if err != nil {
		return err
	}
	if w.By = ad.Author; target != nil {
		w.Valid, w.Author = true, &target.Author
		switch {
		case target.Group != ad.Group:
			return forbid("a cancel goes in the group of its target")
		case target.Author != ad.Author && !ad.group.Moderates(ad.Author):
			return forbid("only its author, a moderator or the owner may cancel an article")
		case len(target.Control()) > 0:
			return forbid("control articles cannot be cancelled")
		}
		if err := withdraw(ad.tx, target); err != nil {
			return err
		}
		if err := dropReactions(ad.tx, target); err != nil {
			return err
		}
	}
	if err := ad.note(id, w); err != nil {
		return err
	}
	return inTurn(ad.add, ad.refreshKept)
}

// checkWithdrawn refuses an article whose cancel or edit came first, and puts it in the history.
func (ad *admission) checkWithdrawn() error {
	pending, err := withdrawalsOf(ad.tx, ad.Group, ad.ID)
	if err != nil {
		return err
	}
	for _, w := range pending {
		switch {
		case w.Edit == nil && (w.By == ad.Author || ad.group.Moderates(w.By)):
			ad.refusal = forbid("the article was cancelled")
		case w.Edit != nil && w.By == ad.Author && w.Kind.mayBe(kindOf(ad.Article)):
			ad.refusal = forbid("the article was replaced by an edit")
		default:
			continue
		}
		w.Valid, w.Author = true, &ad.Author
		if err := ad.note(ad.ID, w); err != nil {
			return err
		}
		return ad.tx.Remember(ad.ID, ad.now)
	}
	return nil
}

// withdraw deletes an article, and the blobs that no other has (UN-RFC 0027 section 7.2).
func withdraw(tx *store.Tx, a *article.Article) error {
	if err := tx.Delete(a.ID); err != nil {
		return err
	}
	refs, _ := blob.Refs(a.Message) // checked before it was accepted
	for _, ref := range refs {
		if err := dropUnusedBlob(tx, ref.ID); err != nil {
			return err
		}
	}
	return nil
}

// dropReactions deletes the reactions to every version of a post that is gone (UN-RFC 0048 section 6.2).
func dropReactions(tx *store.Tx, a *article.Article) error {
	replaced, _ := supersedes(a)
	for _, id := range replaced {
		// It may have named what was never its author's to replace, or has another edit.
		w, noteErr := editBy(tx, a.Group, id, a.Author)
		others, err := tx.Tagged(editsTag(a.Group, id, a.Author))
		if err = errors.Join(noteErr, err); err == nil && w.Valid && len(others) == 0 {
			err = dropReactionsTo(tx, id)
		}
		if err != nil {
			return err
		}
	}
	return dropReactionsTo(tx, a.ID)
}

func dropReactionsTo(tx *store.Tx, id article.ID) error {
	reactions, err := tx.Tagged(reactionsTag(id))
	for i := 0; i < len(reactions) && err == nil; i++ {
		err = tx.Delete(reactions[i].ID)
	}
	return err
}

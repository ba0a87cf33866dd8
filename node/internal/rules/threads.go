package rules

import (
	"math"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// noDeadline is the days of a thread that has no Comment-Days.
const noDeadline = math.MaxInt64

// ownDays reads Comment-Days (UN-RFC 0030 section 3.1). One that is malformed sets no deadline.
func ownDays(a *article.Article) (days int64, wellFormed bool) {
	text, has := a.Lookup("Comment-Days")
	if days, ok := keys.Digits(text); ok {
		return days, true
	}
	return noDeadline, !has
}

func isRoot(a *article.Article) bool { return len(a.Control()) == 0 && len(a.References()) == 0 }

// versionsOf gives an article and those that it says it replaces. Comments and markers may name any of them.
func versionsOf(a *article.Article) []article.ID {
	replaces, _ := supersedes(a) // checked before it was accepted
	return append(replaces, a.ID)
}

// threadTags mark the roots that checkReply must read.
func threadTags(a *article.Article) (tags []store.Tag) {
	if (a.Has("Comment-Days") || a.Has("Supersedes") && !a.Has("Page")) && isRoot(a) {
		for _, id := range versionsOf(a) {
			tags = append(tags, store.Tag{Name: threadTag(id)})
		}
	}
	return tags
}

// checkThread applies UN-RFC 0030 sections 3.1 and 4.2. It gives the tags that the article needs.
func (ad *admission) checkThread(e edit) ([]store.Tag, error) {
	if !ad.group.ClosesThreads() {
		return nil, nil
	}
	references := ad.References()
	switch {
	case len(references) == 0:
		return ad.checkRoot(e)
	case ad.group.Type == manifest.Channel, declaredKind(ad.Article) == reaction:
		return nil, nil // a channel's starters always write, and checkComment judges the others
	}
	return nil, ad.checkReply(references[0])
}

// checkRoot hands a deadline on to an edit, so that leaving the header out does not lengthen it.
func (ad *admission) checkRoot(e edit) ([]store.Tag, error) {
	before, err := ad.daysBefore(e)
	days, wellFormed := ownDays(ad.Article)
	switch g := ad.group; {
	case err != nil:
		return nil, err
	case !ad.Has("Comment-Days"), g.Type == manifest.Channel && !g.Comments:
	case !wellFormed:
		return nil, malformed("Comment-Days is a whole number of days, 0 or more")
	case g.CommentPeriod != 0 && manifest.Period(days) > g.CommentPeriod:
		return nil, forbid("an entry's Comment-Days may not be longer than the group's comment_days")
	case days > before:
		return nil, forbid("an edit may shorten Comment-Days, and never lengthen it")
	}
	if before == noDeadline {
		return nil, nil
	}
	return []store.Tag{{Name: deadlineTag(ad.ID), Value: encode(before)}}, nil
}

// daysBefore is the shortest deadline of the versions that an edit replaces, and of its author's other edits of them.
func (ad *admission) daysBefore(e edit) (int64, error) {
	shortest, read := int64(noDeadline), map[article.ID]bool{}
	for _, id := range e.replaces {
		versions, err := ad.tx.Tagged(threadTag(id))
		if err != nil {
			return 0, err
		}
		for _, v := range versions {
			if v.Group != ad.Group || read[v.ID] {
				continue
			}
			read[v.ID] = true
			root, err := held(ad.tx, v.ID)
			if root != nil && root.Author == ad.Author {
				var days int64
				days, err = threadDays(ad.tx, root)
				shortest = min(shortest, days)
			}
			if err != nil {
				return 0, err
			}
		}
	}
	return shortest, nil
}

func threadDays(view store.View, root *article.Article) (int64, error) {
	days, _ := ownDays(root)
	inherited, err := view.Tagged(deadlineTag(root.ID))
	if err != nil || len(inherited) == 0 {
		return days, err
	}
	before, err := decode[int64](inherited[0].Value)
	return min(days, before), err
}

// checkReply applies UN-RFC 0030 section 4.2. Most threads have neither a deadline
// nor a marker, which the index tells without reading the root.
func (ad *admission) checkReply(reference string) error {
	id, ok := article.ParseID(reference)
	if !ok {
		return nil
	}
	if ad.group.CommentPeriod == 0 {
		tagged, err := ad.tx.Tagged(threadTag(id))
		if err == nil && len(tagged) == 0 {
			tagged, err = ad.tx.Tagged(markersTag(id))
		}
		if err != nil || len(tagged) == 0 {
			return err
		}
	}
	current, err := currentVersion(ad.tx, ad.Group, id)
	if err != nil {
		return err
	}
	root, err := held(ad.tx, current)
	if root == nil || root.Group != ad.Group || !isRoot(root) {
		return err
	}
	// Anybody can claim to edit a root that the node never had, and must not close its thread by that.
	if w, err := editBy(ad.tx, ad.Group, id, root.Author); current != id && !w.Valid {
		return err
	}
	return ad.checkThreadOpen(id, root)
}

// checkThreadOpen judges a reply that names a root, whose current version is given.
func (ad *admission) checkThreadOpen(named article.ID, root *article.Article) error {
	if err := ad.checkStillOpen(root); err != nil || !ad.group.ClosesThreads() {
		return err
	}
	days, err := threadDays(ad.tx, root)
	if err != nil {
		return err
	}
	began, err := firstWritten(ad.tx, root)
	if err != nil {
		return err
	}
	if days == 0 || days != noDeadline && ad.Date.After(time.Unix(began, 0).Add(manifest.Period(days))) {
		return forbid("comments on this thread have closed")
	}
	versions := []article.ID{named}
	if !root.Has("Page") { // each version of a page has a thread of its own
		versions = slices.Concat(versions, slices.DeleteFunc(versionsOf(root), func(id article.ID) bool { return id == named }))
	}
	return ad.checkNotClosed(versions, root.Author)
}

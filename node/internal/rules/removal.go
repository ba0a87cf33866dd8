package rules

import (
	"errors"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// Removal says who left a group's tombstone (UN-RFC 0013 section 4).
type Removal int

// The removals.
const (
	NotRemoved Removal = iota
	ByOwner
	ByOperator
)

// LocalSource is the Source of a local group's rmgroup, which has no manifest
// left to say that it must not be passed on. No peer can have this name.
const LocalSource = "\x00local"

func removalOf(view store.View, group string) (Removal, error) {
	if removals, err := view.Tagged(removedTag(group)); err != nil || len(removals) > 0 {
		return ByOwner, err
	}
	if _, err := view.Fact(droppedSubject, group); err != nil {
		return NotRemoved, store.UnlessNotFound(err)
	}
	return ByOperator, nil
}

// Removed tells whether a group has a tombstone. Clients take ByOwner as final,
// so a failure of the store is never reported as one.
func (j *Judge) Removed(group string) Removal {
	removal, err := removalOf(j.store, group)
	if err != nil || removal == ByOperator && j.Mandatory(group) {
		return NotRemoved
	}
	return removal
}

// removeGroup applies UN-RFC 0013 section 2. The network asks only for the node's
// own minimum of postage here, and for no ripening.
func (ad *admission) removeGroup() error {
	local := ad.group != nil && ad.group.Local
	switch {
	case ad.group != nil && ad.group.Council != nil: // UN-RFC 0054 section 6
		return forbid("a council's group cannot be removed")
	case !ad.byOwner():
		if ad.from.Peer && ad.paid >= ad.settings.MinPow { // it may have overtaken its author's chain
			ad.awaitSettling(ownerTopic(ad.Group, ad.Author))
		}
		return forbid("only the group's owner can remove it")
	case local && ad.from.Peer:
		return errLocal()
	case ad.paid < ad.settings.MinPow:
		return needPostage(ad.settings.MinPow)
	}
	// So that peers are not asked for them again (UN-RFC 0005 section 5.4). The tombstone refuses older ones.
	const remembered = 10000
	if err := ad.tx.RememberGroup(ad.Group, remembered); err != nil {
		return err
	}
	if err := ad.tx.RemoveGroup(ad.Group); err != nil {
		return err
	}
	record := ad.record()
	if record.Unlisted = true; local {
		record.Source = LocalSource
	}
	if ad.group != nil && len(ad.group.FormerOwners) > 0 {
		record.Tags = []store.Tag{{Name: removedTag(ad.Group), Value: encode(int64(len(ad.group.FormerOwners)))}}
	}
	_, err := ad.tx.Add(record)
	return err
}

// byOwner goes by the Group ID only while no manifest is known (UN-RFC 0015 section 7).
func (ad *admission) byOwner() bool {
	if ad.group != nil {
		return ad.group.OwnedBy(ad.Author)
	}
	_, fingerprint, _ := manifest.SplitID(ad.Group)
	return ad.Author.Fingerprint() == fingerprint
}

// liftRemoval deletes a tombstone if the article in hand shows a longer chain than was
// known when it was made, to another owner: with that known, it would have been refused.
// The chain is verified further on, and a refusal there undoes this.
func (ad *admission) liftRemoval() error {
	if ad.group != nil || !manifest.Is(ad.Article) {
		return nil
	}
	removals, err := ad.tx.Tagged(removedTag(ad.Group))
	if len(removals) == 0 {
		return err
	}
	var links int64
	if value := removals[0].Value; len(value) > 0 {
		if links, err = decode[int64](value); err != nil {
			return err
		}
	}
	if m, _ := manifest.Reparse(ad.Article); m == nil || int64(len(m.FormerOwners)) <= links {
		return nil
	}
	stored, err := ad.tx.Article(removals[0].ID)
	if err != nil {
		return err
	}
	removal, err := article.Reread(stored.Raw)
	if err != nil || removal.Author == ad.Author {
		return err
	}
	return ad.tx.Delete(removal.ID)
}

// DropGroup stops carrying a group on this node alone (UN-RFC 0013 section 3).
func (j *Judge) DropGroup(group string) (articles int64, err error) {
	if j.Mandatory(group) { // UN-RFC 0055 section 4
		return 0, errors.New("every node must carry this group, so it cannot be dropped")
	}
	err = j.update(func(tx *store.Tx) error {
		g, err := tx.Group(group)
		if store.UnlessNotFound(err) != nil {
			return err
		}
		articles = g.Count
		if err := tx.RemoveGroup(group); err != nil {
			return err
		}
		return tx.PutFact(store.Fact{Subject: droppedSubject, Item: group})
	})
	return articles, err
}

// UndropGroup lets a dropped group come back. An owner's removal stays.
func (j *Judge) UndropGroup(group string) (was bool, err error) {
	err = j.update(func(tx *store.Tx) error {
		if was = hasFact(tx, droppedSubject, group); !was {
			return nil
		}
		return tx.DeleteFact(droppedSubject, group)
	})
	return was, err
}

// Excludes is the wildmat of what the node leaves out by choice (UN-RFC 0021 section 3).
func (j *Judge) Excludes() string {
	patterns := strings.FieldsFunc(string(j.settings.Excludes), func(r rune) bool { return r == ',' })
	chosen := len(patterns)
	dropped, err := j.store.Facts(droppedSubject)
	if err != nil {
		j.log.Error("the dropped groups cannot be read; check the disk", "error", err)
	}
	for _, fact := range dropped {
		if !slices.Contains(patterns[:chosen], fact.Item) && !j.Mandatory(fact.Item) {
			patterns = append(patterns, fact.Item)
		}
	}
	slices.Sort(patterns[chosen:])
	return strings.Join(patterns, ",")
}

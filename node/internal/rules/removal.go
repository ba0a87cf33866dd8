package rules

import (
	"slices"
	"strings"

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
		return NotRemoved, unlessAbsent(err)
	}
	return ByOperator, nil
}

// Removed tells whether a group has a tombstone. Clients take ByOwner as final,
// so a failure of the store is never reported as one.
func (j *Judge) Removed(group string) Removal {
	removal, err := removalOf(j.store, group)
	if err != nil {
		return NotRemoved
	}
	return removal
}

// removeGroup applies UN-RFC 0013 section 2. The network asks only for the node's
// own minimum of postage here, and for no ripening.
func (ad *admission) removeGroup() error {
	_, fingerprint, _ := manifest.SplitID(ad.Group)
	local := ad.group != nil && ad.group.Local
	switch {
	case ad.Author.Fingerprint() != fingerprint:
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
	_, err := ad.tx.Add(record)
	return err
}

// DropGroup stops carrying a group on this node alone (UN-RFC 0013 section 3).
func (j *Judge) DropGroup(group string) (articles int64, err error) {
	err = j.update(func(tx *store.Tx) error {
		g, err := tx.Group(group)
		if unlessAbsent(err) != nil {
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
		if !slices.Contains(patterns[:chosen], fact.Item) {
			patterns = append(patterns, fact.Item)
		}
	}
	slices.Sort(patterns[chosen:])
	return strings.Join(patterns, ",")
}

package rules

import (
	"cmp"
	"slices"

	"unseenet-box/node/internal/store"
)

// foundingSubject has a fact for each genesis that does not count yet, by group: when its first copy came.
const foundingSubject = "founding"

// maxFoundings bounds them, since anybody can draft a genesis that names a key which will never
// sign, a trusted one too. Its copies are kept, in a group that no list shows. Councils are few.
const maxFoundings = 64

// Founding tells whether the node holds copies of a genesis that does not count yet.
// They are passed on, so that they can come together (UN-RFC 0054 section 6).
func (j *Judge) Founding(group string) bool {
	p, _ := pollAt(j.store, group, 1)
	return len(p) > 0 && len(p.deciding()) == 0
}

// noteFounding follows up a stored copy of the genesis of a group that was not carried.
func (ad *admission) noteFounding() error {
	switch p, err := pollAt(ad.tx, ad.Group, 1); {
	case err != nil || len(p) == 0:
		return err
	case len(p.deciding()) > 0:
		return ad.tx.DeleteFact(foundingSubject, ad.Group)
	case hasFact(ad.tx, foundingSubject, ad.Group):
		return nil
	}
	// A chain that goes on has counted before, and the store has lost a copy.
	if next, err := pollAt(ad.tx, ad.Group, 2); err != nil || len(next) > 0 {
		return err
	}
	if err := ad.endOldestFounding(); err != nil {
		return err
	}
	return ad.tx.PutFact(store.Fact{Subject: foundingSubject, Item: ad.Group, Group: ad.Group, Value: encode(ad.now.Unix())})
}

// endOldestFounding makes room for another. It leaves nothing in the history, so if that
// council comes about elsewhere, its copies come back with its state.
func (ad *admission) endOldestFounding() error {
	open, err := ad.tx.Facts(foundingSubject)
	open = slices.DeleteFunc(open, func(f store.Fact) bool { return ad.judge.Mandatory(f.Item) })
	if len(open) < maxFoundings {
		return err
	}
	since := func(f store.Fact) int64 {
		seconds, _ := decode[int64](f.Value) // one that cannot be read goes first
		return seconds
	}
	return ad.tx.RemoveGroup(slices.MinFunc(open, func(a, b store.Fact) int { return cmp.Compare(since(a), since(b)) }).Item)
}

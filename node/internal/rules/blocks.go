package rules

import (
	"slices"

	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// descend visits the hierarchies from the root list down to the one that decides a name, each
// with its maintainer's list if it has one that is held (UN-RFC 0018 section 5.3).
func (j *Judge) descend(tx *store.Tx, name string, visit func(hierarchy.Delegation, *hierarchy.List) error) error {
	list, err := j.rootList(tx)
	for depth := 0; err == nil && list != nil && depth <= hierarchy.MaxDepth; depth++ {
		below, governed := list.Below(name)
		if below.Name == "" {
			break
		}
		if list = nil; governed {
			list, err = j.hierarchyList(tx, below)
		}
		if err == nil {
			err = visit(below, list)
		}
	}
	return err
}

// checkBlocks asks every maintainer above the group, since a block holds in everything
// below it (UN-RFC 0018 sections 5.4 and 8.2), but in no group that every node must carry.
func (ad *admission) checkBlocks() error {
	if !ad.settings.HonourBlocks || ad.group.Name == manifest.InboxName || ad.judge.Mandatory(ad.Group) {
		return nil
	}
	return ad.judge.descend(ad.tx, ad.group.Name, func(in hierarchy.Delegation, list *hierarchy.List) error {
		if list == nil {
			return nil
		}
		if reason, blocked := list.Blocks(ad.Author, ad.now); blocked {
			return forbid("blocked in " + in.Name + ".* by its maintainer: " + reason)
		}
		return nil
	})
}

// checkEndorsed takes a new group in a governed or reserved hierarchy only if it is
// endorsed, or holds the list that says what is (UN-RFC 0018 section 8.2).
func (ad *admission) checkEndorsed() error {
	name, _, _ := manifest.SplitID(ad.Group)
	var decides hierarchy.Delegation
	var list *hierarchy.List
	err := ad.judge.descend(ad.tx, name, func(in hierarchy.Delegation, its *hierarchy.List) error {
		decides, list = in, its
		return nil
	})
	switch {
	case err != nil:
		return err
	case decides.List == "" && !decides.Reserved, decides.List == ad.Group, list != nil && slices.Contains(list.Endorsed, ad.Group):
		return nil
	case decides.List != "" && list == nil && ad.waitsFor(decides.List):
		return errManifestAwaited()
	}
	return notCarried("this node takes only endorsed groups in " + decides.Name + ".*")
}

package rules

import (
	"maps"
	"slices"
	"strings"

	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// endorsedSubject's one fact holds the Group IDs of the last good list, since a list that
// has left the window still counts until there is a new one (UN-RFC 0018 section 6.1).
const endorsedSubject = "endorsed" // by root list

// maxSuccessors bounds the groups that are mandatory because a manifest points to them.
const maxSuccessors = 64

// Mandatory tells whether every node must carry and exchange a group (UN-RFC 0055 section 4).
func (j *Judge) Mandatory(group string) bool {
	_, found := slices.BinarySearch(*j.carrying.mandatory.Load(), group)
	return found
}

// MandatoryGroups lists those groups, sorted.
func (j *Judge) MandatoryGroups() []string { return slices.Clone(*j.carrying.mandatory.Load()) }

// NetworkGroup gives the ID of the infrastructure group of a name, such as "unseenet.nodes".
func (j *Judge) NetworkGroup(name string) string { return hierarchy.Beside(j.lists.root, name) }

// AnnounceGroups are where nodes announce themselves: the group to post in, and then
// those from which it has moved (UN-RFC 0055 section 5.1).
func (j *Judge) AnnounceGroups() []string {
	groups := []string{j.NetworkGroup(hierarchy.AnnounceName)}
	for {
		p, _ := j.pointersOf(j.store, groups[0]) // after a failure the old group is as good as any
		if !j.holdsAnnouncements(p.movedTo) || slices.Contains(groups, p.movedTo) {
			return groups
		}
		groups = slices.Insert(groups, 0, p.movedTo)
	}
}

// refreshMandatory reads the lists anew. The store's one writer keeps two calls apart.
func (j *Judge) refreshMandatory() {
	err := j.store.Update(func(tx *store.Tx) error {
		groups, err := j.findMandatory(tx)
		if err == nil {
			j.carrying.mandatory.Store(&groups)
		}
		return err
	})
	if err != nil {
		j.log.Error("the network's own groups cannot be brought up to date; check the disk", "error", err)
	}
}

func (j *Judge) findMandatory(tx *store.Tx) ([]string, error) {
	root, err := j.rootList(tx)
	if err != nil {
		return nil, err
	}
	groups := hierarchy.Infrastructure(j.lists.root)
	var endorsed []string
	if network, governed := root.Below(hierarchy.Network); governed {
		groups = append(groups, network.List)
		if endorsed, err = j.endorsed(tx, network); err != nil {
			return nil, err
		}
	}
	for i, most := 0, len(groups)+maxSuccessors; i < len(groups); i++ {
		p, err := j.pointersOf(tx, groups[i])
		if err != nil {
			return nil, err
		}
		for _, group := range slices.Concat([]string{p.movedTo}, slices.Sorted(maps.Values(p.lists)), p.doors) {
			if name, _, _ := manifest.SplitID(group); hierarchy.Within(name, hierarchy.Network) && len(groups) < most && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(groups, endorsed...)))), nil
}

func (j *Judge) endorsed(tx *store.Tx, network hierarchy.Delegation) ([]string, error) {
	last, err := tx.Fact(endorsedSubject, j.lists.root)
	if store.UnlessNotFound(err) != nil {
		return nil, err
	}
	list, err := j.hierarchyList(tx, network)
	if list == nil {
		return strings.Fields(string(last.Value)), err
	}
	groups := list.Endorsed[:min(len(list.Endorsed), hierarchy.MaxEndorsed)]
	if text := strings.Join(groups, " "); text != string(last.Value) {
		err = tx.PutFact(store.Fact{Subject: endorsedSubject, Item: j.lists.root, Value: []byte(text)})
	}
	return groups, err
}

package vault

import (
	"slices"

	"unseenet-box/internal/canon"
)

// Copy gives a vault that changes apart from v. It costs nothing, since values are never changed in place.
func (v *Vault) Copy() *Vault { return new(*v) }

// Same tells whether both hold the same.
func (v *Vault) Same(other *Vault) bool { return v.doc.Equal(other.doc) }

// Redo makes in v the changes that led from base to edited. Where v has changed the same value, the edit wins.
func (v *Vault) Redo(base, edited *Vault) {
	v.doc = redo(v.doc, base.doc, edited.doc)
	if edited.syncedWith != base.syncedWith {
		v.syncedWith = edited.syncedWith
	}
}

func redo(onto, base, edited canon.Value) canon.Value {
	all := func(kind canon.Kind) bool {
		return onto.Kind() == kind && edited.Kind() == kind && optional(base, kind)
	}
	switch {
	case edited.Equal(base):
		return onto
	case onto.Equal(base):
		return edited
	case all(canon.Map):
		for key := range base.Members() {
			if !edited.Get(key).Exists() {
				onto = onto.Without(key)
			}
		}
		for key, value := range edited.Members() {
			if !value.Equal(base.Get(key)) {
				onto = onto.With(key, redo(onto.Get(key), base.Get(key), value))
			}
		}
		return onto
	case all(canon.List):
		has := func(list []canon.Value, item canon.Value) bool { return slices.ContainsFunc(list, item.Equal) }
		was, is := base.Items(), edited.Items()
		items := slices.DeleteFunc(slices.Clone(onto.Items()), func(item canon.Value) bool { return has(was, item) && !has(is, item) })
		for _, item := range is {
			if !has(was, item) && !has(items, item) {
				items = append(items, item)
			}
		}
		return canon.Array(items...)
	}
	return edited
}

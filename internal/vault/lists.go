package vault

import (
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// The lists are the whole vault's, and are synced as its default identity (UN-RFC 0044 section 7.3).

var errNoKeeper = errors.New("the vault has no default identity with a whole key to keep that with; choose one in your Unseenet program")

func isBasic(list state.List) bool { return slices.Contains(state.BasicLists(), list) }

// stateGroup is the default identity's, or "".
func (v *Vault) stateGroup() string {
	for _, id := range v.Identities() {
		if id.Default && !id.Damaged {
			return state.Group(id.Key.Public())
		}
	}
	return ""
}

func (v *Vault) extras() (state.State, error) {
	group := v.stateGroup()
	if group == "" {
		return state.State{}, errNoKeeper
	} else if !v.get(extrasKey, group).Exists() {
		return state.New(), nil
	}
	s, err := state.Parse(v.get(extrasKey, group))
	if err != nil {
		return s, damaged(extrasKey)
	}
	return s, nil
}

// Entries gives the fields of what a list now holds, by ID. A damaged list may give fewer, and cannot be changed.
func (v *Vault) Entries(list state.List) map[string]canon.Value {
	var entries map[string]state.Entry
	if isBasic(list) {
		entries, _ = v.heldList(list)
	} else if s, err := v.extras(); err == nil {
		entries = s.Lists[list]
	}
	out := make(map[string]canon.Value, len(entries))
	for id, e := range entries {
		if out[id] = e.Fields; e.Gone {
			delete(out, id)
		} else if !e.Fields.Exists() {
			out[id] = canon.Object()
		}
	}
	return out
}

// Put adds an entry, or sets those of its fields that are given.
func (v *Vault) Put(list state.List, id string, fields canon.Value, now time.Time) error {
	return v.edit(list, id, state.Entry{Fields: fields}, now)
}

// Drop takes an entry out, if it is there.
func (v *Vault) Drop(list state.List, id string, now time.Time) error {
	if !v.Entries(list)[id].Exists() {
		return nil
	}
	return v.edit(list, id, state.Entry{Gone: true}, now)
}

// edit dates only the extras. The first client's lists have no times, and are dated by the next sync.
func (v *Vault) edit(list state.List, id string, e state.Entry, now time.Time) error {
	if !isBasic(list) {
		s, err := v.extras()
		if err == nil {
			v.set(s.With(list, id, e, now).Value(), extrasKey, v.stateGroup())
		}
		return err
	}
	if _, ok := v.heldList(list); !ok {
		return damaged(pathOf(list)[0])
	}
	if isSet(list) {
		v.holdSet(list, map[string]state.Entry{id: e})
	} else {
		v.holdEntries(list, map[string]state.Entry{id: e})
	}
	return nil
}

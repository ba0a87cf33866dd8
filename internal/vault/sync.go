package vault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// The first client's keys for the last sync.
const (
	seenKey    = "state_seen"
	writtenKey = "state_written"
)

// Our own keys, which the first client carries along untouched.
const (
	// extrasKey holds, by state group, the fields that the first client drops.
	extrasKey = "box_state_extras"
	// unpublishedKey holds, by state group, such settings that were changed here and are not yet in the network.
	unpublishedKey = "box_state_unpublished"
	// syncedWithKey names the state group that seenKey speaks of.
	syncedWithKey = "box_state_of"
)

// ErrOtherState is a vault whose default identity has changed since its last sync.
var ErrOtherState = errors.New("the vault's groups and contacts were last synced with another identity")

func damaged(key string) error { return fmt.Errorf("the vault's %q is damaged", key) }

// Device gives the vault's side of a sync with the identity's state.
func (v *Vault) Device(id Identity, cache Cache, edited time.Time) (state.Device, error) {
	group := state.Group(id.Key.Public())
	if v.syncedWith != "" && v.syncedWith != group {
		return state.Device{}, ErrOtherState
	}
	held, err := v.held(id)
	if err != nil {
		return state.Device{}, err
	}
	for followed := range held.Lists[state.Subscribed] {
		if mark := v.mark(followed, cache); mark.To != "" || len(mark.Also) > 0 {
			held.Read[followed] = mark
		}
	}
	extras, _ := state.Parse(v.get(extrasKey, group)) // most vaults have none
	d := state.Device{Held: held, Extras: extras, Edited: edited}
	d.Unpublished.At, _ = v.get(unpublishedKey, group, "at").Str()
	d.Unpublished.Fields = v.get(unpublishedKey, group, "settings")
	if v.otherMarkdown(extras) {
		d.Markdown = canon.Bool(!v.get(plainTextKey).IsTrue())
	}
	d.Synced, err = v.synced()
	return d, err
}

// synced reads seenKey, which maps "list:ID" or "settings" to a value as text, and its time.
func (v *Vault) synced() (*state.State, error) {
	seen := v.get(seenKey)
	if !seen.Exists() {
		return nil, nil
	}
	s := state.New()
	for key, pair := range seen.Members() {
		name, id, _ := strings.Cut(key, ":")
		i := slices.IndexFunc(state.BasicLists(), func(l state.List) bool { return name == string(l) || name != "" && name == l.Left() })
		if i < 0 && key != "settings" {
			continue // a later client's
		}
		e, ok := seenEntry(pair)
		switch {
		case !ok:
			return nil, damaged(seenKey)
		case i < 0:
			s.Settings = state.Entry{At: e.At, Fields: e.Fields}
		default:
			entries := s.Lists[state.BasicLists()[i]]
			if other, twice := entries[id]; !twice || e.At > other.At {
				entries[id] = e
			}
		}
	}
	if seen.Kind() != canon.Map {
		return nil, damaged(seenKey)
	}
	return &s, nil
}

func seenEntry(pair canon.Value) (state.Entry, bool) {
	items := pair.Items()
	if len(items) != 2 {
		return state.Entry{}, false
	}
	text, _ := items[0].Str()
	value, err := canon.Parse([]byte(text))
	at, ok := items[1].Str()
	if items[1].Kind() == canon.Map { // the first client copies an entry that it took for a time
		at, ok = items[1].Get("at").Str()
	}
	e := state.Entry{At: at, Gone: value.Kind() == canon.Text}
	if value.Kind() == canon.Map {
		e.Fields = value
	}
	return e, ok && err == nil
}

// SetState puts a merged state into the vault, so that no client takes any of
// it for a fresh edit. Of read marks it needs only those that the network had.
func (v *Vault) SetState(id Identity, merged state.State, fetched map[string]state.Mark) {
	v.hold(id, merged)
	v.holdMarks(fetched)
	v.remember(id, merged)
	v.syncedWith = state.Group(id.Key.Public())
	v.settleUnpublished(id, merged)
	var kept canon.Value
	if extras, found := merged.Extras(); found {
		kept = extras.Value()
	}
	// Every write of the state moves "updated", which alone is no reason to write the vault.
	if old := v.get(extrasKey, v.syncedWith); !kept.Exists() || !kept.Without("updated").Equal(old.Without("updated")) {
		v.set(kept, extrasKey, v.syncedWith)
	}
}

func (v *Vault) settleUnpublished(id Identity, merged state.State) {
	edited := v.get(unpublishedKey, v.syncedWith, "settings")
	if !edited.Exists() {
		return
	}
	field, _ := v.Manifest(v.syncedWith).Get("state").Str()
	published, _ := state.Open(field, id.Key) // what cannot be read has none of them
	if pending := state.Pending(edited, merged, published); pending.Len() > 0 {
		v.set(pending, unpublishedKey, v.syncedWith, "settings")
	} else {
		v.set(canon.Value{}, unpublishedKey, v.syncedWith)
	}
}

// remember records what the vault now holds, and no more, with the merged times.
func (v *Vault) remember(id Identity, merged state.State) {
	seen := v.get(seenKey)
	note := func(key string, value canon.Value, at string) {
		var pair canon.Value
		if value.Exists() {
			pair = canon.Array(canon.String(value.Spaced()), canon.String(at))
		}
		seen = seen.With(key, pair)
	}
	for _, list := range state.BasicLists() {
		held, _ := v.heldList(list)
		for _, key := range slices.Sorted(maps.Keys(merged.Lists[list])) {
			e := merged.Lists[list][key]
			value, left := held[key].Fields, canon.Value{}
			switch {
			case e.Gone && list.Left() != "":
				left = canon.String("gone")
			case e.Gone:
				value = canon.String("removed")
			case isSet(list):
				value = canon.Bool(true)
			}
			note(string(list)+":"+key, value, e.At)
			if list.Left() != "" {
				note(list.Left()+":"+key, left, e.At)
			}
		}
	}
	note("settings", v.heldSettings(id), merged.Settings.At)
	v.set(seen, seenKey)
}

// StateWritten is when the last state was posted, or the zero time.
func (v *Vault) StateWritten() time.Time { return seconds(v.get(writtenKey)) }

// SetStateWritten keeps the first client from writing again within the hour.
func (v *Vault) SetStateWritten(at time.Time) { v.set(canon.Int(at.Unix()), writtenKey) }

// findSyncedWith is needed because the first client has one record of the last
// sync for the whole vault. Our note holds until that client next writes a state.
func (v *Vault) findSyncedWith() string {
	if !v.get(seenKey).Exists() {
		return ""
	}
	if group, ok := v.get(syncedWithKey, "group").Str(); ok && seconds(v.get(syncedWithKey, "written")).Equal(v.StateWritten()) {
		return group
	}
	found := ""
	for _, id := range v.Identities() {
		if id.Damaged {
			continue
		}
		if group := state.Group(id.Key.Public()); v.Manifest(group).Exists() && (found == "" || id.Default) {
			found = group
		}
	}
	return found
}

func (v *Vault) noteSyncedWith() {
	if v.syncedWith != "" && v.get("identities").Len() > 1 {
		v.set(canon.Object().With("group", canon.String(v.syncedWith)).With("written", v.get(writtenKey)), syncedWithKey)
	}
}

package keeper

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// saveLocked makes list the keeper's, once it is on the disk.
func (k *Keeper) saveLocked(list []*identity) (err error) {
	entries := make([]entry, len(list))
	for i, id := range list {
		entries[i] = id.entry
	}
	if len(entries) == 0 {
		err = k.record.Folder.Remove(k.record.Name)
	} else {
		err = k.record.Save(entries)
	}
	if err == nil {
		k.kept = list
	}
	return err
}

// change edits a copy of the entry, and saves that if it differs. So an entry's maps and lists never change, and may be shared.
func (k *Keeper) change(id *identity, edit func(*entry)) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.Contains(k.kept, id) {
		return ErrNotKept
	}
	before, e := id.entry, id.entry
	e.Groups, e.Removed, e.Names = map[string]time.Time{}, slices.Clone(e.Removed), slices.Clone(e.Names)
	maps.Copy(e.Groups, before.Groups)
	edit(&e)
	was, _ := json.Marshal(before)
	if is, _ := json.Marshal(e); bytes.Equal(was, is) && is != nil {
		return nil
	}
	id.entry = e
	err := k.saveLocked(k.kept)
	if err != nil {
		id.entry = before
	}
	return err
}

func (k *Keeper) entryOf(id *identity) entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	return id.entry
}

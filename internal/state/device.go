package state

import (
	"maps"
	"time"

	"unseenet-box/internal/canon"
)

// Device is what a vault knows. It does not note when an entry changes, so its
// edits are found by comparing Held with Synced.
type Device struct {
	// Held is what it holds now. Only Sent has times.
	Held State
	// Synced is its lists and settings after the last sync, or nil before the first.
	Synced *State
	// Extras are remembered from earlier states.
	Extras State
	// Markdown exists if that setting was changed since a sync that brought it.
	// It is not offered unasked, since the first client answers it with a write.
	Markdown canon.Value
	// Edited is the latest time at which the edits can have been made.
	Edited time.Time
}

// Sync merges the device with the network's state (UN-RFC 0044 sections 7.2 and 7.3).
func (d Device) Sync(network State) State {
	known := network.recalled(d.Extras)
	synced := State{}
	if d.Synced != nil {
		synced = *d.Synced
	}
	ours := Merge(synced, State{Starter: d.Held.Starter, Read: d.Held.Read, Sent: d.Held.Sent})
	out := Merge(known, ours.refilled(Merge(known, d.Extras)))
	for _, list := range BasicLists() {
		if d.Synced == nil {
			fillGaps(out.Lists[list], d.Held.Lists[list])
		} else {
			d.editList(list, out.Lists[list])
		}
		settleTies(list, out.Lists[list], network.Lists[list])
	}
	if d.Synced == nil {
		out.Settings = fillSettings(out.Settings, d.Held.Settings)
	} else {
		out.Settings = d.editSettings(out.Settings)
	}
	for group, choice := range out.Lists[Timeline] { // a choice ends with its group (section 4.2)
		if e := out.Lists[Subscribed][group]; e.Gone && !choice.Gone && e.At > choice.At {
			out.Lists[Timeline][group] = Entry{At: e.At, Gone: true}
		}
	}
	return out
}

// fillGaps is a first sync: the network wins wherever it has an entry.
func fillGaps(merged, held map[string]Entry) {
	for id, e := range held {
		if _, ok := merged[id]; !ok {
			merged[id] = Entry{At: earliest, Fields: e.Fields}
		}
	}
}

func fillSettings(merged, held Entry) Entry {
	if merged.Fields.Len() == 0 && held.Fields.Len() > 0 {
		merged.At = max(merged.At, earliest)
	}
	return merged.withExtrasOf(held, nil)
}

func (d Device) editList(list List, merged map[string]Entry) {
	basic, synced := list.BasicFields(), d.Synced.Lists[list]
	now := map[string]Entry{}
	for id := range synced {
		now[id] = Entry{Gone: true}
	}
	maps.Copy(now, d.Held.Lists[list])
	for id, edit := range now {
		was, wasKnown := synced[id]
		current, isKnown := merged[id]
		// An edit beats what it replaced, whatever the clocks said.
		at := max(Time(d.Edited), after(was.At))
		if wasKnown && edit.Says(was, basic) || isKnown && (edit.Says(current, basic) || current.At > at) {
			continue
		}
		edit.At = max(at, after(current.At))
		merged[id] = edit.withExtrasOf(current, basic)
	}
}

// editSettings lays the changed settings alone over the merged ones. All share
// one time, so a whole copy would undo what another device changed meanwhile.
func (d Device) editSettings(merged Entry) Entry {
	at := max(Time(d.Edited), after(d.Synced.Settings.At))
	out := merged
	for _, name := range BasicSettings() {
		held, was, current := d.Held.Settings.Fields.Get(name), d.Synced.Settings.Fields.Get(name), merged.Fields.Get(name)
		if held.Equal(was) || held.Equal(current) || merged.At > at && !current.Equal(was) {
			continue
		}
		out = Entry{At: max(at, after(merged.At)), Fields: out.Fields.With(name, held)}
	}
	if current := merged.Fields.Get("markdown"); d.Markdown.Exists() && current.Exists() && !current.Equal(d.Markdown) {
		out = Entry{At: max(at, after(merged.At)), Fields: out.Fields.With("markdown", d.Markdown)}
	}
	return out
}

// settleTies makes an entry that beat the network's in a tie a second newer.
// The first client lets its own entry win every tie, and would write it back for ever.
func settleTies(list List, merged, network map[string]Entry) {
	for id, theirs := range network {
		if ours := merged[id]; ours.At == theirs.At && !ours.Says(theirs, list.BasicFields()) {
			ours.At = after(ours.At)
			merged[id] = ours
		}
	}
}

// HasNews tells whether s, which is merged from network, is worth a write. Read
// marks and "seen" are not (UN-RFC 0044 section 7.1). Nor are extras inside
// entries and settings: the first client answers those with a write of its own.
func (s State) HasNews(network State) bool {
	differs := func(ours, theirs map[string]Entry, same func(a, b Entry) bool) bool {
		for id, e := range ours {
			if other, ok := theirs[id]; !ok || !same(e, other) {
				return true
			}
		}
		return false
	}
	for list, entries := range s.Lists {
		if differs(entries, network.Lists[list], func(a, b Entry) bool { return a.At == b.At && a.Says(b, list.BasicFields()) }) {
			return true
		}
	}
	return s.Starter > network.Starter ||
		s.Settings.At != network.Settings.At || !s.Settings.Says(network.Settings, BasicSettings()) ||
		differs(s.Sent, network.Sent, func(Entry, Entry) bool { return true }) ||
		differs(s.unknown, network.unknown, func(a, b Entry) bool { return a.Fields.Equal(b.Fields) })
}

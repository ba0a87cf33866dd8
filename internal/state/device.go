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
	// Published is the settings of the last state that it saw in the network.
	// Synced has newer ones while a write is put off.
	Published Entry
	// Extras are remembered from earlier states.
	Extras State
	// Markdown exists if that setting was changed since a sync that brought it.
	// It is not offered unasked, since the first client answers it with a write.
	Markdown canon.Value
	// Unpublished are settings among the extras that were changed here, and that no node is known to have.
	Unpublished Entry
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
	if d.Synced != nil {
		out.Settings = d.editSettings(out.Settings, known.Settings)
	}
	out.Settings = d.editExtras(fillSettings(out.Settings, d.Held.Settings), network.Settings)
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

// fillSettings adds the held settings that merged lacks. Nobody chose to drop
// those: the first client writes its own settings whole over another device's.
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

// editSettings applies the changes that were put off, and then the new ones.
func (d Device) editSettings(merged, network Entry) Entry {
	synced := d.Synced.Settings
	if synced.At > d.Published.At {
		merged = overlay(network, d.Published, synced.withExtrasOf(d.Extras.Settings, BasicSettings()))
	}
	edit := Entry{At: max(Time(d.Edited), after(synced.At)), Fields: d.Held.Settings.Fields.With(markdown, d.Markdown)}
	if d.Markdown.Exists() { // Synced lacks it, but it has only two values
		synced.Fields = synced.Fields.With(markdown, canon.Bool(!d.Markdown.IsTrue()))
	}
	return overlay(merged, synced, edit)
}

const markdown = "markdown"

// overlay lays over merged only the settings in which edit differs from base. All
// share one time, so a whole copy would undo what another device changed meanwhile.
func overlay(merged, base, edit Entry) Entry {
	out := merged
	for _, name := range append(BasicSettings(), markdown) {
		ours, was, current := edit.Fields.Get(name), base.Fields.Get(name), merged.Fields.Get(name)
		unoffered := name == markdown && (!ours.Exists() || !current.Exists())
		if unoffered || ours.Equal(was) || ours.Equal(current) || merged.At > edit.At && current.Exists() && !current.Equal(was) {
			continue
		}
		out = Entry{At: max(edit.At, after(merged.At)), Fields: out.Fields.With(name, ours)}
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

package state

import (
	"maps"
	"slices"

	"unseenet-box/internal/canon"
)

// The first client drops every field that it does not know, at any depth,
// against UN-RFC 0044 section 4.2. Here those fields are called extras, and
// the rest basic.

// BasicFields are the fields of the list's entries that every client knows.
func (l List) BasicFields() []string {
	switch l {
	case Following:
		return []string{"key", "name", "feeds", "skip"}
	case Contacts:
		return []string{"name"}
	case Ignored:
		return []string{"label"}
	case ClosedChats:
		return []string{"since"}
	default:
		return nil
	}
}

// BasicSettings are the settings that the first client keeps and syncs.
func BasicSettings() []string {
	return []string{"signature", "show_pictures", "show_blocked", "hide_bots", "private_min_ripe", "mention_notices", "clients"}
}

func basicSent() []string { return []string{"inbox"} }

// split parts an entry's fields into those named and the others.
func (e Entry) split(names []string) (named, others canon.Value) {
	named, others = canon.Object(), canon.Object()
	for key, value := range e.Fields.Members() {
		if slices.Contains(names, key) {
			named = named.With(key, value)
		} else {
			others = others.With(key, value)
		}
	}
	return named, others
}

func (e Entry) extras(basic []string) Entry {
	_, e.Fields = e.split(basic)
	return e
}

// Says tells whether two entries agree in the basic fields, their times aside.
func (e Entry) Says(other Entry, basic []string) bool {
	ours, _ := e.split(basic)
	theirs, _ := other.split(basic)
	return e.Gone == other.Gone && ours.Equal(theirs)
}

// withExtrasOf adds the extras of from, unless one of the two has ended.
func (e Entry) withExtrasOf(from Entry, basic []string) Entry {
	if e.Gone != from.Gone {
		return e
	}
	for key, value := range from.extras(basic).Fields.Members() {
		if !e.Fields.Get(key).Exists() {
			e.Fields = e.Fields.With(key, value)
		}
	}
	return e
}

// Extras gives what the first client would drop from s, and whether there is any.
func (s State) Extras() (State, bool) {
	out := s.clone()
	found := len(out.unknown) > 0 || out.Seen != nil || len(out.Lists) > len(BasicLists())
	reduce := func(entries map[string]Entry, basic []string) {
		for id, e := range entries {
			if entries[id] = e.extras(basic); entries[id].Fields.Len() == 0 {
				delete(entries, id)
			}
		}
		found = found || len(entries) > 0
	}
	for _, list := range BasicLists() {
		reduce(out.Lists[list], list.BasicFields())
	}
	reduce(out.Sent, basicSent())
	maps.DeleteFunc(out.Read, func(_ string, m Mark) bool { return m.Fields.Len() == 0 })
	for group, m := range out.Read {
		out.Read[group] = Mark{Fields: m.Fields}
	}
	out.Starter, out.Settings = 0, s.Settings.extras(BasicSettings())
	return out, found || len(out.Read) > 0 || out.Settings.Fields.Len() > 0
}

// refilled gives s with the extras that its entries have in from.
func (s State) refilled(from State) State {
	s = s.clone()
	refill := func(entries, from map[string]Entry, basic []string) {
		for id, e := range entries {
			entries[id] = e.withExtrasOf(from[id], basic)
		}
	}
	for _, list := range BasicLists() {
		refill(s.Lists[list], from.Lists[list], list.BasicFields())
	}
	refill(s.Sent, from.Sent, basicSent())
	for group, m := range s.Read {
		s.Read[group] = joinMarks(m, Mark{Fields: from.Read[group].Fields})
	}
	s.Settings = s.Settings.withExtrasOf(from.Settings, BasicSettings())
	return s
}

// recalled gives the network's state with the extras that a device remembers.
// A state that has extras of its own was written by a client that keeps them,
// so an unknown field that it lacks was taken out on purpose.
func (s State) recalled(kept State) State {
	lasting := State{Seen: kept.Seen, Lists: map[List]map[string]Entry{Timeline: kept.Lists[Timeline], Threads: kept.Lists[Threads]}}
	if _, keepsThem := s.Extras(); !keepsThem {
		s, lasting.unknown = s.refilled(kept), kept.unknown
	}
	return Merge(s, lasting)
}

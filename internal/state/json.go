package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

// ErrUnreadable is a state that must be left as it is: damaged, sealed for
// another key, or in a form that this program does not know.
var ErrUnreadable = errors.New("the state cannot be read")

// Parse reads a state's JSON (UN-RFC 0044 section 4.2). A known field in an
// unknown form makes it unreadable, since writing it back could only spoil it.
func Parse(doc canon.Value) (State, error) {
	if !manifest.EqualsInt(doc.Get("v"), 1) {
		return State{}, fmt.Errorf("%w: it is not of version 1", ErrUnreadable)
	}
	s := New()
	s.Updated, _ = doc.Get("updated").Str()
	for name, value := range doc.Members() {
		if !s.readField(name, value) {
			return State{}, fmt.Errorf("%w: its %q has a form that this version does not know", ErrUnreadable, name)
		}
	}
	return s, nil
}

func (s *State) readField(name string, v canon.Value) (ok bool) {
	for _, list := range allLists() {
		if name == string(list) || name != "" && name == list.Left() {
			return s.readList(list, name == list.Left(), v)
		}
	}
	switch name {
	case "v":
		return true
	case "updated":
		return v.Kind() == canon.Text
	case "starter":
		s.Starter, ok = v.Int64()
		return ok && s.Starter >= 0
	case "settings":
		s.Settings, ok = readEntry(v)
		return ok
	case "read":
		s.Read, ok = readMap(v, readMark)
		return ok
	case "seen":
		s.Seen, ok = readMap(v, canon.Value.Str)
		return ok
	case "sent":
		return s.readSent(v)
	}
	s.unknown[name] = Entry{At: s.Updated, Fields: v}
	return true
}

func readMap[V any](v canon.Value, read func(canon.Value) (V, bool)) (map[string]V, bool) {
	out, ok := map[string]V{}, v.Kind() == canon.Map
	for key, member := range v.Members() {
		if out[key], ok = read(member); !ok {
			break
		}
	}
	return out, ok
}

func (s *State) readList(list List, left bool, v canon.Value) bool {
	entries, ok := readMap(v, func(v canon.Value) (Entry, bool) {
		if at, plain := v.Str(); plain {
			return Entry{At: at, Gone: left}, left || list == Subscribed || list == Hidden
		}
		e, ok := readEntry(v)
		if e.Gone = left; list.Left() == "" && v.Get("removed").IsTrue() {
			e.Gone, e.Fields = true, e.Fields.Without("removed")
		}
		return e, ok
	})
	s.Lists[list] = union(s.Lists[list], entries, newer)
	return ok
}

func readEntry(v canon.Value) (Entry, bool) {
	at, ok := optionalText(v.Get("at"))
	return Entry{At: at, Fields: v.Without("at")}, ok && v.Kind() == canon.Map
}

func optionalText(v canon.Value) (string, bool) {
	text, ok := v.Str()
	return text, ok || !v.Exists()
}

func readMark(v canon.Value) (Mark, bool) {
	to, ok := optionalText(v.Get("to"))
	also := v.Get("also")
	m := Mark{To: to, Fields: v.Without("to").Without("also")}
	for _, item := range also.Items() {
		id, isText := item.Str()
		m.Also, ok = append(m.Also, id), ok && isText
	}
	return joinMarks(m, Mark{}), ok && v.Kind() == canon.Map && (also.Kind() == canon.List || !also.Exists())
}

func (s *State) readSent(v canon.Value) bool {
	for _, item := range v.Items() {
		e, ok := readEntry(item)
		id, named := item.Get("msgid").Str()
		if !ok || !named {
			return false
		}
		e.Fields = e.Fields.Without("msgid")
		s.Sent[id] = newer(s.Sent[id], e)
	}
	return v.Kind() == canon.List
}

// Value is the state's JSON, in the forms that the first client writes: it
// fails on a plain time in "hidden", though the text's example has one.
func (s State) Value() canon.Value {
	doc := object(s.unknown, func(e Entry) canon.Value { return e.Fields }).
		With("v", canon.Int(1)).With("updated", canon.String(s.Updated)).With("starter", canon.Int(s.Starter)).
		With("settings", s.Settings.value()).With("read", object(s.Read, Mark.value)).With("sent", canon.Array(s.SentValues()...))
	if s.Seen != nil {
		doc = doc.With("seen", object(s.Seen, canon.String))
	}
	for _, list := range allLists() {
		if entries, ok := s.Lists[list]; ok || slices.Contains(BasicLists(), list) {
			doc = doc.With(string(list), object(entries, list.value))
		}
		if list.Left() != "" {
			doc = doc.With(list.Left(), object(s.Lists[list], leftValue))
		}
	}
	return doc
}

// object writes a map in the order of its keys, less the values that do not exist.
func object[V any](m map[string]V, value func(V) canon.Value) canon.Value {
	members := make([]canon.Member, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		members = append(members, canon.Member{Key: key, Value: value(m[key])})
	}
	return canon.Object(members...)
}

func (e Entry) value() canon.Value { return e.Fields.With("at", canon.String(e.At)) }

// shortValue is the time alone, unless there is more to keep.
func (e Entry) shortValue() canon.Value {
	if e.Fields.Len() == 0 {
		return canon.String(e.At)
	}
	return e.value()
}

func (l List) value(e Entry) canon.Value {
	switch {
	case e.Gone && l.Left() != "":
		return canon.Value{}
	case e.Gone:
		return e.value().With("removed", canon.Bool(true))
	case l == Subscribed:
		return e.shortValue()
	}
	return e.value()
}

func leftValue(e Entry) canon.Value {
	if !e.Gone {
		return canon.Value{}
	}
	return e.shortValue()
}

func (m Mark) value() canon.Value {
	also := make([]canon.Value, len(m.Also))
	for i, id := range m.Also {
		also[i] = canon.String(id)
	}
	return m.Fields.With("to", canon.String(m.To)).With("also", canon.Array(also...))
}

// SentValues are the items of "sent", oldest first.
func (s State) SentValues() []canon.Value {
	var items []canon.Value
	for _, id := range oldestFirst(s.Sent, Entry.time) {
		items = append(items, s.Sent[id].value().With("msgid", canon.String(id)))
	}
	return items
}

func (e Entry) time() string { return e.At }

func oldestFirst[V any](m map[string]V, at func(V) string) []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(at(m[a]), at(m[b])), cmp.Compare(a, b))
	})
}

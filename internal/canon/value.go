// Package canon reads and writes the network's JSON (UN-RFC 0004 section 3).
//
// encoding/json cannot stand in: what is signed must come back octet for
// octet, the network relays NaN and integers of any length, and the order of a
// vault's keys has meaning.
package canon

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strconv"

	"unseenet-box/internal/keys"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. Absent is the zero Value: what Get gives for a missing key.
const (
	Absent Kind = iota
	Null
	Boolean
	Integer
	Fraction
	Text
	List
	Map
)

// Value is a JSON value that never changes, so copies may be shared freely.
type Value struct {
	kind Kind
	// text is a Text's content, and how the other scalars are written.
	text string
	// members are a Map's, in order, or a List's, without keys.
	members []Member
}

// Member is one key of an object and its value.
type Member struct {
	Key   string
	Value Value
}

// Nil is JSON's null.
func Nil() Value { return Value{kind: Null, text: "null"} }

// Bool makes true or false.
func Bool(b bool) Value { return Value{kind: Boolean, text: strconv.FormatBool(b)} }

// Int makes an integer.
func Int(n int64) Value { return Value{kind: Integer, text: strconv.FormatInt(n, 10)} }

// String makes a string.
func String(s string) Value { return Value{kind: Text, text: s} }

// Array makes a list of the items that exist.
func Array(items ...Value) Value {
	members := make([]Member, 0, len(items))
	for _, item := range items {
		if item.Exists() {
			members = append(members, Member{Value: item})
		}
	}
	return Value{kind: List, members: members}
}

// Object makes an object of the members that exist. A key given twice keeps
// its first place and its last value.
func Object(members ...Member) Value {
	unique := make([]Member, 0, len(members))
	place := make(map[string]int, len(members))
	for _, m := range members {
		if !m.Value.Exists() {
			continue
		}
		if i, ok := place[m.Key]; ok {
			unique[i] = m
			continue
		}
		place[m.Key] = len(unique)
		unique = append(unique, m)
	}
	return Value{kind: Map, members: unique}
}

// Kind tells what v is.
func (v Value) Kind() Kind { return v.kind }

// Exists is false for the zero Value alone.
func (v Value) Exists() bool { return v.kind != Absent }

// IsTrue is true for JSON's true alone.
func (v Value) IsTrue() bool { return v.kind == Boolean && v.text == "true" }

// Str gives a string's content.
func (v Value) Str() (string, bool) {
	if v.kind != Text {
		return "", false
	}
	return v.text, true
}

// Is tells whether v is the string s.
func (v Value) Is(s string) bool { return v.kind == Text && v.text == s }

// Int64 gives an integer that fits.
func (v Value) Int64() (int64, bool) {
	if v.kind != Integer {
		return 0, false
	}
	n, err := strconv.ParseInt(v.text, 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Float64 gives any number, rounded.
func (v Value) Float64() (float64, bool) {
	if v.kind != Integer && v.kind != Fraction {
		return 0, false
	}
	f, _ := strconv.ParseFloat(v.text, 64) // out of range gives infinity
	return f, true
}

// LooseInt gives an integer as the network reads one in its oldest fields: also
// from a text, a fraction or a truth value, and cut to 64 bits.
func (v Value) LooseInt() (int64, bool) {
	switch v.kind {
	case Text, Integer:
		return keys.LooseInt(v.text)
	case Fraction:
		f, _ := v.Float64()
		return keys.LooseInt(strconv.FormatFloat(math.Trunc(f), 'f', 0, 64))
	case Boolean:
		if v.IsTrue() {
			return 1, true
		}
		return 0, true
	default:
		return 0, false
	}
}

// Len counts a list's items or an object's members.
func (v Value) Len() int { return len(v.members) }

// Items gives a list's items, and nothing for any other kind.
func (v Value) Items() []Value {
	if v.kind != List {
		return nil
	}
	items := make([]Value, len(v.members))
	for i, m := range v.members {
		items[i] = m.Value
	}
	return items
}

// Members gives an object's members in order, and nothing for any other kind.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, m := range v.object() {
			if !yield(m.Key, m.Value) {
				return
			}
		}
	}
}

// Get gives an object's member, or the zero Value.
func (v Value) Get(key string) Value {
	if i := v.index(key); i >= 0 {
		return v.members[i].Value
	}
	return Value{}
}

// With gives the object with key set, in its old place or else at the end.
// What is not an object counts as an empty one. The zero Value removes key.
func (v Value) With(key string, value Value) Value {
	members, i := slices.Clone(v.object()), v.index(key)
	switch {
	case i >= 0 && value.Exists():
		members[i].Value = value
	case i >= 0:
		members = slices.Delete(members, i, i+1)
	case value.Exists():
		members = append(members, Member{key, value})
	}
	return Value{kind: Map, members: members}
}

// Without gives the object less key.
func (v Value) Without(key string) Value { return v.With(key, Value{}) }

// Equal compares canonical forms, so the order of keys does not count.
func (v Value) Equal(other Value) bool {
	return v.kind == other.kind && bytes.Equal(v.Canonical(), other.Canonical())
}

func (v Value) object() []Member {
	if v.kind != Map {
		return nil
	}
	return v.members
}

func (v Value) index(key string) int {
	return slices.IndexFunc(v.object(), func(m Member) bool { return m.Key == key })
}

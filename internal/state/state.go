// Package state is what follows a person from device to device: groups,
// contacts, settings and read marks, sealed in state@ (UN-RFC 0044).
package state

import (
	"maps"
	"time"

	"unseenet-box/internal/canon"
)

// List names a part of the state in which each entry has a time of its own.
type List string

// The lists of UN-RFC 0044 section 4.2.
const (
	Subscribed  List = "subscribed"
	Following   List = "following"
	Contacts    List = "contacts"
	Ignored     List = "ignored"
	Hidden      List = "hidden"
	ClosedChats List = "closed_chats"
	Timeline    List = "timeline"
	Threads     List = "threads"
)

// BasicLists are the lists that every client knows.
func BasicLists() []List {
	return []List{Subscribed, Following, Contacts, Ignored, Hidden, ClosedChats}
}

func allLists() []List { return append(BasicLists(), Timeline, Threads) }

// Left names the field to which the list's entries move when they end, and is
// "" where they stay and are marked as removed.
func (l List) Left() string {
	switch l {
	case Subscribed:
		return "unsubscribed"
	case Following:
		return "unfollowed"
	default:
		return ""
	}
}

// Entry is one thing that a person chose, or took back.
type Entry struct {
	// At is when. Times are compared as text, as on the network, so "" is the earliest.
	At   string
	Gone bool
	// Fields are all its other fields, known or not.
	Fields canon.Value
}

// Mark says what has been read in one group (UN-RFC 0044 section 4.3).
type Mark struct {
	To   string
	Also []string
	// Fields are its unknown fields.
	Fields canon.Value
}

// State is one identity's state. The zero State is empty, and is only to be
// read; New makes one to fill. No function here changes a State it is given.
type State struct {
	Updated  string
	Starter  int64
	Lists    map[List]map[string]Entry
	Settings Entry
	Read     map[string]Mark
	// Seen is nil in a state that lacks the field.
	Seen map[string]string
	// Sent is by Message-ID.
	Sent map[string]Entry

	// unknown holds each unknown field's value, at the Updated of the state that
	// it came from. Without that time, merging three states would depend on their order.
	unknown map[string]Entry
}

// New makes an empty state with the fields that every client knows.
func New() State {
	s := State{Lists: map[List]map[string]Entry{}, Read: map[string]Mark{}, Sent: map[string]Entry{}, unknown: map[string]Entry{}}
	for _, list := range BasicLists() {
		s.Lists[list] = map[string]Entry{}
	}
	return s
}

func (s State) clone() State { return Merge(s, State{}) }

func (s State) follows(group string) bool {
	e, ok := s.Lists[Subscribed][group]
	return ok && !e.Gone
}

// Time writes a time as the state holds it.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// earliest is the time of what a vault held before its first sync (UN-RFC 0044
// section 7.3). The first client gives that "", and wins ties, so a first state
// with "" would be overwritten by the next new device.
const earliest = "1970-01-01T00:00:00Z"

// after gives a time that just beats at.
func after(at string) string {
	if at < earliest {
		return earliest
	}
	if t, err := time.Parse(time.RFC3339, at); err == nil && Time(t.Add(time.Second)) > at {
		return Time(t.Add(time.Second))
	}
	return at + "+" // no time at all, but it must not block every later edit
}

// union gives a new map with the keys of both, and both(x, y) where they meet.
func union[K comparable, V any](a, b map[K]V, both func(x, y V) V) map[K]V {
	out := make(map[K]V, len(a)+len(b))
	maps.Copy(out, a)
	for key, y := range b {
		if x, ok := out[key]; ok {
			y = both(x, y)
		}
		out[key] = y
	}
	return out
}

package state

import (
	"bytes"
	"slices"

	"unseenet-box/internal/canon"
)

// MaxAlso is how many single articles a Mark lists (UN-RFC 0044 section 4.3).
const MaxAlso = 64

// Merge makes one state of two (UN-RFC 0044 section 7.2). Ties are broken by
// content, so the order of merging never matters.
func Merge(a, b State) State {
	out := State{
		Updated:  max(a.Updated, b.Updated),
		Starter:  max(a.Starter, b.Starter),
		Lists:    New().Lists,
		Settings: newer(a.Settings, b.Settings),
		Read:     union(a.Read, b.Read, joinMarks),
		Sent:     union(a.Sent, b.Sent, newer),
		unknown:  union(a.unknown, b.unknown, newer),
	}
	for _, list := range allLists() {
		if a.Lists[list] != nil || b.Lists[list] != nil {
			out.Lists[list] = union(a.Lists[list], b.Lists[list], newer)
		}
	}
	if a.Seen != nil || b.Seen != nil {
		out.Seen = union(a.Seen, b.Seen, func(x, y string) string { return max(x, y) })
	}
	return out
}

// newer gives the later entry. At the same time, having beats not having, and
// two of a kind are joined.
func newer(a, b Entry) Entry {
	switch {
	case a.At > b.At, a.At == b.At && b.Gone && !a.Gone:
		return a
	case a.At < b.At, a.Gone != b.Gone:
		return b
	}
	a.Fields = join(a.Fields, b.Fields)
	return a
}

// join unites objects at every depth. Otherwise an object wins, and then the
// value that sorts last.
func join(a, b canon.Value) canon.Value {
	switch aMap, bMap := a.Kind() == canon.Map, b.Kind() == canon.Map; {
	case aMap && bMap:
		for key, value := range b.Members() {
			a = a.With(key, join(a.Get(key), value))
		}
		return a
	case aMap, !bMap && bytes.Compare(a.Canonical(), b.Canonical()) > 0:
		return a
	}
	return b
}

// joinMarks keeps the Message-IDs that sort last. A state does not tell their
// age, and every device must choose the same.
func joinMarks(a, b Mark) Mark {
	also := slices.Concat(a.Also, b.Also)
	slices.Sort(also)
	also = slices.Compact(also)
	return Mark{To: max(a.To, b.To), Also: also[max(0, len(also)-MaxAlso):], Fields: join(a.Fields, b.Fields)}
}

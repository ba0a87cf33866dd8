package state

import (
	"time"

	"unseenet-box/internal/canon"
)

// With gives s with an entry changed now. The entry keeps the fields that e does not name,
// and beats the one that it replaces, whatever the clocks said.
func (s State) With(list List, id string, e Entry, now time.Time) State {
	s = s.clone()
	if s.Lists[list] == nil {
		s.Lists[list] = map[string]Entry{}
	}
	was := s.Lists[list][id]
	e.At = max(Time(now), after(was.At))
	s.Lists[list][id] = e.withExtrasOf(was, nil)
	return s
}

// editExtras lays the Unpublished settings over merged, but for those that another device has changed since.
func (d Device) editExtras(merged, network Entry) Entry {
	for name, ours := range d.Unpublished.Fields.Members() {
		theirs := network.Fields.Get(name)
		overtaken := network.At > d.Unpublished.At && theirs.Exists() && !theirs.Equal(d.Published.Fields.Get(name))
		if overtaken || theirs.Equal(ours) {
			merged.Fields = merged.Fields.With(name, theirs)
			continue
		}
		merged = Entry{At: max(merged.At, d.Unpublished.At, after(network.At)), Fields: merged.Fields.With(name, ours)}
	}
	return merged
}

// Pending gives those of the edited settings that merged has and published lacks.
func Pending(edited canon.Value, merged, published State) canon.Value {
	for name, ours := range edited.Members() {
		if !ours.Equal(merged.Settings.Fields.Get(name)) || ours.Equal(published.Settings.Fields.Get(name)) {
			edited = edited.Without(name)
		}
	}
	return edited
}

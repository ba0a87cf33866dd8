package state

import (
	"errors"
	"fmt"
	"slices"
	"sort"
)

const (
	// MaxThreads is how many threads a state holds (UN-RFC 0044 section 4.5).
	MaxThreads = 256
	// forYou is the pseudo group of UN-RFC 0044 section 4.5, which nobody can leave.
	forYou = "for-you:"
)

// ErrTooLarge is a state that must not be written, whatever is trimmed.
var ErrTooLarge = errors.New("the state is too large for the network")

// Fit gives s less what must go for it to fit 16 KiB, in the order of UN-RFC 0044 section 5.
func (s State) Fit() (State, error) {
	cuts, excess := s.cuts(), max(0, len(s.Lists[Threads])-MaxThreads)
	cutBy := func(n int) State {
		out := s.clone()
		for _, cut := range cuts[:n] {
			cut(out)
		}
		return out
	}
	// Each cut makes it smaller, so the fewest that will do can be found by halving.
	n := excess + sort.Search(len(cuts)-excess, func(more int) bool { return cutBy(excess+more).size() <= maxSize })
	out := cutBy(n)
	if size := out.size(); size > maxSize {
		return State{}, fmt.Errorf("%w: %d octets where %d fit", ErrTooLarge, size, maxSize)
	}
	return out, nil
}

func (s State) size() int { return len(s.Value().Canonical()) }

// cuts lists everything that may be dropped, in order.
func (s State) cuts() []func(State) {
	var cuts []func(State)
	add := func(ids []string, cut func(from State, id string)) {
		for _, id := range ids {
			cuts = append(cuts, func(from State) { cut(from, id) })
		}
	}
	left := func(groups []string) []string {
		return slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return s.follows(group) || group == forYou })
	}
	cutThread := func(from State, id string) { delete(from.Lists[Threads], id) }
	cutSeen := func(from State, group string) { delete(from.Seen, group) }

	threads := oldestFirst(s.Lists[Threads], Entry.time)
	excess := max(0, len(threads)-MaxThreads)
	seen := oldestFirst(s.Seen, func(at string) string { return at })
	read := oldestFirst(s.Read, func(m Mark) string { return m.To })

	add(threads[:excess], cutThread)
	add(oldestFirst(s.Sent, Entry.time), func(from State, id string) { delete(from.Sent, id) })
	add(left(seen), cutSeen)
	add(threads[excess:], cutThread)
	add(seen, cutSeen)
	for _, group := range read { // "to" is all that is known of their age
		add(s.Read[group].Also, func(from State, _ string) {
			mark := from.Read[group]
			mark.Also = mark.Also[1:]
			from.Read[group] = mark
		})
	}
	add(left(read), func(from State, group string) { delete(from.Read, group) })
	return cuts
}

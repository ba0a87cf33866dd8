package reconcile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"slices"
	"sort"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// memorySet is a Set worked out from the text of UN-RFC 0040, for sizes that a test cannot sign.
type memorySet struct {
	items []store.Item
	// sums[i] is the sum over items[:i].
	sums []big.Int
}

func newSet(items []store.Item) *memorySet {
	s := &memorySet{items: slices.Clone(items), sums: make([]big.Int, len(items)+1)}
	slices.SortFunc(s.items, func(a, b store.Item) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	var term big.Int
	for i, item := range s.items {
		value := sha256.Sum256([]byte(item.Manifest.String()))
		hash := sha256.Sum256(append(item.Key[:], value[:]...))
		s.sums[i+1].Add(&s.sums[i], term.SetBytes(hash[:]))
	}
	return s
}

func (s *memorySet) bounds(r store.KeyRange) (from, to int) {
	first := func(key [32]byte) int {
		return sort.Search(len(s.items), func(i int) bool { return bytes.Compare(s.items[i].Key[:], key[:]) >= 0 })
	}
	if r.ToEnd {
		return first(r.Lower), len(s.items)
	}
	return first(r.Lower), first(r.Upper)
}

func (s *memorySet) KeyBound(r store.KeyRange, limit int) ([]store.Item, error) {
	from, to := s.bounds(r)
	return s.items[from:min(to, from+limit)], nil
}

func (s *memorySet) Digest(r store.KeyRange) (store.Digest, error) {
	from, to := s.bounds(r)
	sum := new(big.Int).Sub(&s.sums[to], &s.sums[from]).FillBytes(make([]byte, 40))
	return store.Digest{Count: uint64(to - from), Sum: [32]byte(sum[8:])}, nil
}

// numbered makes the items from..to-1, in some version of their manifests.
func numbered(from, to int, version byte) (items []store.Item) {
	for i := from; i < to; i++ {
		item := store.Item{Key: sha256.Sum256(binary.AppendUvarint(nil, uint64(i)))}
		item.Manifest = article.ID(item.Key[:])
		item.Manifest[19] = version
		items = append(items, item)
	}
	return items
}

func respond(set Set, request []string) (answer []string, err error) {
	var r Request
	for _, line := range request {
		if err := r.Add([]byte(line)); err != nil {
			return nil, err
		}
	}
	if err := r.Close(); err != nil {
		return nil, err
	}
	return answer, r.Answer(set, func(line string) error { answer = append(answer, line); return nil })
}

// cost is what a walk took.
type cost struct{ rounds, lines, mostOpen, mostFound int }

// walk reconciles to the end, and fails if a message passes a limit.
func walk(t testing.TB, ours, theirs Set) (all Differences, c cost) {
	t.Helper()
	for w := walkAll(ours); !w.Done(); c.rounds++ {
		found, err := w.Round(func(request []byte, use func(string) error) error {
			lines := strings.Split(strings.TrimSuffix(string(request), "\r\n"), "\r\n")
			answer, err := respond(theirs, lines)
			if len(answer) > MaxAnswerLines {
				t.Fatalf("an answer has %d lines", len(answer))
			}
			c.lines += len(lines) + len(answer)
			for i := 0; i < len(answer) && err == nil; i++ {
				err = use(answer[i])
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		c.mostOpen, c.mostFound = max(c.mostOpen, len(w.open)), max(c.mostFound, len(found.Theirs), len(found.Ours))
		all.Theirs, all.Ours = append(all.Theirs, found.Theirs...), append(all.Ours, found.Ours...)
	}
	return all, c
}

func sameIDs(t testing.TB, what string, got []article.ID, want []store.Item) {
	t.Helper()
	count := map[article.ID]int{}
	for _, id := range got {
		count[id]++
	}
	if len(got) != len(want) || slices.ContainsFunc(want, func(item store.Item) bool { return count[item.Manifest] != 1 }) {
		t.Fatalf("%s: found %d manifests, which are not the %d that differ", what, len(got), len(want))
	}
}

func walkAll(set Set) *Walk { return NewWalk(set, []store.KeyRange{{ToEnd: true}}) }

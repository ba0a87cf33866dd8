package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"
)

// The names that random operations draw from: few, so that they meet often.
var (
	groupNames = []string{"a", "b", "c", "inbox@1", "inbox@2", "state@1"}
	shortNames = []string{"w", "x", "y", "z"}
)

const idSpace = 120

// comparison keeps the first difference between a store and the model.
type comparison struct {
	*model
	now     time.Time
	visible []held
	err     error
}

func (m *model) at(now time.Time) *comparison {
	return &comparison{model: m, now: now, visible: m.visible(now)}
}

func same[T any](c *comparison, what string, want T, found bool) func(T, error) {
	return func(got T, err error) {
		switch {
		case c.err != nil || !found && errors.Is(err, ErrNotFound):
		case err != nil || !found || !reflect.DeepEqual(got, want):
			c.err = fmt.Errorf("%s:\n got %+v, %w\nwant %+v, %t", what, got, err, want, found)
		}
	}
}

func sameList[T any](c *comparison, what string, want []T) func([]T, error) {
	return func(got []T, err error) { same(c, what, append([]T{}, want...), true)(append([]T{}, got...), err) }
}

func (c *comparison) numbered(group string) (list []held) {
	for _, a := range c.visible {
		if a.Group == group && !a.Unlisted {
			list = append(list, a)
		}
	}
	slices.SortFunc(list, func(a, b held) int { return cmp.Compare(a.entry.Number, b.entry.Number) })
	return list
}

func (c *comparison) group(name string) (Group, bool) {
	manifest, ok := c.manifest(name)
	if !ok || c.lapsed(name, c.now) {
		return Group{}, false
	}
	g := Group{ID: name, Manifest: manifest.ID, Settings: *manifest.Current, High: c.high[name], Low: c.numbered(name)[0].entry.Number}
	for _, a := range c.articles {
		if a.Group == name && !a.Unlisted {
			g.Count = min(g.Count+1, g.High-g.Low+1)
		}
	}
	return g, true
}

// view compares the reads that a transaction has too.
func (c *comparison) view(v View) error {
	shown := map[Entry]bool{}
	for _, a := range c.visible {
		shown[a.entry] = true
	}
	for n := range idSpace {
		a, what := c.articles[idOf(n)], fmt.Sprint("article ", n)
		a.entry = c.entry(a, c.now)
		same(c, what+" seen", c.seen(idOf(n)), true)(v.Seen(idOf(n)), nil)
		same(c, what, Article{a.entry, a.Raw, a.Source}, shown[a.entry])(v.Article(idOf(n)))
		if shown[a.entry] || n%8 == 0 {
			same(c, what, a.entry, shown[a.entry])(v.Entry(idOf(n)))
		}
	}
	for _, name := range groupNames {
		g, ok := c.group(name)
		same(c, "group "+name, g, ok)(v.Group(name))
	}
	for _, name := range shortNames {
		var tagged []Tagged
		for _, a := range c.visible {
			for _, tag := range a.Tags {
				if tag.Name == name {
					tagged = append(tagged, Tagged{a.entry, tag.Value})
				}
			}
		}
		sameList(c, "tag "+name, tagged)(v.Tagged(name))
		var list []Fact
		for _, item := range shortNames {
			f, ok := c.facts[[2]string{name, item}]
			if ok = ok && (f.Until.IsZero() || f.Until.After(c.now)); ok {
				list = append(list, f)
			}
			same(c, "fact "+name+item, f, ok)(v.Fact(name, item))
		}
		sameList(c, "facts "+name, list)(v.Facts(name))
		b, ok := c.blobs[name]
		same(c, "blob "+name, BlobInfo{name, int64(len(b.data)), b.stored}, ok)(v.BlobInfo(name))
	}
	return c.err
}

// store compares every read of a store that is synced.
func (c *comparison) store(s *Store) error {
	same(c, "last seq", c.lastSeq, true)(s.LastSeq(), nil)
	same(c, "floors", c.floors, true)(s.Floors(), nil)
	if c.err != nil || c.view(s) != nil {
		return c.err
	}
	var groups []Group
	for _, name := range groupNames {
		var high int64 // a group without a manifest shows it only to its next article
		err := s.look(func(v *view) { high = v.group(s.groupHash(name)).high })
		same(c, "high mark of "+name, c.high[name], true)(high, err)
		c.listings(s, name)
		if g, ok := c.group(name); ok && !g.KeyBound {
			groups = append(groups, g)
		}
	}
	sameList(c, "groups", groups)(pages(func(last Group) ([]Group, error) { return s.Groups(last.ID, 2) }))
	c.arrivals(s)
	c.unseen(s)
	c.allBlobs(s)
	for _, r := range []KeyRange{{ToEnd: true}, {Lower: [32]byte{0x40, 1}, Upper: [32]byte{0xc0, 1}}} {
		items, digest := c.items(r, c.now)
		sameList(c, "items", items)(s.KeyBound(r, 10))
		if c.lastSeq%16 == 0 {
			same(c, "digest", digest, true)(s.Digest(r))
		}
	}
	stats := s.Stats()
	same(c, "counts", []int{len(c.articles), len(c.blobs)}, true)([]int{int(stats.Articles), int(stats.Blobs)}, nil)
	return c.err
}

// unseen compares what no read shows yet. Otherwise two states that a power cut may leave could pass for each other.
func (c *comparison) unseen(s *Store) {
	err := s.look(func(v *view) {
		for n := range idSpace {
			id := s.idHash(idOf(n))
			remembered, _ := v.row(historyKey(id))
			r, _, held := v.held(id)
			same(c, fmt.Sprint("history of ", n), c.history[idOf(n)].Unix(), true)(remembered.date.Unix(), nil)
			same(c, fmt.Sprint("keeping of ", n), c.articles[idOf(n)].Kept, true)(held && r.has(kept), nil)
		}
	})
	c.err = cmp.Or(c.err, err)
}

func pages[T any](next func(last T) ([]T, error)) (all []T, err error) {
	for last := *new(T); ; last = all[len(all)-1] {
		page, err := next(last)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}

func (c *comparison) listings(s *Store, group string) {
	var entries []Entry
	var rows []Overview
	var previous Entry
	for _, a := range c.numbered(group) {
		same(c, "before", previous, len(entries) > 0)(s.Before(group, a.entry.Number))
		entries, rows, previous = append(entries, a.entry), append(rows, Overview{a.entry.Number, a.Overview}), a.entry
	}
	same(c, "before the end", previous, len(entries) > 0)(s.Before(group, math.MaxInt64))
	sameList(c, "entries of "+group, entries)(pages(func(last Entry) ([]Entry, error) {
		return s.Entries(group, last.Number+1, math.MaxInt64, 7)
	}))
	sameList(c, "overviews of "+group, rows)(s.Overviews(group, 0, math.MaxInt64, math.MaxInt))
	if len(rows) > 2 {
		sameList(c, "inner overviews", rows[1:len(rows)-1])(s.Overviews(group, rows[1].Number, previous.Number-1, math.MaxInt))
	}
}

func (c *comparison) arrivals(s *Store) {
	var entries []Entry
	for _, a := range c.visible {
		entries = append(entries, a.entry)
	}
	sameList(c, "arrivals", entries)(pages(func(last Entry) ([]Entry, error) { return s.Arrivals(last.Seq, 9) }))
	for _, since := range []time.Time{c.now, c.now.Add(-3 * day)} {
		want := c.lastSeq
		for _, a := range c.articles {
			if !a.entry.Received.Before(since) {
				want = min(want, a.entry.Seq-1)
			}
		}
		got, err := s.SeqBefore(since)
		same(c, "seq before", true, true)(got <= want, err)
	}
}

func (c *comparison) allBlobs(s *Store) {
	infos, err := pages(func(last BlobInfo) ([]BlobInfo, error) { return s.Blobs(last.Name, 2) })
	var names []string
	for _, info := range infos {
		names = append(names, info.Name)
		same(c, "blob "+info.Name, c.blobs[info.Name].data, true)(s.Blob(info.Name))
	}
	slices.Sort(names)
	sameList(c, "blobs", slices.Sorted(maps.Keys(c.blobs)))(names, err)
}

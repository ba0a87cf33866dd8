package store

import (
	"slices"
	"sync"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/seal"
)

const cachedOutlines = 1024

// outline is the part of a Group that takes work to find. It is cached, since Group is asked
// for with every article, and stays true while a group only gains articles at its end.
type outline struct {
	name, title string
	manifest    article.ID
	low         int64
	first       listing // of low, synced or not; zero if that has gone, and low is only where to start looking
	oldest      int64   // the window that it was found with
}

func (v *view) outline(h seal.Hash, g *groupState) (outline, bool) {
	oldest := v.oldest(g)
	touched := slices.Contains(v.stirred, h) || slices.ContainsFunc(v.thinned, func(p place) bool { return p.group == h })
	o, ok := v.s.outlines.Get(h)
	switch {
	case !ok || touched || oldest < o.oldest:
		r, held := v.articleRow(g.manifest)
		if !held {
			return outline{}, false
		}
		var f front
		f, ok = v.front(&r)
		o = outline{name: f.group, title: f.title, manifest: f.id, low: 1}
	case o.first.seq != 0 && v.shows(o.first, g, oldest):
		return o, true
	}
	all := *v
	all.tx, o.oldest = true, oldest
	o.low, o.first = all.lowest(h, g, o.low, g.high)
	if v.err = all.err; ok && v.err == nil && !touched && o.first.seq <= v.s.written.lastSeq {
		v.s.outlines.Add(h, o)
	}
	return o, ok
}

// lowest is the first visible number from one up to high, or else high+1.
func (v *view) lowest(h seal.Hash, g *groupState, from, high int64) (low int64, first listing) {
	low = high + 1
	v.listed(h, g, from, high, func(number int64, l listing) bool {
		low, first = number, l
		return false
	})
	return low, first
}

// describe gives a group as callers see it.
func (v *view) describe(h seal.Hash) (Group, bool) {
	g := v.group(h)
	if g.manifest == 0 || g.terms.lapsed(v.now) {
		return Group{}, false
	}
	o, ok := v.outline(h, &g)
	group := Group{ID: o.name, Manifest: o.manifest, Low: o.low, High: g.high, Count: g.count, Settings: Settings{
		Title: o.title, Retention: g.terms.retention, Expires: g.terms.expires, Local: g.terms.local, KeyBound: g.terms.keyBound,
		NoArchive: g.terms.fleeting, Private: g.terms.private,
	}}
	if rises := v.s.rises[h]; len(rises) > 0 && !v.tx {
		group.High, group.Count = min(g.high, rises[0].high), min(g.count, rises[0].count)
		if o.first.seq > v.s.synced.lastSeq {
			group.Low, _ = v.lowest(h, &g, o.low, group.High)
		}
	}
	group.Count = min(group.Count, group.High-group.Low+1)
	return group, ok
}

// directory holds the ordinary groups' IDs in order, which the index cannot:
// it has only their hashes. It is read from the manifests when first needed.
type directory struct {
	sync.Mutex
	names map[seal.Hash]string
	ids   []string // nil when groups have come or gone
}

func (d *directory) sorted(v *view) []string {
	d.Lock()
	defer d.Unlock()
	if d.ids != nil {
		return d.ids
	}
	names, ids, whole := map[seal.Hash]string{}, []string{}, true
	v.scan(ordinary, ordinary, func(key, _ []byte) bool {
		h := seal.Hash(key[len(ordinary):])
		name, ok := d.names[h]
		if !ok {
			var e Entry
			e, ok = v.entryAt(v.group(h).manifest)
			name = e.Group
		}
		if whole = whole && ok; ok {
			names[h], ids = name, append(ids, name)
		}
		return true
	})
	slices.Sort(ids)
	if v.err == nil && whole {
		d.names, d.ids = names, ids
	}
	return ids
}

// Groups returns the ordinary groups whose IDs sort after after, in order.
func (s *Store) Groups(after string, limit int) ([]Group, error) {
	return collect(s.reads, func(v *view) (list []Group) {
		ids := s.directory.sorted(v)
		i, _ := slices.BinarySearch(ids, after+"\x00")
		for ; i < len(ids) && len(list) < limit; i++ {
			if g, ok := v.describe(s.groupHash(ids[i])); ok {
				list = append(list, g)
			}
		}
		return list
	})
}

package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"math/big"
	"slices"
	"time"

	"unseenet-box/internal/article"
)

// model is the store's contract, with no thought for disks or speed.
type model struct {
	articles map[article.ID]held
	history  map[article.ID]time.Time
	high     map[string]int64
	facts    map[[2]string]Fact
	blobs    map[string]blob
	lastSeq  uint64
	archive  bool
	floors   Floors
}

type held struct {
	New
	entry Entry
}

type blob struct {
	data   []byte
	stored time.Time
}

func newModel() *model {
	return &model{
		articles: map[article.ID]held{}, history: map[article.ID]time.Time{}, high: map[string]int64{},
		facts: map[[2]string]Fact{}, blobs: map[string]blob{},
	}
}

func (m *model) clone() *model {
	return &model{maps.Clone(m.articles), maps.Clone(m.history), maps.Clone(m.high), maps.Clone(m.facts), maps.Clone(m.blobs), m.lastSeq, m.archive, m.floors}
}

func (m *model) manifest(group string) (held, bool) {
	for _, a := range m.articles {
		if a.Current != nil && a.Group == group {
			return a, true
		}
	}
	return held{}, false
}

func (m *model) seen(id article.ID) bool {
	_, isHeld := m.articles[id]
	_, remembered := m.history[id]
	return isHeld || remembered
}

func (m *model) lapsed(group string, now time.Time) bool {
	manifest, ok := m.manifest(group)
	return ok && !manifest.Current.Expires.IsZero() && !manifest.Current.Expires.After(now)
}

func (m *model) overdue(a held, now time.Time) bool {
	if !m.past(a, now) {
		return false
	}
	manifest, _ := m.manifest(a.Group)
	return !m.archive || a.NoArchive || manifest.Current.NoArchive
}

// entry is what a read says of an article now.
func (m *model) entry(a held, now time.Time) Entry {
	a.entry.Archived = m.archive && m.past(a, now)
	return a.entry
}

func (m *model) past(a held, now time.Time) bool {
	manifest, ok := m.manifest(a.Group)
	if !ok || a.Kept || a.Unlisted || a.Current != nil {
		return false
	}
	window := min(manifest.Current.Retention, retention)
	return now.Sub(a.Date) > window
}

// visible is in order of arrival.
func (m *model) visible(now time.Time) (list []held) {
	for _, a := range m.articles {
		if a.Unlisted || !m.lapsed(a.Group, now) && !m.overdue(a, now) {
			a.entry = m.entry(a, now)
			list = append(list, a)
		}
	}
	slices.SortFunc(list, func(a, b held) int { return cmp.Compare(a.entry.Seq, b.entry.Seq) })
	return list
}

func (m *model) add(a New, now time.Time) Entry {
	m.lastSeq++
	e := Entry{ID: a.ID, Group: a.Group, Seq: m.lastSeq, Date: a.Date, Received: cmp.Or(a.Received, now)}
	if !a.Unlisted {
		e.Number = cmp.Or(a.Number, m.high[a.Group]+1)
		m.high[a.Group] = max(m.high[a.Group], e.Number)
	}
	if old, ok := m.manifest(a.Group); ok && a.Current != nil {
		old.Current = nil
		m.articles[old.ID] = old
	}
	m.articles[a.ID] = held{a, e}
	return m.entry(held{a, e}, now)
}

func (m *model) remember(id article.ID, at time.Time) {
	if at.After(m.history[id]) {
		m.history[id] = at
	}
}

func (m *model) delete(id article.ID, now time.Time) {
	if _, ok := m.articles[id]; ok {
		delete(m.articles, id)
		m.remember(id, now)
	}
}

func (m *model) setKept(id article.ID, keep bool) {
	if a, ok := m.articles[id]; ok {
		a.Kept = keep
		m.articles[id] = a
	}
}

func (m *model) removeGroup(group string) {
	if manifest, ok := m.manifest(group); ok && manifest.Current.KeyBound {
		delete(m.high, group)
	}
	maps.DeleteFunc(m.articles, func(_ article.ID, a held) bool { return a.Group == group && !a.Unlisted })
	maps.DeleteFunc(m.facts, func(_ [2]string, f Fact) bool { return f.Group == group })
}

// expire returns the articles that have expired, in order of arrival.
func (m *model) expire(now time.Time) (expired []Entry) {
	for _, group := range groupNames {
		if m.lapsed(group, now.Add(-29*day)) {
			m.removeGroup(group)
		}
	}
	for id, a := range m.articles {
		if m.overdue(a, now) {
			expired = append(expired, m.entry(a, now))
			delete(m.articles, id)
			m.remember(id, a.entry.Received)
			m.remember(id, a.Date)
		}
	}
	maps.DeleteFunc(m.history, func(_ article.ID, at time.Time) bool { return now.Sub(at) > retention+2*day })
	maps.DeleteFunc(m.facts, func(_ [2]string, f Fact) bool { return !f.Until.IsZero() && !f.Until.After(now) })
	slices.SortFunc(expired, func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return expired
}

// sheddable lists what MakeRoom may give up, in its order.
func (m *model) sheddable(now time.Time, p Shedding) (list []held) {
	for _, a := range m.articles {
		manifest, ok := m.manifest(a.Group)
		if !ok || a.Kept || a.Unlisted || a.Current != nil || manifest.Current.Local || now.Sub(a.Date) <= p.Recent {
			continue
		}
		if m.past(a, now) || !a.Spared && !slices.Contains(p.Spared, a.Group) {
			list = append(list, a)
		}
	}
	slices.SortFunc(list, func(a, b held) int { return cmp.Or(a.Date.Compare(b.Date), cmp.Compare(a.entry.Seq, b.entry.Seq)) })
	return list
}

func (m *model) items(r KeyRange, now time.Time) (list []Item, digest Digest) {
	sum := new(big.Int)
	for _, a := range m.articles {
		key := sha256.Sum256([]byte(a.Group))
		if a.Current == nil || !a.Current.KeyBound || a.Current.Local || reached(a.Current.Expires, now) ||
			bytes.Compare(key[:], r.Lower[:]) < 0 || !r.ToEnd && bytes.Compare(key[:], r.Upper[:]) >= 0 {
			continue
		}
		list = append(list, Item{key, a.ID})
		value := sha256.Sum256([]byte(a.ID.String()))
		both := sha256.Sum256(append(key[:], value[:]...))
		sum.Add(sum, new(big.Int).SetBytes(both[:]))
	}
	slices.SortFunc(list, func(a, b Item) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	sum.Mod(sum, new(big.Int).Lsh(big.NewInt(1), 256)).FillBytes(digest.Sum[:])
	digest.Count = uint64(len(list))
	return list, digest
}

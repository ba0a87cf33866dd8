package store

import (
	"math"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/codec"
)

// Reads by number or by order show only synced articles, so that a power cut never
// makes a number or a Seq that somebody saw mean another article.

// The cache of overview rows holds about 2 MiB of typical ones, and never over 6 MiB.
const (
	cachedOverviews   = 5000
	maxCachedOverview = 1024
)

// Entries returns a group's articles with from <= Number <= to, ascending.
func (s *Store) Entries(group string, from, to int64, limit int) ([]Entry, error) {
	h := s.groupHash(group)
	return collect(s.reads, func(v *view) (list []Entry) {
		g := v.group(h)
		v.listed(h, &g, from, to, func(_ int64, l listing) bool {
			if len(list) >= limit {
				return false
			}
			if e, ok := v.entryAt(l.seq); ok {
				list = append(list, e)
			}
			return true
		})
		return list
	})
}

func (v *view) entryAt(seq uint64) (Entry, bool) {
	if r, ok := v.articleRow(seq); ok {
		return v.entry(&r)
	}
	return Entry{}, false
}

// Before returns the nearest article below a number.
func (s *Store) Before(group string, number int64) (Entry, error) {
	h := s.groupHash(group)
	return find(s.reads, func(v *view) (Entry, bool) {
		g := v.group(h)
		// Scans only go up, so look at ever longer stretches below.
		for to, span := min(max(number, 1)-1, g.high), int64(16); to > 0; {
			from, nearest, seq := to-span, int64(0), uint64(0)
			v.listed(h, &g, from, to, func(n int64, l listing) bool {
				nearest, seq = n, l.seq
				return true
			})
			if seq == 0 {
				to, span = from-1, min(span, math.MaxInt64/8)*4
			} else if e, ok := v.entryAt(seq); ok {
				return e, true
			} else {
				to = nearest - 1
			}
		}
		return Entry{}, false
	})
}

// Overviews is Entries for the rows of the overview.
func (s *Store) Overviews(group string, from, to int64, limit int) ([]Overview, error) {
	h := s.groupHash(group)
	return collect(s.reads, func(v *view) []Overview {
		g := v.group(h)
		list := make([]Overview, 0, max(0, min(int64(limit), g.count, min(to, g.high)-max(from, 1)+1, 1024)))
		v.listed(h, &g, from, to, func(number int64, l listing) bool {
			if len(list) >= limit {
				return false
			}
			if text, ok := v.overview(l.seq); ok {
				list = append(list, Overview{Number: number, Text: text})
			}
			return true
		})
		return list
	})
}

func (v *view) overview(seq uint64) ([]byte, bool) {
	if text, ok := v.s.overviews.Get(seq); ok {
		return text, true
	}
	r, ok := v.articleRow(seq)
	if !ok {
		return nil, false
	}
	f, ok := v.front(&r)
	if ok && len(f.overview) <= maxCachedOverview {
		v.s.overviews.Add(seq, slices.Clip(slices.Clone(f.overview)))
	}
	return f.overview, ok
}

// Arrivals returns the articles with a Seq above after, ascending; fewer than limit only at the end.
func (s *Store) Arrivals(after uint64, limit int) (list []Entry, err error) {
	for more := true; more && len(list) < limit; {
		var part []Entry
		var last uint64
		if err := s.run(func(v *view) { part, last, more = v.arrivals(after, limit-len(list)) }); err != nil {
			return nil, err
		}
		list, after = append(list, part...), last
	}
	return list, nil
}

// arrivals stops early, so that a long run of invisible articles does not hold the lock.
func (v *view) arrivals(after uint64, limit int) (list []Entry, last uint64, more bool) {
	looked := 0
	v.rows(articles, articleKey(after)+"\x00", func(r *row) bool {
		if last = r.seq(); last > v.s.synced.lastSeq {
			return false
		}
		if g := v.groupOf(r); v.visible(r, &g) {
			if e, ok := v.arrived(r); ok {
				list = append(list, e)
			}
		}
		looked++
		more = looked == rowsPerLook
		return !more && len(list) < limit
	})
	return list, last, more
}

// recent has the names of the last articles to arrive, at their Seq modulo its length. Every
// peer's queue asks for them after each sync, and need not have their records opened.
type recent [1024]arrival

type arrival struct {
	seq   uint64
	id    article.ID
	group string
}

// noteArrivals needs the lock for writing.
func (s *Store) noteArrivals(added []arrival) {
	for _, a := range added {
		if s.recent == nil {
			s.recent = &recent{}
		}
		a.group = strings.Clone(a.group) // it may be part of the whole article
		s.recent[a.seq%uint64(len(s.recent))] = a
	}
}

func (v *view) arrived(r *row) (Entry, bool) {
	if v.s.recent != nil {
		if a := &v.s.recent[r.seq()%uint64(len(v.s.recent))]; a.seq == r.seq() {
			return v.entryOf(r, &front{id: a.id, group: a.group}), true
		}
	}
	return v.entry(r)
}

// SeqBefore returns an after for Arrivals that misses nothing received at or after t,
// even if the clock has been stepped.
func (s *Store) SeqBefore(t time.Time) (seq uint64, err error) {
	err = s.run(func(v *view) {
		first := s.synced.lastSeq + 1
		v.scan(arrivals, arrivals, func(key, value []byte) bool {
			in, block := codec.Read(value), lastNumber(key)
			if _, latest := in.Int(), in.Int(); latest < t.Unix() {
				return true
			}
			found := false
			v.rows(articles, articleKey(block*arrivalBlock), func(r *row) bool {
				if found = r.received >= t.Unix(); found {
					first = min(first, r.seq())
				}
				return !found && r.seq()/arrivalBlock == block
			})
			return !found
		})
		seq = first - 1
	})
	return seq, err
}

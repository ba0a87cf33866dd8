package store

import (
	"cmp"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/index"
)

// reads gives *Store and *Tx the methods of View.
type reads struct {
	s  *Store
	tx *Tx // nil on a *Store
}

// run may call fn a second time, after the index has been rebuilt.
func (r reads) run(fn func(*view)) error {
	if r.tx != nil {
		return r.tx.look(fn)
	}
	err := r.s.look(fn)
	if r.s.tend(); errors.Is(err, index.ErrDamaged) { // the background may have been the one to rebuild it
		return r.s.look(fn)
	}
	return err
}

func (s *Store) look(fn func(*view)) error {
	v := view{s: s, now: s.now()}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.broken.Load() {
		return index.ErrDamaged
	}
	return s.notice(v.look(nil, fn))
}

// find runs a read that gives one thing or nothing.
func find[T Entry | Article | Group | Fact | BlobInfo | []byte](r reads, fn func(*view) (T, bool)) (T, error) {
	var found, nothing T
	var ok bool
	if err := r.run(func(v *view) { found, ok = fn(v) }); err != nil {
		return nothing, err
	}
	if !ok {
		return nothing, ErrNotFound
	}
	return found, nil
}

// collect runs a read that gives a list.
func collect[T Entry | Tagged | Group | Fact | BlobInfo | Overview | Item](r reads, fn func(*view) []T) ([]T, error) {
	var list []T
	if err := r.run(func(v *view) { list = fn(v) }); err != nil {
		return nil, err
	}
	return list, nil
}

// Seen reports whether an article is held, visible or not, or is in the history.
func (r reads) Seen(id article.ID) (seen bool) {
	h := r.s.idHash(id)
	err := r.run(func(v *view) {
		_, _, held := v.held(h)
		seen = held || v.get(historyKey(h)) != nil
	})
	return seen && err == nil
}

func (v *view) byID(id article.ID) (row, bool) {
	r, g, ok := v.held(v.s.idHash(id))
	return r, ok && v.visible(&r, &g)
}

// Entry describes an article.
func (r reads) Entry(id article.ID) (Entry, error) {
	return find(r, func(v *view) (Entry, bool) {
		if row, ok := v.byID(id); ok {
			return v.entry(&row)
		}
		return Entry{}, false
	})
}

// Article returns an article.
func (r reads) Article(id article.ID) (Article, error) {
	return find(r, func(v *view) (Article, bool) {
		if row, ok := v.byID(id); ok {
			return v.article(&row)
		}
		return Article{}, false
	})
}

// Raw is only an Article's Raw and Number, for a caller that reads many. The octets lie in
// room, which grows as needed, and are valid until room is used again.
func (s *Store) Raw(room *[]byte, id article.ID) (raw []byte, number int64, err error) {
	raw, err = find(s.reads, func(v *view) ([]byte, bool) {
		if row, ok := v.byID(id); ok {
			number = row.number
			return v.back(&row, room)
		}
		return nil, false
	})
	return raw, number, err
}

// Group describes a group. On a *Store its numbers cover only synced articles.
func (r reads) Group(id string) (Group, error) {
	return find(r, func(v *view) (Group, bool) { return v.describe(r.s.groupHash(id)) })
}

// Tagged returns the articles that have a tag, in order of arrival.
func (r reads) Tagged(name string) ([]Tagged, error) {
	prefix := hashed(tags, r.s.tagHash(name))
	return collect(r, func(v *view) (list []Tagged) {
		v.scan(prefix, prefix, func(key, _ []byte) (ok bool) {
			list, ok = v.appendTagged(list, name, lastNumber(key))
			return ok
		})
		return list
	})
}

// LastTagged is Tagged for a name that strangers can flood. It reads only the last limit to have arrived.
func (s *Store) LastTagged(name string, limit int) ([]Tagged, error) {
	prefix := hashed(tags, s.tagHash(name))
	return collect(s.reads, func(v *view) (list []Tagged) {
		var last []uint64
		v.scan(prefix, prefix, func(key, _ []byte) bool {
			last = append(last[max(0, len(last)+1-limit):], lastNumber(key))
			return true
		})
		for _, seq := range last {
			list, _ = v.appendTagged(list, name, seq)
		}
		return list
	})
}

func (v *view) appendTagged(list []Tagged, name string, seq uint64) (_ []Tagged, found bool) {
	row, ok := v.articleRow(seq)
	if g := v.groupOf(&row); !ok || !v.visible(&row, &g) {
		return list, ok
	}
	f, _ := v.front(&row)
	for _, tag := range f.tags {
		if tag.Name == name {
			list = append(list, Tagged{Entry: v.entryOf(&row, &f), Value: tag.Value})
		}
	}
	return list, true
}

// Fact returns one fact.
func (r reads) Fact(subject, item string) (Fact, error) {
	return find(r, func(v *view) (Fact, bool) {
		if row, ok := v.row(r.s.factKey(subject, item)); ok {
			return v.fact(&row)
		}
		return Fact{}, false
	})
}

// Facts returns a subject's facts, sorted by Item.
func (r reads) Facts(subject string) ([]Fact, error) {
	prefix := r.s.factPrefix(subject)
	list, err := collect(r, func(v *view) (list []Fact) {
		v.rows(prefix, prefix, func(row *row) bool {
			if f, ok := v.fact(row); ok {
				list = append(list, f)
			}
			return true
		})
		return list
	})
	slices.SortFunc(list, func(a, b Fact) int { return cmp.Compare(a.Item, b.Item) })
	return list, err
}

// BlobInfo describes a blob.
func (r reads) BlobInfo(name string) (BlobInfo, error) {
	return find(r, func(v *view) (BlobInfo, bool) {
		if row, ok := v.row(r.s.blobKey(name)); ok {
			return v.blobInfo(&row)
		}
		return BlobInfo{}, false
	})
}

// Blob returns a blob's octets.
func (s *Store) Blob(name string) ([]byte, error) {
	return find(s.reads, func(v *view) (data []byte, ok bool) {
		if row, held := v.row(s.blobKey(name)); held {
			_, data, ok = v.open(&row, row.size)
		}
		return data, ok
	})
}

// Blobs lists blobs in a stable order. after is the last Name of the page before, or "".
func (s *Store) Blobs(after string, limit int) ([]BlobInfo, error) {
	from := blobs
	if after != "" {
		from = s.blobKey(after) + "\x00"
	}
	return collect(s.reads, func(v *view) (list []BlobInfo) {
		v.rows(blobs, from, func(r *row) bool {
			if len(list) >= limit {
				return false
			}
			if info, ok := v.blobInfo(r); ok {
				list = append(list, info)
			}
			return true
		})
		return list
	})
}

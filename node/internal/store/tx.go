package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

const (
	maxRaw    = 128 << 10 // also of an overview row
	maxValue  = 1 << 20   // of a fact, and of an article's tags together
	maxBlob   = 4 << 20
	maxName   = 128 << 10 // names come out of articles
	maxNumber = math.MaxInt64 / 2
)

// Tx is one transaction. It is valid only inside the function that it was given to.
// A method that fails has changed nothing.
type Tx struct {
	reads
	effect   effect // of ops[:applied], for the transaction's own reads
	applied  int
	ops      []op
	counters counters
	need     seglog.Need
	class    seglog.Class
	heaviest uint32 // size of the record that has decided the class
	added    []arrival
	spared   bool // it withdraws an article, or adds one that is not given up for room
}

// look runs fn on the index as the transaction has left it.
func (tx *Tx) look(fn func(*view)) error {
	e := &tx.effect
	tx.s.mu.RLock()
	defer tx.s.mu.RUnlock()
	if e.err == nil {
		e.err = tx.s.notice(e.look(&e.batch, func(v *view) {
			tx.catchUp()
			fn(v)
		}))
	}
	return e.err
}

func (tx *Tx) catchUp() {
	for ; tx.applied < len(tx.ops); tx.applied++ {
		tx.effect.apply(&tx.ops[tx.applied])
	}
}

// note records what has become of a record.
func (tx *Tx) note(verb verb, r *row) {
	tx.ops = append(tx.ops, op{verb, row{key: r.key, at: r.at, size: r.size, flags: r.flags}})
}

// put records a row whose octets are those from start to the end of the data.
func (tx *Tx) put(r row, start int) {
	r.at, r.size = seglog.Position{Offset: uint32(start)}, uint32(len(tx.effect.data)-start)
	if r.size > tx.heaviest {
		tx.class, tx.heaviest = r.class(), r.size
	}
	tx.ops = append(tx.ops, op{put, r})
}

// write adds a record, in place of any under the same key. One without parts takes
// an octet all the same, so that it has a place that notes can name.
func (tx *Tx) write(v *view, r row, parts ...[]byte) {
	if !r.in(articles) { // whose keys are always new
		if old, ok := v.row(r.key); ok {
			tx.bury(&old, old.secret())
		}
	}
	start := len(v.data)
	for i, part := range parts {
		if v.data = tx.s.keys.Seal(v.data, part, partContext(r.key, byte(i))); i == 0 {
			r.front = uint32(len(v.data) - start)
		}
	}
	if len(parts) == 0 {
		v.data = append(v.data, 0)
	} else if r.secret() {
		tx.need = seglog.Adding
	} else {
		tx.need = max(tx.need, seglog.Noting)
	}
	tx.put(r, start)
}

func (tx *Tx) bury(r *row, overwrite bool) {
	if overwrite {
		tx.note(withdraw, r)
	} else {
		tx.note(kill, r)
	}
}

// remove ends a record. If that is its group's highest article, a mark takes over the number.
func (tx *Tx) remove(v *view, r *row, overwrite bool) {
	if g := v.groupOf(r); r.in(articles) && r.has(grouped) && r.era == g.era && r.number == g.high {
		tx.mark(v, r.group, g.era, g.high)
	}
	tx.bury(r, overwrite)
}

func (tx *Tx) mark(v *view, group seal.Hash, era uint32, high int64) {
	tx.write(v, row{key: hashed(marks, group), flags: grouped, group: group, era: era, number: high})
}

func (tx *Tx) remember(v *view, id seal.Hash, at time.Time) {
	if old, ok := v.row(historyKey(id)); !ok || old.date.Unix() < at.Unix() {
		tx.write(v, row{key: historyKey(id), date: time.Unix(at.Unix(), 0)})
	}
}

func within(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%s has %d octets, and the store takes at most %d", what, size, limit)
	}
	return nil
}

func checkNumber(number int64) error {
	if number < 0 || number > maxNumber {
		return fmt.Errorf("article number %d is not between 1 and %d", number, int64(maxNumber))
	}
	return nil
}

func (a *New) check() error {
	size := 0
	for _, tag := range a.Tags {
		size += len(tag.Name) + len(tag.Value) + seal.HashSize
	}
	names := len(a.Group) + len(a.Source)
	if a.Current != nil {
		if names += len(a.Current.Title); a.Unlisted {
			return errors.New("an unlisted article cannot be a current manifest")
		}
	}
	return errors.Join(within("the article", len(a.Raw), maxRaw), within("its overview", len(a.Overview), maxRaw),
		within("its list of tags", size, maxValue), within("its group, source and title", names, maxName), checkNumber(a.Number))
}

// Add stores an article that is not held yet.
func (tx *Tx) Add(a New) (entry Entry, err error) {
	if err := a.check(); err != nil {
		return Entry{}, err
	}
	if failed := tx.look(func(v *view) { entry, err = tx.add(v, &a) }); failed != nil {
		return Entry{}, failed
	}
	return entry, err
}

func (tx *Tx) add(v *view, a *New) (Entry, error) {
	r := row{key: articleKey(tx.counters.lastSeq + 1), id: tx.s.idHash(a.ID), date: time.Unix(a.Date.Unix(), 0).UTC(), received: a.Received.Unix()}
	f := front{id: a.ID, group: a.Group, source: a.Source, overview: a.Overview, tags: a.Tags}
	if _, _, held := v.held(r.id); held {
		return Entry{}, fmt.Errorf("article %s is already held", a.ID)
	}
	if a.Received.IsZero() {
		r.received = v.now.Unix()
	}
	r.flags = kept.when(a.Kept) | fleeting.when(a.NoArchive) | spared.when(a.Spared)
	for _, tag := range a.Tags {
		r.tags = append(r.tags, tx.s.tagHash(tag.Name))
	}
	var g groupState
	if !a.Unlisted {
		r.flags, r.group = r.flags|grouped, tx.s.groupHash(a.Group)
		g = v.group(r.group)
		if r.era, r.number = g.era, a.Number; r.number == 0 {
			r.number = g.high + 1
		} else if v.get(numberKey(r.group, r.era, r.number)) != nil {
			return Entry{}, fmt.Errorf("article %s cannot have number %d, which is another's", a.ID, r.number)
		}
	}
	if c := a.Current; c != nil {
		r.flags, f.title = r.flags|current, c.Title
		r.terms = terms{retention: c.Retention, expires: c.Expires, local: c.Local, keyBound: c.KeyBound, fleeting: c.NoArchive, private: c.Private}
		r.item = Item{Key: sha256.Sum256([]byte(a.Group)), Manifest: a.ID}
		if old, ok := v.manifest(&g); ok {
			old.flags &^= current
			tx.note(reflag, &old)
		}
	}
	tx.spared = tx.spared || r.has(kept|current|spared) || g.terms.local || a.Unlisted
	tx.counters.lastSeq++
	tx.added = append(tx.added, arrival{r.seq(), a.ID, a.Group})
	tx.write(v, r, f.encode(), a.Raw)
	return v.entryOf(&r, &f), nil
}

// Delete withdraws an article, if it is held. It stays in the history, and Expire overwrites it.
func (tx *Tx) Delete(id article.ID) error {
	return tx.look(func(v *view) {
		if r, _, ok := v.held(tx.s.idHash(id)); ok {
			tx.spared = true
			tx.remove(v, &r, true)
			tx.remember(v, r.id, v.now)
		}
	})
}

// Remember puts an ID in the history, as of a time.
func (tx *Tx) Remember(id article.ID, at time.Time) error {
	return tx.look(func(v *view) { tx.remember(v, tx.s.idHash(id), at) })
}

// SetKept exempts a held article from retention, even one past its window, or ends that.
func (tx *Tx) SetKept(id article.ID, keep bool) error {
	return tx.look(func(v *view) {
		if r, _, ok := v.held(tx.s.idHash(id)); ok && r.has(kept) != keep {
			r.flags ^= kept
			tx.note(reflag, &r)
		}
	})
}

// Lapsed returns the manifest of a group that has expired and is not yet removed.
func (tx *Tx) Lapsed(group string) (Article, error) {
	return find(tx.reads, func(v *view) (Article, bool) {
		if g := v.group(tx.s.groupHash(group)); g.terms.lapsed(v.now) {
			if r, ok := v.articleRow(g.manifest); ok {
				return v.article(&r)
			}
		}
		return Article{}, false
	})
}

// RemoveGroup removes a group with its facts and its articles, which do not stay in the history.
// An ordinary group's high mark stays. It only begins a new era; Expire clears the old one away.
func (tx *Tx) RemoveGroup(group string) error {
	return tx.look(func(v *view) { tx.removeGroup(v, tx.s.groupHash(group)) })
}

func (tx *Tx) removeGroup(v *view, h seal.Hash) {
	g := v.group(h)
	if g.rows == 0 {
		return
	}
	if manifest, ok := v.manifest(&g); ok {
		tx.bury(&manifest, true)
	}
	if g.terms.keyBound {
		g.high = 0
	}
	tx.mark(v, h, g.era+1, g.high)
}

// RaiseHigh makes sure that a group's next number is above high.
func (tx *Tx) RaiseHigh(group string, high int64) error {
	if err := checkNumber(high); err != nil {
		return err
	}
	return tx.look(func(v *view) {
		h := tx.s.groupHash(group)
		if g := v.group(h); high > g.high {
			tx.mark(v, h, g.era, high)
		}
	})
}

// PutFact stores a fact, in place of any with the same subject and item.
func (tx *Tx) PutFact(f Fact) error {
	names := len(f.Subject) + len(f.Item) + len(f.Group)
	if err := errors.Join(within("the fact", len(f.Value), maxValue), within("its subject, item and group", names, maxName)); err != nil {
		return err
	}
	return tx.look(func(v *view) {
		r := row{key: tx.s.factKey(f.Subject, f.Item), date: f.Until}
		if f.Group != "" {
			r.flags, r.group = grouped, tx.s.groupHash(f.Group)
			r.era = v.group(r.group).era
		}
		tx.write(v, r, encodeFact(f))
	})
}

// DeleteFact removes a fact, if there is one.
func (tx *Tx) DeleteFact(subject, item string) error { return tx.delete(tx.s.factKey(subject, item)) }

// PutBlob stores a blob, in place of any of that name.
func (tx *Tx) PutBlob(name string, data []byte, stored time.Time) error {
	if err := errors.Join(within("the blob", len(data), maxBlob), within("its name", len(name), maxName)); err != nil {
		return err
	}
	return tx.look(func(v *view) {
		tx.write(v, row{key: tx.s.blobKey(name), number: int64(len(data)), date: stored}, []byte(name), data)
	})
}

// DeleteBlob removes a blob, if there is one. Expire overwrites it.
func (tx *Tx) DeleteBlob(name string) error { return tx.delete(tx.s.blobKey(name)) }

func (tx *Tx) delete(key string) error {
	return tx.look(func(v *view) {
		if r, ok := v.row(key); ok {
			tx.bury(&r, r.secret())
		}
	})
}

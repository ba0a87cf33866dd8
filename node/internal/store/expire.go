package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seglog"
)

const (
	historyMargin = 2 * 24 * time.Hour  // UN-RFC 0005 section 5.4
	lapsedGrace   = 29 * 24 * time.Hour // UN-RFC 0029 section 5 allows 30 days

	rowsPerLook = 1024
	rowsPerTx   = 128
)

// Expire removes what is past its window, old history and facts, and groups 29 days past
// Expires; overwrites what was withdrawn; and cleans segments. each, which may be nil, is
// called for every article that expires, inside the transaction that removes it; after
// ErrFull it may be called for one again. With nothing to do, nothing is written.
// While the clock is not believed, nothing is removed for its age.
func (s *Store) Expire(ctx context.Context, each func(*Tx, Entry) error) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if err := s.look(func(*view) {}); errors.Is(err, errClosed) {
		return err
	}
	x := expiry{s: s, ctx: ctx, each: each}
	err := x.run()
	if errors.Is(err, index.ErrDamaged) && s.mend() == nil {
		err = x.run()
	}
	return errors.Join(err, s.Sync())
}

type expiry struct {
	s     *Store
	ctx   context.Context
	each  func(*Tx, Entry) error
	again bool // a group was removed, and with it articles that the scan had passed
}

func (x *expiry) run() error {
	var err error
	for x.again = true; x.again && err == nil; {
		x.again = false
		err = x.s.sweep(x.ctx, articles, due, x.remove)
	}
	for _, table := range []string{facts, ids, marks} {
		err = cmp.Or(err, x.s.sweep(x.ctx, table, due, x.remove))
	}
	// What was withdrawn is overwritten even if the rest has failed.
	return cmp.Or(err, x.s.wipe(), x.s.clean(x.ctx))
}

// due reports whether Expire has work with a row.
func due(v *view, r *row) bool {
	if r.has(current) {
		return r.terms.lapsed(v.now.Add(-lapsedGrace)) && v.s.believed()
	}
	g := v.groupOf(r)
	switch {
	case r.era != g.era:
		return true
	case r.in(articles):
		return v.overdue(r, &g) && v.s.believed()
	case r.in(facts):
		return reached(r.date, v.now) && v.s.believed()
	case r.in(ids):
		return v.forgotten(r.date) && v.s.believed()
	}
	return r.number == 0 && g.rows == 1 // a mark with nothing left to guard
}

// forgotten reports whether the history has no more need of what was seen at a time.
func (v *view) forgotten(at time.Time) bool {
	return v.now.After(at.Add(max(v.s.retention, 0)).Add(historyMargin))
}

func (x *expiry) remove(keys []string) error {
	err := x.transact(keys)
	if errors.Is(err, ErrFull) {
		if err = x.s.clean(x.ctx); err == nil {
			err = x.transact(keys)
		}
	}
	return err
}

func (x *expiry) transact(keys []string) error {
	return x.s.update(func(tx *Tx) error {
		for _, key := range keys {
			var expired *Entry
			err := tx.each([]string{key}, func(v *view, r *row) { expired = x.expire(tx, v, r) })
			if err == nil && expired != nil {
				err = x.each(tx, *expired)
			}
			if err != nil {
				return err
			}
		}
		tx.need = seglog.Removing
		return nil
	})
}

// expire ends one record, and returns an article that each is to hear of.
func (x *expiry) expire(tx *Tx, v *view, r *row) *Entry {
	switch {
	case !due(v, r):
	case v.removed(r) || !r.in(articles):
		tx.bury(r, r.secret())
	case r.has(current):
		tx.removeGroup(v, r.group)
		x.again = true
	default:
		tx.remove(v, r, false)
		if seen := time.Unix(max(r.received, r.date.Unix()), 0); !v.forgotten(seen) {
			tx.remember(v, r.id, seen)
		}
		if x.each != nil {
			if e, ok := v.entry(r); ok {
				return &e
			}
		}
	}
	return nil
}

// sweep goes through a table in short looks, and hands the keys of the chosen rows to act in small lots.
func (s *Store) sweep(ctx context.Context, table string, choose func(*view, *row) bool, act func(keys []string) error) error {
	var keys []string
	for from, more := table, true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.room.announce() // in a large store, looking alone outlasts the writers' patience
		looked := 0
		more = false
		err := s.look(func(v *view) {
			v.rows(table, from, func(r *row) bool {
				if choose(v, r) {
					keys = append(keys, r.key)
				}
				if looked++; looked == rowsPerLook || len(keys) == rowsPerTx {
					from, more = r.key+"\x00", true
				}
				return !more
			})
		})
		if err == nil && (len(keys) == rowsPerTx || !more && len(keys) > 0) {
			err, keys = act(keys), nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

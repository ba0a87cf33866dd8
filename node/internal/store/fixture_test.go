package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/disk/simdisk"
)

const (
	day       = 24 * time.Hour
	retention = 30 * day
	indexFile = "index.db"
)

// fixture is a store on a real or a simulated disk, with a clock of its own.
// When the test ends it checks the store's invariants.
type fixture struct {
	*Store
	t       testing.TB
	options Options
	sim     *simdisk.Disk
	clock   atomic.Int64
	archive bool
	doubt   atomic.Bool
}

func newFixture(t testing.TB, o Options) *fixture {
	f := &fixture{t: t, options: o}
	f.clock.Store(time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC).Unix())
	f.options.Key, f.options.Retention, f.options.Now = [32]byte{1}, retention, f.time
	f.options.Believed = func() bool { return !f.doubt.Load() }
	if o.Disk == nil && o.Dir == "" {
		f.options.Dir = t.TempDir()
	}
	f.sim, _ = o.Disk.(*simdisk.Disk)
	return f
}

func start(t testing.TB, o Options) *fixture {
	f := newFixture(t, o)
	f.open()
	t.Cleanup(f.finish)
	return f
}

func (f *fixture) finish() {
	if !f.t.Failed() {
		f.checkInvariants()
	}
	_ = f.Close()
}

func (f *fixture) time() time.Time         { return time.Unix(f.clock.Load(), 0).UTC() }
func (f *fixture) pass(d time.Duration)    { f.clock.Add(int64(d / time.Second)) }
func (f *fixture) path(name string) string { return filepath.Join(f.options.Dir, name) }

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (f *fixture) open() {
	f.t.Helper()
	s, err := Open(f.options)
	f.ok(err)
	f.Store = s
	s.SetArchive(f.archive)
}

func (f *fixture) reopen() {
	f.t.Helper()
	f.ok(f.Close())
	f.open()
}

func (f *fixture) loseIndex() {
	f.t.Helper()
	f.ok(f.Close())
	if f.sim != nil {
		_ = f.sim.Remove(indexFile) // a full disk may have had no room for one
	} else {
		f.ok(os.RemoveAll(f.path(indexFile)))
	}
	f.open()
}

// boot opens the store on another simulated disk.
func (f *fixture) boot(image simdisk.Image) {
	f.t.Helper()
	f.sim = simdisk.Load(image)
	f.options.Disk = f.sim
	f.open()
}

func (f *fixture) do(fn func(*Tx) error) {
	f.t.Helper()
	f.ok(f.Update(fn))
}

func (f *fixture) tryAdd(a New) (e Entry, err error) {
	err = f.Update(func(tx *Tx) error {
		e, err = tx.Add(a)
		return err
	})
	return e, err
}

func (f *fixture) add(a New) Entry {
	f.t.Helper()
	e, err := f.tryAdd(a)
	f.ok(err)
	return e
}

func (f *fixture) expire() {
	f.t.Helper()
	f.ok(f.Expire(context.Background(), nil))
}

func idOf(n int) (id article.ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n))
	return id
}

func (f *fixture) post(n int, group string, size int) New {
	raw := fmt.Appendf(nil, "body of article %d.", n)
	return New{
		ID: idOf(n), Group: group, Date: f.time(), Overview: fmt.Appendf(nil, "subject of article %d", n),
		Raw: append(raw, make([]byte, max(size-len(raw), 0))...),
	}
}

func (f *fixture) manifest(n int, group string, settings Settings) New {
	a := f.post(n, group, 100)
	a.Current = &settings
	return a
}

// checkInvariants makes the index anew from the live rows, and compares the two.
func (f *fixture) checkInvariants() {
	f.t.Helper()
	s := f.Store
	s.writer.Lock()
	defer s.writer.Unlock()
	f.ok(s.look(func(v *view) {
		want := tally{live: map[uint32]int64{}}
		states, derived := map[string]groupState{}, map[string]bool{}
		for _, table := range []string{articles, blobs, facts, ids, marks} {
			v.rows(table, table, func(r *row) bool {
				f.checkRow(v, r, &want, derived)
				if key, g := hashed(groups, r.group), v.groupOf(r); r.has(grouped) {
					states[key] = withRow(states[key], r, g.era)
				}
				return true
			})
		}
		equal(f.t, "tally", s.tally, want)
		for _, table := range []string{groups, ids, tags, ordinary, keyBound, arrivals} {
			v.scan(table, table, func(key, value []byte) bool {
				if state, ok := states[string(key)]; ok {
					equal(f.t, "group state", value, state.value())
				} else if _, allowed := derived[string(key)]; !allowed && !isRecordKey(string(key)) {
					f.t.Fatalf("entry %x follows from no row", key)
				}
				return true
			})
		}
		for key, required := range derived {
			if required && v.get(key) == nil {
				f.t.Fatalf("entry %x is missing", key)
			}
		}
	}))
}

func withRow(g groupState, r *row, era uint32) groupState {
	g.rows++
	g.era = max(g.era, r.era)
	if r.era == era {
		g.high = max(g.high, r.number)
		if r.in(articles) {
			g.count++
		}
	}
	if r.has(current) {
		g.manifest, g.terms = r.seq(), r.terms
	}
	return g
}

// checkRow notes the entries that may follow from a row, as true those that must.
func (f *fixture) checkRow(v *view, r *row, t *tally, derived map[string]bool) {
	t.live[r.at.Segment] += r.weight()
	if r.in(blobs) {
		t.blobs++
	}
	if !r.in(articles) {
		return
	}
	alive := !v.removed(r)
	derived[hashed(ids, r.id)] = derived[hashed(ids, r.id)] || alive
	derived[numbered(arrivals, r.seq()/arrivalBlock)] = true
	for _, tag := range r.tags {
		derived[numbered(hashed(tags, tag), r.seq())] = true
	}
	if r.has(grouped) {
		derived[numberKey(r.group, r.era, r.number)] = alive
	}
	if alive {
		t.articles++
	}
	switch {
	case !r.has(current):
	case r.terms.keyBound:
		t.keyBound++
		derived[keyBound+string(r.item.Key[:])] = !r.terms.local
	default:
		t.groups++
		derived[hashed(ordinary, r.group)] = true
	}
}

package store

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/node/internal/store/disk/simdisk"
)

var seeds = flag.Uint64("seeds", 1, "multiplies the number of seeds of the random tests")

// run drives a store and the model with the same random operations.
type run struct {
	*fixture
	random *rand.Rand
	// states has the model after each Update, from the last that was acknowledged. A power cut may leave any of them.
	states []*model
	// indexes are the files of the index at some earlier power cuts.
	indexes []simdisk.Image
}

func newRun(t *testing.T, seed uint64) *run {
	random := rand.New(rand.NewPCG(seed, 0))
	o := Options{Disk: simdisk.New(), SegmentSize: 2048 << random.IntN(3), Overlay: 40 << random.IntN(4)}
	return &run{fixture: newFixture(t, o), random: random, states: []*model{newModel()}}
}

func (r *run) model() *model          { return r.states[len(r.states)-1] }
func (r *run) acknowledge()           { r.states = r.states[len(r.states)-1:] }
func (r *run) oneIn(n int) bool       { return r.random.IntN(n) == 0 }
func (r *run) pick(s []string) string { return s[r.random.IntN(len(s))] }

func (r *run) days(from, to int) time.Time {
	return r.time().Add(time.Duration(from+r.random.IntN(to-from+1)) * day)
}

func (r *run) bytes(most int) []byte {
	b := make([]byte, r.random.IntN(most+1))
	for i := range b {
		b[i] = byte(r.random.Uint32())
	}
	return b
}

func (r *run) article(m *model) New {
	a := New{
		ID: idOf(r.random.IntN(idSpace)), Group: r.pick(groupNames), Date: r.days(-12, 1),
		Raw: r.bytes(600), Overview: r.bytes(30), Source: r.pick([]string{"", "peer"}), Kept: r.oneIn(8),
		NoArchive: r.oneIn(4), Spared: r.oneIn(8),
	}
	for r.oneIn(3) {
		a.Tags = append(a.Tags, Tag{r.pick(shortNames), r.bytes(8)})
	}
	switch r.random.IntN(16) {
	case 0, 1, 2:
		a.Current = &Settings{
			Title: r.pick(shortNames), Retention: []time.Duration{0, 3 * day, 10 * day, 90 * day}[r.random.IntN(4)],
			Local: r.oneIn(5), KeyBound: strings.Contains(a.Group, "@"), NoArchive: r.oneIn(4), Private: r.oneIn(4),
		}
		if a.Current.KeyBound {
			a.Current.Expires = r.days(0, 20)
		}
	case 3:
		a.Unlisted = true
	case 4, 5:
		a.Number, a.Received = 1+r.random.Int64N(m.high[a.Group]+40), r.days(-5, 0)
		for _, other := range m.articles {
			if other.Group == a.Group && other.entry.Number == a.Number {
				a.Number = 0
			}
		}
	}
	return a
}

// operation does one thing to the transaction and to the model.
func (r *run) operation(tx *Tx, m *model) error {
	id, group, name, item := idOf(r.random.IntN(idSpace)), r.pick(groupNames), r.pick(shortNames), r.pick(shortNames)
	switch n := r.random.IntN(100); {
	case n < 45:
		a := r.article(m)
		if _, ok := m.articles[a.ID]; ok {
			return nil
		}
		e, err := tx.Add(a)
		if err == nil {
			equal(r.t, "added", e, m.add(a, r.time()))
		}
		return err
	case n < 58:
		m.delete(id, r.time())
		return tx.Delete(id)
	case n < 61:
		at := r.days(-40, 0)
		m.remember(id, at)
		return tx.Remember(id, at)
	case n < 71:
		m.setKept(id, n%2 == 0)
		return tx.SetKept(id, n%2 == 0)
	case n < 73:
		m.removeGroup(group)
		return tx.RemoveGroup(group)
	case n < 75:
		high := r.random.Int64N(m.high[group] + 5)
		m.high[group] = max(m.high[group], high)
		return tx.RaiseHigh(group, high)
	case n < 87:
		f := Fact{Subject: name, Item: item, Value: r.bytes(40), Group: r.pick([]string{"", group})}
		if r.oneIn(3) {
			f.Until = r.days(0, 5)
		}
		m.facts[[2]string{name, item}] = f
		return tx.PutFact(f)
	case n < 91:
		delete(m.facts, [2]string{name, item})
		return tx.DeleteFact(name, item)
	case n < 94:
		m.blobs[name] = blob{r.bytes(5000), r.days(-3, 0)}
		return tx.PutBlob(name, m.blobs[name].data, m.blobs[name].stored)
	case n < 96:
		delete(m.blobs, name)
		return tx.DeleteBlob(name)
	}
	c := m.at(r.time())
	manifest, _ := m.manifest(group)
	same(c, "lapsed", Article{manifest.entry, manifest.Raw, manifest.Source}, m.lapsed(group, r.time()))(tx.Lapsed(group))
	r.ok(c.view(tx))
	return nil
}

// update runs a random transaction, which may give up. It returns any other error.
func (r *run) update() error {
	m, giveUp := r.model().clone(), errors.New("given up")
	r.states = append(r.states, m)
	err := r.Update(func(tx *Tx) error {
		for range 1 + r.random.IntN(4) {
			if err := r.operation(tx, m); err != nil {
				return err
			}
		}
		if r.oneIn(12) {
			return giveUp
		}
		return nil
	})
	if err != nil {
		r.states = r.states[:len(r.states)-1]
	}
	if errors.Is(err, giveUp) {
		return nil
	}
	return err
}

// checkUnsynced demands that a group's marks agree with its listing, whatever is synced.
func (r *run) checkUnsynced() {
	synctest.Wait()
	if g, err := r.Group(r.pick(groupNames)); err == nil {
		low := g.High + 1
		for _, e := range slices.Backward(must(r.Entries(g.ID, 0, 1<<40, idSpace))) {
			equal(r.t, "listed above the high mark or unsynced", e.Number > g.High || e.Seq > r.LastSeq(), false)
			low = e.Number
		}
		equal(r.t, "low mark", g.Low, low)
	}
}

func (r *run) syncAndCompare() {
	r.t.Helper()
	r.ok(r.Sync())
	r.acknowledge()
	r.ok(r.model().at(r.time()).store(r.Store))
}

// expireBoth leaves the model as it was while the store is at work.
func (r *run) expireBoth() {
	r.t.Helper()
	r.ok(r.Sync())
	r.acknowledge()
	var got []Entry
	r.ok(r.Expire(context.Background(), func(_ *Tx, e Entry) error {
		got = append(got, e)
		return nil
	}))
	m := r.model().clone()
	equal(r.t, "expired", got, m.expire(r.time()))
	r.states = []*model{m}
}

// switchArchive is the owner's choice, which is the same whatever a power cut leaves.
func (r *run) switchArchive() {
	r.archive = !r.archive
	r.SetArchive(r.archive)
	for _, m := range r.states {
		m.archive = r.archive
	}
}

// shedBoth gives the store a size that it has outgrown. How much goes is the store's to say, and what goes first the model's.
func (r *run) shedBoth() {
	r.t.Helper()
	r.expireBoth()
	m, now := r.model().clone(), r.time()
	p := Shedding{Recent: day, Spared: []string{r.pick(groupNames)}}
	candidates := m.sheddable(now, p)
	private := func(a held) bool {
		manifest, _ := m.manifest(a.Group)
		return manifest.Current.Private && !m.past(a, now)
	}
	var gone []held
	p.Each = func(_ *Tx, shed Shed) error {
		gone = append(gone, m.articles[shed.ID])
		return nil
	}
	r.SetSize(r.log.FitInto(1) + r.load().total()*int64(40+r.random.IntN(70))/100)
	_, err := r.MakeRoom(context.Background(), p)
	r.ok(err)
	for _, a := range gone {
		at := slices.IndexFunc(candidates, func(c held) bool { return c.ID == a.ID })
		equal(r.t, "given up though spared, or before an older post", at < 0 || slices.ContainsFunc(candidates[:at], func(c held) bool { return !private(c) }), false)
		candidates = candidates[at+1:]
		if private(a) && a.Date.After(m.floors.Private) {
			m.floors.Private, m.floors.Size = a.Date, r.room.size.Load()
		}
		if a.Date.After(m.floors.Posts) {
			m.floors.Posts, m.floors.Size = a.Date, r.room.size.Load()
		}
		delete(m.articles, a.ID)
	}
	if r.SetSize(0); r.oneIn(3) {
		r.ok(r.LiftFloors())
		m.floors = Floors{Lifts: m.floors.Lifts + 1, Lifted: now}
	}
	r.states = []*model{m}
	r.syncAndCompare()
}

// doubtBoth runs the upkeep on a clock that is years ahead and not believed.
func (r *run) doubtBoth() {
	r.t.Helper()
	r.doubt.Store(true)
	r.pass(3650 * day)
	r.SetSize(1)
	_, err := r.MakeRoom(context.Background(), Shedding{})
	r.SetSize(0)
	r.ok(errors.Join(err, r.Expire(context.Background(), nil)))
	r.loseIndex()
	r.pass(-3650 * day)
	r.doubt.Store(false)
	r.syncAndCompare()
}

// match returns the state that a store is in.
func (f *fixture) match(states []*model) *model {
	f.t.Helper()
	var errs []error
	for _, m := range slices.Backward(states) {
		err := m.at(f.time()).store(f.Store)
		if err == nil {
			return m
		}
		errs = append(errs, err)
	}
	f.t.Fatalf("the store is in none of the %d states that a power cut may leave:\n%v", len(states), errors.Join(errs...))
	return nil
}

func ofTheIndex(name string, _ []byte) bool { return strings.HasPrefix(name, "index.") }

// mistreat may do worse to the index than any card would: make it stale, or tear or lose a file, even though it was synced.
func (r *run) mistreat(image simdisk.Image) simdisk.Image {
	index := maps.Clone(image)
	maps.DeleteFunc(index, func(name string, content []byte) bool { return !ofTheIndex(name, content) })
	if len(index) == 0 {
		return image
	}
	if len(r.indexes) == 0 || r.oneIn(3) {
		r.indexes = append(r.indexes[max(len(r.indexes)-7, 0):], index)
	}
	switch name := r.pick(slices.Sorted(maps.Keys(index))); r.random.IntN(8) {
	case 0, 1:
		maps.DeleteFunc(image, ofTheIndex)
		maps.Copy(image, r.indexes[r.random.IntN(len(r.indexes))])
	case 2:
		delete(image, name)
	case 3:
		image[name] = overwritten(image[name], r.random.IntN(len(image[name])+1), 512, r.random)
	}
	return image
}

func (r *run) powerCut() {
	r.t.Helper()
	image := r.mistreat(r.sim.PowerCut(r.random))
	r.sim.Before(func(simdisk.Op, string) error { return os.ErrClosed })
	_ = r.Close()
	r.boot(image)
	r.states = []*model{r.match(r.states)}
}

func (r *run) step() {
	switch n := r.random.IntN(100); {
	case n < 1:
		r.switchArchive()
	case n < 3:
		r.shedBoth()
	case n < 4:
		r.doubtBoth()
	case n < 76:
		r.ok(r.update())
		r.checkUnsynced()
	case n < 82:
		r.syncAndCompare()
	case n < 87:
		r.pass(time.Duration(r.random.IntN(120)-12) * time.Hour)
	case n < 92:
		r.expireBoth()
	case n < 93:
		time.Sleep(2 * quietDelay)
		r.acknowledge() // by the timer
	case n < 95:
		losses := r.Losses()
		r.reopen()
		equal(r.t, "losses after a clean start", r.Losses(), losses)
		r.syncAndCompare()
	case n < 97:
		losses := r.Losses()
		r.loseIndex()
		equal(r.t, "losses grew", r.Losses() > losses || len(r.log.Segments()) == 0, true)
		r.syncAndCompare()
	default:
		r.powerCut()
	}
	synctest.Wait()
}

func eachSeed(t *testing.T, n uint64, test func(*run)) {
	t.Parallel()
	for seed := range n * *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRun(t, seed)
				defer func() { r.finish() }()
				test(r)
			})
		})
	}
}

func TestAgreesWithTheModel(t *testing.T) {
	eachSeed(t, 6, func(r *run) {
		r.open()
		for range 450 {
			r.step()
		}
		r.syncAndCompare()
	})
}

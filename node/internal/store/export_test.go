package store

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// copyOf exports f into a new store. meanwhile, which may be nil, sees each piece as it leaves.
func (f *fixture) copyOf(all bool, meanwhile func(Piece)) (*fixture, End) {
	f.t.Helper()
	to := start(f.t, Options{})
	to.clock.Store(f.clock.Load())
	var end End
	f.ok(f.Export(f.t.Context(), Selection{All: all, BlobTag: func(name string) string { return "blob " + name }}, func(p Piece) error {
		if p.End != nil {
			end = *p.End
		}
		if meanwhile != nil {
			meanwhile(p)
		}
		return to.Update(func(tx *Tx) error { return tx.Restore(p) })
	}))
	to.loseIndex()
	return to, end
}

func (f *fixture) heldOf(count int) (held []int) {
	f.do(func(tx *Tx) error {
		for n := range count {
			if _, err := tx.Held(idOf(n)); err == nil {
				held = append(held, n)
			}
		}
		return nil
	})
	return held
}

func fetched(a New) New {
	a.Source = "peer"
	return a
}

func TestExportTakesWhatNoOtherNodeHas(t *testing.T) {
	f := start(t, Options{})
	withBlob := func(a New, name string) New {
		f.do(func(tx *Tx) error { return tx.PutBlob(name, []byte(name), f.time()) })
		a.Tags = []Tag{{Name: "blob " + name, Value: []byte{0xff}}}
		return a
	}
	pinned, removal := fetched(f.post(6, "written in", 0)), fetched(f.post(10, "removed", 0))
	pinned.Kept, removal.Unlisted = true, true
	for _, a := range []New{
		f.manifest(0, "local", Settings{Title: "Ours", Retention: day, Local: true}), withBlob(f.post(1, "local", 0), "ours"), f.post(2, "local", 0),
		fetched(f.manifest(3, "written in", Settings{Retention: retention})), f.post(4, "written in", 0), fetched(f.post(5, "written in", 0)), pinned,
		fetched(f.post(7, "written in", 0)),
		fetched(f.manifest(8, "read", Settings{Retention: retention})), withBlob(fetched(f.post(9, "read", 0)), "theirs"),
		removal, f.manifest(11, "dropped", Settings{Retention: retention}),
	} {
		f.add(a)
	}
	facts := []Fact{
		{Subject: "s", Item: "for good"}, {Subject: "s", Item: "local", Group: "local", Until: f.time().Add(9 * day)},
		{Subject: "s", Item: "passing", Until: f.time().Add(9 * day)}, {Subject: "s", Item: "read", Group: "read"},
		{Subject: "s", Item: "written in", Group: "written in"},
	}
	for _, fact := range facts {
		f.do(func(tx *Tx) error { return tx.PutFact(fact) })
	}
	f.do(func(tx *Tx) error { return tx.Delete(idOf(2)) })
	f.do(func(tx *Tx) error { return tx.RemoveGroup("dropped") })
	f.ok(f.LiftFloors())
	f.ok(f.Sync())
	f.pass(2 * day) // the local post is hidden now, and a longer retention would show it again

	for all, want := range map[bool]struct {
		held  []int
		facts string
		blobs int64
	}{
		false: {[]int{0, 1, 3, 4, 6, 10}, "[for good local written in]", 1},
		true:  {[]int{0, 1, 3, 4, 5, 6, 7, 8, 9, 10}, "[for good local read written in]", 2},
	} {
		to, _ := f.copyOf(all, nil)
		equal(t, "articles", to.heldOf(12), want.held)
		var items []string
		for _, fact := range must(to.Facts("s")) {
			items = append(items, fact.Item)
			equal(t, "fact", fact, must(f.Fact("s", fact.Item)))
		}
		equal(t, "facts", fmt.Sprint(items), want.facts)
		equal(t, "blobs", to.Stats().Blobs, want.blobs)
		equal(t, "blob", string(must(to.Blob("ours"))), "ours")
		equal(t, "article with its number and Seq", must(to.Article(idOf(4))), must(f.Article(idOf(4))))
		equal(t, "group", must(to.Group("local")), must(f.Group("local")))
		equal(t, "Seq", to.LastSeq(), f.LastSeq())
		equal(t, "floors", to.Floors(), Floors{})
		if to.Losses() == f.Losses() {
			t.Error("a node would not pull again what was left out")
		}
		for group, next := range map[string]int64{"local": 4, "written in": 6, "read": 3} {
			equal(t, "next number in "+group, to.add(to.post(100+int(next), group, 0)).Number, next)
		}
	}
}

func TestExportLosesNothingThatIsReplacedMeanwhile(t *testing.T) {
	const posts = 2 * rowsPerLook / 8 // more than one look takes
	for _, at := range []int{0, posts - 2} {
		f := start(t, Options{})
		f.add(f.manifest(0, "g", Settings{Retention: retention, Local: true}))
		for n := 1; n < posts; n++ {
			f.add(f.post(n, "g", 0))
		}
		to, _ := f.copyOf(false, func(p Piece) {
			if p.Article != nil && p.Article.ID == idOf(at) {
				f.add(f.manifest(posts, "g", Settings{Title: "new", Retention: retention, Local: true}))
				for i, old := range []int{1, posts - 1} { // one has left, and one may be yet to
					f.add(f.post(posts+1+i, "g", 0))
					f.do(func(tx *Tx) error { return tx.Delete(idOf(old)) })
				}
			}
		})
		f.ok(f.Sync())
		equal(t, "articles", to.heldOf(posts+3), f.heldOf(posts+3))
		equal(t, "group", must(to.Group("g")), must(f.Group("g")))
	}
}

func TestExportOfAGroupThatIsRemovedAndComesBackMeanwhile(t *testing.T) {
	f := start(t, Options{})
	plant := func(post int) {
		f.add(f.manifest(0, "g", Settings{Retention: retention, Local: true, KeyBound: true}))
		f.add(f.post(post, "g", maxRaw))
		f.add(f.post(post+1, "g", maxRaw)) // these end a look
	}
	plant(1)
	to, _ := f.copyOf(false, func(p Piece) {
		if p.Article != nil && p.Article.Seq == 1 {
			f.do(func(tx *Tx) error { return tx.RemoveGroup("g") })
			plant(3)
		}
	})
	equal(t, "articles", to.heldOf(5), []int{0, 3, 4})
}

func TestExportCountsWhatIsDamaged(t *testing.T) {
	f := start(t, Options{})
	f.add(f.manifest(0, "g", Settings{Retention: retention, Local: true}))
	f.add(f.post(1, "g", 50_000))
	f.add(f.post(2, "g", 0))
	f.reopen()
	segment := must(os.OpenFile(must(filepath.Glob(f.path("*.posts")))[0], os.O_WRONLY, 0))
	must(segment.WriteAt([]byte("rot"), 25_000))
	f.ok(segment.Close())
	to, end := f.copyOf(false, nil)
	equal(t, "articles", to.heldOf(3), []int{0, 2})
	equal(t, "damaged", end.Damaged, 1)
}

func TestRestoreRefusesPiecesOutOfOrder(t *testing.T) {
	f := start(t, Options{})
	f.do(func(tx *Tx) error { return tx.Restore(Piece{Article: &Saved{f.post(0, "g", 0), 5}}) })
	for _, p := range []Piece{
		{Article: &Saved{f.post(1, "g", 0), 5}}, {Article: &Saved{f.post(1, "g", 0), math.MaxUint64}},
		{End: &End{LastSeq: 4}}, {End: &End{LastSeq: math.MaxUint64}},
	} {
		if err := f.Update(func(tx *Tx) error { return tx.Restore(p) }); !strings.Contains(fmt.Sprint(err), "out of order") {
			t.Errorf("%+v: %v", p, err)
		}
	}
}

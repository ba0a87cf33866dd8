package store

import (
	"errors"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/disk/simdisk"
)

func TestAWriterReachesWhatIsHidden(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	add := func(tx *Tx, n byte, current *Settings) {
		must(tx.Add(New{ID: article.ID{n}, Group: "g", Date: f.time(), Raw: []byte{n}, Current: current, Tags: []Tag{{Name: string(n)}}}))
	}
	f.ok(f.Update(func(tx *Tx) error {
		add(tx, 1, &Settings{Retention: day})
		add(tx, 2, nil)
		equal(t, "hides the fresh", must(tx.HidesTagged("\x02")), false)
		return nil
	}))
	f.pass(2 * day)
	f.ok(f.Update(func(tx *Tx) error {
		_, err := tx.Article(article.ID{2})
		equal(t, "serves the old", errors.Is(err, ErrNotFound), true)
		equal(t, "holds the old", must(tx.Held(article.ID{2})).Raw, []byte{2})
		equal(t, "hides the old", must(tx.HidesTagged("\x02")), true)
		add(tx, 3, nil)
		add(tx, 4, nil)
		return errors.Join(tx.RememberGroup("g", 1), tx.RemoveGroup("g"))
	}))
	f.loseIndex()
	equal(t, "the history", [2]bool{f.Seen(article.ID{3}), f.Seen(article.ID{4})}, [2]bool{false, true})
	f.ok(f.Update(func(tx *Tx) error {
		_, err := tx.Held(article.ID{2})
		equal(t, "after removal", [2]bool{errors.Is(err, ErrNotFound), must(tx.HidesTagged("\x02"))}, [2]bool{true, false})
		return nil
	}))
}

package keeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

func (w *world) cancel(by keys.Private, a *article.Article) {
	w.Helper()
	w.post(articletest.Control(w, by, a.Group, w.now(), "cancel "+a.ID.String(), ""))
}

func TestPostsOutlastTheInboxsRetentionUntilTheyAreReleased(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo := w.keep("anna"), w.keep("bo")
		first, _ := w.write(anna, "one")
		w.write(bo, "for bo")
		w.live(day)
		files := w.files()
		w.live(200 * day)
		if w.restart(); !maps.Equal(files, w.files()) {
			w.Error("the card was written with nothing new")
		}
		w.write(anna, "two")
		ids := w.holds(anna, "one, two")
		w.holds(anna, "one, two") // fetching gives nothing up

		c := w.box.client()
		defer c.Close()
		if _, err := c.Article(first.ID.String()); !errors.Is(err, onntp.ErrNoArticle) {
			w.Errorf("the node serves what only the household may have: %v", err)
		}
		if raws := must(w.fetch(w.Context(), bo.Public(), ids)); len(raws) > 0 {
			w.Error("one identity was given another's posts")
		}
		w.must(w.release(w.Context(), bo.Public(), ids))
		w.must(w.release(w.Context(), anna.Public(), ids[1:]))
		w.restart()
		w.holds(anna, "one") // though the node still has the second
		w.must(w.release(w.Context(), anna.Public(), ids))
		w.live(45 * day)
		w.holds(bo, "for bo")
		if left := must(os.ReadDir(w.all()[0].shelf.dir)); len(left) > 0 || w.statusOf(anna).Used != 0 {
			w.Errorf("%d files are left", len(left))
		}
	})
}

func TestRFC0004Section7_1OnlyItsAuthorOrTheOwnerWithdrawsAHeldPost(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		var posts []*article.Article
		var authors []keys.Private
		for i := range 4 {
			a, author := w.write(anna, fmt.Sprint(i))
			posts, authors = append(posts, a), append(authors, author)
			w.live(time.Hour)
		}
		w.cancel(authors[0], posts[0])
		w.holds(anna, "1, 2, 3")
		w.live(100 * day)
		time.Sleep(2 * time.Hour) // the node lets them go, and so takes anybody's cancel
		w.cancel(authors[1], posts[1])
		w.cancel(anna, posts[2])
		w.cancel(authors[1], posts[3])
		w.cancel(articletest.Key("stranger"), posts[3])
		w.live(40 * day)
		w.holds(anna, "3")
	})
}

func TestAFloodPushesNothingOutAndIsReported(t *testing.T) {
	simulate(t, func(w *world) {
		w.quota = 4 * block
		anna, bo := w.keep("anna"), w.keep("bo")
		send := func(texts ...string) (last *article.Article, author keys.Private) {
			for _, text := range texts {
				last, author = w.write(anna, text)
				w.live(time.Hour)
			}
			return last, author
		}
		send("dear", "spam")
		w.reminds("")
		regretted, author := send("oops")
		w.reminds("anna posts")
		send("spam", "spam", "late")
		w.write(bo, "for bo")
		w.holds(anna, "dear, spam, oops, spam")
		w.holds(bo, "for bo")
		if w.reminds("anna posts late"); w.statusOf(anna).Trouble != Full {
			w.Error("it is not said to be full")
		}
		w.cancel(author, regretted)
		w.must(w.release(w.Context(), anna.Public(), w.holds(anna, "dear, spam, spam, spam")))
		w.holds(anna, "late")
		w.reminds("")
	})
}

func TestAFullCardIsLeftItsLastRoom(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		w.reserve = math.MaxInt64
		w.write(anna, "one")
		if w.holds(anna, ""); w.statusOf(anna).Trouble != NoRoom {
			w.Errorf("the trouble is %q", w.statusOf(anna).Trouble)
		}
		w.reserve = 0
		if w.holds(anna, "one"); w.statusOf(anna).Trouble != "" {
			w.Error("the trouble has outlasted its cause")
		}
	})
}

func TestALongInboxIsReadPageByPage(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		for range 130 {
			w.write(anna, "one of many")
		}
		list := must(w.list(w.Context(), anna.Public()))
		ids := make([]article.ID, len(list))
		for i, post := range list {
			ids[i] = post.ID
		}
		if fetched := must(w.fetch(w.Context(), anna.Public(), ids)); len(list) != 130 || len(fetched) != MaxFetched {
			w.Errorf("%d are listed, and %d fetched", len(list), len(fetched))
		}
	})
}

func TestADamagedPostCostsNoOther(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		old, _ := w.write(anna, "lost")
		w.write(anna, "sound")
		w.live(40 * day)
		fresh, _ := w.write(anna, "fetched again")
		w.live(day)
		s := w.all()[0].shelf
		w.must(errors.Join(os.WriteFile(filepath.Join(s.dir, s.nameOf(old.ID)), []byte("rot"), 0o600),
			os.Remove(filepath.Join(s.dir, s.nameOf(fresh.ID))), os.WriteFile(filepath.Join(s.dir, ".x.draft-1"), []byte("cut"), 0o600)))
		w.holds(anna, "sound")
		w.holds(anna, "sound, fetched again")
		if w.restart(); len(must(os.ReadDir(s.dir))) != 2 || !strings.Contains(w.log.String(), "damaged") {
			w.Errorf("files are left, or nothing was said: %s", &w.log)
		}
	})
}

func TestAPostThatCannotBeReadWithholdsNoOtherAndIsNotGivenUp(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		first, _ := w.write(anna, "one")
		w.live(time.Hour)
		w.write(anna, "two")
		w.live(time.Hour)
		shelf := w.all()[0].shelf
		path, aside := filepath.Join(shelf.dir, shelf.nameOf(first.ID)), filepath.Join(w.TempDir(), "aside")
		w.must(errors.Join(os.Rename(path, aside), os.Mkdir(path, 0o700)))
		w.holds(anna, "two")
		w.live(40 * day)
		w.must(errors.Join(os.Remove(path), os.Rename(aside, path)))
		w.holds(anna, "one, two")
	})
}

func TestRFC0029Section6PostsEndWithAnInboxThatIsRemoved(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		w.write(anna, "one")
		w.live(day)
		w.post(articletest.Control(w, anna, inboxOf(anna), w.now(), "rmgroup", ""))
		w.live(time.Hour)
		if s := w.statusOf(anna); s.Posts != 0 || s.HasInbox || s.Trouble != "" {
			w.Errorf("%+v", s)
		}
		// The stick goes on telling of it.
		w.must(w.docked(w.Context(), Visit{Key: anna.Public(), Groups: map[string]time.Time{"inbox": w.now().Add(day)}}))
		w.reminds("")
	})
}

func TestRFC0029Section5PostsEndWithAnInboxThatExpires(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo := w.keep("anna"), w.keep("bo")
		w.write(anna, "one")
		w.write(bo, "two")
		w.live(day)
		ids := w.holds(anna, "one")
		w.skip(728 * day)
		w.live(29 * day)
		if w.holds(anna, ""); len(must(w.fetch(w.Context(), anna.Public(), ids))) > 0 {
			w.Error("an expired inbox's post was served")
		}
		w.publish(anna, "inbox", `"serial":2`)
		w.doubted.Store(true)
		if w.live(20 * day); w.statusOf(bo).Posts != 1 {
			w.Error("a post was deleted by a clock in doubt")
		}
		w.doubted.Store(false)
		w.live(3 * day)
		if w.holds(anna, "one"); w.statusOf(bo).Posts != 0 {
			w.Error("a post has outlasted its inbox")
		}
	})
}

func TestForgettingLeavesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo := ripeKey(), w.keep("bo")
		w.publish(anna.Private, "inbox", "")
		w.must(w.Keep(w.Context(), Visit{Key: anna.Public(), Chain: anna.chain[:1], Names: []Name{{Name: "annabel", Expires: w.now()}},
			Groups: map[string]time.Time{"inbox": w.now().Add(day)}}, "Anna's stick"))
		a, _ := w.write(anna.Private, "one")
		w.write(bo, "two")
		w.live(time.Hour)
		files := w.files()
		if len(files) != 6 { // twins of the record and the chain, and two posts
			w.Errorf("%d files", len(files))
		}
		key := anna.Public()
		for path, content := range files {
			for _, word := range []string{key.Fingerprint(), keys.B32(key[:]), string(key[:]), "annabel", "Anna", a.ID.String()[1:17], a.Body[:20], "segments"} {
				if strings.Contains(path+content+w.log.String(), word) {
					w.Errorf("%s or the log has %q", path, word)
				}
			}
		}

		w.must(w.forgetKey(key))
		if _, err := w.list(w.Context(), key); !errors.Is(err, ErrNotKept) || !errors.Is(w.docked(w.Context(), Visit{Key: key}), ErrNotKept) {
			w.Errorf("got %v", err)
		}
		w.restart()
		w.holds(bo, "two")
		w.must(w.Forget(w.Household()[0].Handle))
		w.live(day)
		if len(w.files()) > 0 || len(must(os.ReadDir(w.o.Dir))) > 0 {
			w.Errorf("%d files are left", len(w.files()))
		}
	})
}

func TestForgettingThatAPowerCutStoppedIsFinished(t *testing.T) {
	simulate(t, func(w *world) {
		w.write(w.keep("anna"), "one")
		w.live(day)
		must(w.unlist(func(entry) bool { return true }))
		if w.restart(); len(w.files()) > 0 {
			w.Errorf("%d files are left", len(w.files()))
		}
	})
}

func TestADamagedRecordStopsNoBoxAndDeletesNoPost(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		w.write(anna, "one")
		w.live(day)
		files := w.files()
		for path := range files {
			if strings.Contains(path, "records") {
				w.must(os.WriteFile(w.dir+path, []byte("rot"), 0o600))
			}
		}
		if w.restart(); len(w.Household()) != 0 || len(w.files()) != len(files) || !strings.Contains(w.log.String(), "record is damaged") {
			w.Errorf("%d files: %s", len(w.files()), &w.log)
		}
		w.must(w.Keep(w.Context(), Visit{Key: anna.Public(), Groups: map[string]time.Time{"inbox": w.now().Add(day)}}, ""))
		w.holds(anna, "one")
	})
}

func TestLimits(t *testing.T) {
	simulate(t, func(w *world) {
		keep := func(n byte, label string) error {
			return w.Keep(context.Background(), Visit{Key: keys.Public{n}}, label)
		}
		for _, label := range []string{strings.Repeat("å", MaxLabel+1), "two\nlines", "\xff"} {
			if err := keep(0, label); !errors.Is(err, ErrLabel) || len(w.Household()) > 0 {
				w.Errorf("%q: %v", label, err)
			}
		}
		w.box.stop()
		for n := range byte(MaxIdentities) {
			w.must(keep(n, strings.Repeat("å", MaxLabel)))
		}
		if err := keep(MaxIdentities, ""); !errors.Is(err, ErrTooMany) || keep(0, " new ") != nil || w.Household()[0].Label != "new" {
			w.Errorf("got %v", err)
		}
	})
}

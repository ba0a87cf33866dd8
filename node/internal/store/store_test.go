package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/node/internal/store/disk/simdisk"
)

func TestOneProcessAtATime(t *testing.T) {
	f := start(t, Options{Dir: filepath.Join(t.TempDir(), "not", "there")})
	_, err := Open(f.options)
	equal(t, "locked", errors.Is(err, ErrLocked), true)
	f.reopen()
	equal(t, "losses of a new store", f.Losses(), 0)
}

func TestUseAfterClose(t *testing.T) {
	f := start(t, Options{})
	var over *Tx
	f.do(func(tx *Tx) error { over = tx; return nil })
	equal(t, "a finished transaction fails", over.Delete(idOf(0)) != nil, true)
	f.add(f.post(0, "a", 100))
	f.ok(errors.Join(f.Close(), f.Close(), f.Sync()))
	_, read := f.Article(idOf(0))
	_, write := f.tryAdd(f.post(1, "a", 100))
	equal(t, "errors", []error{read, write}, []error{errClosed, errClosed})
	equal(t, "Expire", errors.Is(f.Expire(t.Context(), nil), errClosed), true)
	f.open()
}

func TestLimits(t *testing.T) {
	f := start(t, Options{})
	big := func(n int) []byte { return make([]byte, n) }
	first := New{ID: idOf(1), Group: "a", Raw: big(maxRaw), Overview: big(maxRaw), Date: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	adding := func(a New) func(*Tx) error { return func(tx *Tx) error { _, err := tx.Add(a); return err } }
	f.do(func(tx *Tx) error {
		return errors.Join(adding(first)(tx), adding(New{ID: idOf(2), Group: "a"})(tx),
			tx.PutBlob("b", big(maxBlob), f.time()), tx.PutFact(Fact{Value: big(maxValue)}))
	})
	for want, fn := range map[string]func(*Tx) error{
		"the article has 131073": adding(New{Raw: big(maxRaw + 1)}),
		"its overview":           adding(New{Overview: big(maxRaw + 1)}),
		"its list of tags":       adding(New{Tags: []Tag{{Value: big(maxValue)}}}),
		"already held":           adding(first),
		"another's":              adding(New{Group: "a", Number: 2}),
		"number -1":              adding(New{Number: -1}),
		"unlisted":               adding(New{Unlisted: true, Current: &Settings{}}),
		"the blob":               func(tx *Tx) error { return tx.PutBlob("b", big(maxBlob+1), f.time()) },
		"the fact":               func(tx *Tx) error { return tx.PutFact(Fact{Value: big(maxValue + 1)}) },
	} {
		if err := f.Update(fn); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	f.loseIndex()
	equal(t, "last year", must(f.Article(idOf(1))).Date, first.Date)
	equal(t, "first year", must(f.Article(idOf(2))).Date, time.Time{})
	equal(t, "blob", len(must(f.Blob("b"))), maxBlob)
	equal(t, "articles", f.Stats().Articles, 2)
}

func TestRawUsesTheCallersRoom(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	var room []byte
	for n, size := range []int{100, 5000, 200} {
		f.add(f.post(n, "a", size))
		for range 2 { // from memory, then from the disk
			raw, number, err := f.Raw(&room, idOf(n))
			f.ok(err)
			equal(t, "octets", raw, must(f.Article(idOf(n))).Raw)
			equal(t, "number", number, int64(n+1))
			f.ok(f.Sync())
		}
	}
	raw, _, err := f.Raw(&room, idOf(1))
	f.ok(err)
	clear(room[:cap(room)])
	equal(t, "it lies in the room", raw, make([]byte, 5000))
}

func TestArrivalsBeyondTheRecentOnes(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	var want []Entry
	for n := range len(recent{}) + 50 {
		want = append(want, f.add(f.post(n, groupNames[n%3], 20)))
	}
	f.ok(f.Sync())
	equal(t, "arrivals", must(f.Arrivals(0, 2*len(want))), want)
}

func TestNothingInTheClear(t *testing.T) {
	const secret = "Geheimnis"
	f := start(t, Options{})
	a := New{
		Group: secret, Raw: []byte(secret), Overview: []byte(secret), Source: secret,
		Tags: []Tag{{secret, []byte(secret)}}, Current: &Settings{Title: secret},
	}
	copy(a.ID[:], secret)
	f.add(a)
	f.do(func(tx *Tx) error {
		return errors.Join(tx.PutFact(Fact{Subject: secret, Item: secret, Value: []byte(secret), Group: secret}),
			tx.PutBlob(secret, []byte(secret), f.time()), tx.Remember(a.ID, f.time()))
	})
	f.reopen()
	for name, content := range snapshot(f.options.Dir) {
		equal(t, name+" holds the secret", bytes.Contains(content, []byte(secret)), false)
	}
}

// Open descriptors keep removed files readable, as their blocks are on a card.
func TestWithdrawnOctetsAreOverwritten(t *testing.T) {
	f := start(t, Options{SegmentSize: 8 << 10})
	var files []*os.File
	found := func(sealed []byte) (copies int) {
		for _, name := range must(filepath.Glob(f.path("0*"))) {
			file := must(os.Open(name))
			t.Cleanup(func() { _ = file.Close() })
			files = append(files, file)
		}
		for _, file := range files {
			content := must(io.ReadAll(io.NewSectionReader(file, 0, 1<<20)))
			for _, piece := range [][]byte{sealed[:16], sealed[len(sealed)-16:]} {
				copies += bytes.Count(content, piece)
			}
		}
		return copies
	}
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	for n := 1; n < 40; n++ {
		f.add(f.post(n, groupNames[n/39], 500))
	}
	f.do(func(tx *Tx) error {
		return errors.Join(tx.SetKept(idOf(2), true), tx.PutBlob("b", []byte("blob"), f.time()))
	})
	f.ok(f.Sync())
	sealed := map[string][]byte{}
	f.ok(f.look(func(v *view) {
		for what, key := range map[string]string{"moved": articleKey(3), "in a removed group": articleKey(40), "blob": f.blobKey("b")} {
			r, _ := v.row(key)
			sealed[what] = v.sealed(&r, r.size)
			equal(t, what+" is there", found(sealed[what]) > 0, true)
		}
	}))
	f.pass(2 * day)
	f.expire()
	equal(t, "the first segment of posts is there", f.log.Exists(2), false)
	equal(t, "the copy is there", found(sealed["moved"]) > 0, true)

	f.do(func(tx *Tx) error { return errors.Join(tx.Delete(idOf(2)), tx.RemoveGroup("b"), tx.DeleteBlob("b")) })
	f.loseIndex() // the duty to overwrite is in the logs too
	f.expire()
	for what, record := range sealed {
		equal(t, what, found(record), 0)
	}
}

func TestIdleStoreWritesNothing(t *testing.T) {
	eachSeed(t, 2, func(r *run) {
		r.open()
		for range 300 {
			r.step()
		}
		r.expireBoth()
		time.Sleep(time.Hour)
		r.reopen()
		steps := r.sim.Steps()
		for range 3 {
			r.expireBoth()
			r.syncAndCompare()
			r.do(func(tx *Tx) error { return tx.Delete(idOf(idSpace)) })
			time.Sleep(day)
			r.reopen()
		}
		equal(r.t, "steps of the disk", r.sim.Steps(), steps)
	})
}

func TestOneFlushForAPostWithItsFacts(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	f.add(f.post(0, "a", 1700))
	f.ok(f.Sync())
	steps := f.sim.Steps()
	f.do(func(tx *Tx) error {
		_, err := tx.Add(f.post(1, "a", 1700))
		return errors.Join(err, tx.PutFact(Fact{Subject: "quota"}), tx.Delete(idOf(0)))
	})
	f.ok(f.Sync())
	equal(t, "one write and one flush", f.sim.Steps()-steps, 2)
}

// With a steady feed, expiry and cleaning, the store stops growing.
func TestSpaceStaysBounded(t *testing.T) {
	t.Parallel()
	f := start(t, Options{SegmentSize: 16 << 10, Disk: simdisk.New()})
	f.add(f.manifest(0, "a", Settings{Retention: 3 * day}))
	var sizes []int64
	for n := 1; n < 120*20; n++ {
		f.add(f.post(n, "a", 500))
		f.do(func(tx *Tx) error { return tx.PutFact(Fact{Subject: "cursor", Value: make([]byte, 100)}) })
		if n%20 == 0 {
			f.pass(day)
			f.expire()
			used, _ := f.log.Usage()
			sizes = append(sizes, used)
		}
	}
	if early, late := max(sizes[50], sizes[55], sizes[60]), sizes[len(sizes)-1]; late > early+early/4 {
		t.Fatalf("it grew from %d to %d octets", early, late)
	}
}

func TestRemovingALargeGroupIsOneSmallWrite(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	for n := 1; n < 3000; n++ {
		f.add(f.post(n, "a", 20))
	}
	f.do(func(tx *Tx) error {
		defer func() { equal(t, "ops", len(tx.ops), 2) }()
		return tx.RemoveGroup("a")
	})
	equal(t, "seen", f.Seen(idOf(7)), false)
	equal(t, "number", f.add(f.post(7, "a", 20)).Number, 3001)
	f.ok(f.Sync())
	equal(t, "arrivals", len(must(f.Arrivals(0, 9))), 1)
	f.expire()
	f.loseIndex()
	equal(t, "left", must(f.Arrivals(0, 9)), []Entry{must(f.Entry(idOf(7)))})
}

func TestDigestFollowsChangesAndTheClock(t *testing.T) {
	t.Parallel()
	f, m := start(t, Options{}), newModel()
	var ranges []KeyRange
	for n := range 6 {
		key := sha256.Sum256(fmt.Append(nil, "inbox@", n))
		ranges = append(ranges, KeyRange{Lower: key, ToEnd: true}, KeyRange{Upper: key}, KeyRange{Lower: key, Upper: key},
			KeyRange{Lower: key, Upper: [32]byte{0x80}}, KeyRange{Lower: [32]byte{key[0], key[1]}, Upper: [32]byte{key[0], key[1] + 1}})
	}
	for round, step := range []time.Duration{0, 2 * day, 0, 3 * day, -4 * day, 0} {
		for n := range 200 >> (round / 2) {
			a := f.manifest(round*1000+n, fmt.Sprint("inbox@", n), Settings{KeyBound: true, Local: n%9 == 8, Expires: f.time().Add(time.Duration(n%7) * day)})
			equal(t, "entry", f.add(a), m.add(a, f.time()))
		}
		f.pass(step)
		for _, r := range ranges {
			items, digest := m.items(r, f.time())
			equal(t, "digest", must(f.Digest(r)), digest)
			equal(t, "items", must(f.KeyBound(r, 1000)), items)
		}
	}
}

func TestReadersDuringEverything(t *testing.T) {
	t.Parallel()
	f := start(t, Options{SegmentSize: 16 << 10, Overlay: 100})
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	done := make(chan struct{})
	var others sync.WaitGroup
	repeat := func(fn func() error) {
		others.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-f.Changed():
				}
				if err := fn(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	repeat(func() error { return f.Expire(t.Context(), nil) })
	for range 2 {
		repeat(func() error {
			for _, e := range must(f.Entries("a", 0, 1<<30, 50)) {
				if a, err := f.Article(e.ID); e.Number%10 == 1 && (err != nil || a.Entry != e) {
					return fmt.Errorf("article %d: %w", e.Number, err)
				}
				runtime.Gosched()
			}
			must(f.Overviews("a", 0, 1<<30, 50))
			must(f.Groups("", 9))
			return nil
		})
	}
	for n := 1; n < 1500; n++ {
		f.add(f.post(n, "a", 500))
		f.do(func(tx *Tx) error { return tx.SetKept(idOf(n), n%10 == 0) })
		if n%25 == 0 {
			f.pass(day / 2)
			f.ok(f.Sync())
		}
	}
	close(done)
	others.Wait()
	f.pass(2 * day)
	f.expire()
	equal(t, "articles and losses", []int64{f.Stats().Articles, int64(f.Losses())}, []int64{150, 0})
}

// A bubble fails if a goroutine outlives it.
func TestQuietStoreGivesBackItsOverlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Options{Overlay: 1600})
		for n := range 100 {
			f.add(f.post(n, "a", 100))
		}
		time.Sleep(2 * quietDelay)
		equal(t, "something waits for a checkpoint", f.overlayAbove(0), false)
	})
}

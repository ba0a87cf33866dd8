package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unseenet-box/node/internal/store/disk/simdisk"
)

const sampleSize = 150

// sample is a closed store in which each transaction added one article.
type sample struct {
	files    simdisk.Image
	articles []Article
}

func snapshot(dir string) simdisk.Image {
	files := simdisk.Image{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = must(os.ReadFile(filepath.Join(dir, entry.Name())))
	}
	return files
}

func newSample(t testing.TB) sample {
	f := newFixture(t, Options{SegmentSize: 16 << 10, Overlay: 200})
	f.open()
	var s sample
	for n := range sampleSize {
		a := f.post(n, groupNames[n%3], 400)
		if a.Tags = []Tag{{Name: fmt.Sprint("tag", n)}}; n < 3 {
			a.Current = &Settings{Retention: day}
		}
		s.articles = append(s.articles, Article{Entry: f.add(a), Raw: a.Raw})
	}
	f.ok(f.Close())
	s.files = snapshot(f.options.Dir)
	return s
}

func (s sample) with(name string, content []byte) simdisk.Image {
	files := maps.Clone(s.files)
	if files[name] = content; content == nil {
		delete(files, name)
	}
	return files
}

func unpackInto(t testing.TB, files simdisk.Image) *fixture {
	f := newFixture(t, Options{SegmentSize: 16 << 10})
	for name, content := range files {
		f.ok(os.WriteFile(f.path(name), content, 0o600))
	}
	return f
}

// simulated is unpackInto without a real disk's syncs.
func simulated(t testing.TB, files simdisk.Image) *fixture {
	return newFixture(t, Options{SegmentSize: 16 << 10, Disk: simdisk.Load(files)})
}

// served fails on anything altered, and returns the articles that are gone.
func (s sample) served(f *fixture) (gone []int) {
	f.t.Helper()
	var room []byte
	for n, want := range s.articles {
		if raw, _, err := f.Raw(&room, want.ID); errors.Is(err, ErrNotFound) {
			equal(f.t, "seen though its octets are lost", f.Seen(want.ID), false)
		} else {
			f.ok(err)
			equal(f.t, "octets", raw, want.Raw)
		}
		got, err := f.Article(want.ID)
		if errors.Is(err, ErrNotFound) {
			gone = append(gone, n)
			continue
		}
		f.ok(err)
		equal(f.t, "article", got, want)
	}
	listed := 0
	for _, group := range groupNames[:3] {
		for _, e := range must(f.Entries(group, 1, sampleSize, sampleSize)) {
			equal(f.t, "entry", e, s.articles[e.Seq-1].Entry)
			listed++
		}
	}
	equal(f.t, "listed", listed, sampleSize-len(gone))
	return gone
}

// heals checks that what is gone is reported, and can be taken again.
func (s sample) heals(f *fixture, atMost int) {
	f.t.Helper()
	gone := s.served(f)
	if len(gone) > atMost || len(gone) > 0 && f.Losses() == 0 {
		f.t.Fatalf("%d articles are gone, at most %d may be, and Losses is %d", len(gone), atMost, f.Losses())
	}
	for _, n := range gone {
		equal(f.t, "seen though lost", f.Seen(idOf(n)), false)
		f.add(f.post(n, groupNames[n%3], 400))
	}
	f.expire()
	losses := f.Losses()
	f.reopen()
	equal(f.t, "losses after a restart", f.Losses(), losses)
	equal(f.t, "arrivals", len(must(f.Arrivals(0, 2*sampleSize))), sampleSize)
}

func overwritten(content []byte, at, size int, random *rand.Rand) []byte {
	content = slices.Clone(content)
	for i := at; i < min(at+size, len(content)); i++ {
		content[i] ^= byte(1 + random.IntN(255))
	}
	return content
}

// harm is one file's new content, and the most articles that this may cost.
type harm struct {
	what    string
	content []byte
	atMost  int
}

func harms(name string, content []byte, random *rand.Rand) []harm {
	whole, few := len(content)/600+1, 2
	if ofTheIndex(name, nil) || name == "format" || name == "reserve" {
		whole, few = 0, 0
	}
	list := []harm{
		{"missing", nil, whole}, {"empty", []byte{}, whole}, {"cut short", content[:random.IntN(len(content))], whole},
		{"zeroed", make([]byte, len(content)), whole}, {"stamp", overwritten(content, 0, 24, random), 0},
	}
	for range 2 * *seeds {
		at := random.IntN(len(content))
		list = append(list, harm{fmt.Sprint("8 octets at ", at), overwritten(content, at, 8, random), few},
			harm{fmt.Sprint("block at ", at), overwritten(content, at&^4095, 4096, random), 4 * few})
	}
	return list
}

func TestAnyFileDamaged(t *testing.T) {
	t.Parallel()
	s, random := newSample(t), rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		for i, h := range harms(name, s.files[name], random) {
			t.Run(name+" "+h.what, func(t *testing.T) {
				files := s.with(name, h.content)
				alone := i%3 > 0 || ofTheIndex(name, nil)
				if !alone {
					delete(files, indexFile)
				}
				f := simulated(t, files)
				f.open()
				defer f.finish()
				s.heals(f, h.atMost)
				if g, err := f.Group("c"); alone && err == nil && g.High < sampleSize/3 {
					t.Fatalf("the high mark fell to %d", g.High)
				}
			})
		}
	}
}

func TestDamageWhileRunning(t *testing.T) {
	t.Parallel()
	s, random := newSample(t), rand.New(rand.NewPCG(3, 4))
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if !ofTheIndex(name, nil) && name != "00000002.posts" && name != "00000001.state" {
			continue
		}
		list := harms(name, s.files[name], random)
		for at := 0; ofTheIndex(name, nil) && at < len(s.files[name]); at += 2048 {
			list = append(list, harm{fmt.Sprint("block at ", at), overwritten(s.files[name], at, 512, random), 0})
		}
		for _, h := range list {
			t.Run(name+" "+h.what, func(t *testing.T) {
				f := unpackInto(t, s.files)
				f.open()
				defer f.finish()
				if h.content == nil {
					f.ok(os.Remove(f.path(name)))
				} else {
					f.ok(os.WriteFile(f.path(name), h.content, 0o600))
				}
				s.served(f)
				write := func(tx *Tx) error { return tx.PutFact(Fact{Subject: "after"}) }
				if f.Update(write) != nil { // the write that finds the damage is deferred
					f.do(write)
				}
				f.reopen()
				s.heals(f, h.atMost)
				if h.content != nil || ofTheIndex(name, nil) { // else it went into the file that was removed
					equal(t, "the fact", len(must(f.Facts("after"))), 1)
				}
			})
		}
	}
}

// A start does not read a large run, so a backup may be the first to find its damage.
func TestExportOutlastsDamageToTheIndex(t *testing.T) {
	t.Parallel()
	s := newSample(t)
	for _, after := range []int{0, 1, sampleSize} { // pieces
		f := unpackInto(t, s.files)
		f.open()
		var got []Article
		harm := func() {
			for name, content := range s.files {
				if len(got) == after && ofTheIndex(name, nil) {
					f.ok(os.WriteFile(f.path(name), make([]byte, len(content)), 0o600))
				}
			}
		}
		harm()
		f.ok(f.Export(t.Context(), Selection{All: true}, func(p Piece) error {
			if p.End != nil {
				equal(t, "the end", *p.End, End{LastSeq: sampleSize, Losses: 1})
				return nil
			}
			got = append(got, Article{Entry: s.articles[p.Article.Seq-1].Entry, Raw: p.Article.Raw})
			harm()
			return nil
		}))
		equal(t, "articles", got, s.articles)
		f.finish()
	}
}

func (f *fixture) spoil(id int, offset uint32) {
	var r row
	f.ok(f.look(func(v *view) { r, _, _ = v.held(f.idHash(idOf(id))) }))
	file := must(os.OpenFile(must(filepath.Glob(f.path(fmt.Sprintf("%08d.*", r.at.Segment))))[0], os.O_WRONLY, 0))
	must(file.WriteAt([]byte("spoilt"), int64(r.at.Offset+offset)))
	f.ok(file.Close())
}

func TestLostManifest(t *testing.T) {
	f := start(t, Options{})
	f.add(f.manifest(0, "a", Settings{Retention: day, Title: "old"}))
	f.add(f.post(1, "a", 100))
	manifest := f.manifest(2, "a", Settings{Retention: day, Title: "new"})
	f.add(manifest)
	f.ok(f.Sync())
	f.spoil(2, 30)
	f.pass(5 * day)
	for range 2 {
		_, err := f.Group("a")
		equal(t, "group", err, ErrNotFound)
		equal(t, "seen", f.Seen(manifest.ID), false)
		f.expire()
		equal(t, "articles", len(must(f.Entries("a", 1, 9, 9))), 2)
		f.loseIndex()
	}
	equal(t, "number", f.add(manifest).Number, 4)
	equal(t, "title", must(f.Group("a")).Title, "new")
}

func TestDamageFoundInsideAnUpdate(t *testing.T) {
	f := start(t, Options{})
	f.add(f.post(0, "a", 100))
	f.add(f.post(1, "a", 100))
	f.ok(f.Sync())
	f.spoil(0, 30)
	f.spoil(1, 30)
	f.do(func(tx *Tx) error {
		_, inside := tx.Article(idOf(0))
		_, outside := f.Article(idOf(1))
		equal(t, "errors", []error{inside, outside}, []error{ErrNotFound, ErrNotFound})
		return nil
	})
	f.ok(f.mend()) // waits for the background, if that came first
	equal(t, "seen", f.Seen(idOf(0)) || f.Seen(idOf(1)), false)
}

// The cleaner finds records through their frames' heads, and must not lose those whose head is damaged.
func TestCleaningADamagedSegment(t *testing.T) {
	f := start(t, Options{SegmentSize: 16 << 10})
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	for n := 1; n < 60; n++ {
		f.add(f.post(n, "a", 500))
	}
	f.do(func(tx *Tx) error { return errors.Join(tx.SetKept(idOf(3), true), tx.SetKept(idOf(5), true)) })
	f.ok(f.Sync())
	f.spoil(3, 1<<32-20)
	f.spoil(5, 300)
	f.pass(2 * day)
	f.expire()
	equal(t, "the segment is there", f.log.Exists(2), false)
	f.loseIndex()
	equal(t, "the sound record", must(f.Article(idOf(3))).Raw, f.post(3, "a", 500).Raw)
	equal(t, "the damaged one seen", f.Seen(idOf(5)), false)
}

// A segment older than one that the cleaner has removed must still be missed.
func TestMissingSegmentAfterCleaning(t *testing.T) {
	f := start(t, Options{SegmentSize: 4 << 10})
	for n := range 30 {
		f.add(f.post(n, "a", 500))
	}
	for n := 10; n < 30; n++ {
		f.do(func(tx *Tx) error { return tx.Delete(idOf(n)) })
	}
	f.expire()
	f.ok(errors.Join(f.Close(), os.Remove(f.path("00000001.posts"))))
	f.open()
	equal(t, "seen, and losses", []bool{f.Seen(idOf(0)), f.Seen(idOf(9)), f.Losses() > 0}, []bool{false, true, true})
}

func restamped(content []byte, stamp []byte) []byte {
	newer := slices.Clone(stamp)
	newer[11]++
	binary.BigEndian.PutUint32(newer[20:], crc32.ChecksumIEEE(newer[:20]))
	return bytes.Replace(content, stamp, newer, 1)
}

func TestForeignStoresAreRefusedUntouched(t *testing.T) {
	s := newSample(t)
	refused := func(what string, files simdisk.Image, key byte, want error) {
		f := unpackInto(t, files)
		f.options.Key[0] = key
		if _, err := Open(f.options); !errors.Is(err, want) {
			t.Fatalf("%s: %v", what, err)
		}
		equal(t, what+": files", snapshot(f.options.Dir), files)
	}
	refused("another key", s.files, 2, ErrWrongKey)
	for _, name := range []string{"format", indexFile, "00000002.posts"} {
		refused("another key, and only "+name, simdisk.Image{name: s.files[name]}, 2, ErrWrongKey)
	}
	for name, content := range s.files {
		if name != "reserve" {
			refused("a newer "+name, s.with(name, restamped(content, s.files["format"])), 1, ErrNewer)
		}
	}
}

func FuzzRecovery(f *testing.F) {
	s := newSample(f)
	names := slices.Sorted(maps.Keys(s.files))
	f.Add(uint8(1), uint32(30), []byte("\xf7Un\x9c\x00\x00\x00\x40"), false, true)
	f.Add(uint8(slices.Index(names, indexFile)-1), uint32(610), []byte{0xff, 0xff}, false, false)
	f.Add(uint8(2), uint32(5000), []byte{}, true, false)
	f.Fuzz(func(t *testing.T, which uint8, offset uint32, patch []byte, cut, noIndex bool) {
		name := names[int(which)%len(names)]
		content, at := slices.Clone(s.files[name]), offset%uint32(len(s.files[name]))
		if copy(content[at:], patch); cut {
			content = content[:at]
		}
		files := s.with(name, content)
		if noIndex {
			delete(files, indexFile)
		}
		store := simulated(t, files)
		store.open()
		defer store.finish()
		s.heals(store, 30)
	})
}

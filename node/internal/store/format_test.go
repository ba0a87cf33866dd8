package store

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/node/internal/store/disk/simdisk"
	"unseenet-box/node/internal/store/seal"
)

var pin = flag.Bool("pin", false, "write the present format's store into testdata")

const specimenPosts = 24

// specimen has each kind of record and note, and an index of two runs with deletions.
func specimen(t *testing.T) *fixture {
	f := start(t, Options{Disk: simdisk.New(), SegmentSize: 4096})
	f.add(f.manifest(-1, "a", Settings{Title: "Old", Retention: day}))
	f.add(f.manifest(-2, "a", Settings{Title: "New", Retention: retention, NoArchive: true}))
	f.add(f.manifest(-3, "inbox@1", Settings{Retention: day, KeyBound: true, Private: true, Expires: f.time().Add(day)}))
	f.add(f.manifest(-4, "dropped", Settings{Retention: day, Local: true}))
	for n := range specimenPosts {
		a := f.post(n, "a", 0)
		a.Source, a.Tags = "peer", []Tag{{Name: "tag", Value: []byte{byte(n)}}}
		a.Kept, a.Spared, a.NoArchive, a.Unlisted = n == 1, n == 2, n == 3, n == 4
		f.add(a)
	}
	f.do(func(tx *Tx) error {
		return errors.Join(tx.PutFact(Fact{Subject: "s", Item: "i", Group: "a", Value: []byte("v"), Until: f.time().Add(day)}),
			tx.PutBlob("b", []byte("blob"), f.time()), tx.Remember(idOf(specimenPosts), f.time()))
	})
	f.ok(f.checkpointIf(0))
	f.do(func(tx *Tx) error {
		return errors.Join(tx.Delete(idOf(specimenPosts-1)), tx.SetKept(idOf(5), true), tx.RemoveGroup("dropped"))
	})
	f.reopen()
	index := f.sim.Image()
	maps.DeleteFunc(index, func(name string, _ []byte) bool { return !ofTheIndex(name, nil) })
	equal(t, "the list and its runs", len(index), 3)
	return f
}

// answers is what a specimen says through each table of its index.
type answers struct {
	pieces    []Piece
	seen      []bool
	groups    []Group
	overviews []Overview
	tagged    []Tagged
	facts     []Fact
	blob      []byte
	digest    Digest
	before    uint64
	next      []Entry
}

func (f *fixture) answers() (a answers) {
	f.ok(f.Export(f.t.Context(), Selection{All: true, BlobTag: func(string) string { return "tag" }}, func(p Piece) error {
		if p.End == nil {
			a.pieces = append(a.pieces, p)
		}
		return nil
	}))
	for n := -4; n <= specimenPosts+1; n++ {
		a.seen = append(a.seen, f.Seen(idOf(n)))
	}
	a.groups, a.overviews, a.tagged = must(f.Groups("", 9)), must(f.Overviews("a", 1, 99, 99)), must(f.Tagged("tag"))
	a.facts, a.blob = must(f.Facts("s")), must(f.Blob("b"))
	a.digest, a.before = must(f.Digest(KeyRange{ToEnd: true})), must(f.SeqBefore(f.time()))
	a.next = []Entry{f.add(f.post(99, "a", 0)), f.add(f.post(98, "dropped", 0))}
	return a
}

// The folders in testdata stand for people's cards, so none is ever written again: a new format gets a new one.
func TestStoredFormatsAreStillRead(t *testing.T) {
	f := specimen(t)
	if dir := fmt.Sprint("testdata/format", seal.Version); *pin {
		f.ok(os.Mkdir(dir, 0o700)) // fails if this format is pinned already
		for name, content := range f.sim.Image() {
			if name != "reserve" {
				f.ok(os.WriteFile(filepath.Join(dir, name), content, 0o600))
			}
		}
	}
	want := f.answers()
	for version := 1; version <= seal.Version; version++ {
		files := snapshot(fmt.Sprint("testdata/format", version))
		for losses, how := range []string{"with its index", "from its logs"} {
			stored := start(t, Options{Disk: simdisk.Load(files)})
			equal(t, fmt.Sprint("format ", version, " ", how), stored.answers(), want)
			equal(t, "losses "+how, stored.Losses(), uint64(losses))
			delete(files, indexFile)
		}
	}
}

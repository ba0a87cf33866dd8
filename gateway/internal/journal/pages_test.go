package journal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"unseenet-box/internal/keys"
)

// bbolt's README, "Caveats & Limitations", and its format: only the meta pages have checksums.
func TestAPageThatLooksWholeButIsOlderIsSetAside(t *testing.T) {
	for _, kind := range []string{"branch", "freelist"} {
		path := filled(t)
		db, err := bbolt.Open(path, 0o600, nil)
		must(t, err)
		var root uint64
		at := 0
		must(t, db.View(func(tx *bbolt.Tx) error {
			root = uint64(tx.Bucket([]byte(rowsBucket)).Root())
			for page, _ := tx.Page(0); page != nil; page, _ = tx.Page(page.ID + 1) {
				if page.Type == kind {
					at = page.ID*db.Info().PageSize + pageHead
				}
			}
			return nil
		}))
		must(t, db.Close())
		data, err := os.ReadFile(path)
		must(t, err)
		if kind == "branch" {
			at += childAt
		}
		native.PutUint64(data[at:], root) // its own first child, or free
		must(t, os.WriteFile(path, data, 0o600))
		open(t, path, SetAside)
	}
}

func TestNoNumberOnAPageIsTrusted(t *testing.T) {
	whole, err := os.ReadFile(filled(t))
	must(t, err)
	huge := native.AppendUint64(nil, 1<<40)
	inline := native.AppendUint16(native.AppendUint16(make([]byte, bucketHead+kindAt), leafPage), 2) // the head's bucket
	for name, c := range map[string]struct {
		kind  uint16
		at    int
		patch []byte
	}{
		"the length of the free list":   {freelistPage, countAt, slices.Concat([]byte{0xff, 0xff, 0, 0, 0, 0}, huge)},
		"the overflow of the free list": {freelistPage, overflowAt, []byte{0x7f, 0x7f, 0x7f, 0x7f}},
		"a free page":                   {freelistPage, pageHead, huge},
		"the size of a branch's key":    {branchPage, pageHead + element + 4, native.AppendUint32(nil, 1<<30)},
		"a branch's key, made shorter":  {branchPage, pageHead + 4, native.AppendUint32(nil, 1)},
		"a small bucket, made a circle": {0, bucketHead + kindAt, slices.Concat(native.AppendUint16(native.AppendUint16(nil, branchPage), 1), make([]byte, 20))},
	} {
		t.Run(name, func(t *testing.T) {
			path, data := filepath.Join(t.TempDir(), "journal"), slices.Clone(whole)
			for page := range slices.Chunk(data, os.Getpagesize()) {
				if at := bytes.Index(page, slices.Concat([]byte(headBucket), inline)); c.kind == 0 && at >= 0 {
					copy(page[at+len(headBucket)+c.at:], c.patch)
				} else if c.kind != 0 && native.Uint16(page[kindAt:]) == c.kind {
					copy(page[c.at:], c.patch)
				}
			}
			must(t, os.WriteFile(path, data, 0o600))
			open(t, path, SetAside)
		})
	}
}

func TestWhateverBboltWritesIsSound(t *testing.T) {
	j := open(t, filepath.Join(t.TempDir(), "journal"), New)
	f, s, random := j.store.(*file), j.Session(""), rand.New(rand.NewPCG(5, 6))
	f.db.NoSync = true
	table := NewOrdered[string](s, "t")
	for round := range 200 {
		// Long keys make the tree deep. It grows and shrinks by whole stretches, so that branches split and merge.
		from, deletes := random.IntN(600), random.IntN(100) < round%100
		for n := range random.IntN(150) {
			if key := fmt.Sprintf("%0400d", from+n); deletes {
				table.Delete(key)
			} else {
				table.Put(key, strings.Repeat("v", 9000*(random.IntN(20)/19)))
			}
		}
		must(t, s.Commit())
		must(t, f.db.View(func(tx *bbolt.Tx) error {
			if !sound(tx, f.handle) {
				return fmt.Errorf("round %d is taken for damage", round)
			}
			return nil
		}))
	}
}

// bbolt writes a changed page to a free one, which is often the place of its last version but one.
func TestALostWriteBringsNoOlderRowBack(t *testing.T) {
	path := filled(t)
	j := open(t, path, Kept)
	s := j.Session("secret scope")
	var before, after []byte
	for _, value := range []string{"secret first", "secret other", "secret third", "secret final"} {
		NewTable[string](s, "secret table").Put("secret key 7", value)
		must(t, s.Commit())
		data, err := os.ReadFile(path)
		must(t, err)
		before, after = after, data
	}
	must(t, j.Close())
	lost := 0
	for size, at := os.Getpagesize(), 2*os.Getpagesize(); at < len(before); at += size {
		if bytes.Equal(before[at:at+size], after[at:at+size]) {
			continue
		}
		lost++
		must(t, os.WriteFile(path, slices.Concat(after[:at], before[at:at+size], after[at+size:]), 0o600))
		j, err := Open(path, keys.Secret{1})
		must(t, err)
		rows := maps.Collect(NewTable[string](j.Session("secret scope"), "secret table").All())
		if must(t, j.Close()); j.State() != SetAside && rows["secret key 7"] != "secret final" {
			t.Errorf("without the write at %d, the row is %q", at, rows["secret key 7"])
		}
	}
	if lost < 2 {
		t.Errorf("only %d pages were written", lost)
	}
}

// bbolt's DB.mmap lets go of the old mapping before it makes the new one.
func TestAMappingThatFailedOnceIsMadeAgain(t *testing.T) {
	path := filled(t)
	j := open(t, path, Kept)
	unmappable, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	must(t, errors.Join(unix.Dup3(int(unmappable.Fd()), int(j.store.(*file).handle.Fd()), unix.O_CLOEXEC), unmappable.Close()))
	s := j.Session("other")
	grow := func() error {
		NewTable[string](s, "t").Put("a", strings.Repeat("a", 1<<20))
		return s.Commit()
	}
	if grow() == nil {
		t.Fatal("the mapping did not fail")
	}
	_ = grow() // which meets the missing mapping
	must(t, grow())
	if n, err := count(j); n != rows || err != nil || j.State() != Kept {
		t.Error(n, err, j.State())
	}
}

func TestAFullJournalHasItsOwnRemedy(t *testing.T) {
	j := open(t, filled(t), Kept)
	j.store.(*file).db.MaxSize = 1 << 19
	s := j.Session("other")
	NewTable[string](s, "t").Put("a", strings.Repeat("a", 1<<20))
	if err := s.Commit(); err == nil || !strings.Contains(err.Error(), "to have it rebuilt") {
		t.Error(err)
	}
}

func TestARowThatReachesPastTheFileIsDamageEvenDuringACollection(t *testing.T) {
	page := os.Getpagesize()
	short, err := os.Create(filepath.Join(t.TempDir(), "short"))
	must(t, err)
	defer short.Close()
	must(t, short.Truncate(int64(page)))
	mapped, err := unix.Mmap(int(short.Fd()), 0, 2*page, unix.PROT_READ, unix.MAP_SHARED)
	must(t, err)
	defer func() { must(t, unix.Munmap(mapped)) }()
	within, past := mapped[:100], mapped[100:page+50]
	for _, row := range [][2][]byte{{past, within}, {within, past}} {
		err := guard(func() error {
			defer runtime.GC() // while the frame that faulted is still on the stack
			_, err := new(file).unseal(row[0], row[1])
			return err
		})
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("a key of %d octets and a value of %d: %v", len(row[0]), len(row[1]), err)
		}
	}
}

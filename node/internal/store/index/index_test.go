package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/disk/simdisk"
	"unseenet-box/node/internal/store/seal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, d disk.Disk) *Index {
	x := must(Open(d, must(seal.Derive([32]byte{})), nil))
	t.Cleanup(x.Close)
	return x
}

// scatter makes n random changes in the index and in want, and freezes them.
func scatter(x *Index, want map[string]string, random *rand.Rand, n, space int) {
	var b Batch
	for range n {
		key := fmt.Sprintf("%c%060d", 'a'+random.IntN(2), random.IntN(space))
		if random.IntN(3) == 0 {
			b.Delete(key)
			delete(want, key)
		} else {
			want[key] = fmt.Sprintf("%0100d", random.Int())
			b.Set(key, []byte(want[key]))
		}
	}
	x.Publish(&b)
	x.Freeze()
}

func content(x *Index) (map[string]string, error) {
	got := map[string]string{}
	return got, Guard(func() (err error) {
		for _, table := range []string{"a", "b"} {
			err = errors.Join(err, x.View(nil).Scan(table, table, func(key, value []byte) bool {
				got[string(key)] = string(value)
				return true
			}))
		}
		return err
	})
}

func TestLargeCheckpointsAreAllOrNothing(t *testing.T) {
	random, sim := rand.New(rand.NewPCG(1, 1)), simdisk.New(t.TempDir())
	x, want := open(t, sim), map[string]string{}
	scatter(x, want, random, 20000, 12000)
	ok(t, x.Checkpoint(Exclusive{}))
	for commits, done := 0, false; !done; commits++ {
		before, left := maps.Clone(want), commits
		scatter(x, want, random, 2000, 12000)
		sim.Before(func(simdisk.Op, string) error {
			if left--; left < 0 {
				return syscall.EIO
			}
			return nil
		})
		done = x.Checkpoint(Exclusive{}) == nil
		if !maps.Equal(must(content(x)), want) || done && commits < 3 {
			t.Fatalf("wrong content after %d commits, or too few", commits)
		}
		if x = open(t, sim); commits == 0 {
			want = before
		}
		if !maps.Equal(must(content(x)), want) {
			t.Fatalf("wrong content after %d commits and a restart", commits)
		}
	}
	db := must(bbolt.Open(sim.Path(fileName), 0, &bbolt.Options{ReadOnly: true}))
	defer db.Close()
	ok(t, db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

// sample is a file three levels deep, with free pages.
type sample struct {
	file, older []byte
	want        map[string]string
}

func newSample(t testing.TB) sample {
	random, d := rand.New(rand.NewPCG(2, 2)), must(disk.Open(t.TempDir()))
	defer d.Close()
	x, s := open(t, d), sample{want: map[string]string{}}
	for _, n := range []int{6000, 20, 20} {
		s.older = s.file
		scatter(x, s.want, random, n, 1600)
		ok(t, x.Checkpoint(Exclusive{}))
		s.file = must(os.ReadFile(d.Path(fileName)))
	}
	return s
}

func place(t testing.TB, file []byte) disk.Disk {
	d := must(disk.Open(t.TempDir()))
	t.Cleanup(func() { _ = d.Close() })
	ok(t, os.WriteFile(d.Path(fileName), file, 0o600))
	return d
}

func setChild(p page, i int, id uint64) { binary.NativeEndian.PutUint64(p[element(i)+8:], id) }

func faults() map[string]func(t *tree, root, branch, leaf page) {
	return map[string]func(t *tree, root, branch, leaf page){
		"bad page type":           func(_ *tree, _, _, leaf page) { leaf[8] = 0x40 },
		"page referenced twice":   func(_ *tree, _, branch, _ page) { setChild(branch, 1, branch.child(0)) },
		"branch to its parent":    func(_ *tree, root, branch, _ page) { setChild(branch, 0, root.id()) },
		"branch to itself":        func(_ *tree, _, branch, _ page) { setChild(branch, 0, branch.id()) },
		"child beyond the file":   func(_ *tree, _, branch, _ page) { setChild(branch, 0, 1<<40) },
		"altered branch key":      func(_ *tree, _, branch, _ page) { branch.key(1)[60]++ },
		"altered key":             func(_ *tree, _, _, leaf page) { leaf.key(leaf.count() - 1)[60] ^= 0x40 },
		"altered value":           func(_ *tree, _, _, leaf page) { leaf.value(1)[3]++ },
		"element dropped":         func(_ *tree, _, _, leaf page) { leaf[10]-- },
		"root emptied":            func(_ *tree, root, _, _ page) { root[8], root[10] = leafPage, 0 },
		"huge key":                func(_ *tree, _, _, leaf page) { leaf[element(1)+11] = 0xff },
		"huge overflow":           func(_ *tree, _, _, leaf page) { leaf[15] = 0xff },
		"page both free and used": func(t *tree, _, _, leaf page) { binary.NativeEndian.PutUint64(t.free, leaf.id()) },
		"bucket in itself": func(t *tree, _, _, _ page) {
			binary.NativeEndian.PutUint64(t.directory.value(1), t.directory.id())
		},
	}
}

func (s sample) with(fault func(t *tree, root, branch, leaf page)) []byte {
	file := slices.Clone(s.file)
	t := must(readTree(file))
	root := t.tables['a']
	branch := t.descend(root, 0)
	fault(t, root, branch, t.descend(branch, 0))
	return file
}

func TestDamageIsFoundAtOpen(t *testing.T) {
	s, all := newSample(t), faults()
	all["stale but valid entry"] = func(_ *tree, _, _, leaf page) {
		copy(leaf.value(1), withChecksum(leaf.key(1), make([]byte, 100)))
	}
	if !maps.Equal(must(content(open(t, place(t, s.file)))), s.want) {
		t.Fatal("the sound file is misread")
	}
	for name, fault := range all {
		t.Run(name, func(t *testing.T) {
			d := place(t, s.with(fault))
			x := open(t, d)
			if len(must(content(x))) > 0 {
				t.Fatal("the file is trusted")
			}
			ok(t, x.Reset())
			if names := must(d.List()); !slices.Equal(names, []string{asideName}) {
				t.Fatalf("files: %v", names)
			}
		})
	}
}

func TestDamageIsFoundWhileRunning(t *testing.T) {
	s := newSample(t)
	for name, fault := range faults() {
		t.Run(name, func(t *testing.T) {
			d := place(t, s.file)
			x := open(t, d)
			ok(t, os.WriteFile(d.Path(fileName), s.with(fault), 0o600))
			var b Batch
			for key, want := range s.want {
				if got, err := x.View(nil).Get(key); err == nil && string(got) != want {
					t.Fatalf("%s is %q", key, got)
				}
				b.Delete(key)
			}
			if got, err := content(x); err == nil && !maps.Equal(got, s.want) {
				t.Fatal("a scan is wrong")
			}
			x.Publish(&b)
			x.Freeze()
			if err := x.Checkpoint(Exclusive{}); !errors.Is(err, ErrDamaged) {
				t.Fatalf("checkpoint: %v", err)
			}
		})
	}
}

func TestNewerIndexIsRefused(t *testing.T) {
	d, keys := place(t, newSample(t).file), must(seal.Derive([32]byte{}))
	stamp := keys.Stamp()
	stamp[11]++
	binary.BigEndian.PutUint32(stamp[20:], crc32.ChecksumIEEE(stamp[:20]))
	db := must(bbolt.Open(d.Path(fileName), 0, nil))
	ok(t, db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte{0}).Put([]byte(stampKey), withChecksum([]byte(stampKey), stamp))
	}))
	ok(t, db.Close())
	if _, err := Open(d, keys, nil); !errors.Is(err, seal.ErrNewer) {
		t.Fatal(err)
	}
}

// FuzzFile demands that a file which passes the check holds what some checkpoint left in it.
func FuzzFile(f *testing.F) {
	s := newSample(f)
	older := must(content(open(f, place(f, s.older))))
	f.Add(uint32(pageSize+20), []byte{1})
	f.Add(uint32(20), []byte{1})
	f.Add(uint32(9*pageSize+8), []byte{1, 0, 2, 0})
	f.Fuzz(func(t *testing.T, offset uint32, patch []byte) {
		file := slices.Clone(s.file)
		copy(file[offset%uint32(len(file)):], patch)
		x := &Index{active: &Batch{}}
		var err error
		if x.base, err = readTree(file); err != nil || x.base.check() != nil {
			return
		}
		if got := must(content(x)); !maps.Equal(got, s.want) && !maps.Equal(got, older) {
			t.Fatal("altered content passed the check")
		}
	})
}

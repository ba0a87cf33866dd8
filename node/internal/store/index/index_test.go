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
	"strings"
	"syscall"
	"testing"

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

// subject is an index with a map that says what it should hold.
type subject struct {
	*Index
	t      testing.TB
	random *rand.Rand
	want   map[string]string
}

func open(t testing.TB, d disk.Disk) *Index {
	x := must(Open(d, must(seal.Derive([32]byte{}))))
	t.Cleanup(x.Close)
	return x
}

func start(t testing.TB, d disk.Disk) *subject {
	return &subject{open(t, d), t, rand.New(rand.NewPCG(1, 1)), map[string]string{}}
}

// keyOf gives keys below, at and above the length of a stem, which begin with one another.
func keyOf(n int) string {
	key := fmt.Sprintf("%c%010d%053d", 'a'+n%2, n/16*7919, n)
	return key[:[]int{9, Stem, Stem + 1, maxKey, maxKey, maxKey, maxKey, maxKey}[n/2%8]]
}

// scatter makes n random changes in a batch and in the map.
func (s *subject) scatter(n, space int) *Batch {
	var b Batch
	for range n {
		key := keyOf(s.random.IntN(space))
		if s.random.IntN(3) == 0 {
			b.Delete(key)
			delete(s.want, key)
			continue
		}
		size := s.random.IntN(40)
		if s.random.IntN(5000) == 0 {
			size = 70_000 // beyond what a block's offsets can say
		}
		s.want[key] = strings.Repeat(string(rune('a'+s.random.IntN(26))), size)
		b.Set(key, []byte(s.want[key]))
	}
	return &b
}

func (s *subject) checkpoint(n, space int) error {
	s.Publish(s.scatter(n, space))
	s.Freeze()
	return s.Checkpoint(Exclusive{}, false)
}

func content(v View) (map[string]string, error) {
	got := map[string]string{}
	return got, Guard(func() error {
		return v.Scan("", "", func(key, value []byte) bool {
			got[string(key)] = string(value)
			return true
		})
	})
}

// agrees fails on any wrong answer, and returns the errors.
func (s *subject) agrees(v View, space int) error {
	s.t.Helper()
	got, failed := content(v)
	if failed == nil && !maps.Equal(got, s.want) {
		s.t.Fatalf("a scan gives %d entries of %d, or others", len(got), len(s.want))
	}
	sorted := slices.Sorted(maps.Keys(s.want))
	return errors.Join(failed, Guard(func() (failed error) {
		for n := range space {
			key := keyOf(n)
			want, held := s.want[key]
			for _, get := range []func(string) ([]byte, error){v.Get, v.GetOften, v.GetOften} {
				if got, err := get(key); err != nil {
					failed = err
				} else if string(got) != want || held != (got != nil) {
					s.t.Fatalf("%s is %.20q", key, got)
				}
			}
			prefix := key[:min(len(key), Stem-1+n%3)]
			at, _ := slices.BinarySearch(sorted, key)
			if err := v.Scan(prefix, key, func(got, _ []byte) bool {
				if at++; at > len(sorted) || string(got) != sorted[at-1] || !strings.HasPrefix(sorted[at-1], prefix) {
					s.t.Fatalf("a scan from %s gives %s", key, got)
				}
				return true
			}); err != nil {
				failed = err
			} else if at < len(sorted) && strings.HasPrefix(sorted[at], prefix) {
				s.t.Fatalf("a scan from %s misses %s", key, sorted[at])
			}
		}
		return failed
	}))
}

func TestAgreesWithAMap(t *testing.T) {
	const space = 3000
	sim := simdisk.New()
	s, most := start(t, sim), 0
	for round := range 40 {
		ok(t, s.checkpoint(6000>>s.random.IntN(13), space))
		if most = max(most, len(s.runs)); round%4 == 0 {
			s.Index = open(t, sim)
			s.Publish(s.scatter(200, space))
			s.Freeze()
			s.Publish(s.scatter(200, space))
			top := s.scatter(200, space)
			ok(t, s.agrees(s.View(top), space))
			s.Publish(top)
		}
	}
	if files := len(must(sim.List())); most < 3 || most > 8 || files != len(s.runs)+1 {
		t.Fatalf("there were up to %d runs, and there are %d files for %d", most, files, len(s.runs))
	}
	s.Freeze()
	ok(t, s.Checkpoint(Exclusive{}, true))
	if ok(t, s.agrees(s.View(nil), space)); len(s.runs) != 1 || s.runs[0].entries != uint64(len(s.want)) {
		t.Fatalf("a whole merge left %d runs, and %d entries for %d keys", len(s.runs), s.runs[0].entries, len(s.want))
	}

	var all Batch
	for key := range s.want {
		all.Delete(key)
	}
	clear(s.want)
	s.Publish(&all)
	ok(t, s.checkpoint(0, space))
	ok(t, s.agrees(open(t, sim).View(nil), space))
}

func TestNoAnswerOutlivesItsRuns(t *testing.T) {
	const space = 200
	s := start(t, simdisk.New())
	for range 5 {
		ok(t, s.checkpoint(space, space))
		ok(t, s.agrees(s.View(nil), space))
		s.Publish(s.scatter(space/2, space))
		ok(t, s.agrees(s.View(nil), space))
	}
	clear(s.want)
	ok(t, s.Reset())
	ok(t, s.agrees(s.View(nil), space))
}

// A power cut must never cost a rebuild, and neither must a step that fails.
func TestCheckpointsAreAllOrNothing(t *testing.T) {
	sim, random := simdisk.New(), rand.New(rand.NewPCG(2, 2))
	s := start(t, sim)
	ok(t, s.checkpoint(300, 500))
	states, failures := []map[string]string{maps.Clone(s.want)}, 0
	survives := func() {
		got := must(content(open(t, simdisk.Load(sim.PowerCut(random))).View(nil)))
		if !slices.ContainsFunc(states, func(want map[string]string) bool { return maps.Equal(got, want) }) {
			t.Fatalf("a power cut leaves %d entries, which no checkpoint had", len(got))
		}
	}
	sim.Before(func(simdisk.Op, string) error {
		if survives(); random.IntN(15) == 0 {
			return syscall.EIO
		}
		return nil
	})
	for range 60 {
		s.Publish(s.scatter(40, 500))
		states = append(states, maps.Clone(s.want))
		if s.checkpoint(0, 500) == nil {
			states = states[len(states)-1:]
		} else {
			failures++
		}
		if survives(); !maps.Equal(must(content(s.View(nil))), s.want) {
			t.Fatal("wrong content after a checkpoint")
		}
	}
	if failures < 10 || failures > 50 {
		t.Fatalf("%d checkpoints failed", failures)
	}
}

func TestALongMergeWaits(t *testing.T) {
	const space = 40_000
	for name, hinder := range map[string]func(*subject, *simdisk.Disk){
		"for room":  func(s *subject, sim *simdisk.Disk) { sim.SetFree(s.Size()) },
		"at a stop": func(s *subject, _ *simdisk.Disk) { s.Hurry() },
		"when a stop comes meanwhile": func(s *subject, sim *simdisk.Disk) {
			sim.Before(func(simdisk.Op, string) error { s.Hurry(); return nil })
		},
		"when the disk fills meanwhile": func(s *subject, sim *simdisk.Disk) {
			free := s.Size()
			sim.Before(func(simdisk.Op, string) error { sim.Before(nil); sim.SetFree(free); return nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim := simdisk.New()
			s := start(t, sim)
			ok(t, s.checkpoint(12_000, space))
			hinder(s, sim)
			if ok(t, s.checkpoint(5000, space)); len(s.runs) != 2 || len(must(sim.List())) != 3 {
				t.Fatalf("%d runs in %v", len(s.runs), must(sim.List()))
			}
			sim.Before(nil)
			sim.SetFree(1 << 30)
			s.Index = open(t, sim)
			if ok(t, s.checkpoint(1, space)); len(s.runs) != 1 {
				t.Fatalf("it is not made up for: %d runs", len(s.runs))
			}
			ok(t, s.agrees(s.View(nil), 100))
		})
	}
}

func TestStopsCannotPileUpRuns(t *testing.T) {
	const space = 1 << 20
	s, most := start(t, simdisk.New()), 0
	s.Hurry()
	for range manyRuns + 1 {
		ok(t, s.checkpoint(8000, space))
		most = max(most, len(s.runs))
	}
	if most != manyRuns || len(s.runs) != 1 {
		t.Fatalf("there were up to %d runs, and there are %d", most, len(s.runs))
	}
}

func TestTheFilterSparesMostReads(t *testing.T) {
	s, wrong := start(t, simdisk.New()), 0
	ok(t, s.checkpoint(10_000, 10_000))
	s.Freeze()
	ok(t, s.Checkpoint(Exclusive{}, true))
	for n := range 10_000 {
		if s.runs[0].mayHold(fingerprintOf(binary.BigEndian.AppendUint64([]byte("a"), uint64(n)))) {
			wrong++
		}
	}
	if wrong > 200 {
		t.Fatalf("%d of 10,000 keys that it lacks pass", wrong)
	}
	// Filters on people's cards were made with these.
	if f := fingerprintOf([]byte("unseenet")); f != 0xec1669782c1df7aa || f.line(1<<20) != 966976 || firstBit(f.bits()>>50) != 189 {
		t.Fatalf("the format has changed: %#x, %d, %d", f, f.line(1<<20), firstBit(f.bits()>>50))
	}
}

const sampleSpace = 600

// newSample has two runs, of which the older is three blocks high.
func newSample(t testing.TB) (*subject, simdisk.Image) {
	sim := simdisk.New()
	s := start(t, sim)
	ok(t, errors.Join(s.checkpoint(3*sampleSpace, sampleSpace), s.checkpoint(40, sampleSpace)))
	if len(s.runs) != 2 || s.runs[1].height < 3 {
		t.Fatalf("the sample has %d runs", len(s.runs))
	}
	return s, sim.Image()
}

// harms gives other contents for a file. twin is a sound one with the same entries at the same places.
func harms(file, twin []byte) map[string][]byte {
	all := map[string][]byte{"empty": {}, "cut short": file[:len(file)/2], "zeroed": make([]byte, len(file)), "another run": twin}
	for at := seal.StampSize; at < len(file); at += len(file)/12 + 1 {
		flipped, moved := slices.Clone(file), slices.Clone(file)
		flipped[at] ^= 4
		copy(moved[at:], file[:blockSize%len(file)])
		all[fmt.Sprint("a bit at ", at)], all[fmt.Sprint("other blocks at ", at)] = flipped, moved
	}
	return all
}

func TestDamageToASmallIndexIsFoundAtOpen(t *testing.T) {
	_, image := newSample(t)
	_, twin := newSample(t)
	for name, file := range image {
		for what, harmed := range harms(file, twin[name]) {
			files := maps.Clone(image)
			files[name] = harmed
			sim := simdisk.Load(files)
			x := open(t, sim)
			if len(must(content(x.View(nil)))) > 0 {
				t.Fatalf("%s, %s: it is trusted", name, what)
			}
			ok(t, x.Reset())
			if left := sim.Image(); len(left) != 1 || name != listName && !slices.Equal(left[asideName], harmed) {
				t.Fatalf("%s, %s: left are %v", name, what, must(sim.List()))
			}
		}
	}
}

// This is also how damage to a large run is found, whenever it came.
func TestDamageIsFoundWhileRunning(t *testing.T) {
	s, image := newSample(t)
	_, twin := newSample(t)
	name := runName(s.runs[1].id)
	d := must(disk.Open(t.TempDir()))
	defer d.Close()
	for what, harmed := range harms(image[name], twin[name]) {
		for name, file := range image {
			ok(t, os.WriteFile(d.Path(name), file, 0o600))
		}
		s.Index = open(t, d)
		filterAt := s.runs[1].filterAt
		ok(t, os.WriteFile(d.Path(name), harmed, 0o600))
		read := s.agrees(s.View(nil), sampleSpace)
		if uint64(len(harmed)) > filterAt && slices.Equal(harmed[:filterAt], image[name][:filterAt]) {
			ok(t, read) // the tree stands in for the filter
			continue
		}
		s.Freeze()
		if merged := s.Checkpoint(Exclusive{}, true); !errors.Is(read, ErrDamaged) || !errors.Is(merged, ErrDamaged) {
			t.Fatalf("%s: reads gave %v, and a merge %v", what, read, merged)
		}
	}
}

func TestAStartDoesNotReadALargeRun(t *testing.T) {
	sim := simdisk.New()
	x, b := open(t, sim), Batch{}
	for _, key := range []string{"a", "b"} {
		b.Set(key, make([]byte, checkedAtOpen/2))
	}
	x.Publish(&b)
	x.Freeze()
	ok(t, x.Checkpoint(Exclusive{}, false))
	image, name := sim.Image(), runName(x.runs[0].id)
	image[name][1000]++
	sim = simdisk.Load(image)
	x = open(t, sim)
	if _, err := x.View(nil).Get("a"); !errors.Is(err, ErrDamaged) || len(must(x.View(nil).Get("b"))) != checkedAtOpen/2 {
		t.Fatalf("the damaged entry gives %v, or the sound one is not found", err)
	}
	if ok(t, x.Reset()); !slices.Equal(sim.Image()[asideName], image[name]) {
		t.Fatalf("the run is not set aside: %v", must(sim.List()))
	}
}

func TestNewerIndexIsRefused(t *testing.T) {
	s, image := newSample(t)
	stamp := image[listName]
	stamp[11]++
	binary.BigEndian.PutUint32(stamp[20:], crc32.ChecksumIEEE(stamp[:20]))
	if _, err := Open(simdisk.Load(image), s.keys); !errors.Is(err, seal.ErrNewer) {
		t.Fatal(err)
	}
}

// FuzzFile alters a run that is in use, or the list, and demands that no answer is wrong.
func FuzzFile(f *testing.F) {
	s, image := newSample(f)
	f.Add(false, uint32(600), []byte{1})
	f.Add(true, uint32(30), []byte{1, 0, 2, 0})
	f.Fuzz(func(t *testing.T, list bool, offset uint32, patch []byte) {
		files := maps.Clone(image)
		if list {
			files[listName] = slices.Clone(image[listName])
			copy(files[listName][offset%uint32(len(image[listName])):], patch)
		}
		x, err := Open(simdisk.Load(files), s.keys)
		if err != nil || len(x.runs) == 0 {
			return
		}
		if data := x.runs[1].data; !list {
			copy(data[offset%uint32(len(data)):], patch)
		}
		_ = (&subject{Index: x, t: t, want: s.want}).agrees(x.View(nil), sampleSpace)
	})
}

// FuzzBlock puts any octets behind a sound checksum, as a leaf and as a branch. Every read must end.
func FuzzBlock(f *testing.F) {
	var d draft
	d.add([]byte("aa"), []byte{0, 15}) // the block itself
	d.add([]byte("ab"), nil)
	f.Add(d.moveTo(nil), "ab")
	f.Fuzz(func(t *testing.T, b []byte, key string) {
		for height := range uint64(3) {
			r := &run{outline: outline{root: extent{0, uint64(len(b) + sumSize)}, height: height, entries: 9}, table: castagnoli()}
			r.data = binary.LittleEndian.AppendUint32(slices.Clone(b), r.checksum(0, b))
			_, _, err := r.get([]byte(key))
			var m merger
			m.add(nil, r)
			if err = errors.Join(err, m.each("", key, func(_, _ []byte) bool { return true })); (err != nil) != r.damaged.Load() {
				t.Fatalf("the run is not marked as the error says: %v", err)
			}
		}
	})
}

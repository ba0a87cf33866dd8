package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/disk/simdisk"
)

const (
	smallSize = 4_000_000
	postSize  = 8000
)

// watchedDisk measures the folder, as du would, whenever a file is synced.
// It skips the syncs themselves, which are most of such a test's time.
type watchedDisk struct {
	disk.Disk
	most atomic.Int64
}

type watchedFile struct {
	disk.File
	on *watchedDisk
}

func (d *watchedDisk) measure() (total int64) {
	names, _ := d.List()
	for _, name := range append(names, ".") {
		if info, err := os.Stat(d.Path(name)); err == nil {
			total += max(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512)
		}
	}
	if total > d.most.Load() {
		d.most.Store(total)
	}
	return total
}

func (d *watchedDisk) Sync() error { return nil }

func (d *watchedDisk) Open(name string) (disk.File, error) {
	file, err := d.Disk.Open(name)
	return watchedFile{file, d}, err
}

func (f watchedFile) Sync() error {
	f.on.measure()
	return nil
}

// sized is a store whose calls for room are answered, with the groups "a", "local", "spared" and "inbox".
type sized struct {
	*fixture
	disk     *watchedDisk
	stop     func()
	postSize int
}

func startSized(t testing.TB, size int64, o Options) *sized {
	d := &watchedDisk{Disk: must(disk.Open(t.TempDir()))}
	o.Disk = d
	f := &sized{fixture: start(t, o), disk: d, postSize: postSize}
	f.add(f.manifest(-1, "a", Settings{Retention: retention}))
	f.add(f.manifest(-2, "local", Settings{Retention: retention, Local: true}))
	f.add(f.manifest(-3, "spared", Settings{Retention: retention}))
	f.add(f.manifest(-4, "inbox", Settings{Retention: retention, Private: true}))
	f.SetSize(size)
	ctx, cancel := context.WithCancel(t.Context())
	var tending sync.WaitGroup
	tending.Go(func() {
		for await(ctx, f.RoomWanted(), nil) {
			f.makeRoom()
		}
	})
	f.stop = func() { cancel(); tending.Wait() }
	t.Cleanup(f.stop)
	return f
}

func (f *sized) makeRoom() Pressure {
	pressure, err := f.MakeRoom(context.Background(), Shedding{Recent: day, Spared: []string{"spared"}})
	if err != nil {
		f.t.Error(err)
	}
	return pressure
}

// offer adds a post of an age, unless it is under the floor, as the rules see to.
func (f *sized) offer(n int, group string, age time.Duration) error {
	a, floor := f.post(n, group, f.postSize), f.Floors().Posts
	if a.Date = a.Date.Add(-age); group == "inbox" {
		floor = f.Floors().Private
	}
	if !a.Date.After(floor) && (group == "a" || group == "inbox") {
		return nil
	}
	_, err := f.tryAdd(a)
	return err
}

func (f *sized) count(group string) int { return len(must(f.Entries(group, 2, 1<<40, 1<<30))) }

func (f *sized) stayedUnder(size int64) {
	f.t.Helper()
	if f.disk.measure(); f.disk.most.Load() > size {
		f.t.Fatalf("the folder took %d octets, and its size is %d", f.disk.most.Load(), size)
	}
}

// spread is the age of the nth of so many posts, the oldest first, over 29 days.
func spread(n, of int) time.Duration {
	return (29 * day / time.Duration(of) * time.Duration(of-n)).Truncate(time.Second)
}

func TestFillOfManyTimesTheSize(t *testing.T) {
	t.Parallel()
	const size, posts = 2 * smallSize, 4000
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(posts)
	for name, order := range map[string]func(int) int{
		"oldest first": func(i int) int { return i },
		"newest first": func(i int) int { return posts - 1 - i },
		"shuffled":     func(i int) int { return shuffled[i] },
	} {
		t.Run(name, func(t *testing.T) {
			f := startSized(t, size, Options{})
			for i := range 20 {
				f.ok(errors.Join(f.offer(posts+i, "local", 29*day), f.offer(2*posts+i, "spared", 29*day), f.offer(3*posts+i, "inbox", 29*day)))
			}
			for i := range posts {
				f.ok(f.offer(order(i), "a", spread(order(i), posts)))
			}
			f.stop()
			equal(t, "pressure", f.makeRoom(), Roomy)
			f.stayedUnder(size)
			equal(t, "local, spared and private posts", []int{f.count("local"), f.count("spared"), f.count("inbox")}, []int{20, 20, 20})
			held := f.count("a")
			for n := range posts {
				equal(t, fmt.Sprint("post ", n, " is among the newest"), f.Seen(idOf(n)), n >= posts-held)
			}
			t.Logf("%d posts held in %d octets, at most %d", held, f.disk.measure(), f.disk.most.Load())
			equal(t, "three fifths of the size or more were used", f.disk.measure() > size*3/5, true)
		})
	}
}

func TestLoweredSizeShrinksTheIndexToo(t *testing.T) {
	t.Parallel()
	const posts, each = 30_000, 100
	f := startSized(t, 0, Options{})
	for first := 0; first < posts; first += each {
		f.do(func(tx *Tx) (err error) {
			for n := first; n < first+each && err == nil; n++ {
				a := f.post(n, "a", 400)
				a.Date = a.Date.Add(-spread(n, posts))
				_, err = tx.Add(a)
			}
			return err
		})
	}
	f.ok(f.checkpointIf(0))
	equal(t, "the index alone is over the size", f.load().index > smallSize, true)
	f.stop()
	losses := f.Losses()
	f.SetSize(smallSize)
	equal(t, "pressure", f.makeRoom(), Roomy)
	f.disk.most.Store(0)
	f.stayedUnder(smallSize)
	equal(t, "losses", f.Losses(), losses)
	equal(t, "a good share is left", f.disk.measure() > smallSize*3/5, true)
}

// slowly holds up whoever asks whether to go on, which the upkeep does between its steps, so many times.
type slowly struct {
	context.Context
	steps int
}

func (c *slowly) Err() error {
	if c.steps--; c.steps >= 0 {
		time.Sleep(patience / 4)
	}
	return c.Context.Err()
}

// Its files fit, but the room for a merge is yet to be made, and that takes longer than a writer's patience.
func TestASizeOfWhatTheStoreTakesPutsNothingOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const posts = 8000
		f := start(t, Options{Disk: simdisk.New(), SegmentSize: 32 << 10})
		f.add(f.manifest(-1, "a", Settings{Retention: retention}))
		for n := range posts {
			a := f.post(n, "a", 100)
			a.Date = a.Date.Add(-spread(n, posts))
			f.add(a)
		}
		f.ok(f.checkpointIf(0))
		f.SetSize(f.Stats().DiskBytes + 128<<10)
		began, written := time.Now(), make(chan error)
		go func() {
			_, first := f.tryAdd(f.post(posts, "a", 100))
			_, second := f.tryAdd(f.post(posts+1, "a", 100))
			written <- errors.Join(first, second)
		}()
		synctest.Wait()
		must(f.MakeRoom(&slowly{t.Context(), 16}, Shedding{}))
		f.ok(<-written)
		equal(t, "it took long", time.Since(began) > patience, true)
	})
}

func TestFloodCannotTakeTheLastDay(t *testing.T) {
	t.Parallel()
	f := startSized(t, smallSize, Options{})
	f.ok(errors.Join(f.offer(0, "a", 23*time.Hour), f.offer(1, "a", 25*time.Hour), f.offer(2, "inbox", 20*day)))
	var err error
	for n := 3; err == nil; n++ {
		err = f.offer(n, "a", 0)
	}
	f.stop()
	equal(t, "put off for the size", errors.Is(err, ErrSize) && errors.Is(err, ErrFull), true)
	equal(t, "pressure", f.makeRoom(), OfRecent)
	equal(t, "held", []bool{f.Seen(idOf(0)), f.Seen(idOf(1)), f.Seen(idOf(2))}, []bool{true, false, true})
	f.ok(f.offer(-5, "local", 0))
	f.stayedUnder(smallSize)

	f.pass(day + time.Second)
	equal(t, "pressure a day later", f.makeRoom(), Roomy)
	equal(t, "posts of one second go only as far as needed", f.count("a")*postSize > smallSize/3, true)
	f.ok(f.offer(-6, "a", 0))
}

func TestPrivatePostsCannotTakeAllTheRoom(t *testing.T) {
	t.Parallel()
	const posts = 1200
	f := startSized(t, smallSize, Options{})
	for n := range posts {
		f.ok(f.offer(n, []string{"a", "inbox"}[n%2], spread(n, posts)))
	}
	public, private := f.count("a"), f.count("inbox")
	if f.stayedUnder(smallSize); private < public-10 || private > 2*public {
		t.Errorf("%d public and %d private posts are left", public, private)
	}
}

func TestStateBeyondTheSizeLosesNothing(t *testing.T) {
	t.Parallel()
	f := startSized(t, 0, Options{})
	f.stop()
	for n := range 500 {
		f.ok(f.offer(n, "local", 9*day))
	}
	f.ok(f.offer(2500, "a", 20*day))
	f.SetSize(smallSize)
	equal(t, "pressure", f.makeRoom(), OfState)
	equal(t, "put off", errors.Is(f.offer(2501, "a", 0), ErrSize), true)
	equal(t, "full", f.Stats().Full, true)
	equal(t, "held", []int{f.count("local"), f.count("a")}, []int{500, 1})
	f.do(func(tx *Tx) error { return tx.PutFact(Fact{Subject: "an operator's"}) })
	f.SetSize(2 * smallSize)
	f.ok(f.offer(2501, "a", 0))
}

func TestIndexNearItsLimitShortensToo(t *testing.T) {
	t.Parallel()
	const posts, limit = 2500, 128 << 10
	shuffled := rand.New(rand.NewPCG(3, 4)).Perm(posts)
	f := startSized(t, 1<<30, Options{IndexLimit: limit, Overlay: 40})
	for _, n := range shuffled {
		f.ok(f.offer(n, "a", spread(n, posts)))
	}
	f.stop()
	if held := f.count("a"); held < 600 || held == posts || f.load().inUse > limit {
		t.Errorf("%d posts are held, with %d octets of index", held, f.load().inUse)
	}
}

func TestIndexMayPassItsLimitWhileRoomIsMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Options{Disk: simdisk.New()})
		for n := range 100 {
			f.add(f.post(n, "a", 0))
		}
		f.ok(f.checkpointIf(0))
		f.indexLimit = f.load().inUse * 19 / 20
		f.SetSize(1 << 30)
		f.add(f.post(100, "a", 0))
		_, err := f.tryAdd(f.post(101, "a", 0))
		equal(t, "put off once no room has come", errors.Is(err, ErrFull), true)
	})
}

func TestDeadEntriesOfTheIndexCostNoPosts(t *testing.T) {
	const posts = 1000
	f := start(t, Options{Disk: simdisk.New()})
	f.add(f.manifest(-1, "a", Settings{Retention: retention}))
	for n := range posts {
		a := f.post(n, "a", 0)
		a.Date = a.Date.Add(-spread(n, posts))
		f.add(a)
	}
	f.ok(f.checkpointIf(0))
	f.pass(7 * day)
	f.expire()
	f.ok(f.checkpointIf(0))
	held := f.Stats().Articles
	f.indexLimit = f.load().inUse
	f.SetSize(1 << 30)
	equal(t, "pressed", f.Pressed(), true)
	equal(t, "pressure", must(f.MakeRoom(t.Context(), Shedding{})), Roomy)
	equal(t, "held", f.Stats().Articles, held)

	// Where nothing may go and little has changed, each try must not write the index again.
	f.add(f.post(posts, "a", 0))
	f.ok(f.checkpointIf(0))
	f.indexLimit = f.load().inUse
	steps := f.sim.Steps()
	equal(t, "pressure", must(f.MakeRoom(t.Context(), Shedding{Recent: retention})), OfRecent)
	equal(t, "writes", f.sim.Steps(), steps)
}

// BenchmarkSize offers posts of a usual size, four times what fits. It counts the octets
// that the store hands to the kernel for each octet of the posts taken.
func BenchmarkSize(b *testing.B) {
	size := int64(*scale) / 4 * 2500
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(*scale)
	for _, c := range []struct {
		name  string
		size  int64
		order func(int) int
	}{
		{"none", 0, func(i int) int { return i }},
		{"oldest first", size, func(i int) int { return i }},
		{"shuffled", size, func(i int) int { return shuffled[i] }},
	} {
		b.Run(c.name, func(b *testing.B) {
			f, before := startSized(b, c.size, Options{}), handedToKernel()
			f.postSize = articleSize
			took := cpu(func() {
				for i := range *scale {
					f.ok(f.offer(c.order(i), "a", spread(c.order(i), *scale)))
				}
				f.stop()
			})
			b.ReportMetric(float64(handedToKernel()-before)/float64(f.LastSeq()*articleSize), "written/octet")
			b.ReportMetric(float64(took.Microseconds())/float64(f.LastSeq()), "cpu-µs/post")
			if c.size > 0 {
				f.stayedUnder(c.size)
				b.ReportMetric(float64(f.disk.most.Load())/float64(c.size), "peak/size")
				b.ReportMetric(float64(f.disk.measure())/float64(c.size), "end/size")
			}
		})
	}
}

func handedToKernel() (octets int64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/io"))), "wchar:")
	must(fmt.Sscan(rest, &octets))
	return octets
}

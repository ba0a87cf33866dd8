package store

import (
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/node/internal/store/disk/simdisk"
)

// cutter takes an image of the disk before each step.
type cutter struct {
	sync.Mutex
	random *rand.Rand
	images []simdisk.Image
}

func (c *cutter) watch(d *simdisk.Disk) {
	d.Before(func(simdisk.Op, string) error {
		c.Lock()
		defer c.Unlock()
		c.images = append(c.images, d.PowerCut(c.random))
		return nil
	})
}

func (c *cutter) take() (images []simdisk.Image) {
	c.Lock()
	defer c.Unlock()
	images, c.images = c.images, nil
	return images
}

// survives boots an image and finds it in one of the states. Now and then it cuts the power
// again during that recovery, or loses the index after it.
func (r *run) survives(image simdisk.Image, states []*model, expiring bool) {
	r.t.Helper()
	sim, again := simdisk.Load(r.mistreat(image)), cutter{random: rand.New(rand.NewPCG(r.random.Uint64(), 0))}
	if r.oneIn(6) {
		again.watch(sim)
	}
	f := newFixture(r.t, Options{Disk: sim, SegmentSize: r.options.SegmentSize, Overlay: r.options.Overlay})
	f.clock.Store(r.clock.Load())
	f.open()
	defer func() { f.finish() }()
	sim.Before(nil)
	if expiring { // Expire is many transactions, but finishing it must give the same
		f.expire()
	}
	state := f.match(states)
	if r.oneIn(8) {
		f.loseIndex()
		f.match([]*model{state})
	}
	if images := again.take(); len(images) > 0 {
		r.survives(images[r.random.IntN(len(images))], states, expiring)
	}
}

func TestPowerCutAtEveryWrite(t *testing.T) {
	eachSeed(t, 2, func(r *run) {
		c := cutter{random: rand.New(rand.NewPCG(r.random.Uint64(), 0))}
		c.watch(r.sim)
		r.open()
		cuts := 0
		for i := range 88 {
			states, expiring := r.states, i%22 == 21
			switch {
			case expiring:
				r.expireBoth()
				states = r.states
			case i%22 == 19:
				r.pass(9 * day)
			case i%22 == 20 || r.oneIn(4):
				r.ok(r.Sync())
				r.acknowledge()
			case r.oneIn(25):
				r.reopen()
				r.acknowledge()
			case i > 0:
				r.ok(r.update())
				states = r.states
			}
			synctest.Wait()
			for _, image := range c.take() {
				r.survives(image, states, expiring)
				cuts++
			}
			if len(r.states) == 1 {
				r.survives(r.sim.PowerCut(r.random), r.states, false)
			}
		}
		r.sim.Before(nil)
		r.t.Logf("%d power cuts", cuts)
		equal(r.t, "enough cuts", cuts > 150, true)
	})
}

// Any step may fail, and a failed flush drops what it covered. What Sync then acknowledges must still last.
func TestFailingDisk(t *testing.T) {
	eachSeed(t, 6, func(r *run) {
		r.open()
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
		for range 8 {
			r.sim.Before(func(simdisk.Op, string) error {
				mu.Lock()
				defer mu.Unlock()
				if random.IntN(6) == 0 {
					return syscall.EIO
				}
				return nil
			})
			for range 30 {
				if err := r.update(); err != nil && !errors.Is(err, syscall.EIO) {
					r.t.Fatal(err)
				}
				if r.oneIn(3) && r.Sync() == nil {
					r.acknowledge()
				}
				if r.oneIn(10) {
					r.upkeep.Lock()
					_ = r.clean(r.t.Context())
					r.upkeep.Unlock()
				}
				synctest.Wait()
			}
			r.sim.Before(nil)
			// A refused write that could not be taken back is undone by the next.
			r.do(func(tx *Tx) error { return errors.Join(tx.PutFact(Fact{Subject: "next"}), tx.DeleteFact("next", "")) })
			r.powerCut()
		}
	})
}

func TestNumbersAreShownOnlyOnceSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Options{Disk: simdisk.New()})
		f.add(f.manifest(0, "a", Settings{Retention: day}))
		f.ok(f.Sync())
		changed := f.Changed()
		e := f.add(f.post(1, "a", 100))
		shown := func() []int {
			g := must(f.Group("a"))
			return []int{
				int(g.High), int(g.Count), int(f.LastSeq()), len(must(f.Entries("a", 1, 9, 9))), len(must(f.Overviews("a", 1, 9, 9))),
				len(must(f.Arrivals(0, 9))), int(must(f.Before("a", 9)).Number), int(must(f.SeqBefore(f.time().Add(day)))),
			}
		}
		equal(t, "by ID", must(f.Entry(e.ID)), e)
		equal(t, "before the sync", shown(), []int{1, 1, 1, 1, 1, 1, 1, 1})
		began := time.Now()
		<-changed
		equal(t, "the timer", time.Since(began), syncDelay)
		equal(t, "after the sync", shown(), []int{2, 2, 2, 2, 2, 2, 2, 2})
	})
}

func TestSyncsAreSharedAndHoldNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Options{Disk: simdisk.New()})
		f.add(f.post(0, "a", 100))
		f.ok(f.Sync())
		flushes, slow := 0, make(chan struct{})
		f.sim.Before(func(op simdisk.Op, _ string) error {
			if op != simdisk.Write {
				flushes++
				<-slow
			}
			return nil
		})
		var posters sync.WaitGroup
		for n := 1; n <= 16; n++ {
			f.add(f.post(n, "a", 100))
			posters.Go(func() { f.ok(f.Sync()) })
			synctest.Wait()
			equal(t, "read during a flush", must(f.Article(idOf(n))).Number, int64(n+1))
		}
		close(slow)
		posters.Wait()
		equal(t, "flushes", flushes, 2)
		f.sim.Before(nil)
	})
}

// A process that dies after a failed flush leaves frames that can be read, but are not on the disk.
func TestRestartAfterAFailedFlush(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	f.add(f.post(0, "a", 100))
	f.ok(f.Sync())
	f.add(f.post(1, "a", 100))
	f.sim.Before(func(op simdisk.Op, _ string) error { return map[simdisk.Op]error{simdisk.Sync: syscall.EIO}[op] })
	equal(t, "Close fails", errors.Is(f.Close(), syscall.EIO), true)
	f.sim.Before(nil)
	f.open()
	equal(t, "shown as synced", f.LastSeq(), 2)
	image := f.sim.PowerCut(rand.New(rand.NewPCG(1, 1)))
	f.ok(f.Close())
	f.boot(image)
	equal(t, "after a power cut", must(f.Article(idOf(1))).Number, 2)
}

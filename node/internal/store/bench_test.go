package store

import (
	"crypto/ed25519"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var scale = flag.Int("articles", 100_000, "size of the store in BenchmarkScale and BenchmarkWear")

const articleSize = 1700

// feed is a store that takes articles of a usual size into 200 groups of Zipf popularity.
type feed struct {
	*fixture
	zipf *rand.Zipf
	raw  []byte
	next int
}

func newFeed(t testing.TB, dir string) *feed {
	f := &feed{fixture: newFixture(t, Options{Dir: dir}), zipf: rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 199), raw: make([]byte, articleSize)}
	f.open()
	t.Cleanup(func() { _ = f.Close() })
	for ; f.next < 200; f.next++ {
		f.add(f.manifest(f.next, strconv.Itoa(f.next), Settings{Retention: retention}))
	}
	return f
}

func (f *feed) article() New {
	f.next++
	return New{ID: idOf(f.next - 1), Group: strconv.FormatUint(f.zipf.Uint64(), 10), Date: f.time(), Raw: f.raw, Overview: f.raw[:200], Source: "peer"}
}

// take makes the calls that a node makes for each article.
func (f *feed) take(n, perSync int) {
	for i := 1; i <= n; i++ {
		a := f.article()
		f.do(func(tx *Tx) error {
			if _, err := tx.Group(a.Group); err != nil || tx.Seen(a.ID) {
				return fmt.Errorf("not wanted: %w", err)
			}
			_, err := tx.Add(a)
			return err
		})
		if i%perSync == 0 {
			f.ok(f.Sync())
		}
	}
}

func (f *feed) keyBound(n int) {
	for range n {
		a := f.article()
		a.Group, a.Current = fmt.Sprint("profile@", f.next), &Settings{KeyBound: true, Retention: retention, Expires: f.time().Add(700 * day)}
		f.add(a)
	}
}

// cpu is the processor time that fn takes, with all that goes on in the background.
func cpu(fn func()) time.Duration {
	used := func() time.Duration {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	before := used()
	fn()
	return used() - before
}

func perCall(b *testing.B, unit string, n int, fn func()) {
	b.ReportMetric(float64(cpu(func() {
		for range n {
			fn()
		}
	}))/float64(n)/1e3, unit)
}

func liveHeap() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

// peakHeap is the most that a collection found alive while fn ran, in MiB.
func peakHeap(fn func()) float64 {
	done, result := make(chan struct{}), make(chan float64)
	go func() {
		for peak := 0.0; ; {
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(5 * time.Millisecond):
				peak = max(peak, liveHeap())
			}
		}
	}()
	fn()
	close(done)
	return <-result
}

func residentMiB() float64 {
	debug.FreeOSMemory()
	return float64(must(strconv.Atoi(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[1]))*os.Getpagesize()) / (1 << 20)
}

// BenchmarkScale gives processor time in a store of -articles posts and half as many key-bound
// groups. An Ed25519 verification in the same run is the measure of the machine.
func BenchmarkScale(b *testing.B) {
	f, random := newFeed(b, ""), rand.New(rand.NewPCG(2, 2))
	public, private, _ := ed25519.GenerateKey(nil)
	signature := ed25519.Sign(private, f.raw)
	perCall(b, "µs/ed25519", 2000, func() { ed25519.Verify(public, f.raw, signature) })
	b.ReportMetric(peakHeap(func() {
		f.take(*scale, 1000)
		f.keyBound(*scale / 2)
		b.ReportMetric(cpu(func() { must(f.Digest(KeyRange{ToEnd: true})) }).Seconds(), "s/first-digest")
		perCall(b, "µs/add", 30_000, func() { f.take(1, 2) })
	}), "MiB-heap")
	f.ok(f.Sync())
	var room []byte
	perCall(b, "µs/article", 50_000, func() {
		_, _, err := f.Raw(&room, idOf(random.IntN(f.next)))
		f.ok(err)
	})
	perCall(b, "µs/group", 50_000, func() { must(f.Group("0")) })
	perCall(b, "µs/1000-overviews", 1000, func() { must(f.Overviews("0", 1, 1000, 1000)) })
	perCall(b, "µs/digest", 1000, func() { must(f.Digest(KeyRange{Lower: [32]byte{byte(random.Uint32()), 7}, ToEnd: true})) })
	b.ReportMetric(cpu(f.expire).Seconds(), "s/expire-nothing")

	f.ok(f.Close())
	b.ReportMetric(cpu(f.open).Seconds(), "s/clean-start")
	b.ReportMetric(float64(f.index.Size())/(1<<20), "MiB-index")
	old := b.TempDir()
	link := func(from, to string) {
		for _, name := range must(filepath.Glob(from + "/index.*")) {
			_ = os.Remove(filepath.Join(to, filepath.Base(name))) // if it is there
			f.ok(os.Link(name, filepath.Join(to, filepath.Base(name))))
		}
	}
	link(f.options.Dir, old)
	f.take(2*defaultOverlay/3, 1000) // the most that a power cut leaves to replay
	f.ok(f.Close())
	link(old, f.options.Dir)
	b.ReportMetric(cpu(f.open).Seconds(), "s/recovery")
	runtime.GC()
	b.ReportMetric(peakHeap(func() { b.ReportMetric(cpu(f.loseIndex).Seconds(), "s/rebuild") }), "MiB-heap-rebuild")
	f.do(func(tx *Tx) error { return tx.RemoveGroup("0") })
	b.ReportMetric(peakHeap(f.expire), "MiB-heap-removal")
}

func BenchmarkIdleMemory(b *testing.B) {
	f := newFeed(b, "")
	f.take(10_000, 1000)
	f.ok(f.Close())
	before := residentMiB()
	f.open()
	for n := range f.next {
		must(f.Article(idOf(n)))
	}
	b.ReportMetric(residentMiB()-before, "MiB-RSS")
}

func BenchmarkCreate(b *testing.B) {
	for b.Loop() {
		f := newFixture(b, Options{})
		f.open()
		f.add(f.post(0, "a", articleSize))
		b.ReportMetric(float64(f.Stats().DiskBytes>>10), "KiB-disk")
		f.ok(f.Close())
	}
}

// BenchmarkWear reads the counters of an ext4 loop device of its own, so it needs root.
func BenchmarkWear(b *testing.B) {
	command := func(args ...string) string {
		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %v\n%s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	image, dir := filepath.Join(b.TempDir(), "card"), b.TempDir()
	command("mkfs.ext4", "-q", "-b4096", "-Elazy_itable_init=0,lazy_journal_init=0", image, fmt.Sprint(1000+*scale/200, "M"))
	command("mount", "-o", "loop,noatime", image, dir)
	b.Cleanup(func() { command("umount", dir) })
	stat := "/sys/block/" + filepath.Base(command("findmnt", "-no", "SOURCE", dir)) + "/stat"
	written := func() float64 {
		command("sync", "-f", dir)
		return 512 * must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(stat))))[6], 64))
	}
	f := newFeed(b, dir+"/store")
	measure := func(unit string, articles int, fn func()) {
		f.ok(f.checkpointIf(0))
		before := written()
		fn()
		b.ReportMetric((written()-before)/float64(articles*articleSize), unit)
	}
	for range 30 {
		f.take(*scale/30, 1000)
		f.pass(day)
	}
	const period = defaultOverlay / 3
	measure("burst", period, func() { f.take(period, 64); f.reopen() })
	measure("trickle", period, func() { f.take(period, 1); f.reopen() })
	measure("sparse", 200, func() {
		for range 200 {
			f.take(1, 1)
			written()
		}
	})
	measure("burst-with-expiry", *scale/30*6, func() {
		for range 6 {
			f.pass(day)
			f.take(*scale/30, 64)
			f.expire()
		}
		f.reopen()
	})
}

func BenchmarkAdd(b *testing.B) {
	f := newFeed(b, "")
	b.ReportAllocs()
	used := cpu(func() {
		for b.Loop() {
			f.take(1, 2)
		}
		f.ok(f.Close())
	})
	b.ReportMetric(float64(used)/float64(b.N)/1e3, "µs-cpu/op")
}

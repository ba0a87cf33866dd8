//go:build slow

package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

var durationFlag = flag.Duration("duration", 30*time.Minute, "how long BenchmarkSoak runs")

// BenchmarkSoak is `make bench-soak`.
func BenchmarkSoak(b *testing.B) {
	if *durationFlag < time.Second {
		b.Fatal("-duration must be at least 1s")
	}
	soak{duration: *durationFlag, room: 4000, stock: 150_000}.run(b).print(os.Stdout)
}

// soak feeds a box that is at its size, at a steady pace, while readers come and go.
type soak struct {
	duration time.Duration
	// room is about how many articles the size holds.
	room int
	// stock is how many go in beforehand. A leak shows only once the list of those given up has reached its limit.
	stock int
}

const (
	soakRate = 50 // articles a second
	// soakBatch is long enough for the box to judge ahead of its syncs.
	soakBatch = 25
	// rudeShare is how many times fewer the peer that hangs up sends.
	rudeShare = 5
	// soakParts are compared with the second. The first is for warming up.
	soakParts = 5
)

func (s soak) run(t testing.TB) *table {
	part, count := s.duration/soakParts, int(s.duration.Seconds()*soakRate)
	limit := max(2000*s.room, leastSize)
	results := &table{what: fmt.Sprintf("After %s articles, with %d a second into a size of %d MB, %d more from a peer that hangs up, and two readers a second",
		grouped(s.stock), soakRate, limit/1e6, soakRate/rudeShare)}
	for i := range soakParts {
		results.columns = append(results.columns, fmt.Sprint("to ", time.Duration(i+1)*part))
	}
	flat := atMost(1.2).times(results.columns[1])
	results.judged = results.columns[2:]
	results.rows = []row{
		{"Anonymous memory, MiB", "anon-MiB", flat},
		{"RSS, MiB", "rss-MiB", flat},
		{"Goroutines", "goroutines", flat},
		{"Open files", "files", flat},
		{"The box's CPU, of one core", "box-cores", atMost(0.1)},
		{"The load's own CPU", "load-cores", goal{}},
		{"Articles given up for room so far", "gone", goal{}},
	}

	c, first := newCorpus(), time.Now().Add(-oldestDays*manifest.Day)
	// The runtime then lists its goroutines in the output, and the binary needs no way to ask for them.
	trace := fmt.Sprintf("GODEBUG=scheddetail=1,schedtrace=%d", min(part/5, 10*time.Second).Milliseconds())
	node := startNode(t, box, t.TempDir(), nodeOptions{settings: fmt.Sprintf("[card]\nsize = \"%d kB\"\n", limit/1000), env: []string{trace}})
	node.feed(t, c.manifests(first))
	node.feedPatiently(t, c.stream(series{name: "stock", posts: s.stock, first: first, span: fillSpan / 2}))

	feeder := node.peer(t)
	defer feeder.Close()
	ctx, stop := context.WithCancel(t.Context())
	var loads sync.WaitGroup
	defer loads.Wait()
	defer stop()
	keepUp := func(what string, load func() error) {
		loads.Go(func() {
			if err := load(); ctx.Err() == nil {
				t.Errorf("%s: %v", what, err)
				stop()
			}
		})
	}
	// There are more than the time allows, with two minutes to spare, so the feed ends with the rest.
	posts := series{name: "soak", posts: 2*count + 120*soakRate, first: first.Add(fillSpan / 2), span: fillSpan / 2}
	// A key that signs twice gets a table, so these keep turning the tables over.
	rude, key := series{name: "rude", posts: posts.posts / rudeShare, first: posts.first, span: posts.span, perKey: 2}, node.key(t)
	keepUp("the feed", func() error { return node.pace(ctx, feeder, key, c.stream(posts), c.stream(rude)) })
	keepUp("a reader", func() error { return node.visit(ctx, c.groups) })

	for _, name := range results.columns {
		if ctx.Err() == nil {
			watch(t, node, c.groups, column{results, name}, part)
		}
	}
	return results
}

// watch notes the medians of one part.
func watch(t testing.TB, node *server, groups []string, results column, part time.Duration) {
	seen, output, own := map[string][]float64{}, len(node.node.Output()), spent(unix.RUSAGE_SELF)
	took := node.costOf(func() {
		defer sample(part/50, func() {
			seen["anon-MiB"] = append(seen["anon-MiB"], node.mib("RssAnon"))
			seen["rss-MiB"] = append(seen["rss-MiB"], node.mib("VmRSS"))
			seen["files"] = append(seen["files"], float64(node.openFiles()))
		})()
		time.Sleep(part)
	})
	rig.Eventually(t, "the box's runtime lists its goroutines", patience, func() bool {
		seen["goroutines"] = goroutines(node.node.Output()[output:])
		return len(seen["goroutines"]) > 0
	})
	for figure, values := range seen {
		results.note(t, figure, percentile(values, 50))
	}
	results.note(t, "box-cores", took.cpu.Seconds()/took.wall.Seconds())
	results.note(t, "load-cores", (spent(unix.RUSAGE_SELF)-own).Seconds()/took.wall.Seconds())

	c := node.reader(t)
	defer c.Close()
	var gone int64
	for _, group := range groups {
		numbers, err := c.Group(group)
		must(t, err)
		gone += numbers.High - numbers.Count
	}
	results.note(t, "gone", float64(gone))
}

// goroutines counts the living in each whole list of a scheduler's trace.
func goroutines(trace string) (counts []float64) {
	const dead = ": status=6("
	lists := strings.Split(trace, "SCHED ")
	for _, list := range lists[1:max(1, len(lists)-1)] {
		counts = append(counts, float64(strings.Count(list, "\n  G")-strings.Count(list, dead)))
	}
	return counts
}

func inBatches(posts iter.Seq[[]post]) iter.Seq[[]post] {
	return func(yield func([]post) bool) {
		for batch := range posts {
			for some := range slices.Chunk(batch, soakBatch) {
				if !yield(some) {
					return
				}
			}
		}
	}
}

// pace feeds batches, and reads the last article of each back. The rude peer keeps step, or its dates would push the feed's out.
func (s *server) pace(ctx context.Context, peer *client, key keys.Public, posts, rude iter.Seq[[]post]) error {
	tick, fed := time.NewTicker(time.Second*soakBatch/soakRate), 0
	defer tick.Stop()
	nextRude, stop := iter.Pull(inBatches(rude))
	defer stop()
	for some := range inBatches(posts) {
		if <-tick.C; ctx.Err() != nil {
			return nil
		}
		o, last := s.takeThis(some...), some[len(some)-1]
		peer.wire.pour(o.commands)
		if err := peer.taken(o); err != nil {
			return err
		}
		if served, err := peer.Article(last.id.String()); err != nil || !s.same(last, served) {
			return errors.Join(fmt.Errorf("%s was taken, and is served as %.300q", last.id, served), err)
		}
		if fed++; fed%rudeShare == 1 {
			batch, _ := nextRude()
			if err := s.hangUp(ctx, key, batch); err != nil {
				return fmt.Errorf("the peer that hangs up: %w", err)
			}
		}
	}
	return errors.New("it ran out of articles")
}

// hangUp sends a batch but for its last lines over a new connection, and leaves at the first answer.
func (s *server) hangUp(ctx context.Context, key keys.Public, batch []post) error {
	peer, err := s.dialAsPeer(ctx, key)
	if err != nil {
		return err
	}
	defer peer.wire.Close()
	commands := s.takeThis(batch...).commands
	peer.wire.pour(commands[:len(commands)-100])
	return peer.taken(offer{posts: batch[:1]})
}

// visit has a reader come twice a second. Every other one hangs up in the middle of an answer.
func (s *server) visit(ctx context.Context, groups []string) error {
	random, tick := seeded("visit"), time.NewTicker(time.Second/2)
	defer tick.Stop()
	for rude := false; ctx.Err() == nil; rude = !rude {
		<-tick.C
		c, err := dial(ctx, s.readers)
		if err != nil {
			return err
		}
		if err = browse(c, groups[random.IntN(10)], random); err == nil && rude {
			_, err = c.Ask("OVER 1-", 224)
		}
		if c.Close(); err != nil {
			return err
		}
	}
	return nil
}

// browse lists a group, and reads five of its articles. One may have been given up meanwhile.
func browse(c *client, group string, random *rand.Rand) error {
	var listed []string
	_, err := c.Group(group)
	if err == nil {
		err = c.List("OVER 1-", 224, 1<<20, func(row string) error {
			number, _, _ := strings.Cut(row, "\t")
			listed = append(listed, number)
			return nil
		})
	}
	for i := 0; i < 5 && err == nil; i++ {
		var raw []byte
		if raw, err = c.Article(listed[random.IntN(len(listed))]); err == nil {
			_, err = article.Read(raw)
		} else if errors.Is(err, onntp.ErrNoArticle) {
			err = nil
		}
	}
	return err
}

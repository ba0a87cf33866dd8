//go:build slow

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
)

var (
	sizesFlag = flag.String("sizes", "10000,100000,1000000+500000", "the stores that BenchmarkGrowth compares: articles, and after a + key-bound groups")
	keepFlag  = flag.String("keep", "", "the absolute path of a `folder` in which filled stores are kept for later runs, for up to a week")
)

// BenchmarkGrowth is `make bench-growth`.
func BenchmarkGrowth(b *testing.B) {
	g := growth{load: *articlesFlag, rounds: rounds, keep: *keepFlag, rows: chosen(b, "-rows", *rowsFlag, growthRows())}
	for text := range strings.SplitSeq(*sizesFlag, ",") {
		var s size
		if _, _ = fmt.Sscanf(text, "%d+%d", &s.articles, &s.keyBound); s.articles < 100 || s.keyBound < 0 {
			b.Fatalf("-sizes has %q, where it takes 100 articles or more, like 10000,100000+50000", text)
		}
		g.sizes = append(g.sizes, s)
	}
	g.run(b).print(os.Stdout)
}

func growthRows() []string { return []string{"read", "cost", "reconcile", "turnover"} }

// size is what a store holds: articles, and key-bound groups.
type size struct{ articles, keyBound int }

func (s size) String() string {
	if s.keyBound == 0 {
		return grouped(s.articles)
	}
	return grouped(s.articles) + " + " + grouped(s.keyBound)
}

// growth measures stores of several sizes, the smallest first.
type growth struct {
	sizes []size
	// load is how many articles are fed to each, and read from it.
	load   int
	rounds int
	keep   string
	rows   []string
}

// The articles of a filled store are dated from 82 days ago to 2, in the order of their arrival.
const (
	oldestDays = 82
	fillSpan   = 80 * manifest.Day
)

func (g growth) run(t testing.TB) *table {
	results := &table{what: fmt.Sprintf("With a load of %s articles, for stores of so many articles + key-bound groups", grouped(g.load))}
	for _, s := range g.sizes {
		results.columns = append(results.columns, s.String())
	}
	byHalf := atMost(1.5).times(results.columns[0])
	results.judged = results.columns[min(1, len(g.sizes)-1):]
	results.rows = []row{
		{"Feed, CPU µs for an article", "feed-us", byHalf},
		{"The same for an article or manifest over the whole fill, with all its merges", "fill-us", byHalf},
		{"ARTICLE, with the store in the kernel's cache, CPU µs", "article-us", byHalf},
		{"The same, with none of it there at the start", "cold-article-us", byHalf},
		{"The same: reads of the device for each", "cold-reads", goal{}},
		{"OVER of 1,000 rows, CPU ms", "over-ms", byHalf},
		{"The same, the first time", "first-over-ms", byHalf},
		{"Most anonymous memory while starting, reading and feeding, MiB", "anon-MiB", atMost(80)},
		{"The same, while it was filled", "fill-MiB", atMost(80)},
		{"First answer after a clean start, s", "start-s", atMost(2)},
		{"First answer after a power cut, s", "cut-s", atMost(10)},
		{"Reconciling 100 manifests, CPU s of the node that asks", "asker-s", atMost(1)},
		{"The same, of the node that answers", "answerer-s", atMost(1)},
		{"A burst with expiry and cleaning: device bytes for an article byte", "turnover", atMost(5)},
		{"The same: CPU µs for an article", "turnover-us", goal{}},
		{"The same: most anonymous memory, MiB", "turnover-MiB", atMost(80)},
		{"On the disk, MiB", "disk-MiB", goal{}},
	}
	var stores []*filled
	c := newCorpus()
	for _, s := range g.sizes {
		f := &filled{corpus: c, column: column{results, s.String()}, size: s, load: g.load, dir: t.TempDir()}
		if g.keep != "" {
			f.dir = filepath.Join(g.keep, fmt.Sprint(s.articles, "+", s.keyBound))
		}
		if !f.step(t, "fill", f.fill) {
			return results
		}
		stores = append(stores, f)
	}
	if slices.Contains(g.rows, "read") {
		step(t, "read", func(t testing.TB) { g.readInTurns(t, stores) })
	}
	measure := func(f *filled, name string, do func(testing.TB)) {
		if slices.Contains(g.rows, name) {
			f.step(t, name, do)
		}
	}
	for _, f := range stores {
		measure(f, "cost", f.cost)
	}
	largest := stores[len(stores)-1]
	measure(largest, "reconcile", largest.reconcile)
	measure(largest, "turnover", largest.turnover)
	return results
}

func (g growth) readInTurns(t testing.TB, stores []*filled) {
	var cards []card
	for _, f := range stores {
		cards = append(cards, newCard(t, f.dir))
	}
	for round := range g.rounds {
		for i, f := range stores {
			f.step(t, "cold", func(t testing.TB) { f.readCold(t, cards[i], round) })
			f.step(t, "turn", func(t testing.TB) { f.read(t, round) })
		}
	}
}

// filled is a store of one size. It is measured on copies, and so stays as it is.
type filled struct {
	*corpus
	column
	size
	load int
	dir  string
	// held are the posts in the order of their arrival, and newest those at the end of the largest group.
	held, newest []article.ID
}

func (f *filled) step(t testing.TB, name string, do func(testing.TB)) bool {
	return step(t, fmt.Sprint(name, "/", f.articles), do)
}

// fill takes up a store that was kept. Its list of Message-IDs is written last, and so marks it as whole.
func (f *filled) fill(t testing.TB) {
	list := filepath.Join(f.dir, "message-ids")
	if info, err := os.Stat(list); err != nil || time.Since(info.ModTime()) > 7*manifest.Day {
		must(t, os.RemoveAll(filepath.Join(f.dir, "data")))
		must(t, os.MkdirAll(f.dir, 0o700))
		must(t, os.WriteFile(list+".new", f.feedAnew(t), 0o600))
		must(t, os.Rename(list+".new", list))
	}
	entries, err := os.ReadFile(list)
	must(t, err)
	for entry := range slices.Chunk(entries, 1+len(article.ID{})) {
		id := article.ID(entry[1:])
		if f.held = append(f.held, id); entry[0] == 0 {
			f.newest = append(f.newest, id)
		}
	}
	f.newest = f.newest[max(0, len(f.newest)-1000):]
	f.note(t, "disk-MiB", float64(onDisk(t, filepath.Join(f.dir, "data")))/(1<<20))
}

// feedAnew gives an entry for each post: its group's place in the corpus, and its Message-ID.
func (f *filled) feedAnew(t testing.TB) (entries []byte) {
	first, most := time.Now().Add(-oldestDays*manifest.Day), watchMemory(t)
	s := startNode(t, box, f.dir, nodeOptions{})
	s.feed(t, f.manifests(first))
	took := s.feedAll(t, tapped(f.stream(series{name: "fill", posts: f.articles, inboxes: f.keyBound, first: first, span: fillSpan}), func(p post) {
		if group := slices.Index(f.groups, p.group); group >= 0 {
			entries = append(append(entries, byte(group)), p.id[:]...)
		}
	}))
	f.note(t, "fill-us", 1e6*(took.cpu+s.cpuToStop()).Seconds()/float64(f.articles+f.keyBound))
	f.note(t, "fill-MiB", most())
	return entries
}

// startTimed counts up to the first article served.
func (f *filled) startTimed(t testing.TB, dir, figure string, o nodeOptions) *server {
	began := time.Now()
	s := startNode(t, box, dir, o)
	s.serves(t, f.held[len(f.held)-1:])
	f.note(t, figure, time.Since(began).Seconds())
	return s
}

// some are other articles in each round, if the store has that many.
func (f *filled) some(round int) []article.ID {
	some := make([]article.ID, min(f.load, len(f.held)))
	for i, n := range seeded(fmt.Sprint("read", round)).Perm(len(f.held))[:len(some)] {
		some[i] = f.held[n]
	}
	return some
}

// readCold is the case of a store that is larger than the board's memory.
func (f *filled) readCold(t testing.TB, c card, round int) {
	c.sync(t)
	rig.Run(t, exec.Command("sh", "-ec", `for file in "$0"/data/store/*; do dd if="$file" iflag=nocache count=0 status=none; done`, f.dir))
	some, s := f.some(round), startNode(t, box, f.dir, nodeOptions{})
	before := c.count(t, readsDone)
	f.note(t, "cold-article-us", 1e6/s.serves(t, some).perCPUSecond(len(some)))
	f.note(t, "cold-reads", (c.count(t, readsDone)-before)/float64(len(some)))
}

func (f *filled) read(t testing.TB, round int) {
	rig.Run(t, exec.Command("sh", "-c", `cat "$0"/data/store/* >/dev/null`, f.dir))
	some, s := f.some(round), f.startTimed(t, f.dir, "start-s", nodeOptions{})
	f.note(t, "article-us", 1e6/s.serves(t, some).perCPUSecond(len(some)))
	median, first := s.over(t, f.groups[0], f.newest)
	f.note(t, "over-ms", milliseconds(median))
	f.note(t, "first-over-ms", milliseconds(first))
}

func (f *filled) cost(t testing.TB) {
	posts, some, c := f.take(series{name: "load", posts: f.load}), f.some(0), newCard(t, f.dir)
	most := watchMemory(t)
	s := startNode(t, box, f.dir, nodeOptions{})
	s.serves(t, some)
	s.over(t, f.groups[0], f.newest)

	// The image is copied as soon as the last article is acknowledged, before the checkpoint.
	fed := s.feed(t, posts).cpu
	var cut card
	s.frozen(t, func() { cut = c.afterCut(t) })
	fed += s.cpuToStop()
	f.note(t, "feed-us", 1e6*fed.Seconds()/float64(len(posts)))

	s = f.startTimed(t, cut.root, "cut-s", nodeOptions{})
	s.readBack(t, posts)
	s.serves(t, some)
	f.note(t, "anon-MiB", most())
}

// reconcile gives one of two equal nodes 100 more manifests. The other's first pull is stopped where it would list the articles.
func (f *filled) reconcile(t testing.TB) {
	var more []post
	for i := range int64(100) {
		more = append(more, inbox("more", i, time.Now()))
	}
	twin := newCard(t, f.dir).afterCut(t)
	answerer := startNode(t, box, f.dir, nodeOptions{})
	answerer.feed(t, more)
	l := newLink(t, answerer.readers, 0)
	l.holdAt = "NEWNEWS"
	asker := startNode(t, box, twin.root, nodeOptions{settings: fmt.Sprintf("%s[[peer]]\nname = \"twin\"\naddress = %q\ngroups = \"!*\"\n", pullSoon, l.Addr())})
	c := asker.reader(t)
	defer c.Close()
	open := l.awaitCall(t)
	var asked cost
	answered := answerer.costOf(func() {
		asked = asker.costOf(func() {
			open()
			select {
			case <-l.held:
			case <-time.After(patience):
				t.Fatal("the nodes did not finish reconciling")
			}
		})
	})
	await(t, c, stragglers, more...)
	asker.readBack(t, more)
	f.note(t, "asker-s", asked.cpu.Seconds())
	f.note(t, "answerer-s", answered.cpu.Seconds())
}

// turnover feeds a fifth as much again to a store that is at its size, and whose oldest four days have expired.
// That is about two rounds of making room.
func (f *filled) turnover(t testing.TB) {
	limit := max(onDisk(t, filepath.Join(f.dir, "data")), leastSize)
	c, most := newCard(t, f.dir), watchMemory(t)
	s := startNode(t, box, f.dir, nodeOptions{settings: fmt.Sprintf("retention_days = %d\n[card]\nsize = \"%d kB\"\n", oldestDays-4, limit/1000)})
	burst := series{name: "burst", posts: max(f.articles/5, 100), first: time.Now().Add(-2 * manifest.Day), span: manifest.Day}
	var sent float64
	var ids []article.ID
	var took cost
	written := c.writesOf(t, s, func() {
		took = s.feedPatiently(t, tapped(f.stream(burst), func(p post) { sent, ids = sent+float64(len(p.raw)), append(ids, p.id) }))
		s.serves(t, ids[max(0, len(ids)-f.load):])
		// This one has not expired, so only making room can have removed it.
		if served, _ := s.fetch(t, f.held[len(f.held)/8:][:1]); served[0] != nil && limit > leastSize {
			t.Fatal("the store has not turned over")
		}
	})
	if taken := onDisk(t, filepath.Join(f.dir, "data")); taken > limit+1<<20 { // the keys lie outside the size
		t.Fatalf("the store takes %d octets of a size of %d", taken, limit)
	}
	f.note(t, "turnover", written.octets/sent)
	f.note(t, "turnover-us", 1e6/took.perCPUSecond(burst.posts))
	f.note(t, "turnover-MiB", most())
}

// leastSize is the least that [card] size may be.
const leastSize = 4_000_000

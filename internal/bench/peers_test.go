//go:build slow

package bench

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

// comparison puts the servers under each load, one after another.
type comparison struct {
	servers, rows []string
	articles      int
	realKDF       bool
	// repeats is how often a short measurement may be made again.
	repeats int
	rounds  int
}

// repeated adds up runs of a measurement until they have lasted long enough to even out the machine's moods.
func (c comparison) repeated(enough time.Duration, measure func() cost) (total cost, runs int) {
	for ; runs <= c.repeats && total.wall < enough; runs++ {
		took := measure()
		total = cost{total.wall + took.wall, total.cpu + took.cpu}
	}
	return total, runs
}

// measurement is one name of -rows.
type measurement struct {
	name    string
	servers []string
	// filled is set if it needs the store that the feed leaves, and short if it is made in each round.
	filled, short bool
	measure       func(*subject, testing.TB)
}

func measurements() []measurement {
	all, nodes := serverNames(), []string{box, reference}
	return []measurement{
		{name: "feed", servers: all, short: true, measure: (*subject).feed},
		{name: "strangers", servers: []string{box}, measure: (*subject).strangers},
		{name: "idle", servers: all, filled: true, short: true, measure: (*subject).idle},
		{name: "article", servers: all, filled: true, short: true, measure: (*subject).article},
		{name: "over", servers: all, filled: true, short: true, measure: (*subject).over},
		{name: "pull", servers: nodes, measure: (*subject).pullSmall},
		{name: "whole", servers: []string{box}, filled: true, measure: (*subject).pullWhole},
		{name: "far", servers: []string{box}, filled: true, measure: (*subject).pullFar},
		{name: "wear", servers: all, filled: true, measure: (*subject).wear},
		{name: "post", servers: all, filled: true, short: true, measure: (*subject).post}, // last, since it adds to the store
	}
}

func rowNames() (names []string) {
	for _, m := range measurements() {
		names = append(names, m.name)
	}
	return append(names, "gateway", "postage", "prover")
}

func comparedRows() []row {
	return []row{
		{"Feed, articles a CPU second", "feed/cpu-s", atLeast(20).times(reference)},
		{"Feed, articles a second", "feed/s", goal{}},
		{"Feed, cores busy", "feed-cores", atLeast(0.75 * float64(runtime.NumCPU()))},
		{"Feed by keys that each sign once, articles a CPU second", "strangers/cpu-s", goal{}},
		{"First pull, articles a CPU second", "pull/cpu-s", atLeast(15).times(reference)},
		{"First pull of the whole store, articles a CPU second", "whole/cpu-s", goal{}},
		{"The same over 500 ms of round trip, articles a second", "far/s", atLeast(200)},
		{"POST from 16 connections, a CPU second", "post/cpu-s", atLeast(12).times(reference)},
		{"ARTICLE, a CPU second", "article/cpu-s", atLeast(8).times(reference)},
		{"The same, beside INN", "article/cpu-s", atLeast(2).times(inn)},
		{"OVER of 1,000 rows, a CPU second", "over/cpu-s", atLeast(40).times(reference)},
		{"The same, the first time after a start", "first-over/cpu-s", goal{}},
		{"A reader's wait during the feed, p99, ms", "wait-p99-ms", atMost(1).times(inn)},
		{"First answer after a start, with a real passphrase, s", "start-s", goal{}},
		{"Idle RSS, MiB", "idle-MiB", atMost(0.75).times(reference)},
		{"Device bytes for an article byte: burst", "burst", atMost(3.5)},
		{"The same: trickle", "trickle", atMost(7)},
		{"The same: sparse", "sparse", atMost(20)},
		{"Device flushes for an article: burst", "burst-flushes", goal{}},
		{"Postage with SHA instructions, hashes a CPU second", "sha/cpu-s", atLeast(10).times(reference)},
		{"Postage without them", "plain/cpu-s", atLeast(3).times(reference)},
		{"Ripening prover, iterations a CPU second (the reference's is chiavdf)", "prover/cpu-s", atLeast(1).times(reference)},
		{"Gateway import from Nostr, CPU ms for a message without its postage", "nostr-ms", atMost(0.1).times(reference)},
		{"The same from Usenet", "usenet-ms", atMost(0.1).times(reference)},
	}
}

// loads are the same for every server. Each is made when it is first needed.
type loads struct {
	*corpus
	manifests []post
	fed, worn func() []post
}

// subject is one server's turn.
type subject struct {
	comparison
	loads
	column
	// dir has the store that the feed has filled, and start starts the server on it.
	dir   string
	start func(testing.TB) *server
	// owner outlasts the steps, as that store must.
	owner testing.TB
	// filled is set once a feed has passed its checks.
	filled bool
	round  int
}

func (s *subject) takeTurn(t testing.TB, m measurement) {
	if m.filled && s.dir == "" {
		step(t, "feed/"+s.name, s.feed)
	}
	if s.filled || !m.filled {
		step(t, m.name+"/"+s.name, func(t testing.TB) { m.measure(s, t) })
	}
}

func (c comparison) run(t testing.TB) *table {
	results := &table{
		what: fmt.Sprint("With ", grouped(c.articles), " articles"), columns: c.servers, judged: []string{box}, rows: comparedRows(),
	}
	l := loads{corpus: newCorpus()}
	l.manifests = l.corpus.manifests(time.Now())
	once := func(name string, count int) func() []post {
		return sync.OnceValue(func() []post { return l.take(series{name: name, posts: count}) })
	}
	l.fed, l.worn = once("feed", c.articles), once("wear", wornCount(c.articles))
	var subjects []*subject
	for _, name := range c.servers {
		subjects = append(subjects, &subject{comparison: c, loads: l, column: column{results, name}, owner: t})
	}
	for _, m := range measurements() {
		for round := range c.rounds {
			for _, s := range subjects {
				if slices.Contains(c.rows, m.name) && slices.Contains(m.servers, s.name) && (round == 0 || m.short) {
					s.round = round
					s.takeTurn(t, m)
				}
			}
		}
	}
	if slices.Contains(c.servers, box) {
		c.compareWork(t, results)
	}
	return results
}

func (s *subject) startNode(t testing.TB, dir, settings string) *server {
	return startNode(t, s.name, dir, nodeOptions{settings: settings, realKDF: s.realKDF})
}

// emptied gives the server a new store.
func (s *subject) emptied(t testing.TB) {
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for INN's buffer; the rig removes this one
	must(t, err)
	s.dir, s.start = dir, func(t testing.TB) *server { return s.startNode(t, dir, "") }
	if s.name == inn {
		s.start = innStarter(s.owner, dir, s.groups)
	}
}

func (s *subject) feed(t testing.TB) {
	posts := s.fed()
	s.filled = false
	var waits []time.Duration
	took, runs := s.repeated(6*time.Second, func() (took cost) {
		s.emptied(t)
		server := s.start(t)
		defer server.stop()
		server.feed(t, s.manifests)
		waits = append(waits, server.waitsDuring(t, s.manifests[0], func() { took = server.feed(t, posts) })...)
		server.readBack(t, posts)
		if server.node != nil {
			server.refuses(t, s.forgery())
		}
		return took
	})
	s.filled = true
	s.note(t, "feed/cpu-s", took.perCPUSecond(runs*len(posts)))
	s.note(t, "feed/s", took.perSecond(runs*len(posts)))
	s.note(t, "feed-cores", took.cpu.Seconds()/took.wall.Seconds())
	s.note(t, "wait-p50-ms", milliseconds(percentile(waits, 50)))
	s.note(t, "wait-p99-ms", milliseconds(percentile(waits, 99)))
	s.note(t, "mean-octets", octets(posts)/float64(len(posts)))
}

// strangers shows how much of the feed's rate comes from having met a key before.
func (s *subject) strangers(t testing.TB) {
	posts, server := s.take(series{name: "strangers", posts: s.articles / 2, perKey: 1}), s.startNode(t, t.TempDir(), "")
	server.feed(t, s.manifests)
	took := server.feed(t, posts)
	server.readBack(t, posts)
	s.note(t, "strangers/cpu-s", took.perCPUSecond(len(posts)))
}

func (s *subject) idle(t testing.TB) {
	server := s.start(t)
	time.Sleep(2 * time.Second) // the definition of idle
	s.note(t, "idle-MiB", server.mib("VmRSS"))
}

func (s *subject) article(t testing.TB) {
	posts := slices.Clone(s.fed())
	seeded("article").Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	began := time.Now()
	server := s.start(t)
	server.readBack(t, posts[:1])
	s.note(t, "start-s", time.Since(began).Seconds())
	s.note(t, "article/cpu-s", server.readBack(t, posts).perCPUSecond(len(posts)))
}

func (s *subject) over(t testing.TB) {
	median, first := s.start(t).over(t, s.groups[0], newestIn(s.groups[0], s.fed()))
	s.note(t, "over/cpu-s", 1/median.Seconds())
	s.note(t, "first-over/cpu-s", 1/first.Seconds())
}

func (s *subject) post(t testing.TB) {
	posts, server := s.take(series{name: fmt.Sprint("post", s.round), posts: s.articles / 5}), s.start(t)
	took := server.post(t, posts, 16)
	server.readBack(t, posts)
	s.note(t, "post/cpu-s", took.perCPUSecond(len(posts)))
	s.note(t, "post/s", took.perSecond(len(posts)))
}

//go:build slow

package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

// offered is an article as the server will take it.
func (s *server) offered(p post) []byte {
	if s.node == nil {
		return forINN(p.raw)
	}
	return p.raw
}

// same compares only bodies for INN, which rewrites headers.
func (s *server) same(p post, served []byte) bool {
	sent := p.raw
	if s.node == nil {
		_, sent, _ = bytes.Cut(sent, []byte("\r\n\r\n"))
		_, served, _ = bytes.Cut(served, []byte("\r\n\r\n"))
	}
	return bytes.Equal(sent, served)
}

// offer is posts, and the commands that hand them to a server.
type offer struct {
	posts    []post
	commands []byte
}

func (s *server) takeThis(posts ...post) offer {
	var commands bytes.Buffer
	for _, p := range posts {
		fmt.Fprintf(&commands, "TAKETHIS %s\r\n", p.id)
		_ = onntp.WriteBlock(&commands, s.offered(p)) // a buffer takes all
	}
	return offer{posts, commands.Bytes()}
}

// taken reads the answers to an offer.
func (c *client) taken(o offer) error {
	for _, p := range o.posts {
		if answer, err := c.ReadAnswer(); err != nil || answer.Code != 239 || !strings.HasPrefix(answer.Text, p.id.String()) {
			return fmt.Errorf("%s was not taken: %w", p.id, cmp.Or(err, error(answer)))
		}
	}
	return nil
}

func (s *server) feed(t testing.TB, posts []post) cost {
	t.Helper()
	return s.stream(t, slices.Values([]offer{s.takeThis(posts...)}))
}

// feedAll is feed for more than fits the memory.
func (s *server) feedAll(t testing.TB, batches iter.Seq[[]post]) cost {
	t.Helper()
	return s.stream(t, func(yield func(offer) bool) {
		batches(func(batch []post) bool { return yield(s.takeThis(batch...)) })
	})
}

// feedPatiently offers again what a store puts off while it makes room, as a peer does.
func (s *server) feedPatiently(t testing.TB, batches iter.Seq[[]post]) cost {
	t.Helper()
	c := s.peer(t)
	defer c.Close()
	return s.costOf(func() {
		for waiting := range batches {
			rig.Eventually(t, "the store has made room", patience, func() bool {
				go c.wire.pour(s.takeThis(waiting...).commands)
				waiting = slices.DeleteFunc(waiting, func(p post) bool {
					err := c.taken(offer{posts: []post{p}})
					if answer, ok := errors.AsType[onntp.Answer](err); !ok || answer.Code != 431 {
						must(t, err)
					}
					return err == nil
				})
				return len(waiting) == 0
			})
		}
	})
}

// stream sends over one connection, without waiting for answers. All must be taken.
func (s *server) stream(t testing.TB, offers iter.Seq[offer]) cost {
	t.Helper()
	c := s.peer(t)
	defer c.Close()
	return s.costOf(func() {
		awaited := make(chan offer, 16)
		go func() {
			defer close(awaited)
			for o := range offers {
				select {
				case awaited <- o:
					c.wire.pour(o.commands)
				case <-t.Context().Done():
					return
				}
			}
		}()
		for o := range awaited {
			must(t, c.taken(o))
		}
	})
}

// drip feeds one article at a time, and calls after when it has been taken.
func (s *server) drip(t testing.TB, posts []post, after func()) {
	t.Helper()
	c := s.peer(t)
	defer c.Close()
	for _, p := range posts {
		o := s.takeThis(p)
		c.wire.pour(o.commands)
		must(t, c.taken(o))
		after()
	}
}

func (s *server) refuses(t testing.TB, forgery post) {
	t.Helper()
	c := s.peer(t)
	defer c.Close()
	c.wire.pour(s.takeThis(forgery).commands)
	if _, err := c.Expect(439); err != nil {
		t.Fatalf("a forged signature was not refused: %v", err)
	}
}

// post shares the posts out among some connections, each of which waits for its answers.
func (s *server) post(t testing.TB, posts []post, connections int) cost {
	t.Helper()
	clients, failures := make([]*client, connections), make([]error, connections)
	for i := range clients {
		clients[i] = s.reader(t)
		defer clients[i].Close()
	}
	took := s.costOf(func() {
		var posters sync.WaitGroup
		var given atomic.Int64
		for i, c := range clients {
			posters.Go(func() {
				for n := given.Add(1); n <= int64(len(posts)) && failures[i] == nil; n = given.Add(1) {
					failures[i] = c.Post(s.offered(posts[n-1]))
				}
			})
		}
		posters.Wait()
	})
	must(t, errors.Join(failures...))
	return took
}

// fetch asks for articles by Message-ID, pipelined. One that is not served is nil.
func (s *server) fetch(t testing.TB, ids []article.ID) (served [][]byte, took cost) {
	t.Helper()
	c := s.reader(t)
	defer c.Close()
	var commands []byte
	for _, id := range ids {
		commands = fmt.Appendf(commands, "ARTICLE %s\r\n", id)
	}
	c.wire.ahead.Grow(2000 * len(ids))
	took = s.costOf(func() { must(t, c.wire.exchange(commands)) })
	for range ids {
		raw, err := c.ReadArticle()
		if served = append(served, raw); !errors.Is(err, onntp.ErrNoArticle) {
			must(t, err)
		}
	}
	return served, took
}

// readBack fails unless each post is served as it was sent.
func (s *server) readBack(t testing.TB, posts []post) cost {
	t.Helper()
	served, took := s.fetch(t, idsOf(posts))
	for i, p := range posts {
		if !s.same(p, served[i]) {
			t.Fatalf("%s was taken, and is served as %.300q", p.id, served[i])
		}
	}
	return took
}

// serves is readBack for articles that were not kept: each must prove its Message-ID and its postage.
func (s *server) serves(t testing.TB, ids []article.ID) cost {
	t.Helper()
	served, took := s.fetch(t, ids)
	for i, raw := range served {
		if a, err := article.Read(raw); err != nil || a.ID != ids[i] || a.Paid() < 0 {
			t.Fatalf("%s was taken, and is served as %.300q (%v)", ids[i], raw, err)
		}
	}
	return took
}

// over asks twenty times for a group's newest rows, which must name the wanted articles and no
// others. It gives CPU times, scaled to 1,000 rows. Only the first has no help from a cache of rows.
func (s *server) over(t testing.TB, group string, wanted []article.ID) (median, first time.Duration) {
	t.Helper()
	c := s.reader(t)
	defer c.Close()
	numbers, err := c.Group(group)
	must(t, err)
	command := fmt.Sprintf("OVER %d-%d", numbers.High-int64(len(wanted))+1, numbers.High)
	times := make([]time.Duration, 20)
	for i := range times {
		var rows []string
		times[i] = s.costOf(func() {
			must(t, c.List(command, 224, len(wanted), func(row string) error {
				rows = append(rows, row)
				return nil
			}))
			time.Sleep(time.Millisecond) // the kernel books a thread's time when it goes to sleep
		}).cpu
		if !slices.EqualFunc(rows, wanted, func(row string, id article.ID) bool {
			fields := strings.Split(row, "\t")
			return len(fields) >= 8 && fields[4] == id.String()
		}) {
			t.Fatalf("%s gave %d rows that are not those of the group's newest %d articles", command, len(rows), len(wanted))
		}
	}
	rows := time.Duration(len(wanted))
	return percentile(times, 50) * 1000 / rows, times[0] * 1000 / rows
}

// newestIn gives up to 1,000 Message-IDs, oldest first.
func newestIn(group string, posts []post) (ids []article.ID) {
	for _, p := range posts {
		if p.group == group {
			ids = append(ids, p.id)
		}
	}
	return ids[max(0, len(ids)-1000):]
}

// waitsDuring gives how long each fetch took a reader who asks for one article, 10 ms after each answer.
func (s *server) waitsDuring(t testing.TB, p post, work func()) (waits []time.Duration) {
	t.Helper()
	c := s.reader(t)
	defer c.Close()
	var failure error
	stop := sample(10*time.Millisecond, func() {
		if began := time.Now(); failure == nil {
			_, failure = c.Article(p.id.String())
			waits = append(waits, time.Since(began))
		}
	})
	defer stop()
	work()
	if stop(); failure != nil {
		t.Fatalf("a reader was not served meanwhile: %v", failure)
	}
	return waits
}

func percentile[T time.Duration | float64](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[min(len(values)*percent/100, len(values)-1)]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

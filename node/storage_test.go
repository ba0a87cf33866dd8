package node

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

// unvisited is a listener that nobody calls.
type unvisited chan struct{}

func (l unvisited) Accept() (net.Conn, error) { <-l; return nil, net.ErrClosed }
func (l unvisited) Addr() net.Addr            { return &net.UnixAddr{} }

func (l unvisited) Close() error {
	select {
	case <-l:
	default:
		close(l)
	}
	return nil
}

// board starts a node again and again on one card, with a clock that is off by so much.
type board struct {
	dir   string
	saved machine.RecordInMemory
}

func (b *board) run(t *testing.T, off time.Duration, config string, use func(*Node)) {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	guard := clock.Open(clock.Options{
		Machine: func() time.Time { return time.Now().Add(off) }, Built: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), Saved: &b.saved, Log: log,
	})
	timers := schedule.Open(schedule.Options{Now: guard.Now, Clock: guard, Saved: &machine.RecordInMemory{}, Log: log})
	settings, _, err := ParseSettings([]byte(articletest.CheapNode + "[blobs]\nenabled = true\n" + config))
	if err != nil {
		t.Fatal(err)
	}
	n, err := Open(Options{Dir: b.dir, Settings: settings, Now: guard.Now, Clock: guard, Timers: timers, Random: rand.Reader, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { guard.Run(ctx) })
	running.Go(func() { timers.Run(ctx) })
	running.Go(func() { _ = n.Serve(ctx, make(unvisited)) })
	defer func() {
		cancel()
		if running.Wait(); n.Close() != nil {
			t.Error("the store did not close")
		}
	}()
	synctest.Wait()
	use(n)
}

// stock gives a node an inbox, a file, and posts of 5 MB, of which the first has an hour left.
func stock(t *testing.T, n *Node) (all []*article.Article) {
	owner, now, file := articletest.Key("owner"), time.Now(), []byte("a picture")
	group := articletest.Manifest(t, owner, "alt.kept", now, `"attachments":{"max_size":1000}`)
	all = append(all, group, articletest.Manifest(t, owner, "inbox", now, `"type":"inbox"`))
	for i := range 100 {
		date := now.Add(time.Hour - 90*manifest.Day + time.Duration(i)*20*time.Hour)
		all = append(all, articletest.Post(t, owner, group.Group, date, fmt.Sprintf("%50000d", i)))
	}
	draft := articletest.Post(t, owner, group.Group, now, "see",
		fmt.Sprintf("Blobs: %s=9", blob.ID(file)), fmt.Sprintf("Attachment-1: %s; type=image/png; size=9", blob.ID(file))).Message
	withFile, err := article.Sign(t.Context(), draft, owner, postage.Floor+postage.BlobBits(9))
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range append(all, withFile) {
		if err := n.judge.Accept(t.Context(), rules.Origin{Staged: map[string][]byte{blob.ID(file): file}}, a.Raw)[0]; err != nil {
			t.Fatal(err)
		}
	}
	return append(all, withFile)
}

func TestWrongClockLosesNothing(t *testing.T) {
	const year = 365 * manifest.Day
	for name, off := range map[string]time.Duration{"1970": -30 * year, "ten years ahead": 10 * year} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &board{dir: t.TempDir()}
				var all []*article.Article
				b.run(t, 0, "", func(n *Node) { all = stock(t, n) })
				holds := func(n *Node, articles int) {
					t.Helper()
					if u := n.Usage(); u.Articles != int64(articles) || u.Blobs != 1 {
						t.Fatalf("want %d articles and a blob: %+v", articles, u)
					}
				}

				// The worst start: the index is gone, and the store is over its size.
				if err := os.Remove(filepath.Join(b.dir, "index.db")); err != nil {
					t.Fatal(err)
				}
				b.run(t, off, "[card]\nsize = \"4 MB\"\n", func(n *Node) {
					time.Sleep(12 * time.Hour)
					if err := n.judge.Maintain(t.Context()); err != nil { // as on a full disk
						t.Fatal(err)
					}
					holds(n, len(all))
				})
				b.run(t, 0, "", func(n *Node) {
					for _, a := range all[3:] {
						if _, err := n.store.Article(a.ID); err != nil {
							t.Fatal(err)
						}
					}
					time.Sleep(time.Hour)
					holds(n, len(all)-1)
				})
			})
		})
	}
}

// Close comes too late for this: Serve waits for writers, and they may be waiting for a merge.
func TestNoLongMergeBeginsOnceAStopIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, written := t.TempDir(), 0
		h := openHousehold(t, dir, "", time.Now())
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		defer serving.Wait()
		defer stop()
		serving.Go(func() { _ = h.Serve(ctx, make(unvisited)) })
		synctest.Wait()

		// grow adds enough for the next checkpoint to merge all runs, and counts them after it.
		grow := func() int {
			h.must(h.store.Update(func(tx *store.Tx) (err error) {
				for end := written + 10_000; written < end && err == nil; written++ {
					err = tx.PutFact(store.Fact{Subject: "filler", Item: fmt.Sprint(written)})
				}
				return err
			}))
			time.Sleep(2 * time.Minute)
			runs, err := filepath.Glob(filepath.Join(dir, "index.0*"))
			h.must(err)
			return len(runs)
		}
		grow()
		if runs := grow(); runs != 1 {
			t.Fatalf("a node that serves has left %d runs", runs)
		}
		stop()
		synctest.Wait()
		if runs := grow(); runs != 2 {
			t.Errorf("%d runs, where the new one should lie beside the old", runs)
		}
	})
}

package server

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/store/disk"
)

func TestStrangersDoNotFeed(t *testing.T) {
	f := start(t)
	a := f.sign("text")
	c := f.dial()
	c.send(fmt.Sprint(takeThis(a), "CHECK ", a.ID, "\r\nIHAVE ", a.ID, "\r\nSTAT ", a.ID, "\r\n"))
	for _, want := range []string{fmt.Sprint("439 ", a.ID), "480 ", "480 ", "430 "} {
		c.want(want)
	}
	start(t, func(s *setup) { s.RequirePeerAuth = false }).dial().ask(takeThis(a)+"DATE", fmt.Sprint("239 ", a.ID))
}

func TestIHave(t *testing.T) {
	f := start(t)
	good, other := f.sign("good"), f.sign("other")
	stray := articletest.Post(t, articletest.Key("ann"), "not.yet@aaaaaaaaaaaaaaaa", f.now(), "early")
	c := f.peer()
	for _, try := range []struct {
		id        article.ID
		raw, want string
	}{
		{good.ID, string(other.Raw), "235 "},
		{good.ID, string(good.Raw) + "forged\r\n", "437 "},
		{good.ID, string(good.Raw) + strings.Repeat("x", 100000), "437 "},
		{stray.ID, string(stray.Raw), "436 "},
		{good.ID, string(good.Raw), "235 "},
	} {
		c.ask(fmt.Sprint("IHAVE ", try.id), "335 ")
		c.send(stuffed([]byte(try.raw)))
		c.want(try.want)
	}
	c.ask(fmt.Sprint("IHAVE ", good.ID), "435 ")
	c.ask(fmt.Sprint("STAT ", other.ID), "223 ")
	if held, err := f.Store.Article(good.ID); err != nil || held.Source != "friend" {
		t.Errorf("source %q, %v", held.Source, err)
	}
}

func TestStreamIsAnsweredInOrder(t *testing.T) {
	f := start(t)
	a, b := f.sign("a"), f.sign("b")
	stray := articletest.Post(t, articletest.Key("ann"), "not.yet@aaaaaaaaaaaaaaaa", f.now(), "early")
	check := func(a *article.Article) string { return fmt.Sprint("CHECK ", a.ID, "\r\n") }
	huge := &article.Article{ID: b.ID, Raw: append(b.Raw[:len(b.Raw):len(b.Raw)], strings.Repeat("x\r\n", 50000)...)}
	steps := [][2]string{
		{check(a), fmt.Sprint("238 ", a.ID)}, {takeThis(a), fmt.Sprint("239 ", a.ID)}, {check(a), fmt.Sprint("438 ", a.ID)},
		{takeThis(a), fmt.Sprint("439 ", a.ID)}, {strings.Repeat("x", 600) + "\r\n", "501 "},
		{takeThis(huge), fmt.Sprint("439 ", b.ID)}, {takeThis(stray), fmt.Sprint("431 ", stray.ID)}, {"CHECK\r\n", "501 "},
		{takeThis(b), fmt.Sprint("239 ", b.ID)}, {fmt.Sprint("STAT ", b.ID, "\r\n"), "223 "},
	}
	var stream string
	for _, step := range steps {
		stream += step[0]
	}
	c := f.peer()
	c.send(stream)
	for _, step := range steps {
		c.want(step[1])
	}
}

func TestAnswersDoNotWaitForTheNextArticle(t *testing.T) {
	f := start(t)
	c := f.peer()
	// Input that ends exactly with a buffer looks as if more were there.
	for _, sent := range []int{inputSize / 2, inputSize, inputSize + 1} {
		a, b := f.sign(fmt.Sprint("a", sent)), f.sign(strings.Repeat("b", sent+inputSize))
		stream := takeThis(a) + takeThis(b)
		c.send(stream[:sent])
		c.want(fmt.Sprint("239 ", a.ID))
		c.send(stream[sent:])
		c.want(fmt.Sprint("239 ", b.ID))
	}
}

// watchedDisk counts flushes, and fails them on demand.
type watchedDisk struct {
	disk.Disk
	flushes atomic.Int64
	failing atomic.Bool
}

type watchedFile struct {
	disk.File
	disk *watchedDisk
}

func (d *watchedDisk) Open(name string) (disk.File, error) {
	file, err := d.Disk.Open(name)
	return watchedFile{file, d}, err
}

func (f watchedFile) Sync() error {
	if f.disk.flushes.Add(1); f.disk.failing.Load() {
		return errors.New("the card was pulled")
	}
	return f.File.Sync()
}

func (d *watchedDisk) under(s *setup) {
	s.options = func(f *fixture, o *Options) {
		var err error
		if d.Disk, err = disk.Open(f.t.TempDir()); err != nil {
			f.t.Fatal(err)
		}
		log := slog.New(slog.DiscardHandler)
		if o.Store, err = store.Open(store.Options{Disk: d, Now: f.now, Retention: f.Settings.Retention, Log: log}); err != nil {
			f.t.Fatal(err)
		}
		o.Judge = rules.New(rules.Options{Store: o.Store, Settings: f.Settings, Now: f.now, Log: log})
		plain := *f.Node
		plain.Store, plain.Judge = o.Store, o.Judge
		f.Node = &plain
		f.t.Cleanup(func() { _ = plain.Store.Close() })
	}
}

func TestNothingIsAcknowledgedUnsynced(t *testing.T) {
	var d watchedDisk
	f := start(t, d.under)
	pulled, pushed := f.sign("pulled"), f.sign("pushed")
	c := f.peer()
	d.failing.Store(true)
	if err := f.Judge.Accept(t.Context(), rules.Origin{Peer: true, Pulled: true}, pulled.Raw)[0]; err != nil {
		t.Fatal(err)
	}
	c.ask(fmt.Sprint("CHECK ", pulled.ID), "431 ")
	c.ask(fmt.Sprint("IHAVE ", pulled.ID), "436 ")
	c.ask(strings.TrimSuffix(takeThis(pushed), "\r\n"), "431 ")
	c.post(pulled, "441 later: ")

	d.failing.Store(false)
	c.ask(fmt.Sprint("CHECK ", pulled.ID), "438 ")
	c.ask(fmt.Sprint("IHAVE ", pulled.ID), "435 ")
	if e, err := f.Store.Entry(pulled.ID); err != nil || e.Seq > f.Store.LastSeq() {
		t.Errorf("acknowledged, but not synced: %v", err)
	}
}

// A long feed is judged ahead of its syncs.
func TestLongFeedIsAnsweredInOrderAndOnlyOnceSynced(t *testing.T) {
	var d watchedDisk
	f := start(t, d.under)
	c := f.peer()
	for _, codes := range [][3]string{{"431 ", "431 ", "431 "}, {"239 ", "439 ", "438 "}} {
		var all []*article.Article
		var stream strings.Builder
		for i := range 2 * maxBatchSize / (16 << 10) {
			all = append(all, f.sign(fmt.Sprint(codes, i, strings.Repeat("x", 16<<10))))
			stream.WriteString(takeThis(all[i]))
		}
		last := all[len(all)-1]
		fmt.Fprint(&stream, takeThis(all[0]), "CHECK ", last.ID, "\r\nDATE\r\n")
		d.failing.Store(codes[0] == "431 ")
		c.send(stream.String())
		for _, a := range all {
			c.want(fmt.Sprint(codes[0], a.ID))
			if e, err := f.Store.Entry(a.ID); err != nil || e.Seq > f.Store.LastSeq() != d.failing.Load() {
				t.Errorf("%s: number %d with %d synced, %v", codes[0], e.Seq, f.Store.LastSeq(), err)
			}
		}
		c.want(fmt.Sprint(codes[1], all[0].ID))
		c.want(fmt.Sprint(codes[2], last.ID))
		c.want("111 ")
	}
}

func TestFeedSharesFlushes(t *testing.T) {
	var d watchedDisk
	f := start(t, d.under)
	var all []*article.Article
	var stream strings.Builder
	for i := range 60 {
		all = append(all, f.sign(fmt.Sprint(i)))
		stream.WriteString(takeThis(all[i]))
	}
	c := f.peer()
	before := d.flushes.Load()
	c.send(stream.String())
	for _, a := range all {
		c.want(fmt.Sprint("239 ", a.ID))
	}
	if n := d.flushes.Load() - before; n > 6 {
		t.Errorf("%d flushes for %d articles that came together", n, len(all))
	}
}

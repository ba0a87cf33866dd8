package card

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/store/disk/simdisk"
)

const (
	day       = manifest.Day
	smallCard = "[card]\nsize = \"4 MB\"\n"
	postSize  = 50_000
)

// box is a store with its rules, its card and its timers, on a simulated disk and in a bubble's time.
type box struct {
	*Card
	t     *testing.T
	disk  *simdisk.Disk
	group string
	stop  func()
	posts int

	mu      sync.Mutex
	log     strings.Builder
	reading Reading
}

func withBox(t *testing.T, config string, test func(*box)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := &box{t: t, disk: simdisk.New(), stop: func() {}}
		defer func() { b.stop() }()
		b.start(config)
		b.group = b.take(articletest.Manifest(t, articletest.Key("owner"), "alt.busy", time.Now(), "")).Group
		test(b)
	})
}

func (b *box) ok(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// open stops the box, and opens its store as an operator's command would.
func (b *box) open(config string) *schedule.Scheduler {
	b.t.Helper()
	b.stop()
	s, _, err := settings.Parse([]byte(articletest.CheapNode + config))
	b.ok(err)
	log := slog.New(slog.NewTextHandler(io.MultiWriter(b, b.t.Output()), nil))
	st, err := store.Open(store.Options{Disk: b.disk, Retention: s.Retention, Log: log})
	b.ok(err)
	b.stop = sync.OnceFunc(func() { b.ok(st.Close()) })
	timers := schedule.Open(schedule.Options{Now: time.Now, Saved: &machine.RecordInMemory{}, Log: log})
	judge := rules.New(rules.Options{Store: st, Settings: &s, Now: time.Now, Log: log})
	b.Card, err = Open(Options{Store: st, Judge: judge, Settings: &s, Meter: b.meter, Now: time.Now, Timers: timers, Log: log})
	b.ok(err)
	return timers
}

func (b *box) start(config string) {
	b.t.Helper()
	timers, closeStore := b.open(config), func() {}
	ctx, cancel := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	b.Start()
	running.Go(func() { b.Run(ctx) })
	running.Go(func() { timers.Run(ctx) })
	closeStore, b.stop = b.stop, func() { cancel(); running.Wait(); closeStore() }
	synctest.Wait()
}

func (b *box) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *box) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

// logged checks what was logged since it was last asked.
func (b *box) logged(want string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !strings.Contains(b.log.String(), want) {
		b.t.Fatalf("the log does not say %q", want)
	}
	b.log.Reset()
}

func (b *box) meter() Reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reading
}

func (b *box) post(age time.Duration, headers ...string) *article.Article {
	b.posts++
	body := fmt.Sprintln(b.posts) + strings.Repeat(strings.Repeat("x", 98)+"\n", postSize/100)
	return articletest.Post(b.t, articletest.Key("author"), b.group, time.Now().Add(-age), body, headers...)
}

func (b *box) offer(a *article.Article) error {
	return b.o.Judge.Accept(b.t.Context(), rules.Origin{}, a.Raw)[0]
}

func (b *box) take(a *article.Article) *article.Article {
	b.t.Helper()
	b.ok(b.offer(a))
	return a
}

func (b *box) refuses(a *article.Article, reason article.Reason, words string) {
	b.t.Helper()
	if err := b.offer(a); article.ReasonOf(err) != reason || !strings.Contains(err.Error(), words) {
		b.t.Fatalf("got %v, want %s with %q", err, reason, words)
	}
}

// fill posts so many megabytes, the oldest first, over the last 40 days.
func (b *box) fill(megabytes int) (posts []*article.Article) {
	b.t.Helper()
	n := megabytes * 1_000_000 / postSize
	for i := range n {
		posts = append(posts, b.take(b.post(40*day/time.Duration(n)*time.Duration(n-i))))
	}
	synctest.Wait()
	return posts
}

func (b *box) serves(want bool, articles ...*article.Article) {
	b.t.Helper()
	for i, a := range articles {
		if _, err := b.o.Store.Article(a.ID); want && err != nil || !want && !errors.Is(err, store.ErrNotFound) {
			b.t.Fatalf("article %d should be served: %v (%v)", i+1, want, err)
		}
	}
}

func (b *box) days(least, most int64) {
	b.t.Helper()
	if days := b.Status().Days; days < least || days > most {
		b.t.Fatalf("the window is %d days, want %d to %d", days, least, most)
	}
}

package reading

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
)

func plantGroups(t testing.TB, n *readingtest.Node, count int) {
	(&shelf{Group: readingtest.Group{Node: n}, t: t}).fill(count, func(i int) *article.Article {
		return articletest.Manifest(t, articletest.Key("owner"), fmt.Sprintf("alt.g%06d", i), time.Now(), fmt.Sprintf(`"title":"Über number %d."`, i))
	})
}

func TestSearchPagesAndLeavesKeyBoundGroupsOut(t *testing.T) {
	n := readingtest.Start(t, "", nil)
	plantGroups(t, n, GroupsPerPage+5)
	n.Group("inbox", `"type":"inbox"`)
	l, owner := libraryOf(n), articletest.Key("owner").Public().Fingerprint()
	for search, want := range map[string]string{
		"": "40 true 5", "ÜBER g00001": "10 false 0", "number 44.": "1 false 0", "inbox": "0 false 0",
		"g000007@" + owner[:4]: "1 false 0", owner: "40 true 5", owner[:6]: "0 false 0", "*": "0 false 0",
	} {
		first, more, err := l.Search(t.Context(), search, 1)
		second, _, secondErr := l.Search(t.Context(), search, 2)
		if got := fmt.Sprint(len(first), more, len(second)); got != want || errors.Join(err, secondErr) != nil {
			t.Errorf("%q finds %s, not %s (%v, %v)", search, got, want, err, secondErr)
		}
	}
}

func TestAListingsLatestIsAPost(t *testing.T) {
	s := newShelf(t, `"view":"chat"`)
	if found, err := s.library.Describe(t.Context(), []string{s.ID}); err != nil || found[0].Latest != nil {
		t.Fatal(found, err)
	}
	a := s.Say("ada", "a")
	s.React("ben", a, "👍")
	s.Control("owner", "pin", a, "")
	if found, err := s.library.Describe(t.Context(), []string{s.ID}); err != nil || found[0].Latest.ID != a.ID || !found[0].Latest.Date.Equal(a.Date) {
		t.Fatal(found, err)
	}
}

func TestEveryPostOfALargeGroupIsOnAPage(t *testing.T) {
	const replies, others = 130, 70
	s := newShelf(t, "")
	s.library.limits = limits{stretch: 110, reach: 120, noteStep: 50, keptSpan: 5}
	root := s.Post("ada", "root")
	s.Control("owner", "pin", root, "")
	s.fill(others, func(i int) *article.Article { return s.Draft("cy", "other"+strconv.Itoa(i)) })
	s.fill(replies, func(i int) *article.Article { return s.Draft("ben", strconv.Itoa(i), under(root)) })
	same(t, s.pinned(), "root")

	threads, next := s.threads(Place{})
	if len(threads) != 1 || told(threads[0].First) != "root" || !threads[0].Partial {
		t.Fatalf("the newest stretch has %+v", threads)
	}
	for threads = nil; next != nil; {
		var page []Summary
		page, next = s.threads(*next)
		threads = append(threads, page...)
	}
	if len(threads) != others+1 {
		t.Errorf("the earlier stretch has %d threads", len(threads))
	}

	inThread := map[article.ID]bool{}
	for at := (Place{Page: 1}); ; at.Page++ {
		thread := s.thread(root, at)
		for _, p := range thread.Posts {
			inThread[p.ID] = true
		}
		if thread.Page == thread.Pages {
			if at = (Place{UpTo: thread.Earlier}); at.UpTo == 0 {
				break
			}
		}
	}
	last := s.Post("ben", "last", under(root))
	if thread := s.thread(last, Place{}); len(inThread) != replies+1 || thread.Page != thread.Pages {
		t.Errorf("the thread has %d posts, and its last is on page %d of %d", len(inThread), thread.Page, thread.Pages)
	}

	var lines []*Post
	for chat := s.chat(0); ; chat = s.chat(chat.Earlier) {
		if chat.Later != 0 && !strings.HasSuffix(told(s.chat(chat.Later).Lines...), told(lines[PostsPerPage-1])) {
			t.Errorf("the page after %s is not the next", told(chat.Lines[0]))
		}
		if lines = slices.Concat(chat.Lines, lines); chat.Earlier == 0 {
			break
		}
	}
	if len(lines) != 1+others+replies+1 || told(lines[0], lines[others+1], lines[len(lines)-1]) != "root 0 last" {
		t.Errorf("the chat has %d lines", len(lines))
	}
}

func TestPinsAreFoundFarFromTheNewestPosts(t *testing.T) {
	s := newShelf(t, "")
	s.library.limits.noteStep, s.library.limits.keptSpan = 20, 5
	filler := func(from int) func(int) *article.Article {
		return func(i int) *article.Article { return s.Draft("ben", strconv.Itoa(from+i)) }
	}
	s.Control("owner", "pin", s.Post("ada", "a"), "")
	s.fill(5, filler(0))
	s.Control("owner", "pin", s.Post("ada", "a", "Subject: Another"), "")
	s.fill(20, filler(5))
	same(t, s.pinned(), "a")
	same(t, s.pinned(), "a a") // each visit searches further back
}

func TestNoMoreThanAFewConnectionsAreOpen(t *testing.T) {
	s := newShelf(t, "")
	var dialled atomic.Int32
	s.library.o.Connect = func(ctx context.Context) (*onntp.Client, error) {
		dialled.Add(1)
		return s.Connect(ctx)
	}
	var seated, visits sync.WaitGroup
	leave := make(chan struct{})
	seated.Add(maxConnections)
	for range maxConnections {
		visits.Go(func() {
			if err := s.library.Visit(t.Context(), s.ID, nil, func(*Visit) error { seated.Done(); <-leave; return nil }); err != nil {
				t.Error(err)
				seated.Done()
			}
		})
	}
	seated.Wait()
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, _, err := s.library.Search(brief, "", 1); !errors.Is(err, ErrBusy) || dialled.Load() != maxConnections {
		t.Errorf("after %d connections: %v", dialled.Load(), err)
	}
	close(leave)
	visits.Wait()
	same(t, s.listed(), "")
}

// The peer in each benchmark is a newsreader that opens the same: it reads the whole list, or the whole overview.
func newsreader(b *testing.B, n *readingtest.Node, group, command string, code int) {
	b.Run("newsreader", func(b *testing.B) {
		for b.Loop() {
			c, err := n.Connect(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			_, _ = c.Group(group) // the list needs none
			if err := c.List(command, code, math.MaxInt32, func(string) error { return nil }); err != nil {
				b.Fatal(err)
			}
			c.Close()
		}
	})
}

const many = 100_000

func BenchmarkList(b *testing.B) {
	n := readingtest.Start(b, "", nil)
	plantGroups(b, n, many)
	newsreader(b, n, "", "LIST NEWSGROUPS", 215)
	for name, search := range map[string]string{"first page": "", "search": "über 99999."} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for l := libraryOf(n); b.Loop(); {
				if found, _, err := l.Search(b.Context(), search, 1); err != nil || len(found) == 0 {
					b.Fatal(found, err)
				}
			}
		})
	}
}

func BenchmarkLargeGroup(b *testing.B) {
	s := newShelf(b, "")
	var root *article.Article
	s.fill(many, func(i int) *article.Article {
		body := strconv.Itoa(i) + strings.Repeat(" word", 100)
		if i%20 == 0 {
			root = s.Draft("ada", body)
			return root
		}
		return s.Draft("ben", body, under(root))
	})
	newsreader(b, s.Node, s.ID, "OVER 1-", 224)
	for name, view := range map[string]func(){
		"threads": func() { s.threads(Place{}) }, "thread": func() { s.thread(root, Place{}) }, "chat": func() { s.chat(0) },
	} {
		for _, first := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/first=%v", name, first), func(b *testing.B) {
				b.ReportAllocs()
				for s.t = b; !first && !s.searchedAll(); {
					s.pinned()
				}
				for b.Loop() {
					if first {
						s.forget()
					}
					s.pinned()
					view()
				}
			})
		}
	}
}

func (s *shelf) searchedAll() bool {
	n, ok := s.library.noted.Peek(s.ID)
	return ok && n.low <= 1
}

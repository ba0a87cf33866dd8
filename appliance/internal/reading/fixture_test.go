package reading

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

var under, replacing = readingtest.Under, readingtest.Replacing

func keyOf(name string) string { return articletest.Key(name).Public().String() }

// shelf is a group and a library that reads it.
type shelf struct {
	readingtest.Group
	t       testing.TB
	library *Library
}

func libraryOf(n *readingtest.Node) *Library { return New(Options{Connect: n.Connect, Now: time.Now}) }

func newShelf(t testing.TB, fields string) *shelf {
	n := readingtest.Start(t, "", nil)
	return &shelf{n.Group("alt.test", fields), t, libraryOf(n)}
}

// forget makes it a library that has seen nothing.
func (s *shelf) forget() { s.library = libraryOf(s.Node) }

func (s *shelf) visit(use func(*Visit) error) {
	s.t.Helper()
	if err := s.library.Visit(s.t.Context(), s.ID, nil, use); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) threads(at Place) (threads []Summary, next *Place) {
	s.t.Helper()
	s.visit(func(v *Visit) (err error) { threads, next, err = v.Threads(at); return err })
	return threads, next
}

func (s *shelf) thread(a *article.Article, at Place) (thread *Thread) {
	s.t.Helper()
	s.visit(func(v *Visit) (err error) { thread, err = v.Thread(a.ID, at); return err })
	return thread
}

func (s *shelf) chat(upTo int64) (chat *Chat) {
	s.t.Helper()
	s.visit(func(v *Visit) (err error) { chat, err = v.Chat(upTo); return err })
	return chat
}

// listed writes each thread as its first post and the number of replies.
func (s *shelf) listed() string {
	s.t.Helper()
	threads, _ := s.threads(Place{})
	var words []string
	for _, t := range threads {
		words = append(words, fmt.Sprint(told(t.First), "+", t.Replies, map[bool]string{true: "?"}[t.Headless]))
	}
	return strings.Join(words, " ")
}

func (s *shelf) pinned() string {
	s.t.Helper()
	var words []string
	s.visit(func(v *Visit) error {
		pins, err := v.Pins()
		for _, pin := range pins {
			words = append(words, told(pin.Post)+strings.TrimSpace(pin.Note))
		}
		return err
	})
	return strings.Join(words, " ")
}

// told writes each post as its body, a star if it was edited, and its reactions.
func told(posts ...*Post) string {
	var words []string
	for _, p := range posts {
		word := strings.TrimSpace(p.Body) + map[bool]string{true: "*"}[p.Edited]
		for _, r := range p.Reactions {
			word += fmt.Sprint(r.Emoji, len(r.By))
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// fill sends n articles.
func (s *shelf) fill(n int, draft func(i int) *article.Article) {
	s.t.Helper()
	var batch []*article.Article
	for i := range n {
		if batch = append(batch, draft(i)); len(batch) == 1000 || i == n-1 {
			s.Take(batch...)
			batch = nil
		}
	}
}

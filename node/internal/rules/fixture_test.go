package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

const (
	day      = manifest.Day
	accepted = article.Reason("")
)

// fixture is a node with a clock that the test turns. People go by name.
type fixture struct {
	*nodetest.Node
	t     *testing.T
	clock atomic.Int64
	// from is where articles come from, and group where they go.
	from    rules.Origin
	group   string
	serial  int
	written int
}

func newFixture(t *testing.T, changes ...func(*settings.Settings)) *fixture {
	s := nodetest.Cheap()
	for _, change := range changes {
		change(&s)
	}
	f := &fixture{t: t}
	f.clock.Store(time.Date(2026, 11, 2, 9, 30, 0, 0, time.UTC).Unix())
	f.Node = nodetest.New(t, s, f.now)
	return f
}

func (f *fixture) now() time.Time       { return time.Unix(f.clock.Load(), 0) }
func (f *fixture) pass(d time.Duration) { f.clock.Add(int64(d / time.Second)) }

func (f *fixture) maintain() {
	f.t.Helper()
	if err := f.Judge.Maintain(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
}

func keyOf(who string) string { return `"` + articletest.Key(who).Public().String() + `"` }

// manifest is the owner's next, and makes its group the one in use.
func (f *fixture) manifest(name, fields string) *article.Article {
	if f.serial++; fields != "" {
		fields = "," + fields
	}
	a := articletest.Manifest(f.t, articletest.Key("owner"), name, f.now(), fmt.Sprintf(`"serial":%d%s`, f.serial, fields))
	f.group = a.Group
	return a
}

func (f *fixture) post(who string, headers ...string) *article.Article {
	f.written++
	return articletest.Post(f.t, articletest.Key(who), f.group, f.now(), fmt.Sprint("post ", f.written), headers...)
}

func (f *fixture) control(who, verb string, target *article.Article, headers ...string) *article.Article {
	if f.written++; target != nil {
		verb += " " + target.ID.String()
	}
	return articletest.Control(f.t, articletest.Key(who), f.group, f.now(), verb, "", append(headers, fmt.Sprint("X-Count: ", f.written))...)
}

func (f *fixture) react(who, symbol string, target *article.Article, headers ...string) *article.Article {
	return articletest.Post(f.t, articletest.Key(who), f.group, f.now(), symbol,
		append(headers, "Subject:", "Message-Kind: reaction", "Reaction: "+symbol, naming("References", target))...)
}

func naming(header string, articles ...*article.Article) string {
	header += ":"
	for _, a := range articles {
		header += " " + a.ID.String()
	}
	return header
}

// want offers an article, checks the verdict, and gives the article back.
func (f *fixture) want(reason article.Reason, a *article.Article) *article.Article {
	f.t.Helper()
	if err := f.Judge.Accept(f.t.Context(), f.from, a.Raw)[0]; article.ReasonOf(err) != reason || (err == nil) != (reason == accepted) {
		f.t.Fatalf("got %v, want %q for\n%s", err, reason, a.Raw)
	}
	return a
}

func (f *fixture) take(a *article.Article) *article.Article {
	f.t.Helper()
	return f.want(accepted, a)
}

func (f *fixture) serves(want bool, articles ...*article.Article) {
	f.t.Helper()
	for i, a := range articles {
		stored, err := f.Store.Article(a.ID)
		if want && !slices.Equal(stored.Raw, a.Raw) || !want && !errors.Is(err, store.ErrNotFound) {
			f.t.Fatalf("article %d should be served: %v (%v)", i+1, want, err)
		}
	}
}

// state checks the state of the group in use, its manifest first.
func (f *fixture) state(want ...*article.Article) {
	f.t.Helper()
	g, err := f.Store.Group(f.group)
	if err != nil {
		f.t.Fatal(err)
	}
	got, err := f.Judge.State(g)
	if err != nil || !slices.EqualFunc(got, want, func(id article.ID, a *article.Article) bool { return id == a.ID }) {
		f.t.Fatalf("the state is %v (%v), want%s", got, err, naming("", want...))
	}
}

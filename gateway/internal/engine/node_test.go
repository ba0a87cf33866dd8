package engine_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

// The rules are tested in package simulation. Here a real node judges what the engine writes, and the journal is a file.

// board is the least that can be a source.
type board struct {
	network.Source
	messages []network.Message
}

func (b *board) say(id, text string, parents ...string) {
	b.messages = append(b.messages, network.Message{
		Place: network.Place{ID: id, Author: "ann"}, Time: time.Now(), From: "Ann", Body: text, Parents: parents, Proof: strings.Repeat("p", 450),
		Headers: []article.Header{{Name: "Message-Kind", Value: "chat"}, {Name: "Origin-Date", Value: time.Now().Format(time.RFC1123Z)}},
	})
}

func (b *board) Profile() network.Profile   { return network.Profile{Network: "board", Host: "us"} }
func (b *board) Join(context.Context) error { return nil }

func (b *board) Person(text string) (string, error) { return text, nil }

func (b *board) Found(context.Context, network.Portal) error { return nil }

func (b *board) Describe(context.Context) (network.Description, error) {
	return network.Description{}, nil
}

func (b *board) List(_ context.Context, cursor []byte, _ time.Time) (network.Page, error) {
	from, _ := strconv.Atoi(string(cursor))
	to := min(from+500, len(b.messages))
	return network.Page{Messages: b.messages[from:to], Cursor: []byte(strconv.Itoa(to)), More: to < len(b.messages)}, nil
}

func (b *board) Exports(context.Context, time.Time) ([]network.Message, error) {
	return slices.DeleteFunc(slices.Clone(b.messages), func(m network.Message) bool { return m.Exported == "" }), nil
}

func (b *board) Prepare(_ context.Context, o network.Outgoing) (network.Prepared, error) {
	return network.Prepared{Bytes: []byte(o.ID.String())}, nil
}

func (b *board) Send(_ context.Context, p network.Prepared) (network.Place, error) {
	place := network.Place{ID: "sent", Author: "us"}
	b.messages = append(b.messages, network.Message{Place: place, Time: time.Now(), Exported: string(p.Bytes)})
	return place, nil
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func found(tb testing.TB, owner, gateway keys.Private) *article.Article {
	tb.Helper()
	return articletest.Manifest(tb, owner, "board.room", time.Now(),
		`"type":"moderated","moderators":["`+gateway.Public().String()+`"],"gateway":{"network":"board","direction":"both"}`)
}

// fresh gives an engine with a new journal.
func fresh(tb testing.TB, node home.Node, source *board, group string) *engine.Engine {
	tb.Helper()
	j, err := journal.Open(filepath.Join(tb.TempDir(), "journal"), keys.Secret{1})
	must(tb, err)
	tb.Cleanup(func() { _ = j.Close() })
	return engine.New(engine.Options{
		Node: node, Source: source, Group: group, Journal: j, Policy: engine.Policy{Export: true, All: true}, Now: time.Now, Random: rand.Reader,
	})
}

func TestARealNodeTakesAllThatTheEngineWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner, key, author := articletest.Key("owner"), articletest.Key("gateway"), articletest.Key("author")
		node, source, ctx := hometest.NewNode(t, ""), &board{}, t.Context()
		manifest := found(t, owner, key)
		group := manifest.Group
		node.Post(manifest)
		client, reader := node.Connect(key), node.Connect(author)
		must(t, client.Upkeep(ctx))
		must(t, reader.Upkeep(ctx))
		pass := func(e *engine.Engine, want ...string) []*article.Article {
			t.Helper()
			_, err := e.Pass(ctx, true)
			must(t, err)
			page, err := reader.Read(ctx, group, nil)
			must(t, err)
			posts := slices.DeleteFunc(page.Articles, func(a *article.Article) bool { return len(a.Control()) > 0 })
			if !slices.EqualFunc(posts, want, func(a *article.Article, text string) bool { return strings.TrimSpace(a.Body) == text }) {
				t.Fatalf("the group has %d posts, want %q; %+v", len(posts), want, e.Status())
			}
			return posts
		}

		e := fresh(t, client, source, group)
		source.say("1", "root")
		source.say("2", "reply", "1")
		source.say("3", "spam")
		source.say("4", "regretted")
		source.messages[1].Expires = time.Now().AddDate(1, 0, 0)
		posts := pass(e, "root", "reply", "spam", "regretted")

		node.Post(articletest.Control(t, owner, group, time.Now(), "cancel "+posts[2].ID.String(), ""))
		source.messages = append(source.messages, network.Message{Place: network.Place{Author: "ann"}, Retracts: []string{"4"}})
		node.Submit(author, articletest.Post(t, author, group, time.Now(), "out"), key.Public())
		node.Submit(author, articletest.Post(t, author, group, time.Now(), "{}", "Content-Type: application/json"), key.Public())
		time.Sleep(3 * time.Hour) // an approved article may be older than a post
		pass(e, "root", "reply", "out")
		post, err := reader.Letters(ctx, nil)
		if err != nil || len(post.Letters) != 1 || !strings.Contains(post.Letters[0].Inner.Body, "only text") {
			t.Fatalf("the author has %d letters: %v", len(post.Letters), err)
		}

		e = fresh(t, client, source, group)
		source.say("5", "after the journal was lost")
		pass(e, "root", "reply", "out", "after the journal was lost")
		if s := e.Status(); s.Imported != 1 || s.Exported != 0 || s.Cancelled != 0 {
			t.Errorf("%+v", s)
		}
	})
}

// sink signs without postage, and takes every post.
type sink struct {
	home.Node
	key keys.Private
}

func (s sink) Post(context.Context, []byte) error { return nil }

func (s sink) Sign(ctx context.Context, draft article.Message) (*article.Article, error) {
	return article.Sign(ctx, draft, s.key, 0)
}

// BenchmarkImport is a backlog, with the journal and the signature, and without the node's work or the adapter's.
func BenchmarkImport(b *testing.B) {
	key, node, source := articletest.Key("gateway"), hometest.NewNode(b, ""), &board{}
	manifest := found(b, articletest.Key("owner"), key)
	node.Post(manifest)
	for i := range b.N {
		source.say(fmt.Sprintf("%064x", i), "A line of chat, of about the length that people write.")
	}
	e := fresh(b, sink{node.Connect(key), key}, source, manifest.Group)
	b.ResetTimer()
	if _, err := e.Pass(b.Context(), true); err != nil || e.Status().Imported != b.N {
		b.Fatal(err, e.Status())
	}
}

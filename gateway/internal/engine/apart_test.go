package engine_test

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

// troubled is a board of some account whose listing or sending may go wrong.
type troubled struct {
	board
	account    string
	list, send func(context.Context) error
	sends      int
}

func (b *troubled) Profile() network.Profile {
	return network.Profile{Network: "board", Host: b.account}
}

func (b *troubled) List(ctx context.Context, cursor []byte, since time.Time) (network.Page, error) {
	if b.list != nil {
		return network.Page{}, b.list(ctx)
	}
	return b.board.List(ctx, cursor, since)
}

func (b *troubled) Send(ctx context.Context, p network.Prepared) (network.Place, error) {
	if b.sends++; b.send != nil {
		return network.Place{}, b.send(ctx)
	}
	return b.board.Send(ctx, p)
}

// The groups share one journal, one client of the node and one set of limits, as in a gateway.
func TestASourceInTroubleHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, author, node := articletest.Key("gateway"), articletest.Key("author"), hometest.NewNode(t, "")
		client, limits := node.Connect(key), new(engine.Limits)
		must(t, client.Upkeep(t.Context()))
		j, err := journal.Open(filepath.Join(t.TempDir(), "journal"), keys.Secret{1})
		must(t, err)
		defer j.Close()
		ctx, stop := context.WithCancel(t.Context())
		var passes sync.WaitGroup
		defer passes.Wait()
		defer stop()
		pass := func(name string, source *troubled) engine.Status {
			manifest := found(t, articletest.Key(name), key)
			node.Post(manifest)
			node.Submit(author, articletest.Post(t, author, manifest.Group, time.Now(), "out"), key.Public())
			source.say("1", "in")
			e := engine.New(engine.Options{
				Node: client, Source: source, Group: manifest.Group, Journal: j, Limits: limits,
				Policy: engine.Policy{Export: true, All: true}, Now: time.Now, Random: rand.Reader,
			})
			passes.Go(func() { _, _ = e.Pass(ctx, false) })
			time.Sleep(time.Minute)
			synctest.Wait()
			return e.Status()
		}
		hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		pass("down", &troubled{account: "a", list: func(context.Context) error { return errors.New("down") }})
		pass("silent", &troubled{account: "b", list: hang})
		pass("silent in sending", &troubled{account: "c", send: hang})
		pass("limited", &troubled{account: "d", send: func(context.Context) error { return network.Later{Why: "slow down", After: time.Hour} }})
		if s := pass("well", &troubled{account: "us"}); s.Imported != 1 || s.Exported != 1 || s.Failing {
			t.Errorf("beside them, a source that is well has %+v", s)
		}
		same := &troubled{account: "d"}
		if s := pass("of the limited account", same); s.Imported != 1 || s.Exports != 1 || same.sends != 0 {
			t.Errorf("another source of the limited account has %+v, and %d tries", s, same.sends)
		}
	})
}

// A real node judges the reactions, and the imports and cancels of a portal's gateway, which is no moderator.
func TestARealNodeTakesReactionsAndAPortalsArticles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner, key, node := articletest.Key("owner"), articletest.Key("gateway"), hometest.NewNode(t, "")
		client := node.Connect(key)
		pass := func(e *engine.Engine, imported, exported, cancelled int) {
			t.Helper()
			_, err := e.Pass(t.Context(), true)
			if s := e.Status(); err != nil || s.Imported != imported || s.Exported != exported || s.Cancelled != cancelled || len(s.SetAside) > 0 {
				t.Fatalf("%v: %+v", err, s)
			}
		}
		room, source := articletest.Manifest(t, owner, "board.chat", time.Now(),
			`"type":"moderated","view":"chat","moderators":["`+key.Public().String()+`"],"gateway":{"network":"board"}`), &board{}
		node.Post(room)
		react := func(author, emoji string) {
			source.messages = append(source.messages, network.Message{
				Place: network.Place{ID: author + emoji, Author: author}, Time: time.Now(), From: author, Reaction: emoji, Parents: []string{"1"},
			})
		}
		e := fresh(t, client, source, room.Group)
		source.say("1", "root")
		react("bob", "👍")
		react("cat", "👍")
		pass(e, 3, 0, 0)
		react("bob", "❤️")
		pass(e, 4, 0, 1)

		open, source := articletest.Manifest(t, owner, "dk.snak", time.Now(),
			`"type":"open","portals":[{"network":"board","source":"","gateway":["`+key.Public().String()+`"]}]`), &board{}
		node.Post(open)
		node.Post(articletest.Post(t, owner, open.Group, time.Now(), "out"))
		e = engine.New(engine.Options{
			Node: client, Source: source, Group: open.Group, Portal: true, Journal: journal.Memory(func() error { return nil }), Now: time.Now, Random: rand.Reader,
		})
		source.say("1", "in")
		pass(e, 1, 1, 0)
		source.messages = append(source.messages, network.Message{Retracts: []string{"1"}, Warrant: network.BySource})
		pass(e, 1, 1, 1)
	})
}

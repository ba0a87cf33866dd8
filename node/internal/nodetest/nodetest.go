// Package nodetest gives tests a real store with its rules.
package nodetest

import (
	"log/slog"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Node is a store and its judge.
type Node struct {
	Dir      string
	Settings *settings.Settings
	Store    *store.Store
	Judge    *rules.Judge
	now      func() time.Time
}

// Cheap gives settings under which a node takes what articletest signs.
func Cheap() settings.Settings {
	s := settings.Default()
	s.MinPow, s.MinRipe = 6, ripen.Unripe
	return s
}

// New opens an empty node, which is closed when the test ends.
func New(t testing.TB, s settings.Settings, now func() time.Time) *Node {
	t.Helper()
	n := &Node{Dir: t.TempDir(), Settings: &s, now: now}
	n.open(t)
	t.Cleanup(func() { n.close(t) })
	return n
}

// Reopen is a clean restart. Store and Judge are new afterwards.
func (n *Node) Reopen(t testing.TB) {
	t.Helper()
	n.close(t)
	n.open(t)
}

func (n *Node) open(t testing.TB) {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s, err := store.Open(store.Options{Dir: n.Dir, Key: [32]byte{1}, Now: n.now, Retention: n.Settings.Retention, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	s.SetArchive(n.Settings.Card.Archive)
	n.Store, n.Judge = s, rules.New(rules.Options{Store: s, Settings: n.Settings, Now: n.now, Log: log})
}

func (n *Node) close(t testing.TB) {
	t.Helper()
	if err := n.Store.Close(); err != nil {
		t.Error(err)
	}
}

// Take posts articles, and fails the test if one is refused.
func (n *Node) Take(t testing.TB, articles ...*article.Article) {
	t.Helper()
	raws := make([][]byte, len(articles))
	for i, a := range articles {
		raws[i] = a.Raw
	}
	for i, err := range n.Judge.Accept(t.Context(), rules.Origin{}, raws...) {
		if err != nil {
			t.Fatalf("article %d of %d: %v", i+1, len(articles), err)
		}
	}
}

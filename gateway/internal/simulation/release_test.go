package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/releasetest"
)

func TestEveryReleasesJournalGoesOn(t *testing.T) {
	releasetest.Stored(t, "journal", writeJournal, map[string]releasetest.Reader{"journal": readJournal})
}

// bothSides are the group and the other network when the gateway stopped. They lie beside its journal, so the fields keep their names.
type bothSides struct {
	Now          time.Time
	Group, Inbox []string
	Source       []storedMessage
}

type storedMessage struct {
	network.Message
	Gone bool
}

func (g *gateway) openJournal(t *testing.T, dir string, want journal.State) {
	var err error
	g.journal, err = journal.Open(filepath.Join(dir, "journal"), journal.KeyOf(g.key))
	must(t, err)
	t.Cleanup(func() { must(t, g.journal.Close()) })
	equal(t, "the journal's state", g.journal.State(), want)
}

// writeJournal stops a gateway that has done some of each kind of work, and owes more.
func writeJournal(t *testing.T, dir string) {
	w, g := scene(t, 1)
	g.openJournal(t, dir, journal.New)
	root, doomed, regretted := w.relay.say("ann", "root"), w.relay.say("ann", "doomed"), w.relay.say("ann", "regretted")
	w.relay.say("bob", "reply", root.ID)
	w.relay.say("bob", "malformed").Fault = "it is malformed"
	w.relay.say("shy", "by one who opts out")
	w.submit("cat", "sent")
	recalled := w.submit("cat", "recalled")
	g.works()
	w.relay.retract("ann", doomed)
	w.ordered = true
	must(t, g.running().OptOut("shy"))
	g.works()

	w.wait(time.Minute)
	w.relay.retract("ann", regretted)
	w.relay.say("bob", "owed to the group", root.ID)
	w.submit("cat", "owed to the source")
	w.always(errDown, "post", "send")
	g.fails("refused")
	must(t, g.running().Retract(recalled.ID.String()))
	if s := g.status(); s.Imports == 0 || s.Exports == 0 || s.Cancels == 0 || len(s.SetAside) == 0 {
		t.Fatalf("too little is owed: %+v", s)
	}

	sides := bothSides{Now: w.now}
	for _, a := range g.node.articles {
		sides.Group = append(sides.Group, string(a.Raw))
	}
	for _, a := range g.inbox {
		sides.Inbox = append(sides.Inbox, string(a.Raw))
	}
	for _, m := range w.relay.messages {
		sides.Source = append(sides.Source, storedMessage{m.Message, m.gone})
	}
	text, err := json.Marshal(sides)
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "sides.json"), text, 0o600)))
}

func storedWorld(t *testing.T, dir string) (*world, *gateway) {
	var sides bothSides
	text, err := os.ReadFile(filepath.Join(dir, "sides.json"))
	must(t, errors.Join(err, json.Unmarshal(text, &sides)))
	w := newWorld(t, 2, 1)
	g := w.gateways[0]
	w.now = sides.Now
	for i, raw := range slices.Concat(sides.Group, sides.Inbox) {
		a, err := article.Reread([]byte(raw))
		if must(t, err); i >= len(sides.Group) {
			w.deliver(a)
		} else if g.node.take(a); a.Has("Origin-ID") && len(a.Control()) == 0 {
			w.imports[a.Get("Origin-ID")] = []imported{{a, g}}
		}
	}
	for _, stored := range sides.Source {
		m := &message{Message: stored.Message, arrived: stored.Time, gone: stored.Gone}
		if m.Exported != "" {
			m.by = g
		}
		w.relay.messages = append(w.relay.messages, m)
	}
	g.openJournal(t, dir, journal.Kept)
	return w, g
}

// cursors has the first with which each thing is read.
type cursors map[string]string

func (c cursors) note(of string, cursor []byte) {
	if _, read := c[of]; !read {
		c[of] = string(cursor)
	}
}

type watchedNode struct {
	client
	cursors
}

func (n watchedNode) Read(ctx context.Context, group string, cursor []byte) (home.Page, error) {
	n.note("group", cursor)
	return n.client.Read(ctx, group, cursor)
}

func (n watchedNode) Letters(ctx context.Context, cursor []byte) (home.Post, error) {
	n.note("inbox", cursor)
	return n.client.Letters(ctx, cursor)
}

type watchedSource struct {
	source
	cursors
}

func (s watchedSource) List(ctx context.Context, cursor []byte, since time.Time) (network.Page, error) {
	s.note("source", cursor)
	return s.source.List(ctx, cursor, since)
}

func readJournal(t *testing.T, dir string) []string {
	w, g := storedWorld(t, dir)
	records, err := engine.Save(g.journal, w.group)
	must(t, err)
	first := cursors{}
	g.engine = engine.New(engine.Options{
		Node: watchedNode{client{g}, first}, Source: watchedSource{source{g}, first}, Group: w.group, Journal: g.journal, Policy: g.policy,
		Now: g.clock, Sleep: g.pause, Random: strings.NewReader(strings.Repeat("chance", 1000)),
	})
	lines := slices.Concat(releasetest.Values(t, "records", records), releasetest.Values(t, "at the start", g.status()))

	// Only an origin pair tells which article a new reply is to, since the group is not read again.
	w.wait(time.Minute)
	w.relay.say("bob", "a new reply", w.relay.messages[0].ID)
	w.relay.say("shy", "stays out")
	g.works()
	lines = slices.Concat(lines, releasetest.Values(t, "goes on from", first))
	s := g.status()
	lines = append(lines, fmt.Sprintf("then: %d imported, %d exported, %d cancelled, %d owed", s.Imported, s.Exported, s.Cancelled, s.Imports+s.Exports+s.Cancels))
	for _, a := range g.node.served(func(a *article.Article) bool { return len(a.Control()) == 0 }) {
		lines = append(lines, fmt.Sprintf("then the group has %q, in reply to %s", strings.TrimSpace(a.Body), a.References()))
	}
	for _, m := range w.relay.messages {
		if text, _, _ := strings.Cut(m.Body, "\n"); m.by != nil {
			lines = append(lines, fmt.Sprintf("then the source has %q, taken back: %t", text, m.gone))
		}
	}
	return lines
}

//go:build slow

package nostr

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/nostrevent"
)

// obeyedPortal has its relay act on what it is asked. Neither real one implements NIP-29.
type obeyedPortal struct {
	Portal
	w *world
}

func (p obeyedPortal) Found(ctx context.Context, of network.Portal) error {
	before := p.w.asked(kindEditMetadata)
	err := p.Portal.Found(ctx, of)
	if edits := p.w.asked(kindEditMetadata); len(edits) > len(before) && len(p.w.asked(kindCreateGroup)) > 0 {
		p.w.Group(p.w.t, p.id, edits[len(edits)-1].Tags[1:]...)
	}
	return err
}

func (w *world) asked(kind int) []nostrevent.Event {
	return w.Find(w.t, nostrevent.Filter{Kinds: []int{kind}, Tags: map[string][]string{"h": {w.id}}})
}

func (w *world) Portal(group string) network.Counterpart {
	p, err := w.source("ours").relay.Portal(group, "", "")
	must(w.t, err)
	w.id = p.id
	return obeyedPortal{p, w}
}

func portalCases() []relayCase {
	return []relayCase{
		{"carries a group through its portal while that is listed", carriesPortal},
		{"says why it may not make a portal", mayNotFound},
	}
}

func carriesPortal(t *testing.T, w *world) {
	owner, key, node := articletest.Key("owner"), articletest.Key("gateway"), hometest.NewNode(t, "")
	publish := func(serial int, portals string) string {
		m := articletest.Manifest(t, owner, "dk.snak", time.Now(), fmt.Sprintf(`"type":"open","serial":%d,"portals":[%s]`, serial, portals))
		node.Post(m)
		return m.Group
	}
	group, client := publish(1, ""), node.Connect(key)
	post := func(text string, headers ...string) *article.Article {
		a := articletest.Post(t, articletest.Key("author"), group, time.Now(), text, headers...)
		node.Post(a)
		return a
	}
	// Each pass is a new start, which has lost its journal.
	pass := func() error {
		_, err := engine.New(engine.Options{
			Node: client, Source: w.Portal(group), Group: group, Portal: true, Journal: journal.Memory(func() error { return nil }), Now: time.Now, Random: rand.Reader,
		}).Pass(t.Context(), true)
		return err
	}
	post("before the portal")
	publish(2, gatewayed.PortalEntry("nostr", w.URL+"'dk-snak", key.Public()))
	expires := time.Now().Add(time.Hour)
	root := post("a question", "Expires: "+expires.UTC().Format(time.RFC1123Z))
	must(t, pass())
	held := w.Holds(t, "dk-snak")
	if len(held) != 1 || held[0].Kind != nostrevent.KindThread || held[0].Value(marker) != root.ID.String() || held[0].Value("expiration") != fmt.Sprint(expires.Unix()) {
		t.Fatalf("the portal holds %+v", held)
	}

	answer := w.Say(networktest.Line{Text: "an answer", Parent: held[0].ID})[0]
	post("a second")
	w.Trouble(networktest.LostAnswer)
	if err := pass(); err == nil {
		t.Fatal("no answer was lost")
	}
	w.Trouble(networktest.None)
	must(t, pass())
	page, err := client.Read(t.Context(), group, nil)
	must(t, err)
	imports := slices.DeleteFunc(page.Articles, func(a *article.Article) bool { return !a.Has("Origin-ID") })
	if len(imports) != 1 || imports[0].Get("Origin-ID") != answer || imports[0].Get("References") != root.ID.String() || !imports[0].Has("Origin-Proof") {
		t.Fatalf("the group has the imports %+v", imports)
	}

	publish(3, "")
	post("after the portal")
	if err := pass(); !errors.Is(err, engine.ErrNoPortal) {
		t.Errorf("no longer listed, it gives %v", err)
	}
	if texts := w.Texts(); len(texts) != 3 || len(w.asked(kindCreateGroup)) != 1 || len(w.asked(kindEditMetadata)) != 1 || len(w.asked(nostrevent.KindJoin)) != 0 {
		t.Errorf("the portal holds %q, or was set up more than once", texts)
	}
}

func mayNotFound(t *testing.T, w *world) {
	w.Make(relay.Trouble{Refuse: func(nostrevent.Event) string { return "restricted: members only" }})
	err := w.Portal("dk.lukket@aaaaaaaaaaaaaaaa").Found(t.Context(), network.Portal{Name: "dk.lukket"})
	if err == nil || !strings.Contains(err.Error(), "members only") || !strings.Contains(err.Error(), "npub1") {
		t.Errorf("a relay that lets it make no group gives %v", err)
	}
	w.Mend()
	w.Group(t, w.id)
	w.Write(t, relay.Event(w.Key, "", nostrevent.KindAdmins, time.Now(), "", nostrevent.Tag{"d", w.id}, nostrevent.Tag{"p", strings.Repeat("a", 64)}))
	err = w.Portal("dk.lukket@aaaaaaaaaaaaaaaa").Found(t.Context(), network.Portal{Name: "dk.lukket"})
	if !errors.As(err, new(network.Refused)) || len(w.asked(kindEditMetadata)) > 0 {
		t.Errorf("a group of that id that is somebody else's gives %v", err)
	}
}

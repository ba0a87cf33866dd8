package state

import (
	"strings"
	"testing"
	"time"
)

func TestSync(t *testing.T) {
	// In these cases T1 to T9 are days, and the device's edits date from T5.
	days := strings.NewReplacer("T0", `"`+earliest+`"`, "T1", `"2026-10-01T00:00:00Z"`, "T2", `"2026-10-02T00:00:00Z"`,
		"T5+", `"2026-10-05T00:00:01Z"`, "T5", `"2026-10-05T00:00:00Z"`, "T9+", `"2026-10-09T00:00:01Z"`, "T9", `"2026-10-09T00:00:00Z"`)
	const never = "never"
	for _, c := range []struct {
		name, synced, held, extras, network, want string
		news                                      bool
	}{
		{name: "a first sync yields, even to an empty time", synced: never,
			held:    `"contacts":{"a":{"name":"z"},"b":{"name":"B"}},"subscribed":{"g":""},"settings":{"signature":"mine","hide_bots":true}`,
			network: `"contacts":{"a":{"name":"A","at":""}},"unsubscribed":{"g":""},"settings":{"signature":"a","at":""}`,
			want:    `"contacts":{"a":{"name":"A","at":""},"b":{"name":"B","at":T0}},"unsubscribed":{"g":""},"settings":{"signature":"a","hide_bots":true,"at":""}`, news: true},
		{name: "a first state beats the next new device", synced: never, held: `"settings":{"signature":"s"}`,
			want: `"settings":{"signature":"s","at":T0}`, news: true},
		{name: "what came from the network is no edit", synced: `"contacts":{"a":{"name":"A","at":T1}}`, held: `"contacts":{"a":{"name":"A"}}`,
			network: `"contacts":{"a":{"removed":true,"at":T2}}`, want: `"contacts":{"a":{"removed":true,"at":T2}}`},
		{name: "what has vanished is removed", synced: `"subscribed":{"g":T1},"hidden":{"k":T1}`,
			network: `"subscribed":{"g":T1},"hidden":{"k":T1},"timeline":{"g":{"on":true,"at":T2}}`,
			want:    `"unsubscribed":{"g":T5},"hidden":{"k":{"removed":true,"at":T5}},"timeline":{"g":{"removed":true,"at":T5}}`, news: true},
		{name: "an old edit loses to a later removal", synced: `"contacts":{"a":{"name":"A","at":T1}}`, held: `"contacts":{"a":{"name":"B"}}`,
			network: `"contacts":{"a":{"removed":true,"at":T9}}`, want: `"contacts":{"a":{"removed":true,"at":T9}}`},
		{name: "an edit beats what it replaced, though that is dated later", synced: `"subscribed":{"g":T9}`,
			network: `"subscribed":{"g":T9}`, want: `"unsubscribed":{"g":T9+}`, news: true},
		{name: "an edit that the network already has is not written again", held: `"subscribed":{"g":""},"settings":{"hide_bots":true}`,
			network: `"subscribed":{"g":T2},"settings":{"hide_bots":true,"at":T2}`, want: `"subscribed":{"g":T2},"settings":{"hide_bots":true,"at":T2}`},
		{name: "a tie is settled for good", synced: `"contacts":{"a":{"name":"z","at":T5}}`, held: `"contacts":{"a":{"name":"z"}}`,
			network: `"contacts":{"a":{"name":"A","at":T5}}`, want: `"contacts":{"a":{"name":"z","at":T5+}}`, news: true},
		{name: "settings changed on two devices both last", synced: `"settings":{"signature":"old","at":T1}`, held: `"settings":{"signature":"old","hide_bots":true}`,
			network: `"settings":{"signature":"new","feed_rules":"r","at":T2}`, want: `"settings":{"signature":"new","hide_bots":true,"feed_rules":"r","at":T5}`, news: true},
		{name: "the later change of one setting wins", synced: `"settings":{"signature":"old","at":T1}`, held: `"settings":{"signature":"mine"}`,
			network: `"settings":{"signature":"new","at":T9}`, want: `"settings":{"signature":"new","at":T9}`},
		{name: "an edit keeps the entry's unknown fields", synced: `"contacts":{"a":{"name":"A","at":T1}}`, held: `"contacts":{"a":{"name":"B"}}`,
			network: `"contacts":{"a":{"name":"A","x":1,"at":T1}}`, want: `"contacts":{"a":{"name":"B","x":1,"at":T5}}`, news: true},
		{name: "so does an edit that the first client left pending", synced: `"contacts":{"a":{"name":"B","at":T2}}`, held: `"contacts":{"a":{"name":"B"}}`,
			network: `"contacts":{"a":{"name":"A","x":1,"at":T1}}`, want: `"contacts":{"a":{"name":"B","x":1,"at":T2}}`, news: true},
		{name: "dropped sections come back", extras: `"threads":{"t":{"is":"watched","at":T1}},"later":1`,
			want: `"threads":{"t":{"is":"watched","at":T1}},"later":1`, news: true},
		{name: "dropped settings come back, but wait for a write", extras: `"settings":{"feed_rules":"r","at":T1},"contacts":{"a":{"x":1,"at":T1}}`,
			network: `"settings":{"at":T2},"contacts":{"a":{"name":"A","at":T2}}`, want: `"settings":{"feed_rules":"r","at":T2},"contacts":{"a":{"name":"A","x":1,"at":T2}}`},
		{name: "what a newer client took out stays out", extras: `"settings":{"feed_rules":"r","at":T1},"later":1`,
			network: `"settings":{"at":T2},"threads":{}`, want: `"settings":{"at":T2},"threads":{}`},
		{name: "read marks and seen are no news", held: `"read":{"g":{"to":T2,"also":["<a>"]}}`, extras: `"seen":{"g":T2}`,
			want: `"read":{"g":{"to":T2,"also":["<a>"]}},"seen":{"g":T2}`},
		{name: "a sent post is news", held: `"sent":[{"msgid":"<a>","at":T1}]`, want: `"sent":[{"msgid":"<a>","at":T1}]`, news: true},
		{name: "so is the starter version", held: `"starter":2`, network: `"starter":1`, want: `"starter":2`, news: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := func(members string) State { return of(t, days.Replace(members)) }
			d := Device{Held: state(c.held), Extras: state(c.extras), Edited: time.Date(2026, 10, 5, 0, 0, 0, 0, time.UTC)}
			if c.synced != never {
				d.Synced = new(state(c.synced))
			}
			got := d.Sync(state(c.network))
			if text(got) != text(state(c.want)) {
				t.Errorf("got  %s\nwant %s", text(got), text(state(c.want)))
			}
			if got.HasNews(state(c.network)) != c.news {
				t.Errorf("news: want %v", c.news)
			}
		})
	}
}

func TestExtrasAreAllThatTheFirstClientDrops(t *testing.T) {
	if _, found := of(t, `"contacts":{"a":{"name":"A"}},"settings":{"signature":"s"},"read":{"g":{"to":"1"}},"sent":[{"msgid":"m","inbox":"i"}]`).Extras(); found {
		t.Error("a basic state has extras")
	}
	extras, found := of(t, everywhere).Extras()
	const inBasicSetting = 2 // "clients" is kept whole
	if got := strings.Count(text(extras), `"new"`); !found || got != strings.Count(everywhere, `"new"`)-inBasicSetting || strings.Contains(text(extras), `"name"`) {
		t.Errorf("got %s", text(extras))
	}
}

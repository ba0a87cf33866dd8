//go:build slow

package nostr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/nostrevent"
)

func listingCases() []relayCase {
	return []relayCase{
		{"a backlog beyond the queue, then idle", longBacklog},
		{"hundreds in one second", crowdedSecond},
		{"dates at the ends of time", absurdDates},
		{"a subscription that dies unnoticed", deadSubscription},
		{"odd events hold up no other", oddEvents},
		{"only public groups of the relay's own", publicGroups},
		{"display names", displayNames},
		{"a closed request is no answer", closedRequests},
	}
}

// own leaves out the deletions that earlier cases left on the relay.
func own(messages []network.Message) []network.Message {
	return slices.DeleteFunc(messages, func(m network.Message) bool { return len(m.Retracts) > 0 })
}

func longBacklog(t *testing.T, w *world) {
	n, trouble := 1100, relay.Trouble{}
	if w.kind == relay.SQLite { // which is slow to write
		n, trouble = 150, relay.Trouble{Cap: 100}
	}
	ids := w.Say(networktest.Backlog(n)...)
	w.Make(trouble)
	source := w.source("ours")
	source.listing.room = n / 3
	r := networktest.Reader{Source: source}
	listed := own(r.Must(t, ids...))
	if len(listed) != n || !slices.IsSortedFunc(listed, func(a, b network.Message) int { return a.Time.Compare(b.Time) }) {
		t.Errorf("%d came for %d, or out of order", len(listed), n)
	}

	cursor := r.Cursor
	requests, _ := w.Served()
	again := r.Must(t)
	if now, _ := w.Served(); len(again) > 0 || now-requests > 6 || !bytes.Equal(cursor, r.Cursor) {
		t.Errorf("an idle pass gives %d messages after %d requests, or a new cursor", len(again), now-requests)
	}
	r.Source = w.source("ours")
	if again := r.Must(t); len(again) > 0 {
		t.Errorf("after a restart %d are verified and given again", len(again))
	}
	r.Cursor, r.Source = []byte("from a later release"), w.source("ours")
	if again := own(r.Must(t)); len(again) != n {
		t.Errorf("after a cursor that cannot be read, %d of %d are given", len(again), n)
	}
}

func crowdedSecond(t *testing.T, w *world) {
	n, most := 300, 100
	if w.kind == relay.SQLite {
		n, most = 45, 20
	}
	at := time.Now().Add(-time.Hour)
	live := networktest.Reader{Source: w.source("theirs")}
	live.Must(t)
	var events []nostrevent.Event
	for i := range n {
		events = append(events, w.event("person", nostrevent.KindChat, at, fmt.Sprint(i)))
	}
	ids := w.write(events...)
	if uncapped := (networktest.Reader{Source: w.source("ours")}); len(own(uncapped.Must(t, ids...))) != n {
		t.Error("it warns of a second that the relay gives whole")
	}
	beside := w.write(
		w.event("person", nostrevent.KindChat, at.Add(-time.Second), "before"), w.event("person", nostrevent.KindChat, at.Add(time.Second), "after"),
		w.event("other", nostrevent.KindThread, at, "of another kind"),
	)
	w.Make(relay.Trouble{Cap: most})
	live.Await(t, ids...)

	r := networktest.Reader{Source: w.source("ours")}
	warned := slices.ContainsFunc(r.Must(t, beside...), func(m network.Message) bool { return strings.Contains(m.Fault, "may be missing") })
	if warned != (w.kind == relay.SQLite) {
		t.Errorf("warned: %v, but only a relay without NIP-77 cannot give them all", warned)
	}
	if !warned {
		r.Must(t, ids...)
	}
}

func absurdDates(t *testing.T, w *world) {
	var lines []networktest.Line
	for _, second := range []int64{1, 2, 3, 1 << 31, 1 << 40} {
		lines = append(lines, networktest.Line{Text: "when?", At: time.Unix(second, 0)})
	}
	r := networktest.Reader{Source: w.source("ours")}
	r.Must(t, w.Say(lines[3:]...)...)
	r = networktest.Reader{Source: w.source("ours")}
	r.Must(t, w.Say(lines[:3]...)...)

	r = networktest.Reader{Source: w.source("ours"), Since: time.Now().Add(-time.Hour)}
	r.Must(t)
	r.Await(t, w.Say(networktest.Line{Text: "from a clock that was never set", At: time.Unix(86400, 0)})...)
}

func deadSubscription(t *testing.T, w *world) {
	source := w.source("ours")
	r := networktest.Reader{Source: source}
	r.Must(t)
	old := networktest.Line{Text: "dated long ago", At: time.Now().Add(-72 * time.Hour)}

	source.watch.stop() // as a relay that forgets it does
	ids := w.Say(old, networktest.Line{Text: "dated now"})
	r.Must(t, ids[1])
	r.Must(t, ids...)
	r.Await(t, w.Say(networktest.Line{Text: "heard again"})...)

	source.watch.stop()
	old.Text = "with nothing to give it away"
	ids = w.Say(old)
	w.ahead.Add(int64(sweepEvery))
	if listed := r.Must(t, ids...); len(listed) != 1 {
		t.Errorf("the daily sweep gives %d messages, not the new one alone", len(listed))
	}
}

func oddEvents(t *testing.T, w *world) {
	now, long := time.Now(), strings.Repeat("long ", 14_000)
	if w.kind == relay.SDK { // which takes nothing so long
		long = "a\x00"
	}
	ids := w.write(
		w.event("person", nostrevent.KindThread, now, ""),
		w.event("person", nostrevent.KindChat, now, long),
		w.event("person", nostrevent.KindComment, now, "of nothing", nostrevent.Tag{"E", "no id"}),
		w.event("person", nostrevent.KindPutUser, now, "moderation"),
	)
	r := networktest.Reader{Source: w.source("ours")}
	if listed := own(r.Must(t, ids[0], ids[1], ids[2])); len(listed) != 3 || r.Seen[ids[0]].Fault == "" || r.Seen[ids[1]].Fault == "" || r.Seen[ids[2]].Body != "of nothing" {
		t.Errorf("%d were listed, the second with the fault %q", len(listed), r.Seen[ids[1]].Fault)
	}
}

func publicGroups(t *testing.T, w *world) {
	source := w.source("ours")
	w.write(relay.Event(relay.Person("stranger"), "", nostrevent.KindMetadata, time.Now().Add(time.Minute), "", nostrevent.Tag{"d", w.id}, nostrevent.Tag{"private"}))
	if d, err := source.Describe(t.Context()); err != nil || d != (network.Description{Title: w.id, About: "All about " + w.id}) {
		t.Errorf("beside a stranger's metadata it is %+v, %v", d, err)
	}
	w.Make(relay.Trouble{Information: `{"self":"` + relay.Person("another").Public() + `","pubkey":"` + w.Key.Public() + `"}`})
	if _, err := source.Describe(t.Context()); err == nil || !strings.Contains(err.Error(), "its own key") {
		t.Errorf("metadata by another key than the relay's gives %v", err)
	}
	w.Mend()
	r := networktest.Reader{Source: source}
	r.Must(t)
	w.Group(t, w.id, nostrevent.Tag{"private", ""})
	w.ahead.Add(int64(describeEvery))
	if _, err := r.Pass(t); !errors.As(err, new(network.Refused)) {
		t.Errorf("a group that has turned private is listed: %v", err)
	}
}

func displayNames(t *testing.T, w *world) {
	profile := func(person, content string, at time.Time) nostrevent.Event {
		return relay.Event(relay.Person(person), "", nostrevent.KindProfile, at, content)
	}
	w.write(profile("here", `{"name":"plain","display_name":"Gardener\r\nControl: cancel"}`, time.Now()))
	elsewhere := relay.Start(t, relay.SDK)
	elsewhere.Write(t, profile("elsewhere", `{"name":"cook"}`, time.Now()))
	r := networktest.Reader{Source: w.source("ours", "ws://127.0.0.1:1", elsewhere.URL)}
	said := 0
	expect := func(person, name string) {
		t.Helper()
		said++
		id := w.write(w.event(person, nostrevent.KindChat, time.Now(), fmt.Sprint(said)))[0]
		if r.Must(t, id); r.Seen[id].From != name {
			t.Errorf("%s is called %q, not %q", person, r.Seen[id].From, name)
		}
	}
	expect("here", "Gardener Control: cancel")
	expect("elsewhere", "cook")
	expect("nameless", shortened(relay.Person("nameless").Npub()))
	w.write(profile("here", `{"name":"renamed"}`, time.Now().Add(time.Minute)))
	expect("here", "Gardener Control: cancel")
	w.ahead.Add(int64(nameLife))
	expect("here", "renamed")
}

func closedRequests(t *testing.T, w *world) {
	ids := w.Say(networktest.Line{Text: "still there"})
	r := networktest.Reader{Source: w.source("ours")}
	for _, reason := range []string{"error: shutting down", "rate-limited: slow down", ""} {
		w.Make(relay.Trouble{CloseRequests: reason, Auth: reason == ""})
		served, err := r.Source.Serves(t.Context(), ids)
		_, listErr := r.Pass(t)
		if (err == nil) != (reason == "") || (listErr == nil) != (reason == "") || err == nil && len(served) != 1 {
			t.Errorf("closed with %q: %d are served, %v; the listing: %v", reason, len(served), err, listErr)
		}
	}
	r.Must(t, ids...)
	r.Await(t, w.Say(networktest.Line{Text: "behind NIP-42"})...)
	networktest.Export(t, w.source("theirs"), networktest.Outgoing("also behind it"))
}

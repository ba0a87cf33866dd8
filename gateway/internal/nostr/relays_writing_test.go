//go:build slow

package nostr

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/nostrevent"
)

func writingCases() []relayCase {
	return []relayCase{
		{"joins an open group once, until it is removed", joinsOnce},
		{"waits for the admins", waitsForAdmins},
		{"a refused join is repeated ever more seldom", refusedJoin},
		{"a join that met the relay's trouble is soon repeated", troubledJoin},
		{"replies fall back to chat", fallsBackToChat},
		{"a refusal of what the relay has is none", refusedButHeld},
	}
}

func joins(t *testing.T, s *Source, complaint string) {
	t.Helper()
	if err := s.Join(t.Context()); (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
		t.Errorf("joining gives %v, not %q", err, complaint)
	}
}

func joinsOnce(t *testing.T, w *world) {
	us := nostrevent.Tag{"p", relay.Person("ours").Public()}
	decide := func(by nostrevent.Secret, kind int) {
		w.write(relay.Event(by, w.id, kind, time.Now().Add(time.Duration(w.ahead.Add(int64(time.Minute)))), "", us))
	}
	joins(t, w.source("ours"), "")
	decide(relay.Person("stranger"), nostrevent.KindRemoveUser)
	source := w.source("ours")
	joins(t, source, "")
	w.write(relay.Event(w.Key, "", nostrevent.KindAdmins, time.Now(), "", nostrevent.Tag{"d", w.id}, nostrevent.Tag{"p", relay.Person("admin").Public()}))
	decide(relay.Person("admin"), nostrevent.KindRemoveUser)
	joins(t, source, "removed")
	joins(t, w.source("ours"), "removed")
	decide(w.Key, nostrevent.KindPutUser)
	joins(t, source, "")
	if requests := w.Find(t, source.inGroup(nostrevent.KindJoin)); len(requests) != 1 {
		t.Errorf("it asked %d times", len(requests))
	}
}

func waitsForAdmins(t *testing.T, w *world) {
	source := w.source("ours")
	expect := func(want network.Membership) {
		t.Helper()
		if got, err := source.Member(t.Context(), source.Profile().Host); err != nil || got != want {
			t.Errorf("its membership is %v, not %v: %v", got, want, err)
		}
	}
	w.write(relay.Event(relay.Person("ours"), "", nostrevent.KindMembers, time.Now(), "", nostrevent.Tag{"d", w.id}, nostrevent.Tag{"p", source.relay.public}))
	expect(network.Unknown)
	w.Members(t, w.id, relay.Person("person").Public())
	expect(network.Stranger)
	joins(t, source, "waits")
	w.Members(t, w.id, relay.Person("person").Public(), source.relay.public)
	expect(network.Member)
	joins(t, source, "")
}

func troubledJoin(t *testing.T, w *world) {
	const troubles = 7
	var asked atomic.Int64
	w.Make(relay.Trouble{Refuse: func(nostrevent.Event) string {
		if asked.Add(1) > troubles {
			return "duplicate: already a member"
		}
		return "error: the database is locked"
	}})
	source := w.source("ours")
	for range troubles {
		joins(t, source, "asks again by itself")
		w.ahead.Add(int64(troubleRest))
	}
	joins(t, source, "")
}

func refusedJoin(t *testing.T, w *world) {
	var asked atomic.Int64
	answers := []string{"restricted: this group is closed", "restricted: your request is pending", "duplicate: already a member"}
	w.Make(relay.Trouble{Refuse: func(nostrevent.Event) string { return answers[asked.Add(1)-1] }})
	source := w.source("ours")
	for _, complaint := range []string{"group is closed", "waits", "waits", "", ""} {
		joins(t, source, complaint)
		w.ahead.Add(int64(firstJoinRest))
	}
	if asked.Load() != 3 {
		t.Errorf("it asked %d times", asked.Load())
	}
}

func fallsBackToChat(t *testing.T, w *world) {
	source := w.source("ours")
	root := networktest.Export(t, source, networktest.Outgoing("a thread"))
	reply := networktest.Outgoing("a reply", network.Place{ID: root.ID, Author: root.Author})
	w.Make(relay.Trouble{Refuse: func(e nostrevent.Event) string {
		if len(e.Tags) > 6 {
			return "blocked: too many indexable tags"
		}
		return ""
	}})
	p, err := source.Prepare(t.Context(), reply)
	must(t, err)
	if _, err := source.Send(t.Context(), p); !errors.As(err, new(network.Stale)) {
		t.Fatalf("a comment whose tags are refused gives %v", err)
	}
	sent := w.Find(t, nostrevent.Filter{IDs: []string{networktest.Export(t, source, reply).ID}})[0]
	if sent.Kind != nostrevent.KindChat || sent.Value("q") != root.ID {
		t.Errorf("the reply is %s", sent.JSON())
	}
}

func refusedButHeld(t *testing.T, w *world) {
	source, o := w.source("ours"), networktest.Outgoing("sent before the crash")
	place := networktest.Export(t, source, o)
	p, err := source.Prepare(t.Context(), o)
	must(t, err)
	w.ahead.Add(int64(time.Hour))
	w.Make(relay.Trouble{Refuse: func(nostrevent.Event) string { return "invalid: created_at is too old" }})
	if again, err := source.Send(t.Context(), p); err != nil || again != place {
		t.Errorf("it is %+v, %v", again, err)
	}
}

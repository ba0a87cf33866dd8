//go:build slow

package gateway_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
)

// nostrGroup is the far side on a relay.
type nostrGroup struct {
	*relay.Relay
	t       *testing.T
	id      string
	renames int
}

func (s *scene) onNostr(shared *relay.Relay) *scene {
	n := &nostrGroup{Relay: shared.Apart(s.t), t: s.t, id: s.id}
	n.Group(s.t, s.id)
	s = s.on(n, "nostr."+s.id)
	s.relay = n.Relay
	return s
}

func (n *nostrGroup) enrol(g *gateway) {
	account := relay.Person(g.name)
	g.writeKey("nostr", "secret", account, rig.Passphrase)
	g.network, g.account, g.ownGroups = "nostr", account.Npub(), map[string]string{"groups": fmt.Sprintf("[%q]", n.id)}
	g.section = map[string]string{
		"relay": quote(n.URL), "groups": fmt.Sprintf("[{id = %q, group = %q}]", n.id, g.s.group),
		"direction": `"both"`, "start": `"all"`, "profile_relays": "[]",
	}
}

func (n *nostrGroup) write(lines ...line) (ids []string) {
	n.t.Helper()
	var events []nostrevent.Event
	for _, l := range lines {
		kind, tags := nostrevent.KindChat, []nostrevent.Tag{}
		if len(l.parents) > 0 {
			kind, tags = nostrevent.KindComment, []nostrevent.Tag{{"E", l.parents[0]}, {"e", l.parents[len(l.parents)-1]}}
		}
		e := relay.Event(relay.Person(n.id), n.id, kind, l.at, l.text, tags...)
		events, ids = append(events, e), append(ids, e.ID)
	}
	n.Write(n.t, events...)
	return ids
}

func (n *nostrGroup) exports() (all []line) {
	n.t.Helper()
	person := relay.Person(n.id).Public()
	for _, e := range n.Holds(n.t, n.id) {
		if e.PubKey != person {
			all = append(all, line{id: e.ID, text: firstLine(e.Content), parents: slices.Concat(e.Values("E"), e.Values("e"))})
		}
	}
	return all
}

func (n *nostrGroup) intercept(hook func(parcel) bool) {
	n.Make(relay.Trouble{Refuse: func(e nostrevent.Event) string {
		deliver := func() {
			// One of the relays calls it an error to be given an event twice.
			if !slices.ContainsFunc(n.exports(), func(l line) bool { return l.id == e.ID }) {
				n.Write(n.t, e)
			}
		}
		if hook != nil && hook(parcel{firstLine(e.Content), deliver}) {
			return "error: too late"
		}
		return ""
	}})
}

func (n *nostrGroup) rename() {
	n.renames++
	at := time.Now().Add(time.Duration(n.renames) * time.Second)
	n.Write(n.t, relay.Event(relay.Person(n.id), "", nostrevent.KindProfile, at, fmt.Sprintf(`{"name":"Name %d"}`, n.renames)))
}

// event signs a chat line by the scene's person on Nostr.
func (s *scene) event(at time.Time, text string, tags ...nostrevent.Tag) nostrevent.Event {
	return relay.Event(relay.Person(s.id), s.id, nostrevent.KindChat, at, text, tags...)
}

func (s *scene) deletion(person, id string) nostrevent.Event {
	return relay.Event(relay.Person(person), s.id, nostrevent.KindDeletion, time.Now(), "", nostrevent.Tag{"e", id})
}

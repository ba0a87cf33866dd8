//go:build slow

package nostr

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/onntp"
)

func TestMain(m *testing.M) {
	relay.Install()
	rig.Isolate(m)
}

func TestRelays(t *testing.T) {
	for _, kind := range relay.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			server, groups := relay.Start(t, kind), 0
			create := func(t *testing.T) *world {
				groups++
				w := &world{t: t, Relay: server, kind: kind, id: fmt.Sprint("group-", groups)}
				server.Mend()
				server.Group(t, w.id)
				return w
			}
			networktest.Run(t, networktest.Abilities{Dates: true, Pages: true, NoArchive: true, Closes: true, Portals: true}, func(t *testing.T) networktest.World { return create(t) })
			for _, c := range slices.Concat(listingCases(), writingCases(), portalCases()) {
				t.Run(c.name, func(t *testing.T) { c.run(t, create(t)) })
			}
		})
	}
}

type relayCase struct {
	name string
	run  func(*testing.T, *world)
}

// world is a group on a real relay.
type world struct {
	*relay.Relay
	t       *testing.T
	kind    relay.Kind
	id      string
	dropped []string
	// ahead is added to the adapters' clock.
	ahead atomic.Int64
	// patience is zero for the usual one.
	patience time.Duration
}

func (w *world) Hurry() { w.patience = 4 * time.Second }

func (w *world) source(gateway string, profileRelays ...string) *Source {
	r, err := NewRelay(Options{
		URL: w.URL, Secret: relay.Person(gateway), Dial: onntp.Direct, ProfileRelays: profileRelays, Patience: w.patience,
		Now: func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) },
	})
	must(w.t, err)
	w.t.Cleanup(r.Close)
	s, err := r.Source(w.id, "")
	must(w.t, err)
	return s
}

func (w *world) Open(gateway string) network.Source { return w.source(gateway) }

func (w *world) event(person string, kind int, at time.Time, text string, tags ...nostrevent.Tag) nostrevent.Event {
	return relay.Event(relay.Person(person), w.id, kind, at, text, tags...)
}

func (w *world) write(events ...nostrevent.Event) (ids []string) {
	w.Write(w.t, events...)
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

func (w *world) Say(lines ...networktest.Line) []string {
	var events []nostrevent.Event
	for _, line := range lines {
		if line.At.IsZero() {
			line.At = time.Now()
		}
		var tags []nostrevent.Tag
		if line.Parent != "" {
			tags = append(tags, nostrevent.Tag{"q", line.Parent})
		}
		if line.NoArchive {
			tags = append(tags, nostrevent.Tag{"expiration", fmt.Sprint(time.Now().Add(time.Hour).Unix())})
		}
		events = append(events, w.event("person", nostrevent.KindChat, line.At, line.Text, tags...))
	}
	return w.write(events...)
}

// TakeBack names no group, as NIP-09 has it.
func (w *world) TakeBack(id string) {
	w.write(relay.Event(relay.Person("person"), "", nostrevent.KindDeletion, time.Now().Add(time.Second), "",
		nostrevent.Tag{"e", id}, nostrevent.Tag{"k", strconv.Itoa(nostrevent.KindChat)}))
}

func (w *world) Close() { w.Group(w.t, w.id, nostrevent.Tag{"private"}) }

func (w *world) Drop(id string) {
	w.dropped = append(w.dropped, id)
	w.Trouble(networktest.None)
}

func (w *world) Texts() (texts []string) {
	for _, e := range w.Holds(w.t, w.id) {
		texts = append(texts, e.Content)
	}
	return texts
}

func (w *world) Trouble(kind networktest.Trouble) {
	w.Mend()
	trouble := relay.Trouble{Hide: w.dropped}
	switch kind {
	case networktest.Down:
		w.Cut()
	case networktest.Silent:
		w.Stall()
	case networktest.ShortPages:
		trouble.Cap = networktest.PageCap
	case networktest.RateLimit:
		trouble.Refuse = func(nostrevent.Event) string { return "rate-limited: slow down" }
	case networktest.LostAnswer:
		trouble.LoseOK = true
	case networktest.None:
	}
	w.Make(trouble)
}

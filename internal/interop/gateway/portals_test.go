//go:build slow

package gateway_test

import (
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

// portal is what differs between the networks.
type portal struct {
	// entry is its settings, and source what a manifest calls it.
	entry, source string
	// begun tells whether the gateway has written anything there, and enter brings the person in.
	begun func() bool
	enter func()
}

func portalOnNostr(s *scene) {
	g := s.newGateway(0)
	g.section = map[string]string{}
	portalFollowsTheManifest(s, g, portal{
		entry: fmt.Sprintf("relay = %q\nid = %q\n", s.relay.URL, s.id), source: s.relay.URL + "'" + s.id,
		begun: func() bool {
			return len(s.relay.Find(s.t, nostrevent.Filter{Authors: []string{relay.Person(g.name).Public()}})) > 0
		},
		enter: func() {},
	})
}

func portalOnMatrix(s *scene) {
	const alias = "#talk:example.org"
	g, r := s.newGateway(0), s.room
	delete(g.section, "rooms")
	portalFollowsTheManifest(s, g, portal{
		entry: fmt.Sprintf("network = \"matrix\"\nroom = %q\n", alias), source: alias,
		begun: func() bool { return r.person.Find(alias).ID != "" },
		enter: func() {
			r.Room = r.person.Find(alias)
			r.person.Join(r.Room)
		},
	})
}

func portalFollowsTheManifest(s *scene, g *gateway, p portal) {
	s.group = manifest.GroupID("talk", s.owner.Public())
	g.more = fmt.Sprintf("[[portals]]\ngroup = %q\n%s", s.group, p.entry)
	serial := 0
	publish := func(portals string) {
		serial++
		s.post(articletest.Manifest(s.t, s.owner, "talk", time.Now(), fmt.Sprintf(`"serial":%d,"portals":[%s]`, serial, portals)))
	}
	talk := func(text string) {
		s.post(articletest.Post(s.t, s.author, s.group, time.Now(), text, "Message-Kind: chat", "Subject:"))
	}
	listed := gatewayed.PortalEntry(g.network, p.source, g.key.Public())

	publish(gatewayed.PortalEntry(g.network, p.source, articletest.Key("somebody else").Public()))
	talk("before")
	pass := g.start("import-once")
	if pass.succeeds(); p.begun() || !strings.Contains(pass.output.String(), "does not list it") {
		s.t.Fatal("the gateway has begun a portal that is another's, or does not say why not")
	}

	publish(listed)
	talk("out")
	g.once()
	p.enter()
	s.say("in")
	g.once()
	s.holds([]string{"before", "in"}, []string{"out"})

	publish("")
	talk("after")
	s.say("unheard")
	g.once()
	s.holds([]string{"before", "in", "after"}, []string{"out"})

	publish(listed)
	talk("out again")
	g.once()
	s.same("the far side", s.overThere(), []string{"out", "out again"})
}

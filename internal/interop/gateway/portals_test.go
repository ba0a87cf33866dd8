//go:build slow

package gateway_test

import (
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

// portal is a gateway with one, for an open group of the scene's owner.
type portal struct {
	*gateway
	// source is what a manifest calls it.
	source string
	serial int
	// begun tells whether the gateway has written anything there, and enter brings the person in.
	begun func() bool
	enter func()
}

func (s *scene) newPortal() *portal {
	s.group = manifest.GroupID("talk", s.owner.Public())
	p := &portal{gateway: s.newGateway(0), enter: func() {}}
	p.more = fmt.Sprintf("[[portals]]\ngroup = %q\nnetwork = %q\n", s.group, p.network)
	if r := s.room; r != nil {
		delete(p.section, "rooms")
		p.source = "#to-" + r.Alias[1:]
		p.more += fmt.Sprintf("room = %q\n", p.source)
		p.begun = func() bool { return r.person.Find(p.source).ID != "" }
		p.enter = func() {
			r.Room = r.person.Find(p.source)
			r.person.Join(r.Room)
		}
		return p
	}
	delete(p.section, "groups")
	p.source = s.relay.URL + "'" + s.id
	p.more += fmt.Sprintf("relay = %q\nid = %q\n", s.relay.URL, s.id)
	p.begun = func() bool {
		return len(s.relay.Find(s.t, nostrevent.Filter{Authors: []string{relay.Person(p.name).Public()}})) > 0
	}
	return p
}

// grant has the owner publish a manifest that lists the portal for those gateways alone.
func (p *portal) grant(gateways ...keys.Private) {
	var entries []string
	for _, key := range gateways {
		entries = append(entries, gatewayed.PortalEntry(p.network, p.source, key.Public()))
	}
	p.serial++
	p.s.post(articletest.Manifest(p.s.t, p.s.owner, "talk", time.Now(), fmt.Sprintf(`"serial":%d,"portals":[%s]`, p.serial, strings.Join(entries, ","))))
}

func (p *portal) talk(text string) {
	p.s.post(articletest.Post(p.s.t, p.s.author, p.s.group, time.Now(), text, "Message-Kind: chat", "Subject:"))
}

func portalFollowsTheManifest(s *scene) {
	p := s.newPortal()
	p.grant(articletest.Key("somebody else"))
	p.talk("before")
	pass := p.start("import-once")
	if pass.succeeds(); p.begun() || !strings.Contains(pass.output.String(), "does not list it") {
		s.t.Fatal("the gateway has begun a portal that is another's, or does not say why not")
	}

	p.grant(p.key)
	p.talk("out")
	p.once()
	p.enter()
	s.say("in")
	p.once()
	s.holds([]string{"before", "in"}, []string{"out"})

	p.grant()
	p.talk("after")
	s.say("unheard")
	p.once()
	s.holds([]string{"before", "in", "after"}, []string{"out"})

	p.grant(p.key)
	p.talk("out again")
	p.once()
	s.same("the far side", s.overThere(), []string{"out", "out again"})
}

func portalIsTakenOverFromTheReference(s *scene) {
	p, in, out := s.newPortal(), numbered("in", 2), numbered("out", 2)
	p.reference = true
	p.grant(p.key)
	p.once()
	p.enter()
	for i := range in {
		p.talk(out[i])
		s.sayOverTime(time.Now().Add(time.Second), in[i])
		p.once()
		p.once()
		s.holds(in[:i+1], out[:i+1])
		p.reference = false
	}
}

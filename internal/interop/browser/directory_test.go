//go:build slow

package browser_test

import (
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/internal/nostrevent"
)

func TestReaderShowsGatewaysAndWhatTheyBring(t *testing.T) {
	project, now := articletest.Key("Gardener"), time.Now()
	b, p := claimedBox(t, boxOptions{Config: articletest.CheapNode + gatewayedtest.RootList(project)})
	s := stockOf(t, b)
	s.found(gatewayed.DirectoryName, `"view":"data"`)
	directory := s.group
	s.found("nostr.pears", gatewayedtest.Fields("import", "Quiet gateway"))
	pears := s.group
	s.found("nostr.plums", gatewayedtest.Fields("both", "Orchard gateway")+`,"view":"chat"`)
	for _, a := range gatewayedtest.Endorsing(t, project, "nostr", now, s.group) {
		s.send(a)
	}
	s.send(gatewayedtest.Announcing(t, "Orchard gateway", directory, now, s.group, pears))
	author := nostrevent.Secret{7}
	for i, text := range []string{"The plums are ripe.", "The plums are sour."} {
		e, err := author.Sign(nostrevent.Event{CreatedAt: int64(i + 1), Kind: 9, Content: "The plums are ripe."})
		p.Must(err)
		s.post("Orchard gateway", nil, text, "From: Grower", "Message-Kind: chat", "Subject:",
			"Origin-Network: nostr", "Origin-ID: "+e.ID, "Origin-From: "+author.Npub(), "Origin-Proof: "+string(e.JSON()))
	}

	p.Click("Read")
	p.Click("Gateways to other networks")
	p.Press("Its groups")
	p.See("Orchard gateway", "1 of 2", "Does not name this gateway")
	p.check("reader-gateways")
	p.Click("nostr.pears")
	p.See("not endorsed", "Stopped")

	b.unlockStick(p, newStick(t, stickIdentity("Cook")))
	p.Click("Groups")
	p.Click("nostr.plums")
	p.See("Gatewayed from nostr", "the signature fits", "Possibly altered")
	p.check("reader-gatewayed")
	p.Click("Say something")
	p.See("This post leaves Tor")
	p.check("person-outside")
}

package reader_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/reading/readingtest"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

// governed is a site whose node takes the groups' owner for the project.
func governed(t *testing.T) *site {
	return newSite(t, "retention_days = 90\n"+gatewayedtest.RootList(articletest.Key("owner")))
}

func (s *site) directory() string {
	return s.Group(gatewayed.DirectoryName, `"view":"data","retention_days":90`).ID
}

func (s *site) endorse(groups ...string) {
	s.Take(gatewayedtest.Endorsing(s.t, articletest.Key("owner"), "nostr", time.Now(), groups...)...)
}

func daysAgo(days int) time.Time { return time.Now().Add(-time.Duration(days) * manifest.Day) }

func TestRFC0023Section3_4OnlyAnEndorsedGroupIsShownAsGatewayed(t *testing.T) {
	s := governed(t)
	g := s.Group("nostr.plums", gatewayedtest.Fields("both", "gate"))
	lookalike := articletest.Manifest(t, articletest.Key("mallory"), "nostr.plums", time.Now(), gatewayedtest.Fields("both", "mallory"))
	otherNetwork := s.Group("nostr.rooms", strings.Replace(gatewayedtest.Fields("import", "gate"), `"nostr"`, `"matrix"`, 1))
	s.shows(s.group(g.ID), 200, "it is not endorsed", "!Gatewayed")
	a := g.Post("gate", "text")
	s.shows(s.thread(a), 200, "it is not endorsed")
	s.shows(s.alone(a), 200, "it is not endorsed")
	s.Take(lookalike)
	s.endorse(g.ID, otherNetwork.ID)
	s.shows(s.group(g.ID), 200, "Gatewayed from nostr", "wss://relay.example'plums", "npub1gate", "outside Tor", "!not endorsed", "!Stopped")
	s.shows(s.group(g.ID)+"/about", 200, "it lacks the gateway directory")
	s.shows(s.thread(a), 200, "!not endorsed")
	for _, group := range []string{lookalike.Group, otherNetwork.ID} {
		s.shows(s.group(group), 200, "it is not endorsed", "!Gatewayed", "!relay.example")
		s.shows("/read/?q="+group, 200, "Not endorsed", "!Gatewayed")
	}
	s.shows("/read/?q="+g.ID, 200, "Gatewayed", "!Not endorsed")
}

func TestRFC0023Section8OnlyAGatewaysPostNamesItsOrigin(t *testing.T) {
	s := newSite(t, "")
	headers := []string{"From: Jo", "Origin-Network: nostr", "Origin-ID: 1", "Origin-From: Jo <jo@example.org>", "Origin-Date: yesterday"}
	mirror := s.Group("nostr.plums", gatewayedtest.Fields("import", "gate"))
	portal := s.Group("alt.test", fmt.Sprintf(`"portals":[{"network":"nostr","gateway":[%q]}]`, keyOf("gate")))
	for _, g := range []readingtest.Group{mirror, portal} {
		s.shows(s.thread(g.Post("gate", "text", headers...)), 200, "Jo with the fingerprint "+keyOf("gate").Fingerprint(),
			"written on nostr by Jo <jo@example.org> , yesterday", "signed it, not that author", "Passed on", "!Possibly altered", "!own signature")
		s.shows(s.thread(g.Post("owner", "forged", headers...)), 200, "forged", "no gateway of this group", "!jo@example.org", "!Passed on")
	}
	s.shows(s.thread(mirror.Post("gate", "text", "Origin-Network: usenet")), 200, "!written on")
}

func TestRFC0026Section4_3AProofIsOfThisTextAuthorAndID(t *testing.T) {
	s := newSite(t, "")
	g, author := s.Group("nostr.plums", gatewayedtest.Fields("import", "gate")), nostrevent.Secret{7}
	for i, change := range []string{"", "body", "Origin-From: " + nostrevent.Secret{8}.Npub(), "Origin-ID: " + strings.Repeat("a", 64), "Origin-Proof: {"} {
		e, err := author.Sign(nostrevent.Event{CreatedAt: int64(i + 1), Kind: 11, Content: "ripe\nplums"})
		if err != nil {
			t.Fatal(err)
		}
		body, headers := e.Content, []string{"Origin-Network: nostr", "Origin-ID: " + e.ID, "Origin-From: " + author.Npub(), "Origin-Proof: " + string(e.JSON())}
		if change == "body" {
			body = "sour\nplums"
		} else if change != "" {
			headers = append(headers, change)
		}
		if a := g.Post("gate", body, headers...); change == "" {
			s.shows(s.thread(a), 200, "own signature fits", "!Possibly altered")
			s.shows(s.group(g.ID), 200, "!Possibly altered")
		} else {
			s.shows(s.thread(a), 200, "Possibly altered", "!own signature fits")
		}
	}
	s.shows(s.group(g.ID), 200, "Possibly altered")
}

func TestRFC0038Section7AStoppedGroupSaysWhenItWasLastServed(t *testing.T) {
	s := governed(t)
	g, directory := s.Group("nostr.plums", gatewayedtest.Fields("both", "gate", "second")), s.directory()
	s.shows(s.group(g.ID), 200, "Stopped", "heard no gateway")
	stale, recent := daysAgo(31), daysAgo(29)
	s.Take(gatewayedtest.Announcing(t, "gate", directory, stale, g.ID), gatewayedtest.Announcing(t, "mallory", directory, time.Now(), g.ID),
		gatewayedtest.Announcing(t, "owner", directory, time.Now(), g.ID))
	s.shows(s.group(g.ID), 200, "Stopped", "last served on "+web.Date(stale))
	s.shows("/read/?q=plums", 200, "Stopped")
	s.Take(gatewayedtest.Announcing(t, "second", directory, recent, g.ID))
	s.shows(s.group(g.ID), 200, "!Stopped")
	s.Take(gatewayedtest.Announcing(t, "second", directory, daysAgo(1)))
	s.shows(s.group(g.ID), 200, "Stopped", "last served on "+web.Date(recent))
}

func TestRFC0038Section6_4TheDirectoryHasFactsBesideClaims(t *testing.T) {
	s := governed(t)
	s.shows(s.link(s.shows("/read/", 200), "Gateways"), 200, "directory is not on this box")
	directory := s.directory()
	s.shows("/read/gateways", 200, "no gateway's announcement")
	endorsed, plain := s.Group("nostr.plums", gatewayedtest.Fields("both", "<gate>")).ID, s.Group("nostr.pears", gatewayedtest.Fields("both", "<gate>")).ID
	s.endorse(endorsed)
	yesterday := daysAgo(1)
	s.Take(
		gatewayedtest.Announcing(t, "<gate>", directory, yesterday, endorsed, plain, plain, "nostr.far@abcdefghijklmnop"),
		gatewayedtest.Announcing(t, "<gate>", directory, daysAgo(2)),
		gatewayedtest.Announcing(t, "<gate>", directory, time.Now().Add(40*time.Minute)),
		gatewayedtest.Announcing(t, "liar", directory, time.Now(), endorsed),
		gatewayedtest.Announcing(t, "bygone", directory, daysAgo(31), endorsed),
		articletest.Post(t, articletest.Key("ada"), directory, time.Now(), "no announcement"),
	)
	page := s.shows("/read/gateways", 200, "is no recommendation", "&lt;gate&gt;", "Brings messages in, sends posts there. The account to invite is npub1gate",
		keyOf("operator").Fingerprint(), "Serves 3 groups", "gateway 2 of 3 Endorsed groups 1", "Not on this box",
		"Last announced "+yesterday.UTC().Format("2 Jan 2006"), "gateway 0 of 1 Endorsed groups 0", "Does not name this gateway", "!bygone", "!overfull", "!More gateways")
	if n := strings.Count(page, "with the fingerprint"); n != 2 {
		t.Errorf("%d gateways are listed", n)
	}
	for i := range reading.GatewaysPerPage {
		s.Take(gatewayedtest.Announcing(t, fmt.Sprint("filler ", i), directory, time.Now()))
	}
	s.shows(s.link(s.shows("/read/gateways", 200, "!liar"), "More gateways"), 200, "liar", "Previous")
}

func TestAMatrixEditAndAUsenetCrosspostSayWhatTheyAre(t *testing.T) {
	s := newSite(t, "")
	fields := func(network string) string {
		return strings.Replace(gatewayedtest.Fields("import", "gate"), `"nostr"`, `"`+network+`"`, 1)
	}
	room, news := s.Group("matrix.x.plums", fields("matrix")), s.Group("usenet.rec.plums", fields("usenet"))
	first := room.Post("gate", "rpie", "Message-Kind: chat", "Origin-Network: matrix", "Origin-ID: $1")
	edit := []string{"Message-Kind: chat", "Origin-Network: matrix", "Origin-ID: $2", "Matrix-Edit: $1", "References: " + first.ID.String()}
	room.Post("owner", "rotten", edit...)
	s.shows(s.group(room.ID)+"?view=chat", 200, "In reply to", "!Corrects")
	room.Post("gate", "ripe", edit...)
	s.shows(s.group(room.ID)+"?view=chat", 200, "Corrects")
	crossposted := []string{"Origin-Network: usenet", "Origin-ID: <1@x>", "Usenet-Newsgroups: rec.plums,rec.pears", "Usenet-Followup-To: rec.pears"}
	s.shows(s.thread(news.Post("gate", "text", crossposted...)), 200, "posted to rec.plums, rec.pears", "answers in rec.pears")
	s.shows(s.thread(news.Post("owner", "text", crossposted...)), 200, "!rec.pears")
}

func TestRFC0038Section9AnEndorsementOutlastsItsGateway(t *testing.T) {
	s := governed(t)
	g, directory := s.Group("nostr.plums", gatewayedtest.Fields("both", "gate")), s.directory()
	s.endorse(g.ID)
	s.Group("nostr.plums", gatewayedtest.Fields("both", "second")+`,"serial":2`)
	s.Take(gatewayedtest.Announcing(t, "second", directory, time.Now(), g.ID))
	s.shows(s.group(g.ID), 200, "Gatewayed from nostr", "!not endorsed", "!Stopped")
}

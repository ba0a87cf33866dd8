package person_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/internal/manifest"
)

func (s scene) expiresIn(life time.Duration) string {
	return fmt.Sprintf(`,"expires":%q`, manifest.FormatExpires(s.Now().Add(life)))
}

func TestRFC0029Section5AnExpiredFeedIsNeitherOfferedNorReadNorFollowed(t *testing.T) {
	s := start(t, desktest.Options{})
	feed := s.found("feed", `"type":"channel","view":"feed"`+s.expiresIn(time.Hour))
	s.say("bob", feed, "My first entry")
	stick := s.ann()
	b := s.Open(stick)
	s.press(b, b.Get(personPath("bob")).Lacks("Pages that they keep"), "<b>Feed").Says("My first entry")
	s.Wait(2 * time.Hour)
	b.Get(personPath("bob")).Lacks("for their followers")
	b.Get(path(feed)).Says("not on the box").Lacks("My first entry", "expired")
	finish(b, b.Post("/me/you/person", "key", keyText("bob"), "list", "following", "on", "1")).Says("No feed has come")
}

// newcomer has an inbox with a first lifetime, and is not yet in use.
func (s scene) newcomer(name string) string {
	s.Post(articletest.Manifest(s, key(name), "inbox", s.Now(), `"type":"inbox"`+s.expiresIn(60*manifest.Day)))
	return fmt.Sprintf(`%q:{"seed":"%x"}`, name, key(name).Seed())
}

func TestRFC0029Section4_1AFirstUseGivesTheFullLifetimeAtOnce(t *testing.T) {
	post := func(s scene, b *desktest.Browser) {
		finish(b, b.Post("/me/read/write", form(s.press(b, b.Get(path(s.group)), "Write a post"), "subject", "Hi", "text", "all")...)).Says("It is posted.")
	}
	contact := func(_ scene, b *desktest.Browser) {
		b.Post("/me/you/person", "key", keyText("bob"), "list", "contacts", "on", "1", "name", "Bob")
	}
	for name, c := range map[string]struct {
		chosen, want string
		do           func(scene, *desktest.Browser)
	}{
		"a post":                   {"ann", "730 60", post},
		"another identity's post":  {"cy", "60 730", post},
		"a contact":                {"ann", "730 60", contact},
		"a contact, if it'd link":  {"cy", "60 60", contact},
		"subscribing is not a use": {"ann", "60 60", func(s scene, b *desktest.Browser) { b.Post("/me/you/groups", "address", s.group) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, desktest.Options{})
			b := s.Open(s.Stick(s.newcomer("ann") + "," + s.newcomer("cy")))
			b.Desk.Choose(c.chosen)
			c.do(s, b)
			b.Settle()
			left := func(name string) int64 {
				return int64(s.Served(key(name), "inbox").Expires.Sub(s.Now()) / manifest.Day)
			}
			if got := fmt.Sprint(left("ann"), left("cy")); got != c.want {
				t.Errorf("the inboxes have %s days left, want %s", got, c.want)
			}
			b.Eject().Says("synced, saved and locked")
		})
	}
}

func TestRFC0038Section7APostToAStoppedGroupIsWarnedOf(t *testing.T) {
	s := start(t, desktest.Options{Config: articletest.CheapNode + gatewayedtest.RootList(key("bob"))})
	group, directory := s.found("nostr.plums", gatewayedtest.Fields("both", "gate")), s.found("unseenet.gateways", `"view":"data"`)
	b := s.Open(s.ann())
	s.press(b, b.Get(path(group)), "Write a post").Says("No gateway announces this group")
	s.Post(gatewayedtest.Announcing(t, "gate", directory, s.Now(), group))
	s.press(b, b.Get(path(group)), "Write a post").Lacks("No gateway announces this group")
}

func TestRFC0044Section4_5NoRuleIsAppliedOrSuggested(t *testing.T) {
	s := start(t, desktest.Options{})
	news := s.found("alt.news", `"view":"feed"`)
	s.say("bob", news, "first", "Subject: Older")
	s.Wait(time.Hour)
	s.say("eve", news, "second", "Subject: Newer")
	bob := fmt.Sprintf(`"following":{"people":{%q:{"key":%q}}}`, key("bob").Public().Fingerprint(), keyText("bob"))
	s.sitting(s.ann(fmt.Sprintf(`"subscribed":[%q]`, news), bob), func(b *desktest.Browser) {
		if page := b.Get("/me/read/timeline").Says("Older", "Newer").HTML; strings.Index(page, "Newer") > strings.Index(page, "Older") {
			t.Error("the timeline is not newest first")
		}
		b.Get("/me/you/rules").Says("0 of 64 rules")
		b.Post("/me/you/settings", "identity", "ann", "signature", "Ann")
	})
	if settings := s.network("settings"); !settings.Get("signature").Is("Ann") || settings.Get("feed_rules").Exists() {
		t.Errorf("the settings are %s", settings.Canonical())
	}
}

func TestRFC0044Section7_3WithoutANetworkTheLocalCopyIsShown(t *testing.T) {
	s := start(t, desktest.Options{Dial: func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }})
	b := s.Open(s.ann(fmt.Sprintf(`"subscribed":[%q],"contacts":{%q:{"name":"Uncle"}}`, s.group, keyText("bob"))))
	b.Get("/me/you/groups").Says("alt.gardens")
	b.Get(personPath("bob")).Says("Uncle")
	b.Get("/me/read/").Lacks("once the box has fetched")
}

//go:build slow

package browser_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
)

// The other screens are made of the same parts, and are tested without a browser.
func TestAPersonReadsWritesAndChangesTheirState(t *testing.T) {
	b := joinedBox(t, boxOptions{Config: articletest.CheapNode})
	stock, bob, now := stockOf(t, b), articletest.Key("bob"), time.Now()
	group := stock.send(articletest.Manifest(t, bob, "alt.gardens", now, `"title":"Growing things"`)).Group
	feed := stock.send(articletest.Manifest(t, bob, "feed", now, `"type":"channel","view":"feed"`)).Group
	roses := stock.send(articletest.Post(t, bob, group, now, "Mine are red this year. When do you prune yours?", "From: Grower", "Subject: Roses"))
	stock.send(articletest.Post(t, bob, feed, now, "Frost tonight, so cover the seedlings.", "From: Grower", "Subject: Weather"))
	s, p := newStick(t, stickIdentity("Gardener")), b.newTab()
	b.unlockStick(p, s)

	p.Click("Groups")
	p.Click("alt.gardens")
	p.Click("Subscribe")
	p.See("You have subscribed", "1 new")
	p.Click("Roses")
	p.Click("Reply")
	p.Fill("Text", "In **March**, once the frost is over.")
	p.check("person-reply")
	p.Click("Send")
	p.See("In March, once the frost is over.", "Withdraw")
	if place, _ := evaluate[string](p, "document.querySelector(':target')?.innerText ?? ''"); !strings.Contains(place, "In March") {
		t.Errorf("the page opened at %q", place)
	}
	p.Click("Author")
	p.Fill("Your name for them", "Next door")
	p.Click("Add as contact")
	p.Click("Follow")
	p.See("Stop following", "Next door")
	p.check("person-person")
	p.Visit("/me/you/groups")
	p.Click("Add to timeline")
	p.check("person-groups")
	p.Click("The timeline")
	p.See("Roses", "Frost tonight", "Next door")
	p.check("person-timeline")

	p.Visit("/me/you")
	p.check("person-menu")
	p.Click("Your settings")
	p.Choose("Hide bots")
	p.Click("Save")
	p.check("person-settings")
	p.Visit("/me/you/identities")
	p.See("Its state expires")
	p.Click("Change where its state is kept")
	p.check("person-local")
	p.Choose("On this stick alone")
	p.Click("Save")
	p.ejectStick(s)

	if !s.look("hide_bots").IsTrue() || !s.look("contacts", bob.Public().String(), "name").Is("Next door") || s.look("subscribed").Len() != 2 ||
		!s.look("identities", "Gardener", "state").Is("local") || !s.look("read", group).Items()[0].Is(roses.ID.String()) {
		t.Errorf("the stick holds %s", s.look().Without("identities").Canonical())
	}
}

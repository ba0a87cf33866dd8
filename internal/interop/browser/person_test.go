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

	p.click("Groups")
	p.click("alt.gardens")
	p.click("Subscribe")
	p.see("You have subscribed", "1 new")
	p.click("Roses")
	p.click("Reply")
	p.fill("Text", "In **March**, once the frost is over.")
	p.check("person-reply")
	p.click("Send")
	p.see("In March, once the frost is over.", "Withdraw")
	if place, _ := evaluate[string](p, "document.querySelector(':target')?.innerText ?? ''"); !strings.Contains(place, "In March") {
		t.Errorf("the page opened at %q", place)
	}
	p.click("Author")
	p.fill("Your name for them", "Next door")
	p.click("Add as contact")
	p.click("Follow")
	p.see("Stop following", "Next door")
	p.check("person-person")
	p.visit("/me/you/groups")
	p.click("Add to timeline")
	p.check("person-groups")
	p.click("The timeline")
	p.see("Roses", "Frost tonight", "Next door")
	p.check("person-timeline")

	p.visit("/me/you")
	p.check("person-menu")
	p.click("Your settings")
	p.choose("Hide bots")
	p.click("Save")
	p.check("person-settings")
	p.visit("/me/you/identities")
	p.see("Its state expires")
	p.click("Change where its state is kept")
	p.check("person-local")
	p.choose("On this stick alone")
	p.click("Save")
	p.ejectStick(s)

	if !s.look("hide_bots").IsTrue() || !s.look("contacts", bob.Public().String(), "name").Is("Next door") || s.look("subscribed").Len() != 2 ||
		!s.look("identities", "Gardener", "state").Is("local") || !s.look("read", group).Items()[0].Is(roses.ID.String()) {
		t.Errorf("the stick holds %s", s.look().Without("identities").Canonical())
	}
}

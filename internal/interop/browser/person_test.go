//go:build slow

package browser_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
)

func TestAPersonReadsWritesAndChangesTheirState(t *testing.T) {
	b, _ := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	stock, bob, now := stockOf(t, b), articletest.Key("bob"), time.Now()
	group := stock.send(articletest.Manifest(t, bob, "alt.gardens", now, `"title":"Growing things"`)).Group
	feed := stock.send(articletest.Manifest(t, bob, "feed", now, `"type":"channel","view":"feed"`)).Group
	stock.send(articletest.Manifest(t, bob, "alt.strict", now, `"type":"moderated"`))
	roses := stock.send(articletest.Post(t, bob, group, now, "Mine are red this year. When do you prune yours?", "From: Robert", "Subject: Roses"))
	stock.send(articletest.Post(t, bob, feed, now, "Frost tonight, so cover the seedlings.", "From: Robert", "Subject: Weather"))
	s, p := newStick(t, stickIdentity("Annabel")), b.newTab()
	b.unlockStick(p, s)

	p.click("Groups")
	p.click("alt.gardens")
	p.click("Subscribe")
	p.see("You have subscribed", "1 new")
	p.click("Roses")
	p.click("Watch")
	p.click("Reply")
	p.fill("Text", "In **March**, once the frost is over.")
	p.check("person-reply")
	p.click("Send")
	p.see("In March, once the frost is over.", "Withdraw")
	if place, _ := evaluate[string](p, "document.querySelector(':target')?.innerText ?? ''"); !strings.Contains(place, "In March") {
		t.Errorf("the page opened at %q", place)
	}
	p.click("Withdraw")
	p.see("may keep it")
	p.check("person-withdraw")
	p.click("Withdraw it")
	p.see("Write a post")
	p.lacks("1 reply")

	p.click("Roses")
	p.click("Author")
	p.fill("Your name for them", "Uncle Bob")
	p.click("Add as contact")
	p.click("Follow")
	p.see("Stop following", "Uncle Bob")
	p.check("person-person")
	p.click("People")
	p.check("person-people")
	p.visit("/me/read/")
	p.click("Timeline")
	p.see("Frost tonight", "Uncle Bob")
	p.click("Choose what is in the timeline")
	p.click("Add to timeline")
	p.check("person-groups")
	p.click("The timeline")
	p.see("Roses", "Weather")
	p.check("person-timeline")

	p.visit("/me/read/?all=1")
	p.click("alt.strict")
	p.click("Write a post")
	p.fill("Subject", "A plea")
	p.fill("Text", "Words that took an hour.")
	p.click("Send")
	p.see("kept as a draft")
	p.click("Go back")
	if got := p.value("Text"); got != "Words that took an hour." {
		t.Errorf("the form came back with %q", got)
	}

	p.visit("/me/you")
	p.check("person-menu")
	p.click("Feed rules")
	p.fill("Your rules", "+10 if author in following\nhide if autor is \"x\"")
	p.click("Save")
	p.see("Line 2")
	p.check("person-rules")
	p.visit("/me/you/settings")
	p.choose("Hide bots")
	p.click("Save")
	p.check("person-settings")
	p.visit("/me/you/drafts")
	p.see("A plea")
	p.check("person-drafts")
	p.visit("/me/you/threads")
	p.see("Roses", "Stop watching")
	p.check("person-threads")
	p.visit("/me/you/identities")
	p.see("Its state expires")
	p.check("person-identities")
	p.click("Change where its state is kept")
	p.check("person-local")
	p.choose("On this stick alone")
	p.click("Save")
	p.ejectStick(s)

	if !s.look("hide_bots").IsTrue() || !s.look("contacts", bob.Public().String(), "name").Is("Uncle Bob") || s.look("subscribed").Len() != 2 ||
		!s.look("identities", "Annabel", "state").Is("local") || !s.look("read", group).Items()[0].Is(roses.ID.String()) {
		t.Errorf("the stick holds %s", s.look().Without("identities").Canonical())
	}
}

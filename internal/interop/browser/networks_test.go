//go:build slow

package browser_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/synapse"
)

func TestMatrixUsenetAndAPortalAreSetUpChangedAndRemovedOnThePage(t *testing.T) {
	const newsPassword, page = "nine-beans-in-a-row", "/settings/gateway"
	news := inn.Start(t, inn.Options{Groups: []string{"rec.gardens", "rec.food"}, TLS: true, User: "club", Password: newsPassword})
	news.Post(t, inn.Post{Groups: "rec.gardens,rec.food", From: "Di <di@example.org>", Subject: "Slugs", Body: "They ate the lot.\n"})
	matrix := synapse.Start(t)
	bot, cy := matrix.Gateway(t, "gateway"), matrix.Person(t, "cy")
	room, secret := cy.Create("beans", bot), cy.Create("secret")
	cy.Set(secret, "m.room.encryption", "", `{"algorithm":"m.megolm.v1.aes-sha2"}`)
	cy.Invite(secret, bot)

	b, p := communityBox(t)
	p.visit(page + "/details")
	p.fill("The gateway's name", "The garden club")
	p.fill("Your public key", articletest.Key("ann").Public().String())
	p.fill("Address for complaints", "club@example.org")
	p.choose("I take these duties on")
	p.click("Continue")

	p.click("A Matrix room")
	p.fill("The account", bot.ID)
	p.fill("Its homeserver", matrix.URL)
	p.fill("The account's password", "not-the-password")
	p.click("Sign in")
	p.lacks("not-the-password")
	p.check("gateway-matrix")
	p.fill("The account's password", bot.Password)
	p.click("Sign in")
	p.click("See the invitation")
	p.see(room.Alias, "The room is encrypted")
	p.check("gateway-invitations")
	p.click("Carry it")
	p.click("Add the group")
	p.choose("On the box")
	p.click("Make the key")
	p.see("The gateway is working")
	rig.Eventually(t, "the gateway says in the room that it is there", patience, func() bool { return len(cy.Messages(room)) == 1 })
	cy.Edit(room, cy.Say(room, "The baens are up"), "The beans are up")
	p.click(room.Alias)
	p.see("2 brought in")
	p.click("Read it")
	p.see("The beans are up")
	p.check("reader-matrix")

	owner, client := articletest.Key("ann"), b.backupClient()
	club := articletest.Manifest(t, owner, "club", time.Now(), `"serial":1`)
	p.must(client.Post(club.Raw))
	p.visit(page + "/add")
	p.click("A portal to Matrix")
	p.fill("The Unseenet group", club.Group)
	p.fill("The new room's address", "#club:"+synapse.Name)
	p.fill("The room's admins", cy.ID)
	p.click("Add the portal")
	p.see("Not opened")
	p.check("gateway-portal")
	p.must(client.Post(articletest.Manifest(t, owner, "club", time.Now(), `"serial":2,"portals":[`+regexp.MustCompile(`\{.*\}`).FindString(p.text())+`]`).Raw))

	certificate, err := os.ReadFile(news.CertFile)
	p.must(err)
	p.visit(page + "/usenet")
	p.fill("News server", news.TLSAddr)
	p.fill("User", "club")
	p.fill("The user's password", newsPassword)
	p.click("Try it and save")
	p.lacks(newsPassword)
	p.check("gateway-usenet") // nobody vouches for its certificate
	p.press("More choices")
	p.fill("The server's own certificate", string(certificate))
	p.fill("The user's password", newsPassword)
	p.click("Try it and save")
	p.fill("Newsgroup", "rec.gardens")
	p.press("More choices")
	p.choose("Bring in older messages too")
	p.click("Add the group")
	p.click("rec.gardens")
	p.see("1 brought in")
	p.click("Read it")
	p.click("Slugs")
	p.press("Says it is from")
	p.see("They ate the lot.", "posted to rec.gardens, rec.food")
	p.check("reader-usenet")
	rig.Eventually(t, "the portal's room is made", patience, func() bool { return cy.Find("#club:"+synapse.Name).ID != "" })

	p.visit(page + "/usenet")
	p.lacks(newsPassword)
	p.fill("The gateway's domain name", "gateway.example.org")
	p.click("Try it and save") // with the password that is kept
	p.see("Saved.", "The gateway is working")
	p.click("Switch the gateway off")
	news.Stop()
	p.click("Switch it on")
	p.see("The gateway cannot use Usenet")
	p.check("gateway-networks")
	cy.Say(room, "So are the peas")
	p.click(room.Alias)
	p.see("3 brought in")

	p.visit(page + "/group?source=rec.gardens")
	p.press("Change how it is carried")
	p.click("Stop carrying it")
	p.visit(page + "/usenet")
	p.press("Stop using Usenet")
	p.click("Remove the account")
	p.see("The account is removed", "The gateway is working")
	p.click(room.Alias)
	p.press("Change how it is carried")
	p.click("Stop carrying it")
	p.see("no longer carries that group")
	if member := cy.State(room, "m.room.member", bot.ID); member.Get("membership").Str != "leave" {
		t.Errorf("in the room that is no longer carried, the gateway is %s", member)
	}
	for _, word := range []string{newsPassword, bot.Password, "syt_"} {
		if p.lacks(word); strings.Contains(b.output.String(), word) {
			t.Errorf("the log has %q", word)
		}
	}
}

//go:build slow

package browser_test

import (
	"os"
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
	p.Visit(page + "/details")
	p.Fill("The gateway's name", "The garden club")
	p.Fill("Your public key", articletest.Key("ann").Public().String())
	p.Fill("Address for complaints", "club@example.org")
	p.Choose("I take these duties on")
	p.Click("Continue")

	p.Click("A Matrix room")
	p.Fill("The account", bot.ID)
	p.Fill("Its homeserver", matrix.URL)
	p.Fill("The account's password", "not-the-password")
	p.Click("Sign in")
	p.Lacks("not-the-password")
	p.check("gateway-matrix")
	p.Fill("The account's password", bot.Password)
	p.Click("Sign in")
	p.Click("See the invitation")
	p.See(room.Alias, "The room is encrypted")
	p.check("gateway-invitations")
	p.Click("Carry it")
	p.Click("Add the group")
	p.Choose("On the box")
	p.Click("Make the key")
	p.See("The gateway is working")
	rig.Eventually(t, "the gateway says in the room that it is there", patience, func() bool { return len(cy.Messages(room)) == 1 })
	cy.Edit(room, cy.Say(room, "The baens are up"), "The beans are up")
	p.Click(room.Alias)
	p.See("2 brought in")
	p.Click("Read it")
	p.See("The beans are up")
	p.check("reader-matrix")

	owner, client := articletest.Key("ann"), b.backupClient()
	club := articletest.Manifest(t, owner, "club", time.Now(), `"serial":1`)
	p.Must(client.Post(club.Raw))
	p.Visit(page + "/add")
	p.Click("A portal to Matrix")
	p.Fill("The Unseenet group", club.Group)
	p.Fill("The new room's address", "#club:"+synapse.Name)
	p.Fill("The room's admins", cy.ID)
	p.Click("Add the portal")
	p.See("Not opened")
	p.check("gateway-portal")
	p.Must(client.Post(articletest.Manifest(t, owner, "club", time.Now(), `"serial":2,"portals":[`+p.Find(`\{.*\}`)+`]`).Raw))

	certificate, err := os.ReadFile(news.CertFile)
	p.Must(err)
	p.Visit(page + "/usenet")
	p.Fill("News server", news.TLSAddr)
	p.Fill("User", "club")
	p.Fill("The user's password", newsPassword)
	p.Click("Try it and save")
	p.Lacks(newsPassword)
	p.check("gateway-usenet") // nobody vouches for its certificate
	p.Press("More choices")
	p.Fill("The server's own certificate", string(certificate))
	p.Fill("The user's password", newsPassword)
	p.Click("Try it and save")
	p.Fill("Newsgroup", "rec.gardens")
	p.Press("More choices")
	p.Choose("Bring in older messages too")
	p.Click("Add the group")
	p.Click("rec.gardens")
	p.See("1 brought in")
	p.Click("Read it")
	p.Click("Slugs")
	p.Press("Says it is from")
	p.See("They ate the lot.", "posted to rec.gardens, rec.food")
	p.check("reader-usenet")
	rig.Eventually(t, "the portal's room is made", patience, func() bool { return cy.Find("#club:"+synapse.Name).ID != "" })

	p.Visit(page + "/usenet")
	p.Lacks(newsPassword)
	p.Fill("The gateway's domain name", "gateway.example.org")
	p.Click("Try it and save") // with the password that is kept
	p.See("Saved.", "The gateway is working")
	p.Click("Switch the gateway off")
	news.Stop()
	p.Click("Switch it on")
	p.See("The gateway cannot use Usenet")
	p.check("gateway-networks")
	cy.Say(room, "So are the peas")
	p.Click(room.Alias)
	p.See("3 brought in")

	p.Visit(page + "/group?source=rec.gardens")
	p.Press("Change how it is carried")
	p.Click("Stop carrying it")
	p.Visit(page + "/usenet")
	p.Press("Stop using Usenet")
	p.Click("Remove the account")
	p.See("The account is removed", "The gateway is working")
	p.Click(room.Alias)
	p.Press("Change how it is carried")
	p.Click("Stop carrying it")
	p.See("no longer carries that group")
	if member := cy.State(room, "m.room.member", bot.ID); member.Get("membership").Str != "leave" {
		t.Errorf("in the room that is no longer carried, the gateway is %s", member)
	}
	for _, word := range []string{newsPassword, bot.Password, "syt_"} {
		if p.Lacks(word); strings.Contains(b.output.String(), word) {
			t.Errorf("the log has %q", word)
		}
	}
}

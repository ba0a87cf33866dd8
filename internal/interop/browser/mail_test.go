//go:build slow

package browser_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
)

func (b *box) mailPost(a *article.Article) {
	b.t.Helper()
	if err := b.backupClient().Post(a.Raw); err != nil {
		b.t.Fatal(err)
	}
}

// mailToGardener sends a chat line if there is no subject.
func (b *box) mailToGardener(from, subject, text string) {
	b.t.Helper()
	to, inner := articletest.Key("Gardener").Public(), article.Message{Body: text}.With("From", from).With("Subject", subject).With("Content-Type", "text/markdown")
	if subject == "" {
		inner = inner.With("Message-Kind", "chat")
	}
	letter := inbox.Letter{Inbox: manifest.GroupID("inbox", to), To: to, Form: inbox.TwoEnvelopes, Inner: inner}
	if from != "" {
		letter.Sender = new(articletest.Key(from))
	}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	if err != nil {
		b.t.Fatal(err)
	}
	b.mailPost(articletest.Sign(b.t, oneTime, draft))
}

func TestPrivatePosts(t *testing.T) {
	b := joinedBox(t, boxOptions{Config: articletest.CheapNode})
	for _, name := range []string{"Gardener", "Cook"} {
		b.mailPost(articletest.Manifest(t, articletest.Key(name), "inbox", time.Now(), `"type":"inbox","min_pow":6,"sealedbox2":true`))
	}
	b.mailToGardener("", "Your gate", "It was open last night.")
	b.mailToGardener(strings.Repeat("Seed swap ", 9), "Beans", "We have runner beans to spare.")
	b.mailToGardener("Cook", "Quinces", "Are the **quinces** ripe? I could use:\n\n- two kilos for jelly\n- a few to bake")
	cook := articletest.Key("Cook").Public()
	s, p := newStick(t, stickIdentity("Gardener"), fmt.Sprintf(`"contacts":{%q:{"name":"Cook"}}`, cook)), b.newTab()
	b.unlockStick(p, s)
	p.See("3 private posts came")
	p.Click("Private posts")
	p.See("Anonymous", cook.Fingerprint())
	p.check("mail")
	p.Click("Are the quinces ripe")
	p.Click("Reply")
	p.check("mail-write")
	p.Fill("Text", "Next week. Bring a basket.")
	p.Click("Send")
	p.See("Sent.", "Re: Quinces")
	p.Fill("A chat line", "And a ladder!")
	p.Click("Send")
	p.See("Sent.", "And a ladder!")
	p.check("mail-conversation")

	p.Visit("/me/mail/new?to=Grower")
	p.Fill("Text", "Words that must not be lost")
	p.Click("Send")
	p.See("no contact of that name", "needs a subject")
	p.Fill("To", articletest.Key("Grower").Public().String())
	p.Fill("Subject", "Seeds")
	p.Click("Send")
	p.See("no inbox that the box can reach")
	p.Click("Go back")
	if got := p.Value("Text"); !strings.Contains(got, "must not be lost") {
		t.Errorf("the draft has %q", got)
	}

	b.mailToGardener("Cook", "", "I have one.")
	p.Visit("/me/mail")
	p.Click("Look for new posts")
	p.See("I have one.", "Draft, not sent")
	p.Click("It was open last night")
	p.Click("Delete the whole conversation")
	p.check("mail-delete")
	p.Click("Delete")
	p.See("Deleted from your stick")
	p.Lacks("Your gate")
	p.ejectStick(s)
	if s.look("sent").Len() != 2 {
		t.Errorf("the vault's copies are %s", s.look("sent").Spaced())
	}
	b.keeperGivesNothingAway("quinces", "a basket", "a ladder", "must not be lost")
}

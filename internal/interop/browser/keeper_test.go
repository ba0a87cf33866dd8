//go:build slow

package browser_test

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/hw"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// keeperInbox makes an inbox with one private post.
func (b *box) keeperInbox(owner keys.Private) {
	b.t.Helper()
	inner := article.Message{Headers: []article.Header{{Name: "From", Value: "Bo"}, {Name: "Subject", Value: "Supper"}}, Body: "Come at six."}
	letter := inbox.Letter{Inbox: manifest.GroupID("inbox", owner.Public()), To: owner.Public(), Form: inbox.OneEnvelope, Inner: inner}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	client := b.backupClient()
	for _, a := range []*article.Article{articletest.Manifest(b.t, owner, "inbox", time.Now(), `"type":"inbox"`), articletest.Sign(b.t, oneTime, draft)} {
		if err == nil {
			err = client.Post(a.Raw)
		}
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

// keeperNaming is a vault's member with a name that has 25 days left.
func keeperNaming(t *testing.T, name string, holder keys.Private) string {
	registrar := articletest.Key("registrar")
	return articletest.Naming(registrar.Public(), articletest.Certificate(t, registrar, name, holder.Public(), 1, time.Now().Add(-340*manifest.Day), ""))
}

func (b *box) keeperFiles(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(b.Dir, "keeper", pattern))
	return found
}

// keeperGivesNothingAway searches the whole data folder, and what the box has printed.
func (b *box) keeperGivesNothingAway(words ...string) {
	b.t.Helper()
	_ = filepath.WalkDir(b.Dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // folders and sockets have none
		for _, word := range words {
			if strings.Contains(path, word) || bytes.Contains(content, []byte(word)) || strings.Contains(b.output.String(), word) {
				b.t.Errorf("%s, or the log, has %q", path, word)
			}
		}
		return nil
	})
}

func TestKeeper(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	ann := articletest.Key("nightowl")
	b.keeperInbox(ann)
	owner.Visit("/settings/keeper")
	owner.check("keeper-nobody")

	s, p := newStick(t, stickIdentity("nightowl")+","+stickIdentity("work"), keeperNaming(t, "gardener", ann)), b.newTab()
	b.unlockStick(p, s)
	p.withoutScripts()
	p.Click("Keeper")
	p.Click("Switch the keeper on for nightowl")
	p.See("What the box then knows")
	p.check("keeper-on")
	p.Fill("What reminders should call your stick", "The red one")
	p.Click("Keep this identity")
	p.See("The box keeps that identity", "1 post", "@gardener", "It can be renewed until", "of the way to level 0")
	p.check("keeper")
	if name, file := p.Download("Download the calendar file"); name != "reminders.ics" || !bytes.Contains(file, []byte("BEGIN:VALARM")) {
		t.Errorf("%s:\n%s", name, file)
	}
	p.Click("Switch the keeper off for nightowl")
	p.See("still holds 1 private post")
	p.check("keeper-off")
	p.Click("Keep it")
	p.Until("the real prover is at work", func() bool { return len(b.keeperFiles("*/work")) == 1 })
	p.withScripts()
	p.ejectStick(s)

	p.Until("the light asks for the stick", func() bool { return b.Board.Light() == hw.NeedsAttention })
	p.Visit("/sticks")
	p.See("The box has a reminder for somebody")
	p.Lacks("red one")
	owner.Visit("/")
	owner.See("The stick “The red one” should be plugged in")
	owner.Click("See the reminders")
	owner.See("A registered name is about to expire")
	owner.check("reminders")
	key := ann.Public()
	b.keeperGivesNothingAway("gardener", "red one", "Come at six", keys.B32(key[:]))

	owner.Visit("/settings/backup")
	owner.fillBackup(password)
	_, backup := owner.Download("Download a backup")
	owner.Visit("/settings/keeper")
	owner.See("The red one", "Its posts take 4.1 kB of 32 MB")
	owner.check("keeper-household")
	owner.Click("Forget The red one")
	owner.check("keeper-forget")
	owner.Click("Forget it")
	owner.See("Nobody is kept yet")
	owner.Until("the light is content", func() bool { return b.Board.Light() != hw.NeedsAttention })
	if b.stop(); len(b.keeperFiles("*")) > 0 {
		t.Errorf("%q are left", b.keeperFiles("*"))
	}

	blank := startBox(t, boxOptions{})
	p = blank.holdingTab()
	p.Visit("/setup/restore")
	p.restoreBackup(backup, backupPassphrase)
	p.See("Your box is back")
	blank.says(regexp.QuoteMeta(b.says(`Node key: \S+`)))
	p.Click("Continue")
	p.logIn().See("The stick “The red one” should be plugged in")
	p.Visit("/settings/keeper")
	p.See("Its posts take 4.1 kB")
}

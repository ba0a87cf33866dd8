//go:build slow

package browser_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/hw"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
)

// sticksOverdue is a stick whose identities have inboxes with 100 days left, which the box has never seen.
func sticksOverdue(t *testing.T, names ...string) *stick {
	var identities, groups []string
	for _, name := range names {
		inbox := articletest.Manifest(t, articletest.Key(name), "inbox", time.Now().Add(-630*manifest.Day), `"type":"inbox"`)
		groups = append(groups, fmt.Sprintf(`%q:{"owner":true,"manifest":%s}`, inbox.Group, strings.TrimSpace(inbox.Body)))
		identities = append(identities, stickIdentity(name))
	}
	return newStick(t, strings.Join(identities, ","), `"groups":{`+strings.Join(groups, ",")+`}`, `"subscribed":["alt.gardens@aaaaaaaaaaaaaaaa"]`)
}

func (b *box) sticksLight(want hw.Pattern) {
	b.t.Helper()
	rig.Eventually(b.t, fmt.Sprint("the light shows ", want), patience, func() bool { return b.Board.Light() == want })
}

func TestSticksAreDockedPairedAndUnpaired(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	s, p := sticksOverdue(t, "Gardener"), b.newTab()
	p.Visit("/sticks")
	p.See("Plug in your stick")
	p.check("sticks-empty")

	photos := t.TempDir()
	p.Must(os.WriteFile(filepath.Join(photos, "1.jpg"), nil, 0o600))
	blank := b.Board.Plug("PHOTOS", photos)
	p.See("There is no vault on this stick")
	blank.Pull()

	b.plug(s)
	p.Fill("The stick's passphrase", "a wrong one")
	p.check("sticks-unlock")
	p.Click("Unlock")
	p.See("The passphrase is wrong")
	p.check("sticks-wrong")
	p.Fill("The stick's passphrase", rig.Passphrase)
	p.Click("Unlock")
	p.See("Safe to remove", "Gardener", "Renewed: inbox.", "Sent to your other devices: 1 group.")
	p.check("sticks-docked")
	b.sticksLight(hw.SafeToRemove)

	owner.Visit("/me/")
	owner.See("This stick is in use")
	owner.Lacks("Gardener", "ANNAS-STICK", articletest.Key("Gardener").Public().Fingerprint())

	p.Click("Pairing")
	p.check("sticks-pairing")
	p.Fill("A name for the stick", "the blue one")
	p.Click("Pair with this box")
	p.See("Paired with this box")
	p.check("sticks-paired")
	p.Click("Overview")
	b.Board.Press(hw.ShortPress)
	p.See("synced, saved and locked")
	p.Lacks("Gardener")
	s.Plugged.Pull()
	p.See("Plug in your stick")

	b.plug(s)
	p.See("Safe to remove")
	p.Lacks("Gardener", "the blue one")
	p.check("sticks-safe")
	s.Plugged.Pull()

	owner.Visit("/settings/sticks")
	owner.See("the blue one")
	owner.check("sticks-settings")
	owner.Click("Unpair")
	b.plug(s)
	p.See("Unlock your stick")
}

func TestSticksWithSeveralIdentitiesAreLeftInWithoutScripts(t *testing.T) {
	b := joinedBox(t, boxOptions{Config: articletest.CheapNode})
	s, other, p := sticksOverdue(t, "Gardener", "Night owl", "Allotment society"), sticksOverdue(t, "Cook"), b.newTab().withoutScripts()
	refreshUntil := func(path, words string) {
		t.Helper()
		p.Until("the page says "+words, func() bool { p.Visit(path); return strings.Contains(p.Text(), words) })
	}
	b.plug(s)
	refreshUntil("/sticks", "Unlock your stick")
	p.Fill("The stick's passphrase", rig.Passphrase)
	p.Click("Unlock")
	refreshUntil("/me/", "one question")
	p.See("could guess that they are one person's")
	p.check("sticks-question")
	b.sticksLight(hw.StickBusy)

	p.Click("As “Gardener”")
	p.Choose("Night owl")
	p.check("sticks-identity")
	p.Click("Use this identity")
	p.See("As “Night owl”")

	p.Fill("The stick will stay for", "A month")
	p.Click("Leave it in")
	b.plug(other)
	refreshUntil("/sticks", "Unlock your stick")
	p.See("It has renewals to come")
	p.check("sticks-staying")
	if s.look("identities", "Night owl", "renew_at").Equal(s.look("identities", "Allotment society", "renew_at")) {
		t.Error("the two that waited have no moments of their own")
	}

	b.Board.Press(hw.ShortPress)
	refreshUntil("/sticks", "Safe to remove")
	inbox := manifest.GroupID("inbox", articletest.Key("Night owl").Public())
	if serial, _ := s.look("groups", inbox, "manifest", "serial").Int64(); serial != 2 {
		t.Errorf("its inbox has serial %d", serial)
	}
}

func TestSticksShowTheirProgressAndWhatWentWrong(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	b, p := claimedBox(t, boxOptions{Config: fmt.Sprintf("%s[network]\nsources = [%q]\n", articletest.CheapNode, silent.Addr())})
	s := sticksOverdue(t, "Gardener")
	b.plug(s)
	p.Visit("/sticks")
	p.Fill("The stick's passphrase", rig.Passphrase)
	p.Click("Unlock")
	p.See("Syncing your stick", `Looking up "Gardener"`)
	b.sticksLight(hw.StickBusy)
	p.check("sticks-progress")

	p.Must(silent.Close())
	p.See("Safe to remove, but not all was done", "cannot ask the network", "Try again")
	p.check("sticks-trouble")
	p.ejectStick(s)
}

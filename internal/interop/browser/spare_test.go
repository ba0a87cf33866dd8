//go:build slow

package browser_test

import (
	"path/filepath"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func spareBlank(t *testing.T) *stick {
	root := t.TempDir()
	return &stick{t: t, Root: root, Path: filepath.Join(root, "Unseenet", "data", "unseenet.vault")}
}

func (p *tab) spareMakeIdentity(again string) {
	p.t.Helper()
	p.fill("A passphrase for the stick", rig.Passphrase)
	p.fill("Type it again", again)
	p.click("Make my identity")
}

func TestSpareBeginnerMakesAnIdentityAndHasItRipened(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: "[node]\nmin_pow = 6\n"})
	s, p := spareBlank(t), b.newTab()
	b.plug(s)
	p.visit("/sticks")
	p.see("There is no vault on this stick")
	p.check("spare-blank")
	p.click("Make a new identity")
	p.see("The passphrase cannot be reset")
	p.fill("Your name in the network", "Gardener")
	p.spareMakeIdentity("another passphrase")
	p.see("The two are not the same")
	p.check("spare-new")
	p.spareMakeIdentity(rig.Passphrase)
	p.see("Gardener", "Next: let your key ripen")
	p.check("spare-welcome")
	owner.visit("/me/welcome")
	owner.see("This stick is in use")
	owner.lacks("Gardener")

	p.click("Have the box ripen it")
	p.click("Keep this identity")
	p.click("Getting started")
	p.see("Your key is ripening", "dock it again")
	p.check("spare-ripening")
	p.ejectStick(s)
	if !s.look("identities", "Gardener", "seed").Exists() {
		t.Error("the vault has no key")
	}
}

func spareLivedIn(t *testing.T) *stick {
	return newStick(t, stickIdentity("Gardener"), `"subscribed":["alt.gardens@aaaaaaaaaaaaaaaa"]`, `"only_here":"a note"`)
}

func TestSpareStickIsWrittenAndBringsTheGroupsBack(t *testing.T) {
	b := joinedBox(t, boxOptions{Config: articletest.CheapNode})
	s, second, p := spareLivedIn(t), spareBlank(t), b.newTab()
	b.unlockStick(p, s)
	p.click("Spares")
	p.check("spare-choices")
	p.click("Make or update a spare stick")
	p.see("Plug in the second stick now")
	plugged := b.Board.Plug("KINGSTON", second.Root)
	p.see("Write to “KINGSTON”?")
	p.check("spare-confirm")
	p.click("Copy my keys to it")
	p.see("The spare is written and checked")
	plugged.Pull()
	p.ejectStick(s)
	if second.look("subscribed").Exists() {
		t.Fatal("the spare has more than keys")
	}

	b.unlockStick(p, second)
	p.see("Gardener", "Changed on your other devices: 1 group.")
	p.ejectStick(second)
}

func TestSpareCopyOnTheBoxIsRestoredToANewStick(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	s, fresh, p := spareLivedIn(t), spareBlank(t), b.newTab()
	b.unlockStick(p, s)
	p.click("Spares")
	p.click("Keep copies on this box")
	p.see("The box keeps copies under the name Gardener")
	p.check("spare-kept")
	p.ejectStick(s)

	b.plug(fresh)
	p.see("There is no vault on this stick")
	p.click("Restore a copy from this box")
	p.fill("The name of the copies", "gardener")
	p.fill("The passphrase of the stick that was copied", "a wrong passphrase")
	p.click("Restore to this stick")
	p.see("No copy on this box opens")
	p.check("spare-restore")
	p.fill("The passphrase of the stick that was copied", rig.Passphrase)
	p.click("Restore to this stick")
	p.see("Safe to remove", "restored from the box's copy", "Gardener")
	p.ejectStick(fresh)
	if !fresh.look("only_here").Is("a note") {
		t.Error("the restored vault is not whole")
	}

	owner.visit("/settings/sticks")
	owner.click("Copies of vaults that the box keeps")
	owner.lacks("Gardener")
	owner.press("Delete these copies")
	owner.check("spare-owner")
	owner.click("Delete them for good")
	owner.see("Nobody has asked for that")
}

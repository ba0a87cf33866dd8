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
	p.Fill("A passphrase for the stick", rig.Passphrase)
	p.Fill("Type it again", again)
	p.Click("Make my identity")
}

func TestSpareBeginnerMakesAnIdentityAndHasItRipened(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: "[node]\nmin_pow = 6\n"})
	s, p := spareBlank(t), b.newTab()
	b.plug(s)
	p.Visit("/sticks")
	p.See("There is no vault on this stick")
	p.check("spare-blank")
	p.Click("Make a new identity")
	p.See("The passphrase cannot be reset")
	p.Fill("Your name in the network", "Gardener")
	p.spareMakeIdentity("another passphrase")
	p.See("The two are not the same")
	p.check("spare-new")
	p.spareMakeIdentity(rig.Passphrase)
	p.See("Gardener", "Next: let your key ripen")
	p.check("spare-welcome")
	owner.Visit("/me/welcome")
	owner.See("This stick is in use")
	owner.Lacks("Gardener")

	p.Click("Have the box ripen it")
	p.Click("Keep this identity")
	p.Click("Getting started")
	p.See("Your key is ripening", "dock it again")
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
	p.Click("Spares")
	p.check("spare-choices")
	p.Click("Make or update a spare stick")
	p.See("Plug in the second stick now")
	plugged := b.Board.Plug("KINGSTON", second.Root)
	p.See("Write to “KINGSTON”?")
	p.check("spare-confirm")
	p.Click("Copy my keys to it")
	p.See("The spare is written and checked")
	plugged.Pull()
	p.ejectStick(s)
	if second.look("subscribed").Exists() {
		t.Fatal("the spare has more than keys")
	}

	b.unlockStick(p, second)
	p.See("Gardener", "Changed on your other devices: 1 group.")
	p.ejectStick(second)
}

func TestSpareCopyOnTheBoxIsRestoredToANewStick(t *testing.T) {
	b, owner := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	s, fresh, p := spareLivedIn(t), spareBlank(t), b.newTab()
	b.unlockStick(p, s)
	p.Click("Spares")
	p.Click("Keep copies on this box")
	p.See("The box keeps copies under the name Gardener")
	p.check("spare-kept")
	p.ejectStick(s)

	b.plug(fresh)
	p.See("There is no vault on this stick")
	p.Click("Restore a copy from this box")
	p.Fill("The name of the copies", "gardener")
	p.Fill("The passphrase of the stick that was copied", "a wrong passphrase")
	p.Click("Restore to this stick")
	p.See("No copy on this box opens")
	p.check("spare-restore")
	p.Fill("The passphrase of the stick that was copied", rig.Passphrase)
	p.Click("Restore to this stick")
	p.See("Safe to remove", "restored from the box's copy", "Gardener")
	p.ejectStick(fresh)
	if !fresh.look("only_here").Is("a note") {
		t.Error("the restored vault is not whole")
	}

	owner.Visit("/settings/sticks")
	owner.Click("Copies of vaults that the box keeps")
	owner.Lacks("Gardener")
	owner.Press("Delete these copies")
	owner.check("spare-owner")
	owner.Click("Delete them for good")
	owner.See("Nobody has asked for that")
}

//go:build slow

package journeys_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

const (
	vaultName = "unseenet.vault"
	// The person subscribes to these on another device, and a friend writes this.
	left, joined, letter = "alt.left@aaaaaaaaaaaaaaaa", "alt.joined@aaaaaaaaaaaaaaaa", "The quinces are ripe"
)

// person follows docs/stick.md.
type person struct {
	*place
	// stick is the stick's image, and other the same identity's vault on another device.
	stick, other string
	inbox        string
}

func (p *person) journey(t *testing.T) {
	p.begin(t)
	p.setUpQuickly(t)
	p.AddSettings(t, p.world.settings(anyPeer))
	p.Owner.Submit(t, "/connect/lan", "lan", "on")
	p.makeStick(t)
	p.Owner.Await(t, "/", "All is well.")

	step(t, "they dock a stick whose inbox is about to expire, while Tor is connected and a feed comes in")
	p.unlockDuringAFeed(t)
	retried := false
	p.Until("all is done", func() bool {
		text := p.Text()
		if strings.Contains(text, "not all was done") { // Tor may lose any circuit
			t.Log(text)
			p.Click("Try again")
			retried = true
			return false
		}
		return strings.Contains(text, "Safe to remove")
	})
	if !retried { // the page tells of the last try alone
		p.See("Renewed: inbox")
	}
	p.client(t, p.other, `
		assert (await served("inbox"))["serial"] == 2
		assert (await network_state())["contacts"][key(1)]["name"] == "a contact"`)

	step(t, "they pair it, and eject it by the button")
	p.Click("Pairing")
	p.Fill("A name for the stick", "the blue one")
	p.Click("Pair with this box")
	p.See("Paired with this box")
	p.Click("Overview")
	p.See("Safe to remove", "Eject and lock")
	p.PressUntil(t, "the stick is ejected", func() bool {
		text := p.Text()
		return text != "" && !strings.Contains(text, "Eject and lock")
	})
	p.Leave()
	p.takeOut(t)

	step(t, "they change their groups on another device, and a friend writes")
	p.client(t, p.other, fmt.Sprintf(`
		date_manifests(hours=1)  # a state changes at most once an hour
		await s.sync_state()
		s.subscribe(%q, False); s.subscribe(%q)
		assert await s.sync_state() == "written"`, left, joined))
	p.client(t, filepath.Join(t.TempDir(), vaultName), fmt.Sprintf(`await s.ensure_inbox(); await s.send_private(%q, "Quinces", %q)`, p.inbox, letter))
	node := p.Dial(t)
	for _, group := range []string{p.inbox, strings.Replace(p.inbox, "inbox@", "state@", 1)} {
		sent := p.world.holds(t, group, "")
		p.Await(t, "the box has the news of "+group, func() bool {
			_, err := node.Article(sent[len(sent)-1].ID.String())
			return err == nil
		})
	}

	step(t, "they dock again, by the light alone")
	p.AwaitLight(t, emulated.Well)
	p.Plug(t, p.stick)
	p.takeOut(t)
	p.stickHasAll(t)

	step(t, "512 MB were enough")
	p.Owner.Farewell(t, "/settings/shutdown")
	p.Await(t, "the box is off", p.Off)
	t.Log(strings.Join(regexp.MustCompile(`(?m)^init: (process|least memory) .*`).FindAllString(p.Console(), -1), "\n"))
	rig.Find(t, `process name=desk user=\S+ peak_mb=(2[5-9]|3[0-9])\d limit_mb=3\d\d killed=0`, p.Console())
	p.IsUnharmed(t)
}

// client runs steps in the reference client, at the world's node.
func (p *person) client(t *testing.T, vault, steps string) string {
	t.Helper()
	return rig.Run(t, rig.Reference(t, "python", "../testdata/dock/client.py", vault, p.world.node.Addr, steps))
}

// makeStick gives the person a vault as the reference makes it for people, on a stick and on another device.
func (p *person) makeStick(t *testing.T) {
	vault := filepath.Join(t.TempDir(), vaultName)
	const create = "import sys; from unseenet.core.vault import Vault; Vault.open(*sys.argv[1:]).save()"
	rig.Run(t, rig.Reference(t, "python", "-c", create, vault, rig.Passphrase))
	made := p.client(t, vault, fmt.Sprintf(`
		s.mark_in_use()
		date_manifests(days=-700)
		inbox = groups.make_manifest(s.identity(), "inbox", "inbox", retention_days=30, min_pow=6, pow_bits=12)
		await s._publish_key_bound(s.my_inbox, lambda *_: inbox)
		s.add_contact(key(1), "a contact")
		s.subscribe(%q)
		return s.my_inbox`, left))
	p.inbox = rig.Find(t, `(inbox@\w+)`, made)
	hasRealCost(t, vault)
	p.stick, p.other = qemu.Stick{Format: "vfat", Table: "dos", Label: "VAULT", Files: filepath.Dir(vault)}.Make(t), vault
}

// hasRealCost reads the vault's head (UN-RFC 0007 section 2).
func hasRealCost(t *testing.T, vault string) {
	t.Helper()
	sealed, err := os.ReadFile(vault)
	must(t, err)
	costs := sealed[len("UNSVAULT1"):]
	if passes, memory := binary.BigEndian.Uint32(costs), binary.BigEndian.Uint32(costs[4:]); passes != 3 || memory != 256<<10 {
		t.Fatalf("the vault costs %d passes over %d KiB", passes, memory)
	}
}

// unlockDuringAFeed is the most that the box's memory is asked for.
func (p *person) unlockDuringAFeed(t *testing.T) {
	before := emulated.Digest(t, p.stick)
	p.Plug(t, p.stick)
	p.Visit("/sticks")
	p.Fill("The stick's passphrase", rig.Passphrase)
	if emulated.Digest(t, p.stick) != before {
		t.Error("the stick was written to before it was unlocked")
	}
	feed := p.StartFeed(t, "alt.busy")
	feed.AwaitMore(t, p.Box, 200)
	feed.Slow.Store(true)
	p.Press("Unlock")
	p.AwaitLight(t, emulated.StickBusy)
	p.See("Eject and lock")
	feed.AwaitMore(t, p.Box, 20)
	t.Logf("%d articles came meanwhile", feed.Stop())
}

func (p *person) takeOut(t *testing.T) {
	t.Helper()
	p.AwaitLight(t, emulated.SafeToRemove)
	p.Pull(t, p.stick)
}

// stickHasAll looks at it on a computer: with the reference, and with a box that has no network.
func (p *person) stickHasAll(t *testing.T) {
	sticks := t.TempDir()
	stick := filepath.Join(sticks, "VAULT")
	rig.Run(t, exec.Command("mv", qemu.FATAt(p.stick, 1<<20).Unpack(t), stick))
	hasRealCost(t, filepath.Join(stick, vaultName))
	p.client(t, filepath.Join(stick, vaultName), fmt.Sprintf(`
		assert %q in held()["subscribed"] and %q not in held()["subscribed"], held()
		assert await s.renew_key_bound() == []`, joined, left))

	page := rig.FreeAddr(t)
	visitor := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", page, "--sticks", sticks}}).Claim(t)
	rig.Send(t, visitor, "http://"+page+"/sticks", rig.StickForm(t, visitor, "http://"+page, rig.Passphrase))
	rig.AwaitPage(t, visitor, "http://"+page+"/me/mail", letter, qemu.Patience)
}

//go:build slow

package image_test

import (
	"encoding/binary"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

const vaultName = "unseenet.vault"

// client runs steps in the reference client, with the box as its node.
func (b *box) client(t *testing.T, vault, steps string) {
	t.Helper()
	rig.Run(t, rig.Reference(t, "python", "../testdata/dock/client.py", vault, b.node(), steps))
}

// staleStick has a vault as the reference makes it for people, whose inbox is about to expire.
func (b *box) staleStick(t *testing.T) string {
	t.Helper()
	vault := filepath.Join(t.TempDir(), vaultName)
	const create = "import sys; from unseenet.core.vault import Vault; Vault.open(*sys.argv[1:]).save()"
	rig.Run(t, rig.Reference(t, "python", "-c", create, vault, rig.Passphrase))
	b.client(t, vault, `
		s.mark_in_use()
		date_manifests(days=-700)
		inbox = groups.make_manifest(s.identity(), "inbox", "inbox", retention_days=30, min_pow=6, pow_bits=12)
		await s._publish_key_bound(s.my_inbox, lambda *_: inbox)
		s.add_contact(key(1), "a contact")`)
	hasRealCost(t, vault)
	return qemu.Stick{Format: "vfat", Table: "dos", Label: "VAULT", Files: filepath.Dir(vault)}.Make(t)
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

// docks plugs the stick in, types its passphrase, ejects it by the button, and takes it out.
func (b *box) docks(t *testing.T, stick string) {
	t.Helper()
	before := digest(t, stick)
	b.Plug(t, stick)
	person := newVisitor(t, b)
	number := find(t, `name="stick" value="(.*?)"`, person.await(t, "/sticks", `name="stick"`))
	if digest(t, stick) != before {
		t.Error("the stick was written to before it was unlocked")
	}
	began, unlocked := time.Now(), make(chan error, 1)
	go func() {
		response, err := person.PostForm(person.at("/sticks"), url.Values{"stick": {number}, "passphrase": {rig.Passphrase}})
		if err == nil {
			err = response.Body.Close()
		}
		unlocked <- err
	}()
	b.awaitLight(t, stickBusy)
	must(t, <-unlocked)
	t.Logf("unlocking took %.0f s", time.Since(began).Seconds())
	says(t, person.await(t, "/me/", "Safe to remove"), "Renewed: inbox")
	b.pressUntil(t, "the stick is ejected", func() bool { return !strings.Contains(person.get(t, "/me/"), "Eject and lock") })
	b.awaitLight(t, safeToRemove)
	b.Pull(t, stick)
}

// wasSynced has the reference open the stick's vault, and find nothing left to do.
func (b *box) wasSynced(t *testing.T, stick string) {
	t.Helper()
	vault := filepath.Join(qemu.FATAt(stick, 1<<20).Unpack(t), vaultName)
	hasRealCost(t, vault)
	b.client(t, vault, `
		assert (await served("inbox"))["serial"] == 2 and await s.renew_key_bound() == []
		assert (await network_state())["contacts"][key(1)]["name"] == "a contact"`)
}

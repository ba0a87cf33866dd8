package interop_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestTheReferenceUsesANewVaultItsSpareAndARestoredCopy(t *testing.T) {
	t.Parallel()
	media, page, person := t.TempDir(), rig.FreeAddr(t), rig.Visitor(t)
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + anyPeer, Args: []string{"--http", page, "--sticks", media, "-v"}})
	box.Claim(t)
	s, base := dockScene{t, box.Addr}, "http://"+page
	says := ownersPage{t, base, person}.says
	first, second, third := t.TempDir(), t.TempDir(), t.TempDir()
	vaultOn := func(stick string) string { return filepath.Join(stick, "Unseenet", "data", "unseenet.vault") }
	submit := func(path, onceItSays string, form url.Values) {
		t.Helper()
		form.Set("stick", regexp.MustCompile(`name="stick" value="(\d+)"`).FindStringSubmatch(rig.AwaitPage(t, person, base+path, onceItSays, time.Minute))[1])
		rig.Send(t, person, base+path, form)
	}
	dock := func(stick string) (pull func()) {
		t.Helper()
		pull = sticksMount(t, stick, media+"/"+filepath.Base(stick))
		rig.Send(t, person, base+"/sticks", rig.StickForm(t, person, base, spareStickPassphrase))
		says("/me/", "synced and saved")
		return pull
	}
	eject := func(pull func()) {
		t.Helper()
		rig.Send(t, person, base+"/me/eject", nil)
		says("/sticks", "synced, saved and locked")
		pull()
		says("/sticks", "Plug in your stick")
	}
	client := func(stick, steps string) string {
		t.Helper()
		command := rig.Reference(t, "python", "testdata/dock/client.py", vaultOn(stick), s.node, steps)
		command.Env = append(command.Environ(), "UNSEENET_PASSPHRASE="+spareStickPassphrase)
		return strings.TrimSpace(rig.Run(t, command))
	}

	pull := sticksMount(t, first, media+"/NEW")
	submit("/sticks/new", "Make my identity", url.Values{"name": {"Gardener Ærø"}, "passphrase": {spareStickPassphrase}, "again": {spareStickPassphrase}})
	says("/me/welcome", "Your identity is ready")
	eject(pull)
	seed := strings.Trim(client(first, `
		s.data["inbox_files"] = False  # offering them would cost the inbox's 26 bits
		assert s.default_identity_name() == "Gardener Ærø" and s.data["groups"][s.my_inbox]["owner"]
		assert (await served("inbox"))["serial"] == 1 and await s.ensure_inbox() in s.data["subscribed"]
		club = await s.create_group("test.club", "closed", min_pow=6)
		await s.post(club, "First", "A secret word")
		s.subscribe(club)
		await s.publish_profile({"v": 1, "about": "Gardens"})
		s.add_contact(key(1), "Sonia Secretova")
		date_manifests(minutes=60)
		assert await s.sync_state() == "written"
		s.data["only_here"] = "A private note"
		return s.identity().seed.hex()`), `"`)
	const whole = `
		assert s.identity().seed.hex() == %q and s.data.get("only_here") == %s
		assert [c["name"] for c in s.data["contacts"].values()] == ["Sonia Secretova"]
		club = next(g for g in s.data["subscribed"] if g.startswith("test.club@"))
		await s.post(club, "Again", "From another stick")
		assert "A secret word" in str(await s.fetch_group(club))
		before = await served("profile")
		assert s.manifest_data(f"profile@{s.identity().fingerprint}") == before
		s.data["inbox_files"] = False
		await s.ensure_inbox()
		await s.publish_profile({"v": 1, "about": "Bees"})
		assert (await served("profile"))["serial"] == before["serial"] + 1`

	pull = dock(first)
	rig.Send(t, person, base+"/me/spare/keep", url.Values{"name": {"Gardener Ærø"}})
	says("/me/spare", "Stop keeping copies")
	rig.Send(t, person, base+"/me/spare/await", nil)
	pullSecond := sticksMount(t, second, media+"/SPARE")
	submit("/me/spare/stick", "Copy my keys to it", url.Values{})
	says("/me/spare/stick", "If your stick is lost")
	pullSecond()
	eject(pull)

	eject(dock(second))
	client(second, fmt.Sprintf(whole, seed, "None"))

	pull = sticksMount(t, third, media+"/THIRD")
	submit("/sticks/restore", "Restore to this stick", url.Values{"name": {"gardener ærø"}, "passphrase": {spareStickPassphrase}})
	says("/me/", "synced and saved")
	eject(pull)
	client(third, fmt.Sprintf(whole, seed, `"A private note"`))

	box.Stop()
	kept := box.Output()
	s.must(filepath.WalkDir(box.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept += string(s.read(path))
		}
		return err
	}))
	copies, err := os.ReadDir(filepath.Join(box.Dir, "safety-copies", "kept"))
	raw, rawErr := hex.DecodeString(seed)
	if s.must(errors.Join(err, rawErr)); len(copies) == 0 {
		t.Error("the box keeps no copy")
	}
	for _, private := range []string{seed, string(raw), spareStickPassphrase, "Sonia Secretova", "A private note", "A secret word", string(s.read(vaultOn(first))[:33])} {
		if strings.Contains(kept, private) {
			t.Errorf("the data folder or the log holds %q", private)
		}
	}
}

const (
	spareStickPassphrase = "fünf Äpfel im Korb"
)

package interop_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// anyPeer lets the client hand in what it has dated back: see testdata/dock/client.py.
const anyPeer = "require_peer_auth = false\n"

// dockScene is a node, and vaults that the reference client and the dock take turns with.
type dockScene struct {
	*testing.T
	node string
}

// dockAtBothNodes runs a test against a box and against a reference node.
func dockAtBothNodes(t *testing.T, config string, test func(s dockScene)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, rig.Node) *rig.Process{"box": rig.StartBox, "reference": rig.StartReference} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(dockScene{t, start(t, rig.Node{Config: config + anyPeer}).Addr})
		})
	}
}

func (s dockScene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s dockScene) newVault() string { return filepath.Join(s.TempDir(), "unseenet.vault") }

func (s dockScene) read(path string) []byte {
	s.Helper()
	content, err := os.ReadFile(path)
	s.must(err)
	return content
}

// client runs steps in the reference client: see testdata/dock/client.py. A failed assert fails the test.
func (s dockScene) client(vault, steps string) string {
	s.Helper()
	return strings.TrimSpace(rig.Run(s, rig.Reference(s, "python", "testdata/dock/client.py", vault, s.node, steps)))
}

// dock expects a docking to succeed with those outcomes, like "inbox renewed, state current: in_step".
func (s dockScene) dock(vault, want string) (written bool) {
	s.Helper()
	before := s.read(vault)
	out := rig.Run(s, rig.Box(s, "dock", vault, "--node", s.node, "--json"))
	var report struct {
		Written    bool `json:"vault_written"`
		Identities []struct {
			State  string
			Groups []struct{ Name, Outcome string }
		}
	}
	s.must(json.Unmarshal([]byte(out), &report))
	var groups []string
	for _, g := range report.Identities[0].Groups {
		groups = append(groups, g.Name+" "+g.Outcome)
	}
	if got := strings.Join(groups, ", ") + ": " + report.Identities[0].State; got != want || report.Written == bytes.Equal(before, s.read(vault)) {
		s.Fatalf("want %s, and a true vault_written; got %s", want, out)
	}
	return report.Written
}

func TestDockAndReferenceConvergeInBothDirections(t *testing.T) {
	dockAtBothNodes(t, articletest.CheapNode, func(s dockScene) {
		used, docked := s.newVault(), s.newVault()
		s.client(used, fmt.Sprintf(`
			s.save()
			Path(%q).write_bytes(Path(vault).read_bytes())
			date_manifests(hours=-3)
			for n in 1, 2, 3: s.add_contact(key(n), f"Sonia æ 😀 {n}")
			for g in "one", "two": s.subscribe(f"{g}@aaaaaaaaaaaaaaaa")
			s.ignore(key(4), "ads"); s.hide_profile(key(5)); s.close_chat(key(1)); s.set_signature("first")
			s.data["following"] = {"people": {"bbbbbbbbbbbbbbbb": {"key": key(6), "name": None, "feeds": [], "skip": []}}}
			assert await s.sync_state() == "written"`, docked))
		s.dock(docked, "state current: in_step")

		// Both are edited, and the dock publishes.
		s.client(docked, `
			assert len(s.contacts()) == 3 and s.signature_template() == "first"
			s.remove_contact(key(1)); s.add_contact(key(7), "From the stick"); s.unignore(key(4)); s.set_hide_bots(True)
			s.subscribe("one@aaaaaaaaaaaaaaaa", False); s.data["following"]["people"].clear()`)
		s.client(used, `
			date_manifests(hours=-2)
			s.remove_contact(key(2)); s.hide_profile(key(5), False); s.set_signature("second")
			assert await s.sync_state() == "written"`)
		s.dock(docked, "state published: published")

		// The reference takes that without a write, and then publishes a removal.
		want := s.client(used, `
			date_manifests(hours=1)
			assert [await s.sync_state() for _ in range(3)] == ["read"] * 3
			assert held() == {"subscribed": {"two@aaaaaaaaaaaaaaaa": True}, "following": {}, "ignored": {}, "hidden": {},
				"contacts": {key(3): {"name": "Sonia æ 😀 3"}, key(7): {"name": "From the stick"}}, "closed_chats": held()["closed_chats"],
				"settings": {"signature": "second", "hide_bots": True}, "starter": 0, "sent": []}, held()
			await asyncio.sleep(max(0, 1.01 + datetime.fromisoformat(s.data["state_seen"]["contacts:" + key(7)][1]).timestamp() - datetime.now().timestamp()))
			s.remove_contact(key(7)); s.data["closed_chats"].clear()
			assert await s.sync_state() == "written"
			return held()`)
		s.dock(docked, "state current: in_step")
		if s.dock(docked, "state current: in_step") {
			s.Error("a second docking wrote the vault")
		}
		got := s.client(docked, `
			seen = json.dumps(s.data["state_seen"], sort_keys=True)
			date_manifests(hours=2)
			assert [await s.sync_state() for _ in range(3)] == ["read"] * 3
			assert json.dumps(s.data["state_seen"], sort_keys=True) == seen and (await served("state"))["serial"] == 4
			return held()`)
		if got != want || s.dock(used, "state current: in_step") {
			s.Errorf("the docked vault holds\n%s\nand the other, which must need no write,\n%s", got, want)
		}
	})
}

func TestDockRenewsA700DayOldInboxAndTheReferenceCarriesOn(t *testing.T) {
	dockAtBothNodes(t, articletest.CheapNode, func(s dockScene) {
		vault := s.newVault()
		s.client(vault, `
			s.mark_in_use()
			date_manifests(days=-700)
			inbox = groups.make_manifest(s.identity(), "inbox", "inbox", retention_days=30, min_pow=6, pow_bits=12)
			await s._publish_key_bound(s.my_inbox, lambda *_: inbox)
			await s.publish_profile({"v": 1, "about": "old"})
			assert await s.sync_state() == "written"
			assert (s.key_bound_expiry() - datetime.now(timezone.utc)).days == 29
			s.data.pop("state_written"); s.vault.write_sidecar("note", b"kept")`)
		s.dock(vault, "inbox renewed, profile renewed, state renewed: in_step")
		s.client(vault, `
			assert (s.key_bound_expiry() - datetime.now(timezone.utc)).days == 729 and s.vault.read_sidecar("note") == b"kept"
			assert await served("inbox") == s.manifest_data(s.my_inbox) and (await served("inbox"))["serial"] == 2
			assert await s.renew_key_bound() == [] and await s.sync_state() == "read"
			await s.ensure_inbox()
			await s.publish_profile({"v": 1, "about": "new"})
			profile = await served("profile")
			assert (profile["serial"], profile["profile"]["about"]) == (3, "new")
			assert await s.sync_state() == "later"  # it now follows its inbox, and knows to wait`)
		s.dock(vault, "inbox current, profile current, state put_off: pending")
	})
}

func TestDockBringsARipeKeyBackAtANodeThatWantsRipening(t *testing.T) {
	dockAtBothNodes(t, "[node]\nmin_pow = 6\n", func(s dockScene) {
		vault := s.newVault()
		s.client(vault, `
			ripe = json.loads(Path("../../appliance/internal/dock/testdata/ripe-key.json").read_text())
			s.data["identities"]["a"].update(seed=ripe["seed"], in_use=True)
			s.data["ripening"] = {ripe["key"]: {"segments": ripe["segments"], "published": 1 << 26}}
			date_manifests(days=-800)
			for name, kind, more in ("inbox", "inbox", {}), ("ripe", "channel", {"ripening": s.ripening().to_manifest()}):
				old = groups.make_manifest(s.identity(), name, kind, serial=4, pow_bits=0)
				s.data["groups"][old.group] = {"type": kind, "owner": True, "keys": {}, "manifest": json.loads(old.body) | more}`)
		s.dock(vault, "ripe renewed, inbox renewed, state published: published")
		s.client(vault, `
			assert [(await served(name))["serial"] for name in ("ripe", "inbox", "state")] == [5, 5, 1]
			assert await s.renew_key_bound() == [] and await s.sync_state() == "read"
			await s.publish_profile({"v": 1, "about": "back"})
			assert (await served("profile"))["profile"]["about"] == "back"`)
	})
}

func TestDockKeepsWhatTheReferenceDropsAndWritesWhatItCanRead(t *testing.T) {
	t.Parallel()
	s := dockScene{t, rig.StartReference(t, rig.Node{Config: articletest.CheapNode + anyPeer}).Addr}
	used, docked := s.newVault(), s.newVault()
	const publish = `
		async def publish(content):
			sealed = state.seal(state.empty() | content, s.identity().seed, state.state_id(s.identity().public_key))
			await s._publish_key_bound(state.state_id(s.identity().public_key),
				lambda serial, bits: state.state_manifest(s.identity(), sealed, serial=serial, pow_bits=bits))
		at = "2026-10-01T10:00:00Z"
		later = {"threads": {"<t>": {"is": "watched", "at": at}}, "later": [1], "settings": {"feed_rules": "r", "at": at},
			"contacts": {key(1): {"name": "A", "colour": "red", "at": at}}}`
	s.client(used, publish+fmt.Sprintf(`
		del s.data["identities"]["a"]["signature"]
		s.mark_in_use()
		Path(%q).write_bytes(Path(vault).read_bytes())
		date_manifests(hours=-3)
		await publish(later)`, docked))
	s.dock(docked, "state current: in_step")
	s.client(used, publish+`
		date_manifests(hours=-2)
		assert [await s.sync_state() for _ in range(2)] == ["read", "written"]  # it publishes the loss
		date_manifests(hours=-1)
		await publish({"hidden": {key(2): at}, "settings": {"at": "2026-10-02T10:00:00Z"}, "contacts": {key(1): {"name": "A", "at": at}}})`)
	s.dock(docked, "state published: published")
	s.client(docked, publish+`
		got = await network_state()
		assert all(got[k] == later[k] for k in ("threads", "later", "contacts")) and got["settings"]["feed_rules"] == "r", got
		await s.sync_state(write=False)
		assert s.profile_hidden(key(2))`)
}

func TestDockKeepsASettingThatAnotherDeviceWroteOver(t *testing.T) {
	t.Parallel()
	s := dockScene{t, rig.StartBox(t, rig.Node{Config: articletest.CheapNode + anyPeer}).Addr}
	used, docked := s.newVault(), s.newVault()
	s.client(docked, fmt.Sprintf(`
		s.mark_in_use()
		date_manifests(hours=-5)
		assert await s.sync_state() == "written"
		Path(%q).write_bytes(Path(vault).read_bytes())
		date_manifests(hours=-4)
		s.set_show_pictures(False)
		assert await s.sync_state() == "written"`, used))
	s.client(used, `
		await asyncio.sleep(1.01 - datetime.now().microsecond / 1e6)  # in the same second the two would be joined
		date_manifests(hours=-2)
		s.set_signature("second")
		assert await s.sync_state() == "written" and "show_pictures" not in (await network_state())["settings"]`)
	s.dock(docked, "state published: published")
	for _, vault := range []string{used, docked} {
		s.client(vault, `
			date_manifests(hours=1)
			assert [await s.sync_state() for _ in range(2)] == ["read"] * 2
			assert held()["settings"] == {"signature": "second", "show_pictures": False}, held()`)
	}
}

// dockFails expects exit status 1, those words, and an unchanged vault.
func (s dockScene) dockFails(vault string, cmd *exec.Cmd, words ...string) {
	s.Helper()
	before := s.read(vault)
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !bytes.Equal(before, s.read(vault)) {
		s.Errorf("want status 1 and an unchanged vault, got %v: %s", err, out)
	}
	for _, word := range words {
		if !bytes.Contains(out, []byte(word)) {
			s.Errorf("no %q in: %s", word, out)
		}
	}
}

package interop_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestWhatAPersonDoesOnThePageReachesTheReferenceOnEveryDevice(t *testing.T) {
	t.Parallel()
	media, stick, address := t.TempDir(), t.TempDir(), rig.FreeAddr(t)
	vault := filepath.Join(stick, "Unseenet", "data", "unseenet.vault")
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + anyPeer, Args: []string{"--http", address, "--sticks", media}})
	box.Claim(t)
	s, page := dockScene{t, box.Addr}, ownersPage{t, "http://" + address, rig.Visitor(t)}
	s.must(os.MkdirAll(filepath.Dir(vault), 0o700))
	bobs, second := s.newVault(), s.newVault()

	var bob struct{ Key, Group, Strict, Feed, Post string }
	s.must(json.Unmarshal([]byte(s.client(bobs, `
		await s.ensure_inbox()
		group, strict = [await s.create_group(name, kind, min_pow=8) for name, kind in (("alt.gardens", "open"), ("alt.strict", "moderated"))]
		await s.start_personal_group("feed")
		return {"Key": s.identity().key_text, "Group": group, "Strict": strict, "Feed": "feed@" + s.identity().fingerprint, "Post": await s.post(group, "Roses", "red")}`)), &bob))
	var ann struct{ Fingerprint, Old string }
	s.must(json.Unmarshal([]byte(s.client(vault, fmt.Sprintf(`
		s.add_contact(key(1), "Old"); s.ignore(key(1), "ads"); s.hide_profile(key(1)); s.close_chat(key(1)); s.subscribe("old@aaaaaaaaaaaaaaaa")
		s.data["following"] = {"people": {crypto.fingerprint(crypto.key_from_text(key(1))): {"key": key(1), "name": None, "feeds": [], "skip": []}}}
		date_manifests(hours=-3)
		assert await s.sync_state() == "written"
		del s.data["state_written"]
		s.save()
		Path(%q).write_bytes(Path(vault).read_bytes())
		return {"Fingerprint": s.identity().fingerprint, "Old": key(1)}`, second))), &ann))

	send := func(path string, fields ...string) {
		t.Helper()
		form := url.Values{}
		for pair := range slices.Chunk(fields, 2) {
			form.Set(pair[0], pair[1])
		}
		rig.Send(t, page.owner, page.base+path, form)
	}
	sitting := func(do func()) {
		pull := sticksMount(t, stick, media+"/STICK")
		rig.Send(t, page.owner, page.base+"/sticks", rig.StickForm(t, page.owner, page.base, rig.Passphrase))
		page.says("/me/", "Safe to remove")
		do()
		send("/me/eject")
		page.says("/sticks", "synced, saved and locked")
		pull()
		page.says("/sticks", "Plug in your stick")
	}
	sitting(func() {
		for _, list := range []string{"contacts", "ignored", "hidden", "closed_chats", "following"} {
			send("/me/you/person", "key", ann.Old, "list", list)
			send("/me/you/person", "key", bob.Key, "list", list, "on", "1", "name", "Bøb 🌹")
		}
		send("/me/you/groups", "group", "old@aaaaaaaaaaaaaaaa", "do", "leave")
		send("/me/you/groups", "address", bob.Group)
		send("/me/you/groups", "group", bob.Group, "do", "in")
		send("/me/you/threads", "thread", bob.Post, "is", "watched")
		send("/me/you/rules", "rules", "+1 if seen")
		send("/me/you/settings", "identity", "a", "signature", "{name}, in the garden", "hide-bots", "on", "send-notices", "on", "level", "1")
		send("/me/read/caught-up", "group", bob.Group)
		write := func(text string, more ...string) {
			token := hiddenFields(page.says("/me/read/write?group="+url.QueryEscape(bob.Group), "<form")).Get("draft")
			send("/me/read/write", append([]string{"draft", token, "identity", "a", "group", bob.Group, "subject", "Hi", "text", text, "signed", "on"}, more...)...)
		}
		write("a post")
		write("a reply", "parent", bob.Post)
		write("a line", "kind", "chat")
		write("a plea", "group", bob.Strict)
	})

	sees := fmt.Sprintf(`
		bob, group, feed, first = %q, %q, %q, %q
		h = held()
		assert h["subscribed"] == {group: True, feed: True} and [p["feeds"] for p in h["following"].values()] == [[feed]], h
		assert h["contacts"] == {bob: {"name": "Bøb 🌹"}} and h["ignored"] == {bob: {"label": "Bøb 🌹"}}, h
		assert list(h["hidden"]) == list(h["closed_chats"]) == [bob], h
		assert s.signature() == "a, in the garden" and s.hide_bots() and not s.show_pictures() and s.private_min_ripe() == 1, h
		assert s.notice_settings() == {"send": True, "receive": False}
		posts = await s.fetch_group(group)
		assert len(posts) == 4 and all(map(s.is_read, posts))`, bob.Key, bob.Group, bob.Feed, bob.Post)
	s.client(vault, sees+`
		assert len(s.my_message_ids() & {m.message_id for m in posts}) == 3 and s.text_type().startswith("text/plain")
		n = await network_state()
		assert n["timeline"][group]["on"] and n["threads"][first]["is"] == "watched" and n["settings"]["feed_rules"] == "+1 if seen", n`)
	s.client(second, `
		assert await s.sync_state() == "read"`+sees)
	var line string
	s.must(json.Unmarshal([]byte(s.client(bobs, fmt.Sprintf(`
		await s.fetch_group(s.my_inbox)
		(submission,) = s.submissions()
		await s.approve_submission(*submission)
		posts = {m.body.splitlines()[0]: m for g in (%q, %q) for m in await s.fetch_group(g)}
		assert posts["a post"].body.splitlines() == ["a post", "-- ", "a, in the garden"] and posts["a plea"].subject == "Hi"
		assert posts["a reply"].references == [%q] and posts["a line"].kind == "chat" and posts["a line"].body.strip() == "a line"
		return posts["a line"].message_id`, bob.Group, bob.Strict, bob.Post))), &line))

	sitting(func() {
		send("/me/read/withdraw", "group", bob.Group, "post", line)
		send("/me/you/local", "identity", ann.Fingerprint, "where", "removed", "for-good", "on")
	})
	s.client(vault, fmt.Sprintf(`
		assert s.state_kept_local() and len(s.contacts()) == 1 and %[2]q not in s.data["groups"]
		assert %[3]q not in [m.message_id for m in await s.fetch_group(%[1]q)]
		assert await s.fetch_manifest(%[2]q) is None
		await s.renew_key_bound()`, bob.Group, "state@"+ann.Fingerprint, line))
}

package interop_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// household is a box whose one source is a reference node.
type household struct {
	source             *rig.Process
	atBox, atTheSource dockScene
}

func newHousehold(t *testing.T, sourceConfig, boxConfig string) *household {
	t.Parallel()
	source := rig.StartReference(t, rig.Node{Config: sourceConfig})
	box := rig.StartBox(t, rig.Node{Config: fmt.Sprintf("%s[network]\nsources = [%q]\n", boxConfig, source.Addr)})
	return &household{source, dockScene{t, box.Addr}, dockScene{t, source.Addr}}
}

// replaceSource starts another at its address, which has nothing unless it is given a folder.
func (h *household) replaceSource(dir, config string) {
	h.source.Stop()
	h.source = rig.StartReference(h.atBox, rig.Node{Dir: dir, Addr: h.source.Addr, Config: config})
}

// sourceHas takes a Message-ID as the client prints it.
func (h *household) sourceHas(id string) {
	h.atBox.Helper()
	_, err := readerOf(h.atBox.T, h.source.Addr).Article(strings.Trim(id, `"`))
	h.atBox.must(err)
}

func TestPostsOfAWholeDayLeaveTheBox(t *testing.T) {
	const config = articletest.CheapNode + "[blobs]\nenabled = true\n"
	h := newHousehold(t, config, config)
	textHolds(t, rig.Run(t, rig.Reference(t, "python", "-B", "testdata/day.py", t.TempDir(), h.atBox.node)), "the day is over")
	source, arrived := readerOf(t, h.source.Addr), 0
	h.atBox.must(readerOf(t, h.atBox.node).List("NEWNEWS * 20260101 000000 GMT", 230, 1000, func(id string) error {
		arrived++
		_, err := source.Article(id)
		return err
	}))
	if arrived < 8 {
		t.Errorf("the day left only %d articles", arrived)
	}
}

func TestPostingClientPaysWhatTheSourceAsks(t *testing.T) {
	priced := func(bits int) string { return fmt.Sprintf("[node]\nmin_pow = %d\nmin_ripe = \"-\"\n", bits) }
	h := newHousehold(t, priced(8), priced(6))
	// The client pays for a manifest only once, by what the box shows.
	rig.Eventually(t, "the box shows its source's price", time.Minute, func() bool { return readerOf(t, h.atBox.node).Number("UNSEENET-MINPOW", 0) == 8 })
	vault := h.atBox.newVault()
	group := h.atBox.client(vault, `return await s.create_group("alt.dear", "open", min_pow=6)`)
	h.replaceSource(h.source.Dir, priced(10))
	h.sourceHas(h.atBox.client(vault, `
		said = []
		s.say = lambda words, **_: said.append(words)
		for attempt in range(10):  # one in four is paid enough by chance
			posted = await s.post(`+group+`, "Dearer", f"attempt {attempt}")
			if "Node wants 16 bits of postage, computing again ..." in said:
				return posted
		raise AssertionError(said)`))

	h.source.Stop()
	h.atBox.client(vault, `
		s.manifest_data(`+group+`)["min_pow"] = 6  # it has noted the whole price there, and would add its surcharge again
		try:
			await s.post(`+group+`, "Cut off", "text")
			raise AssertionError("it was taken")
		except session.SessionError as refusal:
			assert "later: " in str(refusal) and "connection refused" in str(refusal), refusal
		subjects = {m.subject for m in await s.fetch_group(`+group+`)}
		assert subjects <= {"Dearer"} and await s.fetch_manifest(`+group+`), subjects`)
}

func TestPostingClientsChainReachesTheSource(t *testing.T) {
	const wantsRipening = "[node]\nmin_pow = 6\n"
	h := newHousehold(t, wantsRipening, wantsRipening)
	vault := h.atBox.newVault()
	// The vault believes that the network has its chain, and neither node does.
	group := h.atBox.client(vault, `
		ripe = json.loads(Path("../../appliance/internal/dock/testdata/ripe-key.json").read_text())
		s.data["identities"]["a"].update(seed=ripe["seed"])
		s.data["ripening"] = {ripe["key"]: {"segments": ripe["segments"], "published": 1 << 26}}
		return await s.create_group("alt.ripe", "open", min_pow=6)`)
	h.replaceSource("", wantsRipening) // now the box has chain and group, and the source has neither
	h.sourceHas(h.atBox.client(vault, `return await s.post(`+group+`, "Still here", "text")`))
}

func TestPartialBoxFetchesAProfileAndAFeedForTheClient(t *testing.T) {
	h := newHousehold(t, articletest.CheapNode, articletest.CheapNode+"key_bound = []\n")
	fingerprint := h.atTheSource.client(h.atBox.newVault(), `
		await s.publish_profile({"v": 1, "about": "far away"})
		await s.post(await s.start_personal_group("feed"), "Entry", "text")
		return s.identity().fingerprint`)
	h.atBox.client(h.atBox.newVault(), `
		assert (await s.fetch_manifest("profile@" + `+fingerprint+`)).raw["profile"]["about"] == "far away"
		assert await s.fetch_manifest("inbox@" + `+fingerprint+`) is None
		assert [m.subject for m in await s.fetch_group("feed@" + `+fingerprint+`)] == ["Entry"]`)
}

func TestDockThroughABoxGoesByTheNetwork(t *testing.T) {
	const config = articletest.CheapNode + anyPeer
	// The box pulls none of these groups, so it is as stale as a box can be.
	h := newHousehold(t, config, config+"key_bound = []\n")
	s := h.atBox
	phone, stick := s.newVault(), s.newVault()
	h.atTheSource.client(phone, fmt.Sprintf(`
		s.mark_in_use()
		date_manifests(days=-700)
		await s.publish_profile({"v": 1, "about": "old"})
		s.save()
		Path(%q).write_bytes(Path(vault).read_bytes())
		await s.publish_profile({"v": 1, "about": "edited on the phone"})
		s.add_contact(key(1), "From the phone")
		assert await s.sync_state() == "written"`, stick))
	s.dock(stick, "profile renewed, state renewed: in_step")
	const networkIsRight = `
		profile = await served("profile")
		assert (profile["serial"], profile["profile"]["about"]) == (3, "edited on the phone") and len(s.contacts()) == 1`
	h.atTheSource.client(stick, networkIsRight)

	h.source.Stop()
	s.dockFails(stick, rig.Box(t, "dock", stick, "--node", s.node), "may be out of date", "connection refused", "The vault was not changed")

	// The network has lost them, and the phone has an older copy than the box.
	h.replaceSource("", config)
	s.dock(phone, "profile restored, state restored: in_step")
	h.atTheSource.client(phone, networkIsRight)
}

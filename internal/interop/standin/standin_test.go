//go:build slow

package standin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

func expect(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func TestKeyFilesAtTheRealCostOpenOnBothSides(t *testing.T) {
	public := regexp.MustCompile(`(?m)^(?:group key  |gateway key|nostr key) (ed25519:[a-z2-7]{52}  \(|npub1\w+\n {10}[0-9a-f]{64}  \()`)
	ours := &operator{t: t, dir: t.TempDir(), node: rig.FreeAddr(t)}
	ours.configure("", "relay = 'ws://127.0.0.1:1'")
	said := ours.box("keys") + ours.box("nostr-key")
	if len(public.FindAllString(said, -1)) != 3 {
		t.Errorf("not in the reference's words:\n%s", said)
	}
	opened := rig.Run(t, ours.python("-c", `
import sys
from unseenet_gateway.core import keys
from unseenet_gateway.nostr.event import pubkey_of
print(keys.load(sys.argv[1], "for the gateway").key_text, keys.load(sys.argv[2], "för the group").key_text,
      pubkey_of(keys.load_secret(sys.argv[3], "for the gateway")).hex())`, ours.path("gateway.key"), ours.path("group.key"), ours.path("nostr.key")))
	if expect(t, said, strings.Fields(opened)...); len(strings.Fields(opened)) != 3 {
		t.Errorf("the reference read %s", opened)
	}
	ours.fails("never overwritten", "keys")
	ours.fails("never overwritten", "nostr-key")

	theirs := &operator{t: t, dir: t.TempDir(), node: rig.FreeAddr(t)}
	theirs.configure("", "relay = 'ws://127.0.0.1:1'\ngroups = ['tea']")
	said = theirs.reference("keys") + theirs.reference("nostr-key")
	made := regexp.MustCompile(`ed25519:\w+|npub1\w+`).FindAllString(said, -1)
	if len(public.FindAllString(said, -1)) != 3 {
		t.Fatalf("the reference said:\n%s", said)
	}
	theirs.fails("does not match the group key, which is "+made[0], "create-groups")
	pid, _ := theirs.run()
	expect(t, theirs.box("status"), made[1:]...)
	expect(t, theirs.box("exports")+theirs.box("set-aside")+theirs.box("set-aside", "--json"), "No export is", "Nothing is set aside", `"set_aside": []`)
	memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	if kiB, _ := strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(memory)[1])); kiB > 64<<10 && rig.Binary(t) == rig.PlainBinary(t) {
		t.Errorf("%d KiB are held after opening the keys", kiB)
	}
	theirs.fails("another gateway is running", "import-once")
}

func TestTheReferencesStateIsCarriedOver(t *testing.T) {
	node, r := rig.StartBox(t, rig.Node{Config: articletest.CheapNode}).Addr, relay.Start(t, relay.SDK)
	r.Group(t, "tea")
	o, joiner, author := newOperator(t, "a", node), newOperator(t, "b", node), articletest.Key("author")
	group, nostr := manifest.GroupID("nostr.tea", o.key("group").Public()), fmt.Sprintf("relay = %q\ndirection = 'both'\nstart = 'all'\n", r.URL)
	o.configure("export_delay_max = 0\nexport_per_hour = 1", nostr+"groups = ['tea']")
	joiner.configure("", nostr+fmt.Sprintf("groups = [{id = 'tea', group = %q}]", group))
	own := o.key("own")
	must(t, o.client().Post(articletest.Manifest(t, own, "inbox", time.Now(), `"type": "inbox"`).Raw))

	created := o.reference("create-groups")
	r.Say(t, "tea", "ann", "one")
	r.Say(t, "tea", "ann", "two")
	sent := o.submit(author, group, "sent by the reference")
	refused := o.submit(author, group, "over the reference's limit")
	joiner.box("import-once")
	o.reference("import-once")
	o.configure("export_delay_max = 86400", nostr+"groups = ['tea']")
	waited := o.submit(author, group, "due when the box takes over")
	o.submit(articletest.Key("another"), group, "due in three hours")
	o.reference("import-once")
	rig.Run(t, o.python("-c", `
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    assert db.execute("UPDATE cursor SET high = strftime('%s') + 10800 * (source != ?) WHERE source LIKE 'export-due:%'",
                      ["export-due:" + sys.argv[2]]).rowcount == 2`, o.path("state.sqlite"), waited.String()))
	state, err := os.ReadFile(o.path("state.sqlite"))
	must(t, err)
	before := o.reference("stats")
	expect(t, before, `"nostr": 2`)
	if got := o.box("stats"); counts(t, got) != counts(t, before) {
		t.Errorf("stats are %s, and were %s", got, before)
	}

	expect(t, o.box("exports", author.Public().String()), sent.String(), group)
	r.Say(t, "tea", "ann", "three")
	o.submit(author, group, "not due for long")
	o.box("import-once", "-v")
	o.box("import-once")
	expect(t, o.box("exports"), waited.String())
	expect(t, o.box("set-aside"), refused.String(), "before the gateway changed its software")
	s := o.status()
	if g := s.Groups[0]; g.Imported != 1 || g.Exported != 1 || g.Exports != 2 || len(s.Petitions) != 1 || s.Petitions[0].State != "pending" {
		t.Errorf("got %+v", s)
	}
	if messages := r.Find(t, nostrevent.Filter{Kinds: []int{9, 11}}); len(messages) != 5 {
		t.Errorf("the relay has %d messages", len(messages))
	}
	if questions, err := o.client().Group("inbox@" + own.Public().Fingerprint()); err != nil || questions.Count != 2 {
		t.Errorf("the operator's inbox should have its manifest and one question: %+v, %v", questions, err)
	}
	expect(t, o.box("stats"), `"nostr": 3`)
	expect(t, o.box("create-groups"), strings.Fields(created)[1])
	if after, err := os.ReadFile(o.path("state.sqlite")); err != nil || !bytes.Equal(after, state) {
		t.Errorf("the state file has changed: %v", err)
	}
}

func counts(t *testing.T, stats string) string {
	var s struct {
		Imported map[string]int
		Skipped  map[string]map[string]int
	}
	must(t, json.Unmarshal([]byte(stats), &s))
	return fmt.Sprintf("%#v", s)
}

func TestTheDeskWorksWhetherOrNotTheGatewayRuns(t *testing.T) {
	node, r := rig.StartBox(t, rig.Node{Config: articletest.CheapNode}).Addr, relay.Start(t, relay.SDK)
	for _, mode := range []string{"stopped", "running"} {
		t.Run(mode, func(t *testing.T) {
			r.Group(t, mode)
			r.Group(t, mode+"2")
			o, joiner, author := newOperator(t, mode, node), newOperator(t, "joins "+mode, node), articletest.Key("author")
			group, nostr := manifest.GroupID("nostr."+mode, o.key("group").Public()), fmt.Sprintf("relay = %q\ndirection = 'both'\n", r.URL)
			o.configure("export_delay_max = 0", nostr+fmt.Sprintf("groups = [%q]", mode))
			joiner.configure("", nostr+fmt.Sprintf("groups = [{id = %q, group = %q}]", mode, group))
			expect(t, o.box("create-groups"), "ok        "+group)
			stick := []string{"--group-key-file", t.TempDir() + "/group.key"}
			must(t, os.Rename(o.path("group.key"), stick[1]))
			signed := func(args ...string) string { return o.box(append(args, stick...)...) }
			said, sent := r.Say(t, mode, "ann", "hello"), o.submit(author, group, "hello back")
			o.box("import-once")
			if mode == "running" {
				o.run()
			}
			await := func(what string, holds func(status) bool) {
				rig.Eventually(t, what, patience, func() bool { return holds(o.status()) })
			}

			expect(t, joiner.box("create-groups"), "joined    "+group)
			joiner.box("import-once")
			await("the request", func(s status) bool { return len(s.Petitions) == 1 })
			id, other := o.status().Petitions[0].ID, joiner.key("gateway").Public()
			expect(t, o.box("requests"), id+" pending", other.String())
			o.box("refuse", id, "not", "yet")
			rig.Eventually(t, "the reason", patience, func() bool { return joiner.status().Groups[0].Refusal == "not yet" })
			o.fails("plug that in", "approve", id)
			signed("approve", id)
			signed("ban", mode, author.Public().String(), "spam")
			if g := o.status().Groups[0]; !slices.Contains(g.Gateways, other) || len(g.Banned) != 1 {
				t.Errorf("got %+v", g)
			}
			signed("unban", mode, author.Public().String())
			signed("remove-gateway", group, other.String())
			if g := o.status().Groups[0]; len(g.Gateways) != 1 || len(g.Banned) != 0 {
				t.Errorf("got %+v", g)
			}

			o.fails("no message", "retract", "nothing")
			o.fails("give their npub", "opt-out", "ann")
			o.box("retract", sent.String())
			o.box("opt-out", said.PubKey)
			await("the cancel", func(s status) bool { return s.Groups[0].Cancelled == 1 })
			rig.Eventually(t, "the retraction", patience, func() bool { return strings.Contains(o.box("exports"), "retracted") })

			o.configure("", nostr+fmt.Sprintf("groups = [%q, '%[1]s2']", mode))
			expect(t, signed("create-groups"), "duplicate "+group, "ok        nostr."+mode+"2@")
			heir := joiner.key("group").Public()
			o.fails("cannot be taken back", "hand-over", mode, heir.String())
			signed("hand-over", mode, heir.String(), "--yes")
			joiner.box("accept", group)
			await("the new owner", func(s status) bool { return s.Groups[0].Owner == heir })
		})
	}
}

func TestWhatCannotBeDoneIsAFailure(t *testing.T) {
	o := newOperator(t, "a", rig.FreeAddr(t))
	nostr := fmt.Sprintf("relay = 'ws://%s'\n", rig.FreeAddr(t))
	o.configure("", nostr+"groups = ['tea']")
	o.fails("node does not answer", "import-once")
	o.fails("node does not answer", "ripen")

	o.node = rig.StartBox(t, rig.Node{Config: articletest.CheapNode}).Addr
	o.configure("", nostr+"[matrix]\nhomeserver = 'http://"+rig.FreeAddr(t)+"'\nuser = '@gateway:example.org'")
	o.fails("matrix-login", "import-once")
	o.fails("nothing on nostr", "-n", "nostr", "import-once")

	must(t, os.WriteFile(o.path("state.sqlite"), bytes.Repeat([]byte("no database "), 100), 0o600))
	o.fails("move the file away", "import-once")
}

func TestAHiddenNodeOnThisHostIsRefused(t *testing.T) {
	// The box has no owner yet, so it starts no Tor.
	home := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Tor: true, Args: []string{"--http", rig.FreeAddr(t)}})
	o := newOperator(t, "a", home.Addr)
	o.configure("", "relay = 'ws://127.0.0.1:1'")
	for _, command := range []string{"run", "import-once", "create-groups"} {
		o.fails("is a hidden one", command)
	}
}

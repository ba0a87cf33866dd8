package interop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func sideOf(t *testing.T, p *rig.Process) side {
	s := side{&line{addr: p.Addr}, &line{addr: p.Addr, login: login("friend")}}
	t.Cleanup(s.reader.close)
	t.Cleanup(s.peer.close)
	return s
}

// takeOver stops a reference node and starts a box in its place. The import is not
// shown node.toml, and must lose nothing that the box keeps under it.
func takeOver(t *testing.T, old *rig.Process) {
	t.Helper()
	old.Stop()
	dir := filepath.Join(t.TempDir(), "box")
	rig.Run(t, rig.Box(t, "import", "--from", old.Dir, "--data", dir))
	rig.StartBox(t, rig.Node{Dir: dir, Addr: old.Addr, Config: old.Config})
}

// Two reference nodes are given the same past. One is then taken over, and must go on like the other.
func TestImportIsNotNoticed(t *testing.T) {
	t.Parallel()
	node := rig.Node{Config: articletest.CheapNode + "retention_days = 365\nsites = \"accept\"\n[blobs]\nenabled = true\n" +
		peerEntry("friend", `password = "secret"`)}
	old := rig.StartReference(t, node)
	d := &duel{
		t: t, now: article.Rounded(time.Now()), played: map[string]bool{}, apart: map[string]bool{},
		reference: sideOf(t, rig.StartReference(t, node)), box: sideOf(t, old),
	}
	var afterwards []func()
	for _, past := range []func(*duel) func(){pastPins, pastPages, pastWithdrawals, pastEpochs, pastFiles, pastGroups} {
		afterwards = append(afterwards, past(d))
	}
	spam, refused := d.group().manifest(""), idOf("unwanted")
	if got := d.box.post(spam); got.brief != taken {
		t.Fatal(got)
	}
	rig.Run(t, rig.Reference(t, "unseenet-node", "--data", old.Dir, "--drop-group", spam.group))
	rig.Run(t, rig.Reference(t, "unseenet-node", "--data", old.Dir, "--refuse-blob", refused))
	d.box.reader.close()
	d.box.peer.close()
	takeOver(t, old)

	for command, want := range map[string]string{"GROUP " + spam.group: "dropped by this node", "BLOBPOST " + refused + " 8": "445 refused"} {
		if got, err := d.box.reader.say(command + "\r\n"); !strings.Contains(got, want) {
			t.Errorf("%s: %q, %v", command, got, err)
		}
	}
	d.compareWhatIsServed()
	for _, cases := range afterwards {
		cases()
	}
	d.compareWhatIsServed()
}

func pastPins(d *duel) func() {
	g, old := d.group().carried(staff), d.dated(-400*day)
	first, coming, unpinned := g.article(alice, old), g.article(alice, old), g.article(alice, old)
	pin := d.given(g.pin(moderator, first, old))
	d.given(first)
	edit := d.given(g.article(alice, old, replacing(first)))
	d.given(g.pin(owner, coming))
	d.given(g.control(owner, "unpin "+unpinned.id, replacing(d.given(g.pin(owner, unpinned)))))
	return func() {
		d.served("an old pin", true, pin)
		d.served("the old edit that it keeps", true, edit)
		d.post("an old post whose pin came before", taken, coming)
		d.post("an old post that was unpinned", badDate, unpinned)
		d.post("another old edit of the pinned post", taken, g.article(alice, old, replacing(edit, first)))
	}
}

func pastPages(d *duel) func() {
	g := d.group().carried(`"type":"channel","view":"pages"`)
	before := g.article(owner, "Page: index", d.dated(-500*day))
	current := d.given(g.article(owner, "Page: index", d.dated(-400*day), replacing(before)))
	d.given(before)
	return func() {
		d.state("the state has the pages", g, g.manifest(`"type":"channel","view":"pages"`), current, before)
		d.post("a version under another path", forbidden, g.article(owner, "Page: help", replacing(current)))
		d.post("a new page", taken, g.article(owner, "Page: help"))
	}
}

func pastWithdrawals(d *duel) func() {
	g := d.group().carried(staff)
	cancelled, teased, edited := g.article(alice), g.article(alice), g.article(alice)
	d.given(g.cancel(alice, cancelled))
	d.given(g.cancel(bob, teased))
	edit := d.given(g.article(alice, replacing(edited)))
	gone := d.given(g.article(alice))
	d.given(g.cancel(moderator, gone))
	return func() {
		d.post("a post that its author cancelled early", forbidden, cancelled)
		d.post("a post that a stranger cancelled early", taken, teased)
		d.post("a post whose edit came first", forbidden, edited)
		d.post("a cancelled post again", "441 duplicate", gone)
		d.post("a stranger's edit", forbidden, g.article(bob, replacing(edit)))
		d.post("the author's edit", taken, g.article(alice, replacing(edit, edited)))
	}
}

func pastEpochs(d *duel) func() {
	open, shut := d.group().carried(`"type":"closed"`), d.group().carried(`"type":"closed"`)
	for epoch := 1; epoch <= 3; epoch++ {
		d.given(open.keys(owner, "key-update", epoch, ""))
		d.given(shut.keys(owner, "key-update", epoch, `,"closes_previous":true`))
	}
	return func() {
		for epoch, want := range []string{forbidden, taken, taken, forbidden} {
			d.post(fmt.Sprint("epoch ", epoch+1, " of 3"), want, open.secret(alice, epoch+1))
		}
		d.post("an epoch that was closed", forbidden, shut.secret(alice, 2))
		d.post("the epoch that closed it", taken, shut.secret(alice, 3))
	}
}

func pastFiles(d *duel) func() {
	const file = "One line.\n"
	g := d.group().carried(`"attachments":{"max_size":1000}`)
	d.play("a file", "245", func(s side) answer {
		return s.reader.hand(fmt.Sprint("BLOBPOST ", idOf(file), " ", len(file)), file)
	})
	post := d.given(g.article(alice, attaching(file)...))
	return func() {
		d.ask("the file", "226", "BLOB "+idOf(file))
		d.given(g.cancel(alice, post))
		d.ask("the file of a cancelled post", "430", "BLOB "+idOf(file))
	}
}

func pastGroups(d *duel) func() {
	removed, long := d.group().carried(), d.group().carried(`"retention_days":365`)
	d.given(removed.article(alice))
	d.given(removed.control(owner, "rmgroup"))
	aged := d.given(long.article(alice, d.dated(-200*day)))
	d.given(long.cancel(alice, d.given(long.article(alice))))
	return func() {
		d.post("a removed group's manifest", "441 group: removed by its owner", removed.manifest(`"serial":2`))
		d.served("a post older than the default retention", true, aged)
		d.post("the next number", taken, long.article(alice))
	}
}

func TestImportDeliversWhatWasWaiting(t *testing.T) {
	t.Parallel()
	peer := rig.Node{Addr: rig.FreeAddr(t), Config: articletest.CheapNode + "require_peer_auth = false\n"}
	old := rig.StartReference(t, rig.Node{Config: articletest.CheapNode +
		fmt.Sprintf("[[peer]]\nname = \"away\"\naddress = %q\npull = \"\"\n", peer.Addr)})
	d := &duel{t: t, now: article.Rounded(time.Now())}
	g := d.group() // of low latency, so that nothing waits its random minute
	waiting := []specimen{g.manifest(`"low_latency":true`), g.article(alice), g.article(bob)}
	poster := sideOf(t, old)
	for _, a := range waiting {
		if got := poster.post(a); got.brief != taken {
			t.Fatal(got)
		}
	}
	poster.reader.close()
	takeOver(t, old)
	reader := sideOf(t, rig.StartReference(t, peer)).reader
	for _, a := range waiting {
		rig.Eventually(t, "the peer has "+a.id, 2*time.Minute, func() bool { return reader.ask("STAT "+a.id).brief == "223 0" })
	}
}

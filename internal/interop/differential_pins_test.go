package interop

import (
	"fmt"
	"strings"

	"unseenet-box/internal/keys"
)

func (g group) pin(by keys.Private, target specimen, changes ...string) specimen {
	return g.control(by, "pin "+target.id, changes...)
}

// UN-RFC 0033.
func pinCases(d *duel) {
	g := d.group().carried(staff)
	target, another := d.given(g.article(alice)), d.given(g.article(alice))
	d.post("by a poster", forbidden, g.pin(poster, target))
	d.post("by the post's author", forbidden, g.pin(alice, target))
	d.post("an unpin by a stranger", forbidden, g.control(bob, "unpin "+target.id))
	pin := d.post("by the owner", taken, g.pin(owner, target))
	d.state("the state has the pin and its post", g, d.offered[0], pin, target)
	d.post("by a moderator", taken, g.pin(moderator, another))
	d.post("a note of 256", taken, g.pin(owner, another, "= "+strings.Repeat("å", 256)+"\n\n"))
	d.post("a note of 257", badSyntax, g.pin(owner, another, "="+strings.Repeat("n", 257)))
	d.post("a note of 256 in many lines", taken, g.pin(owner, another, "="+strings.Repeat("n\n", 127)+"nn"))
	d.post("of nothing", badSyntax, g.control(owner, "pin"))
	d.post("of what is no ID", badSyntax, g.control(alice, "pin that"))
	d.post("of a foreign ID", taken, g.control(owner, "pin <1@example.org>"))
	d.post("of a pin", forbidden, g.pin(owner, pin))
	d.post("of another group's post", forbidden, d.group().carried().pin(owner, target))
	d.post("an unpin of what was never pinned", taken, g.control(owner, "unpin "+absentID))
	d.post("replacing another post's pin", forbidden, g.pin(owner, another, replacing(pin)))
	d.post("replacing a post", taken, g.pin(owner, another, replacing(target)))
	d.post("with a bad Supersedes", badSyntax, g.pin(owner, target, "Supersedes: that"))
	d.post("an unpin by a moderator", taken, g.control(moderator, "unpin "+target.id, replacing(pin)))
	d.served("the pin that was replaced", true, pin)
	d.post("a cancel of a pin", forbidden, g.cancel(owner, pin))
	d.post("in an inbox", forbidden, d.group().carried(`"type":"inbox"`).pin(owner, g.article(alice)))
	closed := d.group().carried(`"type":"closed"`)
	d.post("in a closed group", taken, closed.pin(owner, g.article(alice)))
	d.post("in a closed group, with a note", badSyntax, closed.pin(owner, g.article(alice), "=Look"))
	d.eachManifest([]row{{"max_pins 25", taken, `"max_pins":25`}, {"max_pins 26", badSyntax, `"max_pins":26`}})

	// What is pinned is taken at any age (UN-RFC 0017 section 2.1).
	old := d.dated(-200 * day)
	g = d.group().carried(staff, `"max_pins":2`)
	aged := g.article(alice, old)
	d.post("an old post without a pin", badDate, aged)
	d.post("an old pin by a stranger", badDate, g.pin(alice, aged, old))
	oldPin := d.post("an old pin", taken, g.pin(moderator, aged, old))
	d.post("the old post that it names", taken, aged)
	edit := d.ihave("an old edit of that post", "235", g.article(alice, old, replacing(aged)))
	d.state("the state has the edit", g, g.manifest(staff+`,"max_pins":2`), oldPin, edit)
	d.post("an old unpin", badDate, g.control(owner, "unpin "+absentID, old))
	pushedOut, kept := g.article(alice, old), g.article(alice, old)
	d.given(g.pin(owner, pushedOut, d.dated(-3*day)))
	d.given(g.pin(moderator, kept, d.dated(-2*day)))
	d.given(g.pin(owner, g.article(alice), d.dated(-day)))
	d.post("an old pin beyond max_pins", badDate, g.pin(owner, g.article(alice), old))
	d.post("an old post whose pin is beyond max_pins", badDate, pushedOut)
	d.given(g.manifest(`"serial":2,"max_pins":2`))
	d.served("an old pin that is no longer in force", true, oldPin)
	d.post("an old post pinned by a former moderator", badDate, kept)
	d.post("an old post whose pin moved up", taken, pushedOut)
	g = d.group().carried()
	unpinned := g.article(alice, old)
	d.given(g.control(owner, "unpin "+unpinned.id, d.dated(-2*day), replacing(d.given(g.pin(owner, unpinned)))))
	d.post("an old post that was unpinned", badDate, unpinned)
	cancelled := g.article(alice, old)
	d.given(g.pin(owner, cancelled))
	d.given(g.cancel(alice, cancelled))
	d.post("an old post, pinned and cancelled", badDate, cancelled)
	d.apart[g.id] = !d.play("whether that post is still wanted", "238", func(s side) answer { return s.peer.ask("CHECK " + cancelled.id) })
	d.post("an old pin where max_pins is 0", badDate, d.group().carried(`"max_pins":0`).pin(owner, aged, old))

	// Pinned posts hold 8 MiB of files at most (UN-RFC 0017 section 2.2).
	g = d.group().carried(`"attachments":{"max_size":4194304}`)
	for i, want := range []string{taken, taken, forbidden} {
		heavy := d.given(d.paying(18, g.article(alice, claiming(fmt.Sprint(i), 4<<20)...)))
		d.post(fmt.Sprintf("%d MiB of pinned files", 4*(i+1)), want, g.pin(owner, heavy))
	}
}

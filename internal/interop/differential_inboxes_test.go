package interop

// UN-RFC 0009 section 2.
func inboxCases(d *duel) {
	const inbox = `"type":"inbox"`
	g := d.groupOf(owner, "inbox")
	d.post("before the inbox is here", notCarried, g.encrypted(alice, "sealedbox"))
	d.ihave("before the inbox is here, from a peer", "436", g.encrypted(alice, "sealedbox"))
	g.carried(inbox, ban(bob), `"kinds":["chat"]`)
	d.each(func(scheme string) specimen { return g.encrypted(alice, scheme) }, []row{
		{"sealedbox", taken, "sealedbox"},
		{"sealedbox2", taken, "sealedbox2"},
		{"sealedbox3", forbidden, "sealedbox3"},
		{"the scheme in capitals", forbidden, "SealedBox"},
		{"the scheme with a parameter", forbidden, "sealedbox; v=1"},
		{"a closed group's scheme", forbidden, "xchacha20poly1305; epoch=1"},
		{"an empty scheme", forbidden, ""},
	})
	d.post("a team box where there are no readers", forbidden, d.keyBound("inbox").carried(inbox).encrypted(alice, "teambox"))
	d.post("in the clear, from the owner", forbidden, g.article(owner))
	d.post("a body that is not base64", taken, g.encrypted(alice, "sealedbox", "=Hello!"))
	d.post("from a banned key", taken, g.encrypted(bob, "sealedbox"))
	letter := d.ihave("from a peer", "235", g.encrypted(alice, "sealedbox", "References: "+absentID))
	d.post("an edit", forbidden, g.encrypted(alice, "sealedbox", replacing(letter)))
	d.post("a malformed edit", badSyntax, g.encrypted(alice, "sealedbox", "Supersedes: that"))
	d.post("a page", forbidden, g.encrypted(owner, "sealedbox", "Page: index"))
	d.post("a stranger's cancel", forbidden, g.cancel(bob, letter))
	d.post("the owner's cancel", taken, g.cancel(owner, letter))
	d.post("the sender's cancel", taken, g.cancel(alice, d.given(g.encrypted(alice, "sealedbox2"))))
	d.post("older than the window", badDate, g.encrypted(alice, "sealedbox", d.dated(-91*day)))
	d.post("in an inbox of another name", taken, d.group().carried(inbox).encrypted(alice, "sealedbox"))
	open := d.keyBound("inbox")
	d.post("an inbox of type open", taken, open.manifest(""))
	d.post("in the clear, in that", taken, open.article(alice))
	d.post("sealed, in that", forbidden, open.encrypted(alice, "sealedbox"))
}

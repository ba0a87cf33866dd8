package interop

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

// These cases show what 0.5.0 does with forms that came after it. Each has a group of
// its own where the two part, so that the rest is still compared afterwards.

// UN-RFC 0030 sections 3.1 to 3.3 and 4.2.
func threadCases(d *duel) {
	thread := func(changes ...string) (group, specimen) {
		g := d.group().carried(`"reactions":"any"`)
		return g, d.given(g.article(alice, changes...))
	}
	g, root := thread()
	closing := d.post("a close", badSyntax, g.control(alice, "comments-close "+root.id))
	d.post("a reply after a close", taken, g.article(bob, replyTo(root)))
	d.post("a reaction after a close", taken, g.reaction(bob, "👍", root))
	d.post("an open", badSyntax, g.control(alice, "comments-open "+root.id, replacing(closing)))
	d.post("a reply after an open", taken, g.article(bob, replyTo(root)))
	d.post("a stranger's close", badSyntax, g.control(bob, "comments-close "+root.id))
	d.post("a close ahead of its thread", badSyntax, g.control(owner, "comments-close "+absentID))
	d.ihave("a close from a peer", "437", g.control(owner, "comments-close "+root.id))
	g, root = thread("Comment-Days: 1")
	d.post("a reply within the thread's deadline", taken, g.article(bob, replyTo(root)))
	d.post("an edit with a shorter deadline", taken, g.article(alice, replacing(root), "Comment-Days: 0"))
	g, root = thread("Comment-Days: 1", d.dated(-2*day))
	d.post("a reply past the thread's deadline", taken, g.article(bob, replyTo(root)))
	d.post("an edit with a longer deadline", taken, g.article(alice, replacing(root), "Comment-Days: 2"))
	d.post("Comment-Days that is no number", taken, g.article(alice, "Comment-Days: soon"))
	d.eachManifest([]row{
		{"comment_days in an open group", badSyntax, `"comment_days":7`},
		{"comment_days in an inbox", badSyntax, `"type":"inbox","comment_days":7`},
		{"comment_days in a local channel", taken, `"type":"channel","local":true,"comment_days":7`},
	})
}

// UN-RFC 0035 sections 3 and 10.
func bookCases(d *duel) {
	const book = `"type":"channel","view":"pages","comments":"open"`
	d.eachManifest([]row{
		{"history and edit", taken, book + `,"history":4,"edit":"wiki","wiki_ripe":0`},
		{"a history of 5", taken, book + `,"history":5`},
		{"a wiki without comments", taken, `"type":"channel","view":"pages","edit":"wiki"`},
	})
	g := d.group().carried(book)
	base := d.given(g.article(owner, "Page: faq"))
	d.post("a proposal", taken, g.article(alice, replyTo(base), "Page-Proposal: faq"))
	d.post("a proposal for another path", taken, g.article(alice, replyTo(base), "Page-Proposal: index"))

	g = d.group().carried(book, `"history":2`)
	first, second := g.article(owner, "Page: a", d.dated(-200*day)), g.article(owner, "Page: a", d.dated(-100*day))
	d.given(g.article(owner, "Page: a", replacing(second, first)))
	d.post("an old previous version", taken, second)
	d.post("an old version within history", badDate, first)

	key, chain := d.ripeKey()
	d.given(d.groupOf(key, "ripe").manifest(fmt.Sprintf(`"ripening":%s`, chain.Value().Canonical())))
	g = d.group().carried(book, `"edit":"wiki","wiki_ripe":0`)
	d.post("a ripe key's page in a wiki", forbidden, g.article(key, "Page: a", "Key-Ripening: "+chain.End().String()))
	d.post("an unripe key's page in a wiki", forbidden, g.article(alice, "Page: a"))
}

// UN-RFC 0060 sections 4, 7.2 and 12.
func shareCases(d *duel) {
	const feed = `"view":"feed"`
	target := d.given(d.group().carried().article(alice))
	sharing := func(members string, of specimen, changes ...string) specimen {
		return d.group().carried(members).article(bob, append([]string{"Share-Of: " + of.id, "Share-Group: " + of.group}, changes...)...)
	}
	plain := []string{"Message-Kind: share", "Subject:", "=unseenet:" + target.group + "?m=" + strings.Trim(target.id, "<>")}
	d.post("a plain share", taken, sharing(feed, target, plain...))
	d.post("a share with a comment", taken, sharing("", target))
	d.post("a plain share into a discussion", taken, sharing("", target, plain...))
	d.post("a share into a chat", taken, sharing(`"view":"chat"`, target))
	d.post("a share without its group", taken, sharing("", target, "-Share-Group"))
	d.post("a plain share where only chat lines are taken", forbidden, sharing(feed+`,"kinds":["chat"]`, target, plain...))
	d.post("a share into a fourth group", taken, sharing("", target))
	d.post("a share of a private post", taken, sharing("", d.given(d.keyBound("inbox").carried(`"type":"inbox"`).encrypted(alice, "sealedbox"))))
	d.post("share_into that is no boolean", taken, d.group().manifest(`"share_into":"no"`))
}

func newerNode() string {
	return articletest.CheapNode + fmt.Sprintf("emoji = \"accept\"\n[blobs]\nenabled = true\nrefusal_keys = [\"%s\"]\n", bob.Public())
}

// UN-RFCs 0045, 0047, 0048 section 9, 0052, 0053 and 0056, and what a node says of them.
func newerCases(d *duel) {
	team := fmt.Sprintf(`"type":"inbox","readers":["%s"]`, bob.Public())
	d.post("a team box", forbidden, d.keyBound("inbox").carried(team).encrypted(alice, "teambox", "="+keys.B64(make([]byte, 1400))))
	d.post("a short team box", forbidden, d.keyBound("inbox").carried(team).encrypted(alice, "teambox"))
	d.post("a sealed box in a team inbox", taken, d.keyBound("inbox").carried(team).encrypted(alice, "sealedbox"))

	g := d.group().carried(staff, `"view":"feed","gateway":{"network":"matrix"}`)
	post := d.given(g.article(alice))
	imported := func(from string) specimen {
		return g.reaction(moderator, "👍", post, "Origin-Network: matrix", "Origin-From: "+from)
	}
	d.given(imported("@a:example.org"))
	d.post("a gateway's second reaction for one author", forbidden, imported("@a:example.org"))
	d.post("a gateway's reaction for another author", forbidden, imported("@b:example.org"))
	d.post("a group's emoji as a reaction", badSyntax, g.reaction(bob, ":marsvin:", post))

	d.each(func(header string) specimen { return d.group().carried().article(alice, several(header)...) }, []row{
		{"tags and a language", taken, "Tags: politics, økonomi|Content-Language: en, da"},
		{"a tag in capitals", taken, "Tags: Linux"},
		{"a language with a region", taken, "Content-Language: en-GB"},
	})
	d.eachManifest([]row{
		{"a group's tags and issuers", taken, fmt.Sprintf(`"tags":["a"],"languages":["da"],"report_issuers":["%s"],"labellers":["%[1]s"]`, bob.Public())},
		{"a group's tags as a text", taken, `"tags":"politics"`},
		{"an issuer that is no key", taken, `"report_issuers":["nobody"]`},
		{"a labeller that is no key", taken, `"labellers":["nobody"]`},
		{"the owner as a reader", taken, fmt.Sprintf(`"type":"inbox","readers":["%s"]`, owner.Public())},
		{"emoji in an ordinary group", taken, `"emoji":{}`},
	})
	const emoji = `"type":"channel","view":"data","emoji":{"marsvin":{"v":1,"type":"image/png","px":32,"data":"iVBORw0KGgo"}}`
	d.post("an emoji group", taken, d.groupOf(owner, "test.a.emoji").manifest(emoji))
	d.post("an ordinary group named as one", taken, d.groupOf(owner, "test.b.emoji").manifest(""))
	d.post("reports that is no channel", taken, d.keyBound("reports").manifest(""))

	// The reference lists reports@ among the ordinary groups, so this one is removed again.
	reports := d.keyBound("reports").carried(`"type":"channel"`)
	d.post("a report", taken, reports.article(reports.owner, "Content-Type: application/json",
		fmt.Sprintf(`={"posts":[{"group":%q,"id":%q,"reason":"spam"}],"v":1}`, post.group, post.id)))
	d.served("the post that it names", true, post)
	d.play("XUN-MARKS", "500", func(s side) answer {
		return plainly(s.reader.hear("XUN-MARKS\r\n" + block("channel "+reports.id+"\r\npost "+post.id))[0][:3])
	})
	d.ask("LIST of reports", "215: reports", "LIST ACTIVE "+reports.id)
	d.given(reports.control(reports.owner, "rmgroup"))

	d.play("capabilities", "none", func(s side) answer {
		return inOneLine(slices.DeleteFunc(s.reader.hear("CAPABILITIES"), func(line string) bool { return !isNewerCapability(line) }))
	})
	d.play("fields of the node information", "none", func(s side) answer {
		info, _ := canon.ParseCanonical(append(s.reader.hear("LIST UNSEENET-NODEINFO"), "")[1])
		_, newer := splitInformation(info)
		return inOneLine(newer)
	})
}

func inOneLine(words []string) answer {
	if len(words) == 0 {
		return plainly("none")
	}
	return plainly(strings.Join(slices.Sorted(slices.Values(words)), ", "))
}

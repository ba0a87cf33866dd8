package interop

import (
	"time"
)

// UN-RFC 0030.
func commentCases(d *duel) {
	const channel = `"type":"channel","comments":"open"`
	g := d.group().carried(channel, staff, ban(bob))
	root := d.given(g.article(poster))
	comment := d.post("a comment", taken, g.article(alice, replyTo(root)))
	d.post("on a comment", taken, g.article(alice, replyTo(root, comment)))
	d.post("on a comment that is not here", taken, g.article(alice, replyTo(root)+" "+absentID))
	d.post("a new thread", forbidden, g.article(alice))
	d.post("with empty References", forbidden, g.article(alice, "References:"))
	d.post("with a comment as the start", forbidden, g.article(alice, replyTo(comment)))
	d.post("on the manifest", forbidden, g.article(alice, replyTo(d.offered[0])))
	d.post("on another group's post", forbidden, g.article(alice, replyTo(d.given(d.group().carried().article(owner)))))
	d.post("by a banned key", forbidden, g.article(bob, replyTo(root)))
	d.post("a chat line", taken, g.article(alice, replyTo(root), "Message-Kind: chat"))
	d.post("an edit of a comment", taken, g.article(alice, replyTo(root), replacing(comment)))
	d.post("a poster's reply to what is not here", taken, g.article(poster, "References: "+absentID))
	d.post("on what is no ID", later, g.article(alice, "References: that"))
	edit := d.given(g.article(poster, replacing(root)))
	d.post("on a replaced start", taken, g.article(alice, replyTo(root)))
	last := d.given(g.article(poster, replacing(edit)))
	d.post("on a start replaced twice", taken, g.article(alice, replyTo(root)))
	d.given(g.cancel(poster, last))
	d.post("on a cancelled start", forbidden, g.article(alice, replyTo(last)))
	d.post("on a start whose edit was cancelled", forbidden, g.article(alice, replyTo(root)))

	coming := g.article(owner)
	early := d.post("ahead of its thread", later, g.article(alice, replyTo(coming)))
	d.post("ahead of its thread again", later, early)
	pushed := d.ihave("ahead, by IHAVE", "436", g.article(alice, replyTo(coming)))
	streamed := d.offer("ahead, by TAKETHIS", "431", g.article(alice, replyTo(coming)), side.takethis)
	withdrawn := d.post("ahead, to be cancelled", later, g.article(alice, replyTo(coming)))
	d.given(g.cancel(alice, withdrawn))
	d.given(coming)
	d.served("held until its thread came", true, early)
	d.served("held from IHAVE", true, pushed)
	d.served("held from TAKETHIS", true, streamed)
	d.served("held, but cancelled meanwhile", false, withdrawn)
	d.post("sent again as told", "441 duplicate", early)
	unseen := g.article(owner)
	d.given(g.article(owner, replacing(unseen)))
	d.post("on a start known only by its edit", taken, g.article(alice, replyTo(unseen)))

	g = d.group().carried(channel, `"comment_days":2`)
	root = d.given(g.article(owner, d.dated(-5*day)))
	d.post("in the last second", taken, g.article(alice, replyTo(root), d.dated(-3*day)))
	d.post("a second late", forbidden, g.article(alice, replyTo(root), d.dated(-3*day+time.Second)))
	d.post("dated before the thread", taken, g.article(alice, replyTo(root), d.dated(-9*day)))
	d.post("late, by the owner", taken, g.article(owner, replyTo(root)))
	edit = d.given(g.article(owner, replacing(root)))
	d.post("an edit does not open a thread again", forbidden, g.article(alice, replyTo(edit)))
	d.post("nor does a second", forbidden, g.article(alice, replyTo(d.given(g.article(owner, replacing(edit))))))
	endless := d.group().carried(channel, `"comment_days":4000000`)
	d.post("where comments stay open past the year 9999", hangsUp, endless.article(alice, replyTo(d.given(endless.article(owner)))))
	shut := d.group().carried(`"type":"channel","comments":"none"`)
	root = d.given(shut.article(owner))
	d.post("where comments are off", forbidden, shut.article(alice, replyTo(root)))

	d.post("comments-close", badSyntax, d.group().carried(channel).control(owner, "comments-close "+absentID))
	d.post("comments-open", badSyntax, d.group().carried(channel).control(owner, "comments-open "+absentID))
	d.eachManifest([]row{
		{"comments in an open group", badSyntax, `"comments":"open"`},
		{"comment_days in an open group", badSyntax, `"comment_days":7`},
	})
}

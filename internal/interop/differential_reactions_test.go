package interop

import (
	"slices"
	"strings"

	"unseenet-box/internal/keys"
)

func (g group) reaction(by keys.Private, emoji string, to specimen, changes ...string) specimen {
	return g.article(by, slices.Concat([]string{"Message-Kind: reaction", "Subject:", "Reaction: " + emoji, "=" + emoji, replyTo(to)}, changes)...)
}

// UN-RFC 0048.
func reactionCases(d *duel) {
	const anything, thumb = `"reactions":"any"`, "👍"
	g := d.group().carried(anything, ban(bob), `"attachments":{"max_size":100}`)
	post := func() specimen { return d.given(g.article(owner)) }
	d.each(func(emoji string) specimen {
		g := d.group().carried(anything)
		return g.reaction(alice, emoji, d.given(g.article(owner)))
	}, []row{
		{"a thumb", taken, thumb},
		{"a heart with its selector", taken, "❤\ufe0f"},
		{"a heart without", taken, "❤"},
		{"a skin tone", taken, "👍🏽"},
		{"a skin tone on a pizza", taken, "🍕🏽"},
		{"a family", taken, "👨\u200d👩\u200d👧"},
		{"a flag", taken, "🇩🇰"},
		{"a keycap", taken, "1\ufe0f\u20e3"},
		{"a harp, of Unicode 16", badSyntax, "\U0001fa89"},
		{"two skin tones", badSyntax, "👍🏽🏽"},
		{"a skin tone alone", badSyntax, "🏽"},
		{"half a flag", badSyntax, "🇩"},
		{"two emoji", badSyntax, thumb + thumb},
		{"a short code", badSyntax, ":+1:"},
		{"a digit with a selector", badSyntax, "1\ufe0f"},
		{"no emoji", badSyntax, ""},
	})
	d.each(func(changes string) specimen { return g.reaction(alice, thumb, post(), several(changes)...) }, []row{
		{"the kind in capitals", taken, "Message-Kind: REACTION"},
		{"a subject", badSyntax, "Subject: Yes"},
		{"no References", badSyntax, "-References"},
		{"another body", badSyntax, "=👎"},
		{"a body with spaces and a selector", taken, "= 👍\ufe0f\n\n"},
		{"Markdown", badSyntax, "Content-Type: text/markdown"},
		{"a charset", taken, "Content-Type: Text/Plain; charset=utf-8"},
		{"a file", badSyntax, strings.Join(attaching("x\n"), "|")},
		{"a thread's unknown start", later, "References: " + absentID},
		{"a target that is no ID", later, "References: that"},
	})

	target := post()
	d.post("by a banned key", forbidden, g.reaction(bob, thumb, target))
	first := d.given(g.reaction(alice, thumb, target))
	d.post("a second from one key", forbidden, g.reaction(alice, "👎", target))
	d.post("a second from the key in capitals", taken,
		g.reaction(alice, "👎", target, inCapitals(alice)))
	d.post("one from another key", taken, g.reaction(poster, thumb, target))
	changed := d.post("a change of mind", taken, g.reaction(alice, "👎", target, replacing(first)))
	d.post("a change of the replaced one", forbidden, g.reaction(alice, "😂", target, replacing(first)))
	d.post("a change into a post", forbidden, g.article(alice, replyTo(target), replacing(changed)))
	d.post("to a reaction", forbidden, g.reaction(owner, thumb, changed))
	d.post("taken back", taken, g.cancel(alice, changed))
	d.post("anew after taking it back", taken, g.reaction(alice, thumb, target))
	d.post("to a manifest", forbidden, g.reaction(alice, thumb, d.offered[0]))
	d.post("to a post in another group", forbidden, g.reaction(alice, thumb, d.given(d.group().carried().article(owner))))
	edit := d.given(g.article(owner, replacing(target)))
	d.post("to a replaced version", taken, g.reaction(moderator, thumb, target))
	d.post("to the edit as well", taken, g.reaction(alice, thumb, edit))
	cancelled := post()
	d.given(g.cancel(owner, cancelled))
	d.post("to a cancelled post", forbidden, g.reaction(owner, thumb, cancelled))
	orphaned := d.group().carried(anything)
	gone := d.given(orphaned.article(owner))
	orphan := d.given(orphaned.reaction(alice, thumb, gone))
	d.given(orphaned.cancel(owner, gone))
	d.served("a reaction whose post is gone", true, orphan)
	coming := g.article(owner)
	early := d.post("ahead of its post", later, g.reaction(alice, thumb, coming))
	pushed := d.ihave("ahead of its post, from a peer", "436", g.reaction(poster, thumb, coming))
	d.given(coming)
	d.served("held until the post came", true, early)
	d.served("a peer's too", true, pushed)

	for _, set := range []struct{ name, want, members, emoji string }{
		{"a group that says nothing", forbidden, `"view":"threads"`, thumb},
		{"a chat's default", taken, `"view":"chat"`, "❤"},
		{"a feed's default", taken, `"view":"feed"`, "😢"},
		{"outside the default", forbidden, `"view":"chat"`, "🍕"},
		{"a skin tone on the default", forbidden, `"view":"chat"`, "👍🏽"},
		{"an empty list", forbidden, `"view":"chat","reactions":[]`, thumb},
		{"in the list", taken, `"reactions":["❤"]`, "❤\ufe0f"},
		{"outside the list", forbidden, `"reactions":["❤"]`, thumb},
		{"in a channel without comments", taken, `"type":"channel",` + anything, thumb},
		{"in a moderated group", taken, `"type":"moderated",` + anything, thumb},
		{"where only posts are taken", taken, `"kinds":["post"],` + anything, thumb},
		{"after comments have closed", forbidden, `"type":"channel","comment_days":1,` + anything, thumb},
	} {
		g := d.group().carried(set.members)
		d.post(set.name, set.want, g.reaction(alice, set.emoji, d.given(g.article(owner, d.dated(-2*day)))))
	}
	const twelve = `"😀","😁","😂","😃","😄","😅","😆","😇","😈","😉","😊","😋"`
	d.eachManifest([]row{
		{"a list of 12", taken, `"reactions":[` + twelve + `]`},
		{"a list of 13", badSyntax, `"reactions":[` + twelve + `,"😌"]`},
		{"a list with one twice", badSyntax, "\"reactions\":[\"❤\",\"❤\ufe0f\"]"},
		{"a list in a data group", badSyntax, `"view":"data","reactions":[]`},
		{"a bad list in an inbox", taken, `"type":"inbox","reactions":7,"kinds":7`},
	})
}

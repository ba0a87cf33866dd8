package interop

import (
	"fmt"
	"strings"
)

func manyIDs(n int) string {
	var ids strings.Builder
	for i := range n {
		fmt.Fprintf(&ids, " <%d@example>", i)
	}
	return ids.String()
}

// UN-RFC 0042.
func editCases(d *duel) {
	g, other := d.group().carried(staff), d.group().carried()
	first := d.given(g.article(alice))
	d.post("by a stranger", forbidden, g.article(bob, replacing(first)))
	d.post("by the group's owner", forbidden, g.article(owner, replacing(first)))
	loud := d.group().carried()
	d.post("by the author's key in capitals", forbidden, loud.article(alice, replacing(d.given(loud.article(alice))), inCapitals(alice)))
	d.post("from another group", forbidden, other.article(alice, replacing(first)))
	d.post("into a chat line", forbidden, g.article(alice, replacing(first), "Message-Kind: chat"))
	d.post("into a reply", forbidden, g.article(alice, replacing(first), "References: "+absentID))
	d.served("refused edits leave the post", true, first)
	second := d.post("by the author", taken, g.article(alice, replacing(first), "Subject: Better"))
	d.served("the version that was replaced", false, first)
	d.post("the replaced version again", "441 duplicate", first)
	third := d.post("of an edit", taken, g.article(alice, replacing(second, first)))
	d.post("a rival of the same version", taken, g.article(alice, replacing(second, first)))
	d.served("both rivals stay", true, third)
	d.post("by a stranger, of what is gone", taken, g.article(bob, replacing(first)))
	d.post("a cancel of the replaced version", taken, g.cancel(alice, second))
	d.served("that cancel leaves the edit", true, third)
	d.post("a cancel of the edit", taken, g.cancel(alice, third))
	d.post("of a cancelled post", taken, g.article(alice, replacing(third)))

	root := d.given(g.article(bob))
	reply := d.given(g.article(alice, replyTo(root, first)))
	d.post("of a reply, out of its thread", forbidden, g.article(alice, replacing(reply)))
	d.post("of a reply, spaced otherwise", taken, g.article(alice, replacing(reply), "References: "+root.id+"\t "+first.id))
	one, two := d.given(g.article(alice)), d.given(g.article(alice))
	d.post("of one's own and another's", forbidden, g.article(alice, replacing(one, root)))
	d.post("of two posts, dated before them", taken, g.article(alice, replacing(one, two), d.dated(-day)))
	d.post("of a cancel", forbidden, g.article(alice, replacing(d.given(g.cancel(alice, one)))))
	d.post("of a manifest", forbidden, g.article(owner, replacing(g.manifest(staff))))
	d.each(func(value string) specimen { return g.article(alice, "Supersedes: "+value) }, []row{
		{"an empty Supersedes", badSyntax, ""},
		{"an ID without brackets", badSyntax, "abc@unseenet"},
		{"empty brackets", badSyntax, "<>"},
		{"a foreign ID", taken, "<1@example.org>"},
		{"a version twice", badSyntax, absentID + " " + absentID},
		{"32 versions", taken, manyIDs(32)},
		{"33 versions", badSyntax, manyIDs(33)},
	})

	for _, early := range []struct {
		name, want string
		edit       func(specimen) specimen
	}{
		{"its edit", forbidden, func(a specimen) specimen { return g.article(alice, replacing(a)) }},
		{"a stranger's edit", taken, func(a specimen) specimen { return g.article(bob, replacing(a)) }},
		{"an edit in another group", taken, func(a specimen) specimen { return other.article(alice, replacing(a)) }},
		{"an edit of another kind", taken, func(a specimen) specimen { return g.article(alice, replacing(a), "Message-Kind: chat") }},
		{"an edit in another thread", forbidden, func(a specimen) specimen { return g.article(alice, replacing(a), replyTo(root)) }},
	} {
		coming := g.article(alice)
		d.given(early.edit(coming))
		d.post("a post after "+early.name, early.want, coming)
		d.post("the post again after "+early.name, "441 duplicate", coming)
	}
	shielded := d.group().carried()
	coming := shielded.article(alice)
	d.given(shielded.article(alice, replacing(coming)))
	d.given(shielded.article(bob, replacing(coming)))
	d.post("a post after its edit and then a stranger's", taken, coming)

	moderated := d.group().carried(`"type":"moderated"`)
	passed := d.given(approved(moderated.article(alice), owner))
	edit := moderated.article(alice, replacing(passed))
	d.post("in a moderated group, without approval", forbidden, edit)
	d.post("in a moderated group, approved", taken, approved(edit, owner))
}

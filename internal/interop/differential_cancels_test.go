package interop

import (
	"unseenet-box/internal/keys"
)

func (g group) cancel(by keys.Private, target specimen, changes ...string) specimen {
	return g.control(by, "cancel "+target.id, changes...)
}

// UN-RFC 0004 section 7.
func cancelCases(d *duel) {
	g, other := d.group().carried(staff), d.group().carried()
	for _, by := range []struct {
		name    string
		key     keys.Private
		allowed bool
	}{{"its author", alice, true}, {"the owner", owner, true}, {"a moderator", moderator, true}, {"a poster", poster, false}, {"a stranger", bob, false}} {
		cancel, post := forbidden, taken
		if by.allowed {
			cancel, post = taken, forbidden
		}
		target := d.given(g.article(alice))
		d.post("by "+by.name, cancel, g.cancel(by.key, target))
		d.served("the post after a cancel by "+by.name, !by.allowed, target)
		coming := g.article(alice)
		d.post("early, by "+by.name, taken, g.cancel(by.key, coming))
		d.post("the post after an early cancel by "+by.name, post, coming)
		d.post("that post again after "+by.name, "441 duplicate", coming)
	}

	target := d.given(g.article(alice))
	d.post("from another group", forbidden, other.cancel(owner, target))
	cancel := d.post("with a reason", taken, g.cancel(alice, target, "=Sorry."))
	d.post("the cancelled post again", "441 duplicate", target)
	d.ihave("the cancelled post from a peer", "435", target)
	d.post("a second cancel", taken, g.cancel(owner, target))
	d.post("a stranger's cancel of what is gone", taken, g.cancel(bob, target))
	d.post("of a cancel", forbidden, g.cancel(alice, cancel))
	d.post("of a manifest", forbidden, g.cancel(owner, g.manifest(staff)))
	d.post("a moderator cancels the owner", taken, g.cancel(moderator, d.given(g.article(owner))))
	d.post("by its author's key in capitals", taken,
		g.cancel(alice, d.given(g.article(alice)), inCapitals(alice)))
	d.each(func(control string) specimen { return g.control(alice, control) }, []row{
		{"of nothing", badSyntax, "cancel"},
		{"of two", badSyntax, "cancel " + absentID + " " + target.id},
		{"of what is no Message-ID", taken, "cancel that"},
		{"with a tab", taken, "cancel\t" + absentID},
		{"with a capital", badSyntax, "Cancel " + absentID},
	})
	d.post("with Supersedes", taken, g.cancel(alice, g.article(alice), replacing(target)))
	d.post("in a group that is not carried", notCarried, d.group().cancel(owner, target))
	d.post("by a stranger in a channel", taken, d.group().carried(`"type":"channel"`).cancel(bob, g.article(alice)))

	coming := g.article(alice)
	d.given(other.cancel(owner, coming))
	d.post("the post after an early cancel in another group", taken, coming)
	coming = g.article(alice)
	d.given(g.cancel(alice, coming))
	d.ihave("a peer's post after an early cancel", "437", coming)
	early := g.cancel(alice, g.article(alice))
	d.given(g.cancel(owner, early))
	d.post("a cancel after an early cancel of it", taken, early)
	next := g.manifest(`"serial":2`)
	d.given(g.cancel(owner, next))
	coming = g.article(alice)
	d.given(g.cancel(moderator, coming))
	d.post("a manifest after an early cancel of it", taken, next)
	d.post("the post after a former moderator's early cancel", taken, coming)

	shielded := d.group().carried()
	coming = shielded.article(alice)
	d.given(shielded.cancel(bob, coming))
	d.given(shielded.cancel(alice, coming))
	d.post("the post after early cancels by a stranger and then its author", taken, coming)
}

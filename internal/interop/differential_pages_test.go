package interop

import (
	"fmt"
	"strings"
	"time"
)

// UN-RFC 0035.
func pageCases(d *duel) {
	const site = `"type":"channel","view":"pages"`
	g := d.group().carried(site, staff, `"attachments":{"max_size":4194304}`)
	d.each(func(path string) specimen { return g.article(owner, "Page: "+path) }, []row{
		{"the home page", taken, "index"},
		{"a path with every mark", taken, "a-b/c_d/e.f/..."},
		{"8 segments", taken, "a/b/c/d/e/f/g/h"},
		{"9 segments", badSyntax, "a/b/c/d/e/f/g/h/i"},
		{"a segment of 64", taken, strings.Repeat("s", 64)},
		{"a segment of 65", badSyntax, strings.Repeat("s", 65)},
		{"a path upwards", badSyntax, "a/../b"},
		{"a path from the root", badSyntax, "/a"},
		{"a path in capitals", badSyntax, "Index"},
		{"an empty path", badSyntax, ""},
	})
	d.each(func(changes string) specimen { return g.article(owner, several("Page: about|"+changes)...) }, []row{
		{"a title of 128", taken, "Subject: " + strings.Repeat("å", 128)},
		{"a title of 129", badSyntax, "Subject: " + strings.Repeat("t", 129)},
		{"a reply", badSyntax, "References: " + absentID},
		{"empty References", taken, "References:"},
		{"Markdown", taken, "Content-Type: Text/Markdown; variant=CommonMark"},
		{"HTML", badSyntax, "Content-Type: text/html"},
		{"a removal", taken, "Page-Removed: YES|="},
		{"a removal with a body", badSyntax, "Page-Removed: yes"},
		{"a removal with a file", badSyntax, "Page-Removed: yes|=|" + strings.Join(attaching("x\n"), "|")},
		{"Page-Removed no", taken, "Page-Removed: no"},
		{"a bad Supersedes", badSyntax, "Supersedes: that"},
		{"Page on a cancel", taken, "Control: cancel " + absentID},
		{"an encrypted page", forbidden, "Encrypted: sealedbox|-From|-Subject"},
	})
	d.post("by a moderator", taken, g.article(moderator, "Page: news"))
	d.post("by a stranger", forbidden, g.article(alice, "Page: news"))
	d.post("by a stranger, with a bad path", forbidden, g.article(alice, "Page: /"))
	d.post("outside a site", forbidden, d.group().carried().article(owner, "Page: index"))
	plain := d.post("an ordinary post in a site", taken, g.article(owner))
	first := d.post("by a poster", taken, g.article(poster, "Page: faq"))
	second := d.post("a new version by another writer", taken, g.article(owner, "Page: faq", replacing(first)))
	d.served("the version before stays", true, first)
	d.post("a new version of another path", forbidden, g.article(owner, "Page: help", replacing(second)))
	d.post("a page that names a post", taken, g.article(owner, "Page: help", replacing(plain)))
	d.served("that post stays", true, plain)
	third := d.given(g.article(owner, "Page: faq", replacing(second, first)))
	d.served("the version before that", true, first)
	d.post("a cancel of a page", taken, g.cancel(moderator, third))
	d.post("an edit of a page into a post", taken, g.article(owner, replacing(second)))
	coming := g.article(owner, "Page: late")
	d.given(g.article(owner, "Page: late", replacing(coming)))
	d.post("a version after its successor", taken, coming)
	for i, want := range []string{taken, taken, forbidden} {
		d.post(fmt.Sprintf("%d MiB of files", 4*(i+1)), want, d.paying(18, g.article(owner, append(claiming(fmt.Sprint(i), 4<<20), fmt.Sprint("Page: file", i))...)))
	}

	g = d.group().carried(site, `"max_pages":2,"home":"start"`)
	aged := func(more time.Duration, changes ...string) specimen {
		return g.article(owner, append(changes, d.dated(-100*day-more))...)
	}
	older := aged(30*day, "Page: a")
	newer := d.post("an old page", taken, aged(20*day, "Page: a", replacing(older)))
	d.ihave("the old version before it", "235", older)
	home := d.post("an older home page", taken, aged(90*day, "Page: start"))
	d.post("an old page beyond max_pages", badDate, aged(50*day, "Page: b"))
	d.post("an old page by a stranger", badDate, g.article(alice, "Page: c", d.dated(-100*day)))
	d.post("an old page with a bad path", badDate, aged(day, "Page: /"))
	for name, page := range map[string]specimen{"current": newer, "previous": older, "home": home} {
		d.served("the old "+name+" page is kept", true, page)
	}
	d.state("the order of pages in the state", g, g.manifest(site+`,"max_pages":2,"home":"start"`), newer, older, home)
	d.post("an old removal", taken, aged(10*day, "Page: a", "Page-Removed: yes", "=", replacing(newer)))
	g = d.group().carried(site)
	d.given(aged(day, "Page: a"))
	d.post("an old version that nothing names", badDate, aged(2*day, "Page: a"))
	d.eachManifest([]row{
		{"max_pages 100", taken, site + `,"max_pages":100,"index":"yes"`},
		{"max_pages 101", badSyntax, site + `,"max_pages":101`},
	})
}

package interop

import (
	"fmt"
	"strings"
)

// UN-RFC 0004 sections 1 to 4.
func manifestCases(d *duel) {
	d.each(func(name string) specimen { return d.groupOf(owner, name).manifest("") }, []row{
		{"a name of one letter", taken, "a"},
		{"a name with every mark", taken, "c++.a_b.c-d.9"},
		{"a name of 128", taken, strings.Repeat("n", 128)},
		{"a name of 129", badSyntax, strings.Repeat("n", 129)},
		{"a name in capitals", badSyntax, "Alt.test"},
		{"a name with two dots", badSyntax, "alt..test"},
		{"a name that ends in a dot", badSyntax, "alt."},
		{"a part that begins with a hyphen", badSyntax, "alt.-test"},
		{"a name beyond ASCII", badSyntax, "dk.blåbær"},
		{"a name with an at sign", badSyntax, "a@b"},
		{"an empty name", badSyntax, ""},
		{"a name under a key-bound one", taken, "inbox.work"},
	})
	for _, field := range []string{"v", "name", "type", "owner", "serial"} {
		g := d.group()
		d.post("no "+field, badSyntax, g.manifest("", "="+string(g.fields("").Without(field).Canonical())))
	}
	nested := func(n int) string { return `,"x":` + strings.Repeat("[", n) + strings.Repeat("]", n) + `}` }
	for _, text := range []struct{ name, want, old, by string }{
		{"a space in the JSON", badSyntax, `"v":1`, `"v": 1`},
		{"members out of order", badSyntax, `"type":"open","v":1`, `"v":1,"type":"open"`},
		{"a member twice", badSyntax, `"v":1`, `"v":1,"v":1`},
		{"empty lines after the JSON", taken, `}`, "}\n\n\n"},
		{"an empty line before the JSON", badSyntax, `{`, "\n{"},
		{"a space after the JSON", badSyntax, `}`, `} `},
		{"JSON cut short", badSyntax, `}`, ``},
		{"an escape that is not needed", badSyntax, `}`, `,"x":"\u00e5"}`},
		{"an escaped slash", badSyntax, `}`, `,"x":"\/"}`},
		{"escapes that are needed", taken, `}`, `,"x":"\"\\\n\t\u0000\u001f"}`},
		{"an escape in capitals", badSyntax, `}`, `,"x":"\u001F"}`},
		{"a lone surrogate", badSyntax, `}`, `,"x":"\ud800"}`},
		{"DEL and HTML unescaped", taken, `}`, ",\"x\":\"\x7f<&>\u2028\"}"},
		{"keys in the order of code points", taken, `}`, ",\"\uff5e\":1,\"😀\":2}"},
		{"keys in the order of UTF-16", badSyntax, `}`, ",\"😀\":2,\"\uff5e\":1}"},
		{"fractions", taken, `}`, `,"x":[1.0,-0.0,1e+16,1e-05]}`},
		{"a fraction with a zero more", badSyntax, `}`, `,"x":1.50}`},
		{"minus zero", badSyntax, `}`, `,"x":-0}`},
		{"NaN and Infinity", taken, `}`, `,"x":[NaN,Infinity,-Infinity]}`},
		{"an integer of 100 digits", taken, `}`, `,"x":` + strings.Repeat("9", 100) + `}`},
		{"an integer of 5000 digits", hangsUp, `}`, `,"x":` + strings.Repeat("9", 5000) + `}`},
		{"959 levels of lists", taken, `}`, nested(959)},
		{"960 levels of lists", taken, `}`, nested(960)},
		{"20000 levels of lists", hangsUp, `}`, nested(20000)},
	} {
		g := d.group()
		d.post(text.name, text.want, g.manifest("", "="+strings.Replace(string(g.fields("").Canonical()), text.old, text.by, 1)))
	}
	d.each(func(changes string) specimen { return d.group().manifest("", several(changes)...) }, []row{
		{"a body that is a list", badSyntax, "=[]"},
		{"an empty body", badSyntax, "="},
		{"no Content-Type", taken, "-Content-Type"},
		{"From and Subject", taken, "From: Owner|Subject: Settings"},
		{"Encrypted on a manifest", taken, "Encrypted: sealedbox"},
		{"Supersedes on a manifest", taken, "Supersedes: junk"},
		{"a word after manifest", notCarried, "Control: manifest now"},
		{"Manifest with a capital", notCarried, "Control: Manifest"},
		{"a group without a fingerprint", badSyntax, "Newsgroups: test"},
	})
	d.eachManifest([]row{
		{"another group's name", badSyntax, `"name":"test.other"`},
		{"another owner", forbidden, fmt.Sprintf(`"owner":"%s"`, alice.Public())},
		{"v 1.0", taken, `"v":1.0`},
		{"an unknown type", badSyntax, `"type":"council"`},
		{"type state under another name", badSyntax, `"type":"state","state":"AAAA"`},
		{"a serial with spaces and an underscore", taken, `"serial":" 1_0 "`},
		{"the largest serial", taken, `"serial":9223372036854775807`},
		{"a serial beyond 64 bits", hangsUp, `"serial":9223372036854775808`},
		{"a serial of Infinity", hangsUp, `"serial":Infinity`},
		{"a serial of NaN", badSyntax, `"serial":NaN`},
		{"a title of 200", taken, `"title":"` + strings.Repeat("t", 200) + `"`},
		{"a title and a description", taken, `"title":"The title","description":"The description"`},
		{"rules of 9000", taken, `"rules":"` + strings.Repeat("r", 9000) + `"`},
		{"a moderator twice", taken, fmt.Sprintf(`"moderators":["%[1]s","%[1]s"]`, alice.Public())},
		{"a moderator that is a number", hangsUp, `"moderators":[7]`},
		{"moderators as an object's keys", taken, fmt.Sprintf(`"moderators":{"%s":1}`, alice.Public())},
		{"a profile in an ordinary group", badSyntax, `"profile":{"v":1}`},
		{"a picture in an ordinary group", badSyntax, `"avatar":null`},
		{"pages in an open group", badSyntax, `"view":"pages"`},
		{"a site on a node without sites", badGroup, `"type":"channel","view":"pages"`},
		{"a bad max_pages outside a site", taken, `"max_pages":0`},
		{"an ordinary group that will expire", taken, d.expires(1000 * day)},
		{"an ordinary group that has expired", badGroup, d.expires(-day)},
	})
	stolen := d.group()
	stolen.owner = alice
	d.post("under another's fingerprint", forbidden, stolen.manifest(""))
	d.post("signed by another than the owner", forbidden, stolen.manifest(fmt.Sprintf(`"owner":"%s"`, owner.Public())))

	g := d.group().carried(`"serial":5`, staff)
	d.current("a higher serial wins", d.post("a higher serial", taken, g.manifest(`"serial":7,"title":"Seven"`)))
	ten := d.post("a higher serial with an older date", taken, g.manifest(`"serial":10`, d.dated(-2*day)))
	d.post("a lower serial", taken, g.manifest(`"serial":9,"title":"Nine"`))
	d.ihave("a lower serial from a peer", "235", g.manifest(`"serial":8`))
	d.current("a lower serial loses", ten)
	d.state("the state is the manifest in force", g, ten)
	best := ten
	for i := range 4 {
		if rival := d.given(g.manifest(fmt.Sprintf(`"serial":10,"title":"Rival %d"`, i))); rival.id < best.id {
			best = rival
		}
	}
	d.current("of equal serials the lowest ID wins", best)
	d.post("a change of type", forbidden, g.manifest(`"serial":11,"type":"channel"`))
	d.post("a change of type that would lose", forbidden, g.manifest(`"serial":1,"type":"channel"`))
	d.post("a change to local", forbidden, g.manifest(`"serial":11,"local":true`))
	g.owner = moderator
	d.post("a moderator's manifest", forbidden, g.manifest(fmt.Sprintf(`"serial":11,"owner":"%s"`, owner.Public())))
	g = d.group()
	aged := d.given(g.manifest("", d.dated(-200*day)))
	d.given(g.manifest(`"serial":2`))
	d.served("an old manifest that was replaced", true, aged)

	// UN-RFC 0009 section 4.
	local := d.group()
	d.ihave("a local group from a peer", "437", local.manifest(`"local":true`))
	d.post("a local group", taken, local.manifest(`"local":true`))
	d.post("a post in a local group", taken, local.article(alice))
	d.ihave("a peer's post in a local group", "437", local.article(alice))
	d.ihave("a peer's cancel in a local group", "437", local.control(owner, "cancel "+absentID))
	d.ihave("a peer's removal of a local group", "437", local.control(owner, "rmgroup"))
	d.post("a change from local", forbidden, local.manifest(`"serial":2`))
	d.post("a pin in a local group", forbidden, local.control(owner, "pin "+absentID))
}

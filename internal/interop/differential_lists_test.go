package interop

import (
	"fmt"
	"strings"
)

// LIST and NEWNEWS, XUN-MANIFESTS (UN-RFC 0041) and XUN-RECONCILE (UN-RFC 0040 section 4).
func listCases(d *duel) {
	zero, half := strings.Repeat("0", 64), "8"+strings.Repeat("0", 63)
	differing := " F " + strings.Repeat("0", 32) + " 1"
	reconcile := func(lines ...string) string { return "XUN-RECONCILE\r\n" + block(strings.Join(lines, "\r\n")) }
	manifests := func(lines ...string) string { return "XUN-MANIFESTS\r\n" + block(strings.Join(lines, "\r\n")) }
	d.askEach([]row{
		{"LIST of an empty node", "215", "LIST"},
		{"XUN-RECONCILE of an empty node", "295", reconcile(zero + " end" + differing)},
	})

	one, two := d.groupOf(owner, "alt.one").carried(`"title":"One"`), d.groupOf(owner, "alt.two").carried(`"description":"Two"`)
	d.groupOf(owner, "comp.three").carried(`"local":true`)
	inbox := d.groupOf(owner, "inbox").carried(`"type":"inbox"`)
	d.given(one.article(alice))
	d.given(inbox.encrypted(alice, "sealedbox"))
	const ever = " 20000101 000000"
	d.askEach([]row{
		{"LIST", "215, 3 lines", "LIST"},
		{"LIST ACTIVE of a pattern", "215, 2 lines", "list active alt.*"},
		{"LIST ACTIVE with an exception", "215: alt.two", "LIST ACTIVE alt.*,!*.one@*"},
		{"LIST ACTIVE with a set", "215, 2 lines", "LIST ACTIVE *.t[a-z]?*"},
		{"LIST ACTIVE with an open set", "215", "LIST ACTIVE alt.[o*"},
		{"LIST ACTIVE of a bare name", "215", "LIST ACTIVE alt.one"},
		{"LIST ACTIVE of an inbox", "215", "LIST ACTIVE " + inbox.id},
		{"LIST NEWSGROUPS", "215, 3 lines", "LIST NEWSGROUPS"},
		{"LIST NEWSGROUPS of a pattern", "215: alt.one", "LIST NEWSGROUPS alt.o*"},
		{"LIST HEADERS", "215: :", "LIST HEADERS"},
		{"LIST HEADERS MSGID", "215: :", "LIST HEADERS MSGID"},
		{"an unknown LIST", "500", "LIST MOODS"},
		{"NEWGROUPS", "500", "NEWGROUPS" + ever + " GMT"},
		{"NEWNEWS", "230, 6 lines", "NEWNEWS *" + ever + " GMT"},
		{"NEWNEWS without GMT", "230, 2 lines", "NEWNEWS alt.one@*" + ever},
		{"NEWNEWS of an inbox", "230, 2 lines", "NEWNEWS inbox@*" + ever + " GMT"},
		{"NEWNEWS of no group", "230", "NEWNEWS none" + ever + " GMT"},
		{"NEWNEWS since a time to come", "230, 3 lines", "NEWNEWS * 29990101 000000 GMT"},
		{"NEWNEWS with a year of two digits", "230, 3 lines", "NEWNEWS * 991231 235959 GMT"},
		{"NEWNEWS in month 13", "501", "NEWNEWS * 20001301 000000 GMT"},
		{"NEWNEWS without a time", "501", "NEWNEWS * 20000101"},
		{"NEWNEWS of words", "501", "NEWNEWS * last week"},

		{"XUN-MANIFESTS", "296 3", manifests(two.id, "none", inbox.id)},
		{"XUN-MANIFESTS of what is held", "296 1", manifests(one.id + " " + one.manifest(`"title":"One"`).id)},
		{"XUN-MANIFESTS of what is out of date", "296 1", manifests(one.id + " " + absentID)},
		{"XUN-MANIFESTS with a foreign ID", "296 1", manifests(one.id + " <x>")},
		{"XUN-MANIFESTS with a bad ID", "501", manifests(one.id + " x")},
		{"XUN-MANIFESTS with three words", "501", manifests(one.id + " " + absentID + " x")},
		{"XUN-MANIFESTS of nothing", "501", manifests()},
		{"XUN-MANIFESTS with an empty line", "501", manifests(one.id, "", two.id)},
		{"XUN-MANIFESTS of one group twice", "501", manifests(one.id, one.id)},
		{"XUN-MANIFESTS of 256", "296 256", manifests(strings.Fields(manyIDs(256))...)},
		{"XUN-MANIFESTS of 257", "501", manifests(strings.Fields(manyIDs(257))...)},

		{"XUN-RECONCILE of a few", "295, 2 lines", reconcile(zero + " end" + differing)},
		{"XUN-RECONCILE of nothing", "295", reconcile()},
		{"XUN-RECONCILE of an empty list", "295", reconcile(zero + " end L 0")},
		{"XUN-RECONCILE of a list", "295", reconcile(zero+" end L 1", half+" "+absentID)},
		{"XUN-RECONCILE of a list cut short", "501", reconcile(zero+" end L 2", half+" "+absentID)},
		{"XUN-RECONCILE of an item outside", "501", reconcile(zero+" "+half+" L 1", half+" "+absentID)},
		{"XUN-RECONCILE of an empty range", "501", reconcile(half + " " + half + differing)},
		{"XUN-RECONCILE of ranges that overlap", "501", reconcile(zero+" end"+differing, half+" end"+differing)},
		{"XUN-RECONCILE of a short bound", "501", reconcile("0 end" + differing)},
		{"XUN-RECONCILE of a short fingerprint", "501", reconcile(zero + " end F 00 1")},
		{"XUN-RECONCILE of an answer's line", "501", reconcile(zero + " end =")},
	})
	d.play("LIST OVERVIEW.FMT", "215 Subject:", func(s side) answer {
		lines := s.reader.hear("LIST OVERVIEW.FMT")
		lines[0] = gist(lines[0])
		return plainly(strings.Join(lines, " "))
	})
	d.keyBound("names").carried(`"local":true`)
	removed := d.keyBound("names").carried()
	d.given(removed.control(removed.owner, "rmgroup"))
	d.given(inbox.manifest(`"type":"inbox","serial":2`))
	d.ask("XUN-RECONCILE without local and removed groups", "295, 2 lines", reconcile(zero+" end"+differing))
	for range 70 {
		d.keyBound("names").carried()
	}
	d.ask("XUN-RECONCILE of many", "295, 16 lines", reconcile(zero+" end"+differing))
	d.ask("XUN-RECONCILE of two halves", "295", reconcile(zero+" "+half+differing, half+" end"+differing))
	for name, limit := range map[string]struct {
		command string
		times   int
	}{"XUN-RECONCILE": {reconcile(), 64}, "XUN-MANIFESTS": {manifests("none"), 60}} {
		d.play(fmt.Sprint("a reader's ", name, " once too often"), "29", func(s side) answer {
			s.reader.close()
			defer s.reader.close()
			var last answer
			for range limit.times {
				last = s.reader.ask(limit.command)
			}
			return plainly(last.brief + ", then " + s.reader.ask(limit.command).brief)
		})
	}

	for i, title := range []row{
		{"a title with a tab", "215", `"a\tb"`},
		{"a title with a line end", "215", `"a\r\n.\r\nb"`},
		{"a title that is no text", "215", `true`},
	} {
		g := d.groupOf(owner, fmt.Sprint("t", i)).carried(`"title":` + title.text)
		d.ask(title.name, title.want, "LIST NEWSGROUPS "+g.id)
		d.given(g.control(owner, "rmgroup")) // or its line would break the later lists
	}
}

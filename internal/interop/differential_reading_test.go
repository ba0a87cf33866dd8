package interop

import (
	"strings"
)

// The reader's commands of RFC 3977, as UN-RFC 0005 section 2 has them.
func readingCases(d *duel) {
	g := d.groupOf(owner, "test.read").carried()
	first := d.given(g.article(alice, "Subject: First", "=One\n.two\n", "X-Mood: good"))
	gone := d.given(g.article(alice))
	d.given(g.article(bob, "Subject: Re: First", replyTo(first)))
	d.given(g.cancel(alice, gone))
	elsewhere := d.given(d.group().carried().article(alice))

	// Each case has a new connection, so that none depends on where another left the current article.
	inGroup := func(before string, rows []row) {
		for _, r := range rows {
			d.play(r.name, r.want, func(s side) answer {
				s.reader.close()
				if before != "" {
					s.reader.hear(before)
				}
				return s.reader.ask(r.text).then(s.reader.ask("STAT"))
			})
		}
	}
	inGroup("", []row{
		{"an unknown command", "500", "FROBNICATE"},
		{"a command that is not UTF-8", "500", "\xff\xfe"},
		{"an empty line", "no answer", ""},
		{"a line of 512", "211", "GROUP " + g.id + strings.Repeat(" ", 510-len("GROUP "+g.id))},
		{"a line of 513", "501", "GROUP " + g.id + strings.Repeat(" ", 511-len("GROUP "+g.id))},
		{"a line of 200000", hangsUp, strings.Repeat("x", 200000)},
		{"small letters and tabs", "211", " group\t" + g.id + "\t"},
		{"a bare LF", "211", "GROUP " + g.id + "\nSTAT 2"},
		{"MODE READER", "200", "mode reader"},
		{"MODE alone", "500", "MODE"},
		{"an unknown MODE", "500", "MODE WRITER"},
		{"QUIT", "205: hangs up", "QUIT"},
		{"STARTTLS", "500", "STARTTLS"},
		{"GROUP", "211 4 1 5 test.read", "GROUP " + g.id},
		{"GROUP alone", "411", "GROUP"},
		{"GROUP without the fingerprint", "411", "GROUP " + g.name},
		{"GROUP with a word more", "211", "GROUP " + g.id + " now"},
		{"LISTGROUP of a group", "211", "LISTGROUP " + g.id},
		{"LISTGROUP with a range", "211", "LISTGROUP " + g.id + " 2-4"},
		{"LISTGROUP of an unknown group", "411", "LISTGROUP none"},
		{"LISTGROUP before GROUP", "412", "LISTGROUP"},
		{"ARTICLE before GROUP", "412", "ARTICLE"},
		{"a number before GROUP", "412", "HEAD 1"},
		{"OVER before GROUP", "412", "OVER 1-"},
		{"HDR before GROUP", "412", "HDR Subject 1"},
		{"NEXT before GROUP", "500", "NEXT"},
		{"ARTICLE by ID", "220 0", "ARTICLE " + first.id},
		{"HEAD by ID", "221 0", "HEAD " + first.id},
		{"BODY by ID", "222 0: One / ..two", "BODY " + first.id},
		{"STAT by ID", "223 0", "STAT " + first.id},
		{"OVER by ID", "224", "OVER " + first.id},
		{"HDR by ID", "225: 0 First", "HDR Subject " + first.id},
		{"an unknown ID", "430", "ARTICLE " + absentID},
		{"a cancelled ID", "430", "BODY " + gone.id},
		{"a foreign ID", "430", "HEAD <1@example.org>"},
		{"an ID in capitals", "430", "STAT " + strings.ToUpper(first.id)},
		{"an ID without its end", "430", "STAT <abc"},
		{"OVER of an unknown ID", "430", "OVER " + absentID},
		{"HDR of an unknown ID", "430", "HDR Subject " + absentID},
	})
	inGroup("GROUP "+g.id+"\r\nSTAT 2", []row{
		{"an unknown group leaves the selection", "411", "GROUP none"},
		{"LISTGROUP", "211 4 1 5 test.read", "LISTGROUP\r\nSTAT 2"},
		{"the current article", "220 2", "ARTICLE"},
		{"ARTICLE by number", "220 4", "ARTICLE 4"},
		{"HEAD by number", "221 1", "HEAD 1"},
		{"an empty BODY", "222 5", "BODY 5"},
		{"a number with zeros", "223 4", "STAT 0004"},
		{"a cancelled number", "423", "STAT 3"},
		{"number 0", "423", "STAT 0"},
		{"a number too high", "423", "STAT 6"},
		{"a number of 30 digits", hangsUp, "STAT " + strings.Repeat("9", 30)},
		{"a word for a number", "223 2", "STAT first"},
		{"a negative number", "223 2", "STAT -1"},
		{"two numbers", "223 1", "STAT 1 2"},
		{"an ID in this group", "220 0", "ARTICLE " + first.id},
		{"an ID in another group", "221 0", "HEAD " + elsewhere.id},
		{"NEXT", "500", "NEXT"},
		{"LAST", "500", "LAST"},
		{"OVER of the current article", "224, 1 lines", "OVER"},
		{"OVER of a number", "224, 1 lines", "OVER 4"},
		{"OVER of a range", "224, 2 lines", "OVER 2-4"},
		{"OVER from a number on", "224, 3 lines", "OVER 2-"},
		{"OVER from 0", "224, 4 lines", "OVER 0-99"},
		{"OVER up to 30 digits", "224, 4 lines", "OVER 1-" + strings.Repeat("9", 30)},
		{"OVER backwards", "423", "OVER 4-2"},
		{"OVER of a gap", "423", "OVER 3"},
		{"OVER beyond the end", "423", "OVER 6-"},
		{"OVER without a start", "501", "OVER -4"},
		{"OVER of a word", "501", "OVER all"},
		{"OVER of another group's ID", "224", "OVER " + elsewhere.id},
		{"XOVER", "224, 4 lines", "XOVER 1-5"},
		{"XOVER of a gap", "423", "XOVER 3-3"},
		{"HDR alone", "501", "HDR"},
		{"HDR of the current article", "225: 2 First", "HDR subject"},
		{"HDR of subjects", "225", "HDR Subject 1-"},
		{"HDR of authors", "225", "HDR From 1-"},
		{"HDR with a colon", "225: 2 First", "HDR Subject: 2"},
		{"HDR of References", "225", "HDR References 1-"},
		{"HDR of a key", "225", "HDR author-key 1-"},
		{"HDR of a header that one has", "225", "HDR X-Mood 1-"},
		{"HDR of Xref", "225", "HDR Xref 2"},
		{"HDR of Path", "225", "HDR Path 2"},
		{"HDR of octets", "225", "HDR :bytes 1-"},
		{"HDR of lines", "225", "HDR :lines 1-"},
		{"HDR of an unknown item", "225", "HDR :mood 2"},
		{"HDR of a gap", "423", "HDR Subject 3"},
		{"HDR of a word", "501", "HDR Subject all"},
		{"XHDR", "221", "XHDR Subject 1-"},
		{"XHDR by ID", "221", "XHDR Subject " + first.id},
		{"XPAT", "500", "XPAT Subject 1- *"},
	})
	d.play("the current article after LISTGROUP", "223 2", func(s side) answer {
		s.reader.hear("STAT 2\r\nLISTGROUP")
		return s.reader.ask("STAT")
	})
	d.play("DATE", "111", func(s side) answer { return s.reader.step("DATE\r\n") })
	d.play("HELP", "100", func(s side) answer { return sumUp(s.reader.hear("HELP")[:1]) })

	// UN-RFC 0008 section 2.
	for _, watch := range []row{
		{"XUN-WATCH", "290, 291", "XUN-WATCH"},
		{"XUN-WATCH of a pattern", "290, 291", "XUN-WATCH test.*,!test.g*"},
	} {
		unseen, seen := d.group().manifest(""), g.article(alice)
		d.offered = append(d.offered, unseen, seen)
		d.play(watch.name, watch.want, func(s side) answer {
			watcher := &line{addr: s.reader.addr}
			defer watcher.close()
			began := watcher.step(watch.text + "\r\n")
			s.post(unseen)
			s.post(seen)
			told := watcher.step("")
			return answer{began.brief + ", " + told.brief, began.then(told).full}
		})
	}
	d.play("DONE after other lines", "292", func(s side) answer {
		s.reader.step("XUN-WATCH none\r\n")
		return s.reader.step("LIST\r\ndone\r\n")
	})
}

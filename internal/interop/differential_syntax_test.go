package interop

import (
	"strings"

	"unseenet-box/internal/article"
)

// UN-RFC 0002 sections 1 to 3.
func syntaxCases(d *duel) {
	g := d.group().carried()
	first := d.post("a plain post", taken, g.article(alice))
	d.post("the same again", "441 duplicate", first)
	d.post("the same with other postage", "441 duplicate", d.paying(13, first))
	d.post("the same with a bad stamp", "441 duplicate", first.with("Proof-Of-Work: none"))

	for _, name := range []string{"Unseenet-Version", "Newsgroups", "Date", "Author-Key", "From", "Subject"} {
		d.post("no "+name, badSyntax, g.article(alice, "-"+name))
	}
	for _, name := range []string{"Message-ID", "Signature", "Proof-Of-Work"} {
		d.post("no "+name, badSyntax, g.article(alice).with("-"+name))
	}
	d.each(func(changes string) specimen { return g.article(alice, several(changes)...) }, []row{
		{"version 2", badSyntax, "Unseenet-Version: 2"},
		{"version 01", badSyntax, "Unseenet-Version: 01"},
		{"Path", badSyntax, "Path: here"},
		{"Xref in lower case", badSyntax, "xref: here"},
		{"an empty Subject", taken, "Subject:"},
		{"an empty From", taken, "From:"},
		{"a From of 200", taken, "From: " + strings.Repeat("f", 200)},
		{"a Subject of 300", taken, "Subject: " + strings.Repeat("s", 300)},
		{"a header of 5000", taken, "X-Long: " + strings.Repeat("x", 5000)},
		{"a tab in the Subject", taken, "Subject: one\ttwo"},
		{"a CR in the Subject", taken, "Subject: one\rtwo"},
		{"a Subject beyond ASCII", taken, "Subject: Blåbærgrød 日本語 🎉"},
		{"no-break spaces round a value", taken, "Subject: \u00a0padded\u3000"},
		{"a unit separator after a value", taken, "Subject: padded\x1f"},
		{"names in capitals", taken, "SUBJECT: Loud|FROM: Somebody"},
		{"a name of digits", taken, "123: x"},
		{"a name with an underscore", badSyntax, "X_Name: x"},
		{"a name with a space", badSyntax, "X Name: x"},
		{"a name beyond ASCII", badSyntax, "Æble: x"},
		{"an empty name", badSyntax, ": x"},
		{"two groups", badSyntax, "Newsgroups: " + g.id + "," + g.id},
		{"two groups and a space", badSyntax, "Newsgroups: " + g.id + " " + g.id},
		{"a tab between groups", notCarried, "Newsgroups: " + g.id + "\tx"},
		{"an empty Newsgroups", notCarried, "Newsgroups:"},
		{"a group without its fingerprint", notCarried, "Newsgroups: " + g.name},
		{"a group in capitals", notCarried, "Newsgroups: " + strings.ToUpper(g.id)},
		{"a group of 600 letters", notCarried, "Newsgroups: " + strings.Repeat("g", 600)},
		{"an empty Control", taken, "Control:"},
		{"an empty Control and no From", badSyntax, "Control:|-From"},
		{"an unknown Control", badSyntax, "Control: newgroup x"},
		{"Encrypted with a Subject", badSyntax, "Encrypted: sealedbox|-From"},
		{"Encrypted with From", badSyntax, "Encrypted: sealedbox|-Subject"},
		{"References that are no IDs", taken, "References: what ever"},
		{"an unknown Content-Type", taken, "Content-Type: image/png"},
		{"an unknown kind", taken, "Message-Kind: poem"},
		{"an empty body", taken, "="},
		{"a body of empty lines", taken, "=\n\n\n"},
		{"dots at the start of lines", taken, "=.\n..\n.x\n"},
		{"a lone CR in the body", taken, "=one\rtwo"},
		{"a NUL in the body", taken, "=one\x00two"},
		{"spaces at the end of lines", taken, "=one  \ntwo\t"},
		{"a line of 60000", taken, "=" + strings.Repeat("x", 60000)},
		{"headers in the body", taken, "=Path: x\n\nXref: y"},
		{"Latin-1 in the body", badSyntax, "=bl\xe5"},
		{"a surrogate in the body", badSyntax, "=\xed\xa0\x80"},
		{"overlong UTF-8", badSyntax, "Subject: \xc0\xaf"},
	})

	for _, wire := range []struct{ name, want, old, by string }{
		{"bare LF", taken, "\r\n", "\n"},
		{"CR CR LF", taken, "\r\n", "\r\r\n"},
		{"no space after the colons", taken, ": ", ":"},
		{"tabs after the colons", taken, ": ", ":\t \t"},
		{"a space before a colon", badSyntax, "Subject:", "Subject :"},
		{"a folded header", badSyntax, "A test", "A\r\n test"},
		{"a header without a colon", badSyntax, "Subject: A", "Subject A"},
		{"a header twice", badSyntax, "From: Test key\r\n", "From: Test key\r\nFROM: Test key\r\n"},
		{"no empty line", badSyntax, "\r\n\r\n", "\r\nX-Body: "},
		{"an empty line first", badSyntax, "Unseenet-Version", "\r\nUnseenet-Version"},
		{"a byte order mark", badSyntax, "Unseenet-Version", "\ufeffUnseenet-Version"},
		{"an empty line more at the end", badSig, "Some text.\r\n", "Some text.\r\n\r\n"},
	} {
		d.post(wire.name, wire.want, g.article(alice).replacing(wire.old, wire.by))
	}
	for name, subject := range map[string]string{"a NUL": "one\x00two", "an escape": "one\x1btwo", "a line separator": "one\u2028two"} {
		a := d.post(name+" in the Subject", taken, d.group().carried().article(alice, "Subject: "+subject))
		d.ask("the overview of "+name, "225", "HDR Subject "+a.id)
		d.apart[a.group] = true
	}
	d.post("no body at all", taken, g.article(alice, "=").replacing("\r\n\r\n\r\n", "\r\n\r\n"))
	d.post("nothing", badSyntax, specimen{id: absentID, group: g.id})
	unstuffed := g.article(alice, "=.one")
	d.offer("a dot that was not doubled", taken, unstuffed, func(s side, a specimen) answer {
		return s.reader.hand("POST", a.raw+".\r\n")
	})

	padded := func(padding string) specimen { return g.article(alice, "="+padding) }
	d.post("the largest article", taken, sized(article.MaxSize, padded))
	d.post("one octet more", tooLarge, sized(article.MaxSize+1, padded))
	d.post("a megabyte of lines", tooLarge, padded(strings.Repeat(strings.Repeat("x", 99)+"\n", 10000)))
	d.offer("a line of 200000", tooLarge, padded(strings.Repeat("x", 200000)), func(s side, a specimen) answer {
		defer s.reader.close() // the reference takes the rest of the line for commands
		return s.post(a)
	})
}

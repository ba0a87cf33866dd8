package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
)

func TestOneLineAnswers(t *testing.T) {
	f := start(t)
	c := f.dial()
	for _, step := range [][2]string{
		{"date", "111 20261015120000"},
		{"\r\n \t\r\nMode  reader", "200 posting allowed"},
		{"MODE STREAM", "203 streaming permitted"},
		{"MODE", "500 "}, {"LIST MOTD", "500 "}, {"\x00\xff", "500 "},
		{"DATE" + strings.Repeat(" ", 506), "111 "},
		{"DATE" + strings.Repeat(" ", 507), "501 "},
		{strings.Repeat("x", 1<<20), "501 "},
		{"ARTICLE", "412 "}, {"HEAD 1", "412 "}, {"OVER 1-", "412 "}, {"HDR Subject", "412 "},
		{"LISTGROUP", "412 "}, {"NEXT", "412 "}, {"LAST", "412 "},
		{"GROUP", "411 no such group"}, {"GROUP no.such@group", "411 no such group"},
		{"STAT " + unknownID, "430 "}, {"BODY <not@ours>", "430 "}, {"OVER <not@ours>", "430 "}, {"HDR From " + unknownID, "430 "},
		{"GROUP " + f.group, "211 1 1 1 " + f.group},
		{"LISTGROUP no.such@group", "411 "},
		{"STAT", fmt.Sprint("223 1 ", f.manifest.ID)},
		{"STAT 0", "423 "}, {"STAT 2", "423 "}, {"STAT 99999999999999999999999", "423 "}, {"STAT +1", "501 "},
		{"OVER 2-", "423 "}, {"OVER 9-1", "423 "}, {"HDR Control 2-9", "423 "},
		{"OVER -1", "501 "}, {"OVER 1-x", "501 "}, {"HDR", "501 "}, {"LISTGROUP " + f.group + " x", "501 "},
		{"NEWNEWS * 20260101", "501 "}, {"NEWNEWS * 20261301 000000", "501 bad date"}, {"NEWGROUPS", "501 "},
		{"IHAVE", "501 "}, {"CHECK", "501 "}, {"TAKETHIS", "501 "},
		{"BLOB x", "501 "}, {"BLOBPOST x 1", "501 "},
		{"QUIT", "205 bye"},
	} {
		c.ask(step[0], step[1])
	}
	c.hungUp()
}

func TestArticleComesBackUnchanged(t *testing.T) {
	f := start(t)
	a := f.sign(".\n..\n.dot\n\nend", "Subject: .dots")
	c := f.dial()
	// No header's name has a dot, and losing this one would make a good article of it.
	c.ask("POST", "340 ")
	c.send(".." + stuffed(a.Raw))
	c.want("441 syntax: ")
	c.post(a, "240 article received")
	c.post(a, "441 duplicate")
	head, body, _ := strings.Cut(strings.TrimSuffix(string(a.Raw), "\r\n"), "\r\n\r\n")
	const path = "Path: not-for-mail"
	xref := "Xref: unseenet " + f.group + ":2"

	c.list(fmt.Sprint("ARTICLE ", a.ID), fmt.Sprint("220 0 ", a.ID), head, path, "", body)
	c.ask("GROUP "+f.group, "211 2 1 2 "+f.group)
	c.list("HEAD 2", fmt.Sprint("221 2 ", a.ID), head, path, xref)
	c.list("BODY", fmt.Sprint("222 2 ", a.ID), body)
	c.ask(fmt.Sprint("STAT ", f.manifest.ID), fmt.Sprint("223 0 ", f.manifest.ID))
	c.list("ARTICLE", fmt.Sprint("220 2 ", a.ID), head, path, xref, "", body)
	c.list("HDR :bytes", "225 ", fmt.Sprint("2 ", len(a.Raw)))
	c.list("XHDR Lines 2", "221 ", "2 5")

	f.peer().list(fmt.Sprint("ARTICLE ", a.ID), "220 ", head, "", body)
}

func TestGapsInNumbers(t *testing.T) {
	f := start(t)
	two, three := f.add("two"), f.add("three")
	c := f.dial()
	c.ask("GROUP "+f.group, "211 3 1 3 "+f.group)
	c.ask("NEXT", fmt.Sprint("223 2 ", two.ID))
	cancel := f.control(f.group, "cancel "+two.ID.String())

	c.ask("STAT", "420 ")
	c.ask("XOVER", "420 ")
	c.ask("ARTICLE 2", "423 ")
	c.ask(fmt.Sprint("ARTICLE ", two.ID), "430 ")
	c.ask("NEXT", fmt.Sprint("223 3 ", three.ID))
	c.ask("LAST", fmt.Sprint("223 1 ", f.manifest.ID))
	c.ask("LAST", "422 ")
	c.ask("STAT 4", fmt.Sprint("223 4 ", cancel.ID))
	c.ask("NEXT", "421 ")
	c.list("LISTGROUP", "211 3 1 4 "+f.group+" list follows", "1", "3", "4")
	c.ask("STAT", "223 1 ")
	c.list("LISTGROUP "+f.group+" 2-3", "211 ", "3")
	c.list("LISTGROUP "+f.group+" 5-", "211 ")
}

func TestOverviewsAndHeaders(t *testing.T) {
	f := start(t)
	a := f.add("one line", "Subject: Grüße", "X-Mood: fine")
	row := fmt.Sprintf("\tGrüße\tTest key\tThu, 15 Oct 2026 12:00:00 +0000\t%s\t\t%d\t1\t", a.ID, len(a.Raw))
	c := f.dial()
	c.list(fmt.Sprint("OVER ", a.ID), "224 ", "0"+row)
	c.list(fmt.Sprint("HDR x-mood ", a.ID), "225 ", "0 fine")
	c.list(fmt.Sprint("HDR subject: ", a.ID), "225 ", "0 Grüße")
	c.ask("GROUP "+f.group, "211 ")
	c.ask("STAT 2", "223 ")
	for _, command := range []string{"XOVER", "OVER 2", "OVER 2-", "XOVER 2-4294967295"} {
		c.list(command, "224 ", "2"+row+"Xref: unseenet "+f.group+":2")
	}
	c.list("XOVER 3-", "224 ")
	c.list("HDR Subject 1-", "225 ", "1 (group settings)", "2 Grüße")
	c.list("XHDR Control 1-2", "221 ", "1 manifest", "2 ")
	c.list("HDR Xref", "225 ", "2 unseenet "+f.group+":2")
	c.list("LIST OVERVIEW.FMT", "215 ", "Subject:", "From:", "Date:", "Message-ID:", "References:", "Bytes:", "Lines:", "Xref:full")
}

// Pages end at their limit and, with long rows, at a full buffer.
func TestLongListsAreWhole(t *testing.T) {
	f := start(t)
	values, numbers := []string{"1 "}, []string{"1"}
	all := []*article.Article{f.manifest}
	for n := 2; n <= 300; n++ {
		text := fmt.Sprint("number ", n)
		if n%50 < 4 {
			text += strings.Repeat("!", 30000)
		}
		all = append(all, f.sign("", "References: "+text, "X-Mood: "+text))
		values, numbers = append(values, fmt.Sprint(n, " ", text)), append(numbers, fmt.Sprint(n))
	}
	f.Take(t, all[1:]...)
	c := f.dial()
	c.list("LISTGROUP "+f.group, "211 ", numbers...)
	c.list("HDR References 1-", "225 ", values...)
	c.list("HDR X-Mood 1-", "225 ", values...)
	c.list("NEWNEWS * 20260101 000000", "230 ", ids(all...)...)
}

func TestUsersTextBreaksNoLine(t *testing.T) {
	f := start(t)
	const hostile, tame = "a\tb\x00c\r.\rd\u2028e\u0085f", "a b c . d e f"
	titled := f.create("alt.titled", `"title":"a\tb\u0000c\n.\rd`+"\u2028e\u0085f\"")
	c := f.dial()
	c.list("LIST NEWSGROUPS alt.titled*", "215 ", titled.Group+"\t"+tame)

	a := signLaxly(t, articletest.Draft(f.group, f.now(), "text", "From: "+hostile, "Subject: "+hostile, "X-Mood: "+hostile))
	c.post(a, "240 ")
	c.ask("GROUP "+f.group, "211 ")
	for _, name := range []string{"Subject", "From", "X-Mood"} {
		c.list("HDR "+name+" 2", "225 ", "2 "+tame)
	}
	c.ask("OVER 2", "224 ")
	if fields := strings.Split(c.block(), "\t"); len(fields) != 9 || fields[1] != tame || fields[2] != tame {
		t.Errorf("overview: %q", fields)
	}
	f.peer().ask("CHECK <a\x1b[2J\xff>", "238 <a [2J\uFFFD>")
}

func TestGroupLists(t *testing.T) {
	f := start(t)
	f.pass(manifest.Day)
	later := f.create("sci.later", `"description":"No title"`)
	inbox := f.create("inbox", `"type":"inbox"`)
	f.add("a post does not make its group new")
	first, second := f.group+" 2 1 y", later.Group+" 1 1 y"
	c := f.dial()
	c.list("LIST", "215 ", first, second)
	c.list("list active *,!alt.*", "215 ", second)
	c.list("LIST NEWSGROUPS", "215 ", f.group+"\tTesting", later.Group+"\tNo title")
	c.list("NEWGROUPS 991231 000000", "231 ", first, second)
	c.list("NEWGROUPS 20261016 120000 GMT", "231 ", second)
	c.list("NEWGROUPS 261016 120001", "231 ")
	c.ask("GROUP "+later.Group, "211 1 1 1 "+later.Group)
	c.ask("GROUP "+inbox.Group, "211 1 1 1 ")
}

func TestRemovedGroups(t *testing.T) {
	f := start(t)
	dropped := f.create("alt.dropped", "")
	c := f.dial()
	c.ask("GROUP "+f.group, "211 ")
	removal := f.control(f.group, "rmgroup")
	if _, err := f.Judge.DropGroup(dropped.Group); err != nil {
		t.Fatal(err)
	}
	c.ask("OVER 1-", "423 ")
	c.ask("NEXT", "421 ")
	c.ask("GROUP "+f.group, "411 no such group (removed by its owner)")
	c.ask("LISTGROUP "+dropped.Group, "411 no such group (dropped by this node)")
	c.list("LIST", "215 ")
	c.ask(fmt.Sprint("STAT ", removal.ID), "223 0 ")
}

func TestNewNews(t *testing.T) {
	f := start(t)
	old, pinned := f.add("old"), f.add("pinned")
	pin := f.control(f.group, "pin "+pinned.ID.String())
	doomed := f.create("sci.doomed", "")
	oldInbox := f.create("inbox", `"type":"inbox"`)
	f.pass(2 * manifest.Day)
	removal := f.control(doomed.Group, "rmgroup")
	post := f.add("new")
	brief := f.create("feed", fmt.Sprintf(`"type":"channel","view":"feed","expires":%q`, manifest.FormatExpires(f.now().Add(time.Hour))))
	young := f.create("sci.young", "")

	c := f.dial()
	c.list("NEWNEWS * 20261016 120001 GMT", "230 ", ids(post, brief, young, removal)...)
	c.list("NEWNEWS * 261016 120000", "230 ", ids(f.manifest, pin, pinned, young, post, brief, removal)...)
	c.list("NEWNEWS *,!sci.* 20260101 000000", "230 ", ids(f.manifest, pin, pinned, old, oldInbox, post, brief)...)
	c.list("NEWNEWS * 99991231 235959", "230 ")

	f.pass(time.Hour)
	c.list("NEWNEWS * 20261017 120000", "230 ", ids(post, young, removal)...)
	c.ask("GROUP "+brief.Group, "411 no such group")
	c.ask(fmt.Sprint("ARTICLE ", brief.ID), "430 ")
}

func TestMoments(t *testing.T) {
	now := time.Date(2026, 10, 15, 0, 0, 0, 0, time.UTC)
	for words, want := range map[string]string{
		"261231 235959": "20261231235959", "270101 000000": "19270101000000", "000229 010203": "20000229010203",
		"19700101 000000": "19700101000000", "2026101 5000000": "", "202610 15000000": "", "20260230 000000": "",
		"20261015 0000.5": "", "2026101 000000": "", " 000000": "", "-61015 000000": "",
	} {
		date, clock, _ := strings.Cut(words, " ")
		if got, ok := parseMoment(date, clock, now); ok != (want != "") || ok && got.Format(dateAndTime) != want {
			t.Errorf("%q: got %v, %v; want %q", words, got, ok, want)
		}
	}
}

func TestOversizePost(t *testing.T) {
	c := start(t, func(s *setup) { s.MaxSize = 40000 }).dial()
	c.ask("POST", "340 ")
	c.send(strings.Repeat("line\r\n", 7000) + ".\r\nPOST\r\n.\r\nDATE\r\n")
	c.want("441 size: this node takes articles of at most 40000 octets")
	c.want("340 ")
	c.want("441 syntax: ")
	c.want("111 ")
}

// signLaxly signs headers that article.Sign refuses to write but the network relays.
func signLaxly(t *testing.T, draft article.Message) *article.Article {
	t.Helper()
	author := articletest.Key("owner")
	draft = draft.With("Author-Key", author.Public().String())
	sig := author.Sign(keys.ForArticle, draft.Canonical())
	sum := keys.Hash("UNSEENET-MSGID-1", draft.Canonical(), sig[:])
	stamp, err := postage.Solve(t.Context(), draft.Canonical(), postage.Floor)
	if err != nil {
		t.Fatal(err)
	}
	var raw []byte
	for _, h := range draft.With("Message-ID", article.ID(sum[:20]).String()).With("Signature", sig.String()).With(postage.Header, stamp).Headers {
		raw = fmt.Appendf(raw, "%s: %s\r\n", h.Name, h.Value)
	}
	return &article.Article{Raw: fmt.Appendf(raw, "\r\n%s\r\n", draft.Body)}
}

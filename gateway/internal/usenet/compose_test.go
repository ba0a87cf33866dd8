package usenet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"mime"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/network/networktest"
)

func TestAnExportHasTheHeadersOfTheProfile(t *testing.T) {
	o := networktest.Outgoing("sown in May", network.Place{ID: "<1@example.org>"}, network.Place{ID: "<aaaa@unseenet>"})
	o.Date = time.Date(2026, 5, 1, 12, 17, 43, 0, time.UTC)
	p, err := open(t, Options{IHave: true}, group).Prepare(t.Context(), o)
	must(t, err)
	want := fmt.Sprintf(`Path: gateway.example.org!not-for-mail
Message-ID: %s
Newsgroups: local.test
Date: Fri, 01 May 2026 12:10:00 +0000
From: "gardener (%.4[2]s)" <%[2]s@unseenet.invalid>
Subject: Beans
Cancel-Lock: %s
Unseenet-Author-Key: %s
References: <1@example.org>
 <aaaa@unseenet>
Sender: Unseenet gateway <abuse@example.org>
Injection-Info: gateway.example.org; posting-account="%[2]s"; mail-complaints-to="abuse@example.org"
MIME-Version: 1.0
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: 8bit

sown in May
`, o.ID, o.Author.Fingerprint(), cancelLock(make([]byte, 32), o.ID.String()), o.Author)
	if got := string(p.Bytes); got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("it is\n%s", got)
	}
}

func TestALongThreadKeepsItsFirstAndLastReferences(t *testing.T) {
	var parents []network.Place
	for i := range 20 {
		parents = append(parents, network.Place{ID: fmt.Sprintf("<%0246d@a>", i)})
	}
	if got := references(parents); !slices.Equal(got, []string{parents[0].ID, parents[18].ID, parents[19].ID}) {
		t.Errorf("it keeps %d", len(got))
	}
}

// RFC 5536 sections 3.1.3 and 3.2.10. Servers hold articles with the others, but must refuse a post that names them.
func TestOnlyWellFormedReferencesAreWritten(t *testing.T) {
	for id, kept := range map[string]bool{
		"<a.b$1@example.org>": true, "<a@[192.0.2.1]>": true, "<aaaa@unseenet>": true,
		"<abc>": false, "<a..b@c>": false, "<a@b@c>": false, "<a@b.>": false, `<"a"@b>`: false, "<a(@b>": false,
	} {
		if got := references([]network.Place{{ID: id}}); len(got) == 1 != kept {
			t.Errorf("%s gives %q", id, got)
		}
	}
}

// staysText checks that an author's words add no header, break no limit of the wire, and read the same at the other end.
func staysText(t *testing.T, source *Source, from, title, body, parent string) {
	t.Helper()
	o := networktest.Outgoing("", network.Place{ID: "<root@example.org>"}, network.Place{ID: parent})
	o.From, o.Subject, o.Body = from, title, body
	p, err := source.Prepare(t.Context(), o)
	if errors.As(err, new(network.Refused)) && isBinary(withLF(strings.ReplaceAll(body, "\x00", ""))) {
		return
	}
	must(t, err)
	head, _, _ := strings.Cut(string(p.Bytes), "\r\n\r\n")
	for line := range strings.SplitSeq(string(p.Bytes), "\r\n") {
		if len(line) > maxHeader || strings.ContainsAny(line, "\r\n\x00") {
			t.Fatalf("a line is %q", line)
		}
	}
	m, err := parse(p.Bytes)
	must(t, err)
	names := "Abuse-Reports-To Cancel-Lock Content-Transfer-Encoding Content-Type Date From Message-Id Mime-Version Newsgroups Path References Sender Subject Unseenet-Author-Key"
	if strings.Join(slices.Sorted(maps.Keys(m.Header)), " ") != names || len(slices.Concat(slices.Collect(maps.Values(m.Header))...)) != len(m.Header) ||
		strings.ContainsFunc(head, func(r rune) bool { return r > '~' }) || strings.HasPrefix(m.Header.Get("Subject"), "cmsg") {
		t.Fatalf("its headers are\n%s", head)
	}
	authors, err := m.Header.AddressList("From")
	fingerprint := o.Author.Fingerprint()
	if err != nil || len(authors) != 1 || authors[0].Address != fingerprint+"@unseenet.invalid" || len(m.Header.Get("From")) > 240 {
		t.Fatalf("%q gives %q: %v", from, m.Header.Get("From"), err)
	}
	whole := cmp.Or(network.OneLine(from, network.MaxFrom), "anonymous")
	if name, marked := strings.CutSuffix(authors[0].Name, " ("+fingerprint[:4]+")"); !marked || !strings.HasPrefix(whole, name) || len(name) < min(len(whole), 87) {
		t.Fatalf("%q reads %q", from, authors[0].Name)
	}
	if got, err := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")); got != network.OneLine(title, network.MaxSubject) && got != noSubject {
		t.Fatalf("%q reads %q: %v", title, got, err)
	}
	want := strings.TrimRight(withLF(strings.ReplaceAll(strings.ToValidUTF8(body, "\uFFFD"), "\x00", "")), "\n") + "\n"
	if got, err := bodyText(m); got != want && len(want) < 1<<16 {
		t.Fatalf("%q reads %q: %v", body, got, err)
	}
}

func TestAnAuthorsTextStaysText(t *testing.T) {
	pieces := []string{
		"\r\n", "\n", "\r", "\x00", " ", "\t", ".", "\r\n.\r\n", "QUIT", "Control: cancel <a@b>", "Approved: x", "cmsg ", "Re: ", `"`, `\`, "(", ")", "<", ">", ",",
		"<a@b>", "=?utf-8?q?a=0Ab?=", "=", "ø", "🌱", "\xff", "\u2028", "\u0085", "\u202e", strings.Repeat("long", 300),
	}
	source, random := open(t, Options{}, group), rand.New(rand.NewPCG(24, 5536))
	text := func() (s string) {
		for range random.IntN(7) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 1000 {
		staysText(t, source, text(), text(), text(), text())
	}
}

func FuzzPrepare(f *testing.F) {
	f.Add("a\r\nControl: b", "cmsg cancel <a@b>", "\r\n.\r\nQUIT", "<a@b>\r\nSupersedes: <a@b>")
	f.Add("Søren", "Re: blåbær", strings.Repeat(uuLine, 9), "<a@b>")
	source := open(f, Options{}, group)
	f.Fuzz(func(t *testing.T, from, title, body, parent string) { staysText(t, source, from, title, body, parent) })
}

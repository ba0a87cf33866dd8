package usenet

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

type sample struct{ Case, Foreign, Article string }

func samples(t testing.TB) []sample {
	var file struct{ Cases []sample }
	raw, err := os.ReadFile("testdata/usenet-import.json")
	must(t, err)
	must(t, json.Unmarshal(raw, &file))
	return file.Cases
}

func TestItConvertsAsTheReferenceDoes(t *testing.T) {
	carried := []string{group, "local.other"}
	for _, c := range samples(t) {
		var imported []network.Message
		into := ""
		for _, newsgroup := range carried {
			source := open(t, Options{Carried: carried}, newsgroup)
			if !strings.Contains(c.Foreign, " "+newsgroup+":") {
				continue
			}
			messages, err := source.convert([]byte(c.Foreign))
			must(t, err)
			for _, m := range messages {
				if m.Fault == "" && m.Exported == "" {
					imported, into = append(imported, m), source.Profile().Group
				}
			}
		}
		if len(imported) != min(len(c.Article), 1) {
			t.Fatalf("%s gives %+v", c.Case, imported)
		} else if c.Article == "" {
			continue
		}
		if c.Case == "8-bit UTF-8 without a charset" { // the reference spoils it
			c.Article = strings.ReplaceAll(c.Article, "\uFFFD\uFFFD", "ø")
		}
		theirs, err := article.ParseMessage([]byte(c.Article))
		must(t, err)
		m, want := imported[0], map[string]string{}
		got := map[string]string{"From": m.From, "Subject": m.Subject, "Origin-ID": m.ID, "Origin-From": m.Author}
		for _, h := range slices.Concat(m.Headers, m.Unthreaded) {
			got[h.Name] = h.Value
		}
		for _, h := range theirs.Headers {
			if got[h.Name] != "" || strings.HasPrefix(h.Name, "Usenet-") || h.Name == "Origin-Date" {
				want[h.Name] = h.Value
			}
		}
		if !maps.Equal(got, want) || m.Body != withLF(theirs.Body) || !strings.HasPrefix(theirs.Get("Newsgroups"), into+"@") ||
			m.Expires.IsZero() == theirs.Has("Expires") || strings.Join(m.Parents, " ") != want["Usenet-References"] {
			t.Errorf("%s gives in %s\n%+v\nnot\n%s", c.Case, into, m, c.Article)
		}
	}
}

// converted has the headers that are given, and then ordinary ones.
func converted(t *testing.T, headers, body string) []network.Message {
	t.Helper()
	raw := strings.TrimPrefix(headers+"\n", "\n") + "Message-ID: <a@example.org>\nFrom: a@example.org\nSubject: s\nNewsgroups: local.test\n\n" + body
	messages, err := open(t, Options{Carried: []string{"local.first", group}}, group).convert([]byte(strings.ReplaceAll(raw, "\n", "\r\n")))
	must(t, err)
	return messages
}

const (
	uuLine = "M5&AE('%U:6-K(&)R;W=N(&9O>\"!J=6UP<R!O=F5R('1H92!L87IY(&1O9RX*\n"
	mixed  = "Content-Type: multipart/mixed; boundary=\"(b)\""
)

func part(kind, text string) string { return "--(b)\nContent-Type: " + kind + "\n\n" + text + "\n" }

func TestBodies(t *testing.T) {
	const plain, end = "Content-Type: text/plain; charset=", "--(b)--\n"
	for _, c := range []struct{ headers, body, want, fault string }{
		{body: "r\xf8d \x93gr\xf8d\x94", want: "rød “grød”"},
		{headers: plain + "US-ASCII", body: "rød", want: "rød"},
		{headers: plain + "KOI8-R (Russian)", body: "\xd0\xd2\xc9\xd7\xc5\xd4", want: "привет"},
		{headers: plain + "iso-2022-jp", body: "\x1b$BF|K\\\x1b(B", want: "日本"},
		{headers: plain + `"big5"`, body: "\xa4\xa4\xa4\xe5", want: "中文"},
		{headers: plain + "ISO-8859-15\nContent-Transfer-Encoding: BASE64", body: "pA0K\npA==\n", want: "€\n€"},
		{headers: "Content-Type: text", body: "old", want: "old"},
		{headers: plain + "IBM437", body: "\xc4\xc4 caf\x82", want: "── café"},
		{headers: plain + "x-klingon", body: "a", fault: "x-klingon"},
		{headers: plain + "iso-2022-kr", body: "a", fault: "not known"},
		{headers: "Content-Transfer-Encoding: base64", body: "!!!", fault: "not encoded"},
		{headers: mixed, body: part("text/plain", "one") + part("text/plain", "two") + part("application/pgp-signature", "x") + end, want: "one"},
		{headers: mixed, body: part("multipart/alternative; boundary=c", "--c\nContent-Type: text/enriched\n\nno\n--c\n\nyes\n--c--") + end, want: "yes"},
		{headers: mixed, body: part("text/plain", "see") + part("image/png", "x") + end, fault: "not text"},
		{headers: mixed, body: strings.Repeat(part("text/plain", "x"), maxParts) + end, fault: "MIME parts"},
		{headers: "Content-Type: text/html", body: "<p>a", fault: "no plain text"},
		{body: "see\nbegin 644 a.txt\n#86)C\n`\nend\n", fault: "not text"},
		{body: strings.Repeat(uuLine, 20), fault: "not text"},
		{body: "a\x00b", fault: "not text"},
		{body: "begin 644 is how it starts\nand =ybegin size=1 too\n=ybegin alone", want: "begin 644 is how it starts\nand =ybegin size=1 too\n=ybegin alone"},
		{body: strings.Repeat("\xf8", 40_000), fault: "80000 octets"},
	} {
		if m := converted(t, c.headers, c.body)[0]; m.Body != c.want || !strings.Contains(m.Fault, c.fault) || (m.Fault == "") != (c.fault == "") {
			t.Errorf("%q with %.60q gives %.60q, fault %q", c.headers, c.body, m.Body, m.Fault)
		}
	}
}

func TestNamesAndSubjects(t *testing.T) {
	source := open(t, Options{}, group)
	for from, want := range map[string][2]string{
		"Ann@Example.org":                                  {"Ann", "ann@example.org"},
		"ann@example.org (Ann Berg)":                       {"Ann Berg", "ann@example.org"},
		`"Berg, Ann" <ann@example.org>`:                    {"Berg, Ann", "ann@example.org"},
		`"=?latin1?Q?S=F8ren?=" <s@example.org>`:           {"Søren", "s@example.org"},
		"=?koi8-r*ru?B?6dfBzg==?= <i@example.org>":         {"Иван", "i@example.org"},
		"S\xf8ren <s@example.org>":                         {"Søren", "s@example.org"},
		"Ann [at home] <ann@@no spam.example.org>":         {"Ann [at home]", "ann@@no spam.example.org"},
		"ann@[cut]example..org (Ann)":                      {"Ann", "ann@[cut]example..org"},
		"=?utf-8?Q?a=0D=0AB:_c=E2=80=AE?= <a@example.org>": {"a B: c", "a@example.org"},
	} {
		m := converted(t, "From: "+from, "text")[0]
		if person, err := source.Person(m.Author); [2]string{m.From, person} != want {
			t.Errorf("%q is %q and %q: %v", from, m.From, person, err)
		}
	}
	for _, foreign := range []string{"@ann:example.org", "@ann:example.org:8448", "https://matrix.to/#/@ann:example.org", "npub1ann"} {
		if person, err := source.Person(foreign); err == nil {
			t.Errorf("%s is taken for the address %s", foreign, person)
		}
	}
	for headers, want := range map[string]string{
		"Subject:":                   noSubject,
		"Subject: =?cp865?Q?r=9Bd?=": "rød",
		"Subject: =?latin2?Q?a?=" + strings.Repeat(" ", maxList) + "b":   "a",
		"Subject: =?iso-8859-2?Q?=B3?=\n =?utf-8?Q?=C3=B8?= and\n\tmore": "łø and more",
		"Subject: =?x-none?Q?a?=":                                                "=?x-none?Q?a?=",
		"Subject: \xc4\xc1\nContent-Type: text/plain; charset=koi8-r":            "да",
		"Subject: \x1b$BF|\x1b(B\nContent-Type: text/plain; charset=ISO-2022-JP": "日",
	} {
		if got := converted(t, headers, "text")[0].Subject; got != want {
			t.Errorf("%q gives %q", headers, got)
		}
	}
}

func TestRequestsNotToArchive(t *testing.T) {
	for c, asked := range map[[2]string]bool{
		{"x-no-archive: YES", "a"}: true, {"Archive: no; comment=x", "a"}: true, {"Archive: (please) No", "a"}: true, {"", "X-No-Archive: Yes\n\na"}: true,
		{"X-No-Archive: no", "a"}: false, {"Archive: yes", "a"}: false, {"", "> X-No-Archive: yes"}: false,
	} {
		if m := converted(t, c[0], c[1])[0]; m.Expires.Equal(m.Time.Add(7*day)) != asked || m.Expires.IsZero() == asked {
			t.Errorf("%q expires at %v", c, m.Expires)
		}
	}
}

func TestControlMessagesAndCrossposts(t *testing.T) {
	const key = "\nCancel-Key: sha1:aaaBBBcccDDDeeeFFF"
	for headers, want := range map[string]string{
		"Control: newgroup a.b" + key:                                           "",
		"Subject: cmsg cancel <b@example.org>":                                  "",
		"Control: cancel <b@example.org>":                                       "",
		"Control: cancel <b@example.org>\nCancel-Key: md5:abc":                  "",
		"Control: Cancel <b@example.org>" + key:                                 "retraction",
		"Supersedes: <b@example.org>":                                           "message",
		"Supersedes: <b@example.org>" + key:                                     "retraction message",
		"Supersedes: <a@example.org>" + key:                                     "message",
		"Newsgroups: local.first, local.test":                                   "",
		"Newsgroups: local.test,local.first":                                    "message",
		"Newsgroups: local.other,local.test":                                    "message",
		"Newsgroups: local.first,local.test\nXref: host local.test:1":           "message",
		"Newsgroups: local.first,local.test\nSupersedes: <b@example.org>" + key: "retraction",
	} {
		var got []string
		for _, m := range converted(t, headers, "text") {
			if slices.Equal(m.Retracts, []string{"<b@example.org>"}) && m.Warrant == network.ByKey {
				got = append(got, "retraction")
			} else if m.Body == "text" {
				got = append(got, "message")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q", headers, got)
		}
	}
}

func TestAStrangersPathDoesNotMakeAnExportOurs(t *testing.T) {
	for path, want := range map[string]string{"a!other.example.org!not-for-mail": "other.example.org", "a!gateway.example.org!not-for-mail": "unknown", "": "unknown"} {
		if m := converted(t, "Message-ID: <a@unseenet>\nPath: "+path, "text")[0]; m.Author != want || m.Exported != m.ID {
			t.Errorf("%q gives %+v", path, m)
		}
	}
}

func TestCancelLockHasTheExamplesOfRFC8315(t *testing.T) {
	const id = "<12345@mid.example>"
	if key, lock := cancelKey([]byte("ExampleSecret"), id), cancelLock([]byte("ExampleSecret"), id); key != "sha256:qv1VXHYiCGjkX/N1nhfYKcAeUn8bCVhrWhoKuBSnpMA=" ||
		lock != "sha256:s/pmK/3grrz++29ce2/mQydzJuc7iqHn1nqcJiQTPMc=" {
		t.Errorf("the key is %s, and the lock %s", key, lock)
	}
	for lock, key := range map[string]string{
		"sha256:NSBTz7BfcQFTCen+U4lQ0VS8VIlZao2b8mxD/xJaaeE=":                  cancelKey([]byte("AnotherSecret"), "JaneDoe"+id),
		"sha256:RrKLp7YCQc9T8HmgSbxwIDlnCDWsgy1awqtiDuhedRo=":                  "sha256:sSkDke97Dh78/d+Diu1i3dQ2Fp/EMK3xE2GfEqZlvK8=",
		"sha1:bNXHc6ohSmeHaRHHW56BIWZJt+4=":                                    "ShA1:aaaBBBcccDDDeeeFFF",
		`(a (nested\)) comment) md9:x SHA1:bNXHc6ohSmeHaRHHW56BIWZJt+4=(more)`: "future:x sha1:aaaBBBcccDDDeeeFFF",
	} {
		if locks := locksIn(lock); len(locks) != 1 || !slices.Equal(locks, locksOpened(key)) || slices.Equal(locks, locksOpened(lock)) {
			t.Errorf("%q holds %q, and %q opens %q", lock, locks, key, locksOpened(key))
		}
	}
}

// checkMessage holds whatever the server has sent.
func checkMessage(t *testing.T, m network.Message) {
	t.Helper()
	lines := slices.Concat([]string{m.From, m.Subject, m.Author, m.Fault}, m.Locks)
	for _, h := range slices.Concat(m.Headers, m.Unthreaded) {
		lines = append(lines, h.Value)
	}
	_, err := json.Marshal([]time.Time{m.Time, m.Expires})
	if all := strings.Join(lines, " "); err != nil || strings.ContainsFunc(all, unicode.IsControl) || !utf8.ValidString(all+m.Body) ||
		slices.ContainsFunc(slices.Concat(m.Parents, m.Retracts, []string{m.ID}), func(id string) bool { return !isMessageID(id) }) ||
		len(m.Retracts) > 0 && (m.Warrant != network.ByKey || len(m.Locks) == 0) || len(m.Body) > article.MaxSize || m.Time.IsZero() {
		t.Errorf("it gives %+v (%v)", m, err)
	}
}

func FuzzConvert(f *testing.F) {
	for _, c := range samples(f) {
		f.Add([]byte(c.Foreign))
	}
	f.Add([]byte("Message-ID: <a@b>\nDate: 31 Dec 9999 23:59 +0000\nArchive: no\nSupersedes: <c@d>\nCancel-Key: sha1:a (b)\n" + mixed + "\n\n" + part("text/plain", uuLine) + "--(b)--"))
	source := open(f, Options{}, group)
	f.Fuzz(func(t *testing.T, raw []byte) {
		messages, _ := source.convert(raw)
		for _, m := range messages {
			checkMessage(t, m)
		}
	})
}

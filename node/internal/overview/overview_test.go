package overview_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/overview"
)

func field(a *article.Article, name string) string {
	return string(overview.Field(overview.Of(a), overview.Position(name)))
}

func TestFields(t *testing.T) {
	now := time.Date(2026, 10, 15, 19, 50, 0, 0, time.UTC)
	a := articletest.Post(t, articletest.Key("ann"), "alt.test@aaaaaaaaaaaaaaaa", now, ".one\n..\n\nfour", "References: <a@b> <c@d>")
	want := fmt.Sprintf("A test\tTest key\tThu, 15 Oct 2026 19:50:00 +0000\t%s\t<a@b> <c@d>\t%d\t4", a.ID, len(a.Raw))
	if got := string(overview.Of(a)); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if field(a, "MESSAGE-ID") != a.ID.String() || field(a, ":lines") != "4" || overview.Position("Control") != -1 {
		t.Error("a field is not found by its name")
	}
}

func TestSubject(t *testing.T) {
	for _, c := range []struct{ group, headers, want string }{
		{"a@x", "Control: manifest", "(group settings)"},
		{"a@x", "Control: cancel <a@b>\nSubject: Sorry", "(control: cancel)"},
		{"a@x", "Encrypted: sealedbox2", "(private message)"},
		{"inbox@x", "Subject: Plain", "(private message)"},
		{"a@x", "Encrypted: group 3", "(encrypted)"},
		{"a@x", "Message-Kind: Reaction\nReaction: 👍", "(reaction 👍)"},
		{"a@x", "Subject:", "(no subject)"},
		{"a@x", "Subject: a\tb\rc\x00d\u2028e\u0085f", "a b c d e f"},
	} {
		m, err := article.ParseMessage([]byte(c.headers + "\n\n"))
		if err != nil {
			t.Fatal(err)
		}
		a := &article.Article{Message: m, Group: c.group}
		if got := field(a, "Subject"); got != c.want || field(a, "From") != "(unknown)" {
			t.Errorf("%q: subject %q, want %q; from %q", c.headers, got, c.want, field(a, "From"))
		}
	}
}

func FuzzOf(f *testing.F) {
	f.Add([]byte("Subject: a\tb\rc\r\nFrom: \u2028x\u0085y\r\nReferences: <a\x00>\r\n\r\nbody"))
	f.Add([]byte("NEWSGROUPS:\u00a0a.b \nNewsgroups-Not: c\n\nFrom: the body\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := article.ParseMessage(raw)
		if err != nil {
			return
		}
		text := string(overview.Of(&article.Article{Message: m, Raw: raw}))
		if strings.Count(text, "\t") != 6 || strings.ContainsAny(text, "\r\n\x00\u2028\u2029\u0085") {
			t.Errorf("the overview is not one line of seven fields: %q", text)
		}
		for _, name := range []string{"Newsgroups", "subject", "From"} {
			if got := overview.Header(raw, name); got != m.Get(name) {
				t.Errorf("%s is %q, and to the parser %q", name, got, m.Get(name))
			}
		}
	})
}

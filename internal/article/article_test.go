package article_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

// The samples of whole articles are played against the node's rules.

const group = "sci.math@pbzc7gtisw3l22tz"

func sample(t testing.TB) *article.Article {
	now := time.Date(2026, 11, 2, 10, 39, 59, 0, time.FixedZone("", 3600))
	return articletest.Post(t, articletest.Key("author"), group, now, "one\n.two\rthree", "X-Unknown: kept")
}

func TestSignWritesStrictly(t *testing.T) {
	a := sample(t)
	if a.Get("Date") != "Mon, 02 Nov 2026 09:30:00 +0000" || a.Body != "one\r\n.two\r\nthree\r\n" || a.Paid() < 12 {
		t.Errorf("%q, paid %d", a.Raw, a.Paid())
	}
	if bytes.Count(a.Raw, []byte("\n")) != bytes.Count(a.Raw, []byte("\r\n")) {
		t.Errorf("a bare LF in %q", a.Raw)
	}
	again, err := article.Sign(t.Context(), a.With("Key-Ripening", "added later"), articletest.Key("author"), 13)
	if err != nil || again.ID != a.ID || again.Paid() != 13 {
		t.Errorf("paying again: %v", err)
	}
}

func TestTextNeverBecomesAHeader(t *testing.T) {
	for _, subject := range []string{"a\r\nControl: rmgroup", "a\nb", "a\rb", "a\x00", strings.Repeat("æ", 257)} {
		draft := articletest.Draft(group, time.Now(), "", "From: me", "Subject: "+subject)
		if _, err := article.Sign(t.Context(), draft, articletest.Key("author"), 0); article.ReasonOf(err) != article.Syntax {
			t.Errorf("%.20q: %v", subject, err)
		}
	}
}

func TestChangesAreFound(t *testing.T) {
	a := sample(t)
	other := articletest.Post(t, articletest.Key("author"), group, a.Date, "another")
	for change, want := range map[[2]string]article.Reason{
		{"\r\n", "\n"}:                          "",
		{"X-Unknown: kept", "x-UNKNOWN:\tkept"}: "",
		{"kept", "lost"}:                        article.Signature,
		{"three", "three\r\n"}:                  article.Signature,
		{a.ID.String(), other.ID.String()}:      article.Signature,
		{"X-Unknown", "Path"}:                   article.Syntax,
		{"X-Unknown", "FROM"}:                   article.Syntax,
		{"From", "Encrypted"}:                   article.Syntax,
		{"three", strings.Repeat("x", 65536)}:   article.Size,
	} {
		_, err := article.Read(bytes.ReplaceAll(a.Raw, []byte(change[0]), []byte(change[1])))
		if article.ReasonOf(err) != want {
			t.Errorf("%q to %.20q: %v, want %q", change[0], change[1], err, want)
		}
	}
}

func TestDates(t *testing.T) {
	want := time.Date(2026, 11, 2, 9, 30, 0, 0, time.UTC)
	read := func(date string) (*article.Article, error) {
		return article.Sign(t.Context(), sample(t).With("Date", date), articletest.Key("author"), 0)
	}
	for _, date := range []string{
		"2 Nov 2026 09:30", "Mon,2 nov 26 10:30:00 +0100 (CET)", "Monday, 02-Nov-26 09:30:00 GMT", "Mon Nov  2 09:30:00 2026",
		"Mon Nov 2 04:30:00 EST 2026", "November 2, 2026 02.30 PDT", "2 Nov 2026 08:00-0130", "2 Nov 2026 09:30 MARS",
	} {
		if a, err := read(date); err != nil || !a.Date.Equal(want) {
			t.Errorf("%s: %v", date, err)
		}
	}
	for _, date := range []string{"", "2026-11-02T09:30:00Z", "31 Nov 2026 09:30", "2 Nov 2026 24:00", "2 Nov 2026 09:30:60", "2 Nov 2026 09:30 +2400", "2 Nov 10000 09:30"} {
		if _, err := read(date); article.ReasonOf(err) != article.Date {
			t.Errorf("%s: %v", date, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f).Raw)
	f.Add([]byte("A: \u00a0b\r\r\n\n\r\r\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		_, readErr := article.Read(raw)
		_, rereadErr := article.Reread(raw)
		for _, err := range []error{readErr, rereadErr} {
			if err != nil && (article.ReasonOf(err) == "" || strings.ContainsAny(err.Error(), "\r\n\x00") || len(err.Error()) > 500) {
				t.Fatalf("%q is no answer to a POST", err)
			}
		}
		m, err := article.ParseMessage(raw)
		if err != nil {
			return
		}
		if written, err := m.Bytes(); err == nil && len(written) <= article.MaxSize {
			if again, err := article.ParseMessage(written); err != nil || !bytes.Equal(again.Canonical(), m.Canonical()) {
				t.Fatalf("%q is signed differently once written as %q: %v", raw, written, err)
			}
		}
	})
}

func FuzzDate(f *testing.F) {
	f.Add("Mon, 02 Nov 2026 09:30:00 +0000")
	f.Add("x,1-jan-99 1.2 z")
	m := sample(f).Message
	f.Fuzz(func(t *testing.T, date string) {
		raw, _ := m.With("Date", date).Bytes()
		if a, err := article.Reread(raw); err == nil && (a.Date.Year() < 0 || a.Date.Year() > 10000) {
			t.Fatalf("%q is %v", date, a.Date)
		}
	})
}

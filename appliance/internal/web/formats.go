package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"size":     Size,
		"number":   humanize.Comma,
		"count":    Count,
		"date":     Date,
		"moment":   moment,
		"ago":      Ago,
		"sentence": Sentence,
		"qr":       qrCode,
	}
}

// Size is like "1.2 GB".
func Size(octets int64) string { return humanize.Bytes(uint64(max(octets, 0))) }

// Count is like "1 group" or "1,200 groups".
func Count(n int64, thing string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), thing, "")
}

// Date is like "2 March 2027". The box knows no time zone, so it is the date in UTC.
func Date(t time.Time) string { return t.UTC().Format("2 January 2006") }

// moment is shown in UTC, which live.js turns into the browser's own time.
func moment(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2 Jan 2006, 15:04 UTC")))
}

// Ago is like "3 hours ago" or "2 days from now".
func Ago(t, now time.Time) string {
	if now.Sub(t).Abs() < time.Minute {
		return "just now"
	}
	return humanize.RelTime(t, now, "ago", "from now")
}

// Sentence gives an error's text a capital and a full stop.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	if !strings.ContainsAny(text[len(text)-1:], ".?!") {
		text += "."
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

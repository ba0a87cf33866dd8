package markdown

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark-emoji/definition"

	"unseenet-box/internal/lazy"
)

// spotted finds bare addresses (UN-RFC 0031 section 3.4) and references to groups (section 3.4.2).
var spotted = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b((?:https?://|(?:web\+)?unseenet:)[^\s<>"]+)|` +
		`(?:^|[^\pL\pN_@#!/&.+-])(![a-z0-9][a-z0-9+_.-]*(?:@[a-z2-7]{4,16})?)`)
})

// linked makes links of the addresses in a text, and hands the rest to write.
func (w *writer) linked(text string, write func(string)) {
	const maxLinks = 500
	at := 0
	if !w.inLink && strings.ContainsAny(text, ":!") {
		for _, found := range spotted().FindAllStringSubmatchIndex(text, maxLinks) {
			from, to := max(found[2], found[4]), max(found[3], found[5])
			word := withoutPunctuation(text[from:to])
			write(text[at:from])
			w.bareLink(word)
			at = from + len(word)
		}
	}
	write(text[at:])
}

// withoutPunctuation leaves to the sentence what ends it, or closes its brackets.
func withoutPunctuation(word string) string {
	const closing = ".,;:!?'*"
	word = strings.TrimRight(word, closing)
	if !strings.Contains(word, "(") {
		word = strings.TrimRight(word, closing+")")
	}
	return word
}

func (w *writer) bareLink(word string) {
	name, isGroup := strings.CutPrefix(word, "!")
	switch _, whole := ParseAddress("unseenet:" + name); {
	case w.inLink, isGroup && !strings.ContainsFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' }):
		w.text(word)
	case isGroup && whole && strings.Contains(name, "@"):
		w.anchor("/open?address=", "unseenet:"+name, func() { w.text(word) })
	case isGroup:
		w.anchor("/?q=", name, func() { w.text(word) })
	case w.route(word) == "":
		w.text(word)
	default:
		w.link(word, func() { w.text(word) })
	}
}

// route gives the screen that opens a destination, or "" if it may not be a link.
func (w *writer) route(destination string) string {
	if _, ok := ParseAddress(destination); ok {
		return "/open?address="
	} else if _, ok := ParseOutside(destination); ok {
		return "/away?to="
	}
	return ""
}

// link shows where it really leads beside its text, which may lie (UN-RFC 0031 section 3.4).
func (w *writer) link(destination string, label func()) {
	route := w.route(destination)
	if route == "" || w.inLink {
		label()
		w.raw(" (", html.EscapeString(destination), ")")
		return
	}
	w.anchor(route, destination, func() {
		label()
		where := "in Unseenet"
		if outside, ok := ParseOutside(destination); ok && route == "/away?to=" {
			where = "↗ " + outside.Host
		}
		w.raw(`<span class="where" dir="ltr"> `, html.EscapeString(where), "</span>")
	})
}

func (w *writer) anchor(route, destination string, label func()) {
	w.raw(`<a href="`, html.EscapeString(w.base+route+url.QueryEscape(destination)), `" title="`, html.EscapeString(destination), `">`)
	w.inLink = true
	label()
	w.inLink = false
	w.raw("</a>")
}

var shortcode = lazy.Regexp(`:[a-z0-9_+-]+:`)

// withEmoji follows UN-RFC 0031 section 5.2.
func withEmoji(text string) string {
	if !strings.Contains(text, ":") {
		return text
	}
	return shortcode().ReplaceAllStringFunc(text, func(code string) string {
		if emoji, ok := definition.Github().Get(strings.Trim(code, ":")); ok && emoji.IsUnicode() {
			return string(emoji.Unicode)
		}
		return code
	})
}

// Package markdown makes a stranger's text safe to show: plain, or in the Markdown of UN-RFC 0031.
//
// Its HTML loads nothing, and every link in it leads to one of the reader's own screens.
package markdown

import (
	"html/template"
	"strings"
)

// Style is how a text is written.
type Style int

// The styles. A chat line has no headings, lists, quotes or rules (UN-RFC 0031 section 3.3).
const (
	Plain Style = iota
	PlainChat
	Post
	Chat
)

// StyleOf reads a Content-Type (UN-RFC 0031 section 2).
func StyleOf(contentType string, chat bool) Style {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch formatted := strings.EqualFold(strings.TrimSpace(mediaType), "text/markdown"); {
	case formatted && chat:
		return Chat
	case formatted:
		return Post
	case chat:
		return PlainChat
	}
	return Plain
}

// HTML renders a text for an element of class "prose". base is where the reader is mounted, such
// as "/read": links lead to base/open?address= and base/away?to=. Markdown that would be costly
// to parse or to show is shown as written.
func HTML(text string, style Style, base string) template.HTML {
	body, signature := parts(text)
	if style == Plain || style == Post {
		before, after := atReadMore(body)
		body = before + after
	}
	w := writer{base: base, room: maxGrowth*len(text) + leastRoom}
	if style != Post && style != Chat || !w.markdown(body, style) {
		w.Reset()
		w.plain("plain", body)
	}
	w.plain("plain signature", signature)
	return template.HTML(w.String())
}

// Excerpt gives the start of a text as one line of at most limit characters, without markup or quotes.
func Excerpt(text string, style Style, limit int) string {
	const looked = 4 << 10
	body, _ := parts(text[:min(len(text), looked)])
	if style == Plain || style == Post {
		body, _ = atReadMore(body)
	}
	if style == Post || style == Chat {
		if document, source, ok := parse(body, style); ok {
			body = withEmoji(wordsOf(document, source))
		}
	}
	return Line(body, limit)
}

// parts takes off the signature, which is never Markdown (UN-RFC 0002 section 7).
func parts(text string) (body, signature string) {
	text = visible(strings.ReplaceAll(text, "\r\n", "\n"))
	const mark = "\n-- \n"
	if at := strings.LastIndex(text, mark); at >= 0 {
		return text[:at+1], text[at+len(mark):]
	}
	return text, ""
}

// atReadMore parts a post at its read-more line, which is in neither half (UN-RFC 0031 section 3.2.1).
func atReadMore(body string) (before, after string) {
	at, fence := 0, ""
	for line := range strings.Lines(body) {
		bare := strings.TrimLeft(line, " ")
		indented := len(line)-len(bare) > 3
		switch bare = strings.TrimRight(bare, " \n"); {
		case indented:
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(bare, "```"), strings.HasPrefix(bare, "~~~"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		case bare == "..." || bare == "…":
			return body[:at], body[at+len(line):]
		}
		at += len(line)
	}
	return body, ""
}

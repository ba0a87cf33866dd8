package network

import (
	"strings"
	"unicode"
)

// OneLine makes a stranger's text fit a header: one line of at most so many characters, none of which turns the text round.
func OneLine(text string, most int) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)), " ")
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return strings.Clone(text)
}

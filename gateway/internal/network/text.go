package network

import (
	"strings"
	"time"
	"unicode"
)

// The limits of an import (UN-RFC 0023 sections 4.2 and 4.5).
const (
	// MaxFrom and MaxSubject are in characters.
	MaxFrom, MaxSubject = 128, 256
	// MaxUnarchived is the life of a message that asks not to be archived.
	MaxUnarchived = 7 * 24 * time.Hour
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

// Package tty keeps strangers' text from steering the terminal that shows it.
package tty

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Steers tells whether r could steer a terminal, or reorder or break its text.
func Steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Line puts a blank for each of those.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if Steers(r) {
			return ' '
		}
		return r
	}, text)
}

// JSON escapes those in an encoder's output, which keeps its meaning and its lines.
func JSON(encoded []byte) (out []byte) {
	for _, r := range string(encoded) {
		if Steers(r) && r != '\n' {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

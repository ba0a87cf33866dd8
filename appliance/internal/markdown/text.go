package markdown

import (
	"strings"
	"unicode"
)

// Line makes one line of at most limit characters of a stranger's name, subject or title.
// Nothing in it can reorder the text around it, or pile marks on a letter.
func Line(text string, limit int) string {
	const maxMarks = 4
	var line []rune
	marks := 0
	for _, r := range visible(text) {
		if marks++; !unicode.In(r, unicode.Mn, unicode.Me) {
			marks = 0
		}
		if unicode.IsSpace(r) {
			r = ' '
		}
		switch {
		case marks > maxMarks, r == ' ' && (len(line) == 0 || line[len(line)-1] == ' '):
		case len(line) < limit:
			line = append(line, r)
		case r != ' ':
			return strings.TrimSuffix(string(line), " ") + "…"
		}
	}
	return strings.TrimSuffix(string(line), " ")
}

// visible takes out the controls, those of writing direction too, and leaves lines and tabs.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
		case r == '\r' || r == '\u2028' || r == '\u2029':
			return '\n'
		case unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)
}

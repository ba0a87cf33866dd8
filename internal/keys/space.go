package keys

import (
	"strings"
	"unicode"
)

// IsSpace is white space as the network sees it: Unicode's, and the four ASCII
// separators. What is trimmed from a header decides what is signed, so this
// must be exact.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// TrimSpace removes IsSpace from both ends of text.
func TrimSpace(text string) string {
	visible := func(c byte) bool { return ' ' < c && c <= '~' }
	if text = strings.TrimPrefix(text, " "); text != "" && visible(text[0]) && visible(text[len(text)-1]) {
		return text // as nearly every header is
	}
	return strings.TrimFunc(text, IsSpace)
}

// Fields splits text at IsSpace.
func Fields(text string) []string { return strings.FieldsFunc(text, IsSpace) }

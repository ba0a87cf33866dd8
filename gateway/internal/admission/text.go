package admission

import (
	"strings"
	"unicode"

	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

// Limits, in characters.
const (
	maxName    = 128
	maxSubject = 256
	maxField   = 512
	maxReason  = 1000
	maxText    = 4000
)

// line makes a stranger's text one line, which cannot turn the text around it.
func line(text string, limit int) string {
	return gatewayed.Cut(keys.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, onntp.Printable(text))), limit)
}

func lines(text string, limit int) string {
	var all []string
	for l := range strings.Lines(gatewayed.Cut(text, limit)) {
		all = append(all, line(l, limit))
	}
	return strings.TrimSpace(strings.Join(all, "\n"))
}

// shortID is a name that an operator can type.
func shortID(of string) string {
	sum := keys.Hash("unseenet-box desk 1", []byte(of))
	return keys.B32(sum[:10])
}

func typedID(id string) string { return strings.ToLower(keys.TrimSpace(id)) }

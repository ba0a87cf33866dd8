// Package emoji tells what may be a reaction (UN-RFC 0048 section 3.2).
package emoji

import (
	"strings"
	"sync"

	table "github.com/kyokomi/emoji/v2"
)

// Bare is the form in which emoji are compared: without variation selector 16.
func Bare(text string) string { return strings.ReplaceAll(text, "\ufe0f", "") }

// Valid tells whether text is exactly one emoji.
func Valid(text string) bool {
	bare := Bare(text)
	if known()[bare] {
		return true
	}
	// The network takes a skin tone on any emoji, and several in a joined sequence.
	tones := 0
	plain := strings.Map(func(r rune) rune {
		if isTone(r) {
			tones++
			return -1
		}
		return r
	}, bare)
	return known()[plain] && (tones == 1 || strings.Contains(bare, "\u200d"))
}

func isTone(r rune) bool { return '\U0001F3FB' <= r && r <= '\U0001F3FF' }

// known is built at first use, so that a node without reactions never pays for it.
var known = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for _, sequence := range table.CodeMap() {
		// The table also has parts of emoji: the digits of keycaps, and skin tones.
		if bare := Bare(sequence); len(strings.TrimFunc(bare, isTone)) > 1 {
			set[bare] = true
		}
	}
	return set
})

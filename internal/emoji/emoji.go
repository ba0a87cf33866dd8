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
		if '\U0001F3FB' <= r && r <= '\U0001F3FF' {
			tones++
			return -1
		}
		return r
	}, bare)
	return known()[plain] && (tones == 1 || strings.Contains(bare, "\u200d"))
}

// known is built at first use, so that a node without reactions never pays for it.
var known = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for _, sequence := range table.CodeMap() {
		// The table also has the digits that keycaps begin with.
		if bare := Bare(sequence); len(bare) > 1 {
			set[bare] = true
		}
	}
	// It is a table of short names. Those of these people lead to a man or a woman,
	for _, r := range "👪👷🧙🧚🧛🧜🧝🧞🧟" {
		set[string(r)] = true
	}
	// and these, which have names too, are skin tones, hair and a misprint.
	for _, r := range "🏻🏼🏽🏾🏿🦰🦱🦲🦳ⓜ" {
		delete(set, string(r))
	}
	return set
})

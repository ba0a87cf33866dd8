// Package tags checks the words by which authors and owners say what a post is
// about, and in which language (UN-RFC 0052 sections 3 and 5a).
package tags

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/internal/keys"
)

// What valid lists are, for error messages.
const (
	TagsForm      = "up to 8 different tags, each of 1 to 32 lower-case letters, digits and hyphens"
	LanguagesForm = "up to 4 different languages, each of 2 or 3 lower-case letters, like da or en"
)

// ValidTags checks tags with commas between them.
func ValidTags(list string) bool { return validList(list, 8, Is) }

// ValidLanguages checks language subtags with commas between them.
func ValidLanguages(list string) bool {
	return validList(list, 4, func(code string) bool {
		return (len(code) == 2 || len(code) == 3) && !strings.ContainsFunc(code, func(r rune) bool { return r < 'a' || r > 'z' })
	})
}

// validList takes an empty text for no list at all, as the network does.
func validList(list string, limit int, valid func(string) bool) bool {
	if keys.TrimSpace(list) == "" {
		return true
	}
	words := strings.SplitN(list, ",", limit+1)
	for i := range words {
		if words[i] = keys.TrimSpace(words[i]); i == limit || !valid(words[i]) || slices.Contains(words[:i], words[i]) {
			return false
		}
	}
	return true
}

// Is tells whether a word is a tag.
func Is(word string) bool {
	const maxLength = 32
	return word != "" && word[0] != '-' && utf8.RuneCountInString(word) <= maxLength &&
		!strings.ContainsFunc(word, func(r rune) bool { return !allowed(r) }) && norm.NFC.IsNormalString(word)
}

// allowed has any script's digits, as the network does. What our tables do not
// know yet may be a letter to a newer node.
func allowed(r rune) bool {
	if unicode.IsLetter(r) {
		return !unicode.In(r, unicode.Upper, unicode.Title, unicode.Other_Uppercase)
	}
	return r == '-' || unicode.In(r, unicode.Nd, unicode.No, unicode.Cn)
}

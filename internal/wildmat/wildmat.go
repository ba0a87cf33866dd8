// Package wildmat matches Group IDs against the patterns of RFC 3977 section 4,
// with the [abc] and [!a-z] that the network adds.
package wildmat

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Pattern is a list of patterns parted by commas. The last that matches
// decides, against the text if it begins with "!". Every string is a Pattern.
type Pattern string

// All matches everything.
const All Pattern = "*"

// Match takes time in proportion to the two lengths multiplied, at worst.
func (p Pattern) Match(text string) bool {
	matched := false
	for part := range strings.SplitSeq(string(p), ",") {
		if part, negated := strings.CutPrefix(part, "!"); matched == negated && match(part, text) {
			matched = !negated
		}
	}
	return matched
}

// Names tells whether the text is itself one of the patterns.
func (p Pattern) Names(text string) bool {
	return slices.Contains(strings.Split(string(p), ","), text)
}

// match goes back only to the latest star, which is enough and cannot blow up.
func match(pattern, text string) bool {
	var afterStar, textAtStar string
	starred := false
	for text != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			if rest == "" {
				return true
			}
			pattern, afterStar, textAtStar, starred = rest, rest, text, true
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if rest, ok := matchOne(pattern, r); ok {
			pattern, text = rest, text[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(textAtStar)
		textAtStar = textAtStar[size:]
		pattern, text = afterStar, textAtStar
	}
	return strings.Trim(pattern, "*") == ""
}

// matchOne tries the first element of pattern on r, and gives what follows it.
func matchOne(pattern string, r rune) (rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(pattern)
	if first == '[' {
		set, negated := strings.CutPrefix(pattern[1:], "!")
		// A "]" at the start is a member; without one after it, "[" is itself.
		if end := strings.IndexByte(set[min(1, len(set)):], ']') + 1; end > 0 {
			return set[end+1:], inSet(set[:end], r) != negated
		}
	}
	return pattern[size:], size > 0 && (first == '?' || first == r)
}

func inSet(set string, r rune) bool {
	for set != "" {
		low, size := utf8.DecodeRuneInString(set)
		high := low
		if set = set[size:]; len(set) > 1 && set[0] == '-' {
			high, size = utf8.DecodeRuneInString(set[1:])
			set = set[1+size:]
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}

package article

import (
	"math"
	"strings"
	"unicode"

	"unseenet-box/internal/keys"
)

// LooseInt reads an integer as the network does wherever a text holds one: with
// a sign, single underscores between digits, and digits of any script. What
// does not fit becomes the nearest value that does.
func LooseInt(text string) (int64, bool) {
	digits, negative := strings.CutPrefix(keys.TrimSpace(text), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	var n int64
	for run := range strings.SplitSeq(digits, "_") {
		if run == "" {
			return 0, false
		}
		for _, r := range run {
			switch d := digitValue(r); {
			case d < 0:
				return 0, false
			case n > (math.MaxInt64-d)/10:
				n = math.MaxInt64
			default:
				n = n*10 + d
			}
		}
	}
	if negative {
		return -n, true
	}
	return n, true
}

// Digits is LooseInt for a text of digits alone.
func Digits(text string) (int64, bool) {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }) {
		return 0, false
	}
	return LooseInt(text)
}

// digitValue gives -1 for what is no decimal digit. Unicode keeps each
// script's digits in a row from zero.
func digitValue(r rune) int64 {
	first := r
	for unicode.IsDigit(first) {
		first--
	}
	return int64(r-first-1) % 10
}

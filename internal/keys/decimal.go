package keys

import (
	"math"
	"math/bits"
	"strings"
	"unicode"
)

// MaxDigits is the longest number that the network reads, leading zeros included.
const MaxDigits = 4300

// Decimal reads an integer (UN-RFC 0003 section 1) as the network does, in the
// digits of any script. One beyond 64 bits is given as the largest that fits.
func Decimal(digits string) (number uint64, ok bool) {
	count := 0
	for _, r := range digits {
		if count++; count > MaxDigits || !unicode.IsDigit(r) {
			return 0, false
		}
		high, low := bits.Mul64(number, 10)
		low, carry := bits.Add64(low, digitValue(r), 0)
		if number = low; high|carry != 0 {
			number = math.MaxUint64
		}
	}
	return number, count > 0
}

// digitValue relies on Unicode keeping each script's digits in order from zero.
// Some scripts lie next to each other, hence the remainder.
func digitValue(r rune) uint64 {
	var before uint64
	for ; unicode.IsDigit(r - 1); r-- {
		before++
	}
	return before % 10
}

// LooseInt reads an integer as the network does wherever a text holds one: with
// a sign, single underscores between digits, and digits of any script. What
// does not fit becomes the nearest value that does.
func LooseInt(text string) (int64, bool) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if strings.Contains("_"+digits+"_", "__") {
		return 0, false
	}
	n, ok := Digits(strings.ReplaceAll(digits, "_", ""))
	if negative {
		return -n, ok
	}
	return n, ok
}

// Digits is LooseInt for a text of digits alone.
func Digits(text string) (int64, bool) {
	n, ok := Decimal(text)
	return int64(min(n, math.MaxInt64)), ok
}

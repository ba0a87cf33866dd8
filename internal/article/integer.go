package article

import (
	"math"
	"strings"

	"unseenet-box/internal/keys"
)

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
	n, ok := keys.Decimal(text)
	return int64(min(n, math.MaxInt64)), ok
}

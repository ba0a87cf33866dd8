// Package proofheader reads the shape that Proof-Of-Work (UN-RFC 0006 section 1)
// and Key-Ripening (UN-RFC 0025 section 3.4) share:
//
//	algorithm; name=<decimal>; name=<b64>
//
// It is as lax as the live network, since a stricter node would drop articles
// that the others relay: any white space may follow a semicolon, and the
// number may be written in the digits of any script.
package proofheader

import (
	"encoding/base64"
	"math"
	"math/bits"
	"strings"
	"unicode"

	"unseenet-box/internal/keys"
)

// maxDigits is the longest number that the network reads, leading zeros included.
const maxDigits = 4300

// Parse reads value, whose two parameters must begin with the given texts, such
// as "bits=". A number beyond 64 bits is given as the largest that fits.
func Parse(value, algorithm, numberName, dataName string) (number uint64, data []byte, ok bool) {
	first, rest, _ := strings.Cut(keys.TrimSpace(value), ";")
	second, third, _ := strings.Cut(rest, ";")
	digits, hasNumber := strings.CutPrefix(strings.TrimLeftFunc(second, keys.IsSpace), numberName)
	text, hasData := strings.CutPrefix(strings.TrimLeftFunc(third, keys.IsSpace), dataName)
	if first != algorithm || !hasNumber || !hasData {
		return 0, nil, false
	}
	number, ok = Decimal(digits)
	data, err := base64.RawURLEncoding.DecodeString(text)
	// The decoder passes over line ends; the length shows them.
	if !ok || err != nil || text == "" || base64.RawURLEncoding.EncodedLen(len(data)) != len(text) {
		return 0, nil, false
	}
	return number, data, true
}

// Decimal reads the number of such a header.
func Decimal(digits string) (number uint64, ok bool) {
	count := 0
	for _, r := range digits {
		if count++; count > maxDigits || !unicode.IsDigit(r) {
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

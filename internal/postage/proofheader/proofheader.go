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
	"strings"

	"unseenet-box/internal/keys"
)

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
	number, ok = keys.Decimal(digits)
	data, err := base64.RawURLEncoding.DecodeString(text)
	// The decoder passes over line ends; the length shows them.
	if !ok || err != nil || text == "" || base64.RawURLEncoding.EncodedLen(len(data)) != len(text) {
		return 0, nil, false
	}
	return number, data, true
}

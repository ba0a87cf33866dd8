package keys

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"errors"
	"strings"
	"unicode"
)

var b32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// B32 writes lower-case base32 without padding (UN-RFC 0003 section 1).
func B32(data []byte) string { return b32.EncodeToString(data) }

// FromB32 reads what B32 writes, and nothing else but set spare bits.
func FromB32(text string) ([]byte, error) {
	data, err := b32.DecodeString(text)
	// The decoder passes over line ends and a tail that is too short.
	if err != nil || b32.EncodedLen(len(data)) != len(text) {
		return nil, errors.New("not base32")
	}
	return data, nil
}

// B64 writes base64url without padding (UN-RFC 0003 section 1).
func B64(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// FromB64 reads base64 as the network does: either alphabet, with or without
// padding, passing over every other ASCII character. Articles written that
// loosely are relayed today, so a stricter node would split from the rest.
func FromB64(text string) ([]byte, error) {
	if data, err := base64.RawURLEncoding.DecodeString(text); err == nil && base64.RawURLEncoding.EncodedLen(len(data)) == len(text) {
		return data, nil
	}
	if !isASCII(text) {
		return nil, errNotB64
	}
	digits := make([]byte, 0, len(text))
	padding := 0
	for _, c := range []byte(text + strings.Repeat("=", -len(text)&3)) {
		switch {
		case c == '=':
			if rest := len(digits) % 4; rest >= 2 {
				if padding++; rest+padding == 4 {
					return base64.RawURLEncoding.AppendDecode(nil, digits)
				}
			}
		case b64Digit(c) != 0:
			digits, padding = append(digits, b64Digit(c)), 0
		}
	}
	if len(digits)%4 != 0 {
		return nil, errNotB64
	}
	return base64.RawURLEncoding.AppendDecode(nil, digits)
}

var errNotB64 = errors.New("not base64")

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// b64Digit gives c in the URL alphabet, or 0 if it is in neither alphabet.
func b64Digit(c byte) byte {
	switch {
	case c == '+':
		return '-'
	case c == '/':
		return '_'
	case c == '-', c == '_', '0' <= c && c <= '9', 'a' <= c|0x20 && c|0x20 <= 'z':
		return c
	}
	return 0
}

// Hash is H(DS(label) || parts...) (UN-RFC 0003 section 1).
func Hash(label string, parts ...[]byte) [32]byte {
	h := sha256.New()
	h.Write(separated(label, nil))
	for _, part := range parts {
		h.Write(part)
	}
	var sum [32]byte
	h.Sum(sum[:0])
	return sum
}

// separated is DS(label) || message.
func separated(label string, message []byte) []byte {
	out := make([]byte, 0, len(label)+1+len(message))
	return append(append(append(out, label...), 0), message...)
}

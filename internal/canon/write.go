package canon

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Canonical is the form that is signed: keys sorted by code point, no white
// space, and no escape that can be avoided.
func (v Value) Canonical() []byte {
	return style{sorted: true, comma: ",", colon: ":"}.value(nil, v)
}

// Spaced is the form in which a vault remembers a synced entry, and which the
// first client compares as text: keys sorted, a blank after commas and colons, ASCII only.
func (v Value) Spaced() string {
	return string(style{sorted: true, ascii: true, comma: ", ", colon: ": "}.value(nil, v))
}

// Ordered is like Canonical, but leaves keys in their order.
func (v Value) Ordered() []byte { return style{comma: ",", colon: ":"}.value(nil, v) }

type style struct {
	sorted, ascii bool
	comma, colon  string
}

func (s style) value(out []byte, v Value) []byte {
	switch v.kind {
	case Text:
		return s.quote(out, v.text)
	case List:
		out = append(out, '[')
		for i, m := range v.members {
			if i > 0 {
				out = append(out, s.comma...)
			}
			out = s.value(out, m.Value)
		}
		return append(out, ']')
	case Map:
		return s.object(out, v.members)
	default:
		return append(out, v.text...)
	}
}

func (s style) object(out []byte, members []Member) []byte {
	byKey := func(a, b Member) int { return strings.Compare(a.Key, b.Key) } // UTF-8 sorts by code point
	if s.sorted && !slices.IsSortedFunc(members, byKey) {
		members = slices.SortedFunc(slices.Values(members), byKey)
	}
	out = append(out, '{')
	for i, m := range members {
		if i > 0 {
			out = append(out, s.comma...)
		}
		out = s.value(append(s.quote(out, m.Key), s.colon...), m.Value)
	}
	return append(out, '}')
}

// The characters with an escape of one letter, and those letters.
const (
	escaped       = "\"\\\b\f\n\r\t"
	escapeLetters = `"\bfnrt`
)

func (s style) quote(out []byte, text string) []byte {
	out = append(out, '"')
	for text != "" {
		r, size := decodeRune(text)
		text = text[size:]
		switch {
		case r == '"' || r == '\\' || r < ' ' && strings.ContainsRune(escaped, r):
			out = append(out, '\\', escapeLetters[strings.IndexRune(escaped, r)])
		case s.ascii && r > 0xffff:
			high, low := utf16.EncodeRune(r)
			out = fmt.Appendf(out, `\u%04x\u%04x`, high, low)
		case r < ' ' || utf16.IsSurrogate(r) || s.ascii && r > '~':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

// decodeRune also reads the three octets in which Parse keeps a lone surrogate.
func decodeRune(text string) (rune, int) {
	if len(text) >= 3 && text[0] == 0xed && text[1]&0xe0 == 0xa0 && text[2]&0xc0 == 0x80 {
		return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(text)
}

// formatFraction writes the shortest digits that read back the same, as the
// network does: with an exponent below 1e-4 and from 1e16, else with a point.
func formatFraction(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}

package canon

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"unseenet-box/internal/keys"
)

// MaxDepth limits nesting. Not far beyond it, the first implementation hangs up
// on whoever sends the text, so that must not be relayed.
const MaxDepth = 960

// Parse reads one JSON value. Numbers keep their value, not their spelling.
// Errors give a position and never quote the input, which may hold keys.
func Parse(data []byte) (Value, error) {
	p := parser{text: string(data)}
	return p.whole()
}

// ParseCanonical reads a body that must be one object in canonical form. Line
// ends may follow it.
func ParseCanonical(body string) (Value, error) {
	p := parser{text: strings.TrimRight(body, "\r\n")}
	v, err := p.whole()
	if err != nil {
		return Value{}, err
	}
	if v.kind != Map || p.loneSurrogate || string(v.Canonical()) != p.text {
		return Value{}, errors.New("not an object in canonical JSON (sorted keys, no white space, no needless escapes)")
	}
	return v, nil
}

type parser struct {
	text          string
	at            int
	loneSurrogate bool
}

func (p *parser) whole() (Value, error) {
	if !utf8.ValidString(p.text) {
		return Value{}, errors.New("not JSON: not UTF-8")
	}
	v, err := p.value(0)
	if err != nil {
		return Value{}, err
	}
	if p.skipSpace(); p.at < len(p.text) {
		return Value{}, p.wanted("the end")
	}
	return v, nil
}

func (p *parser) wanted(what string) error {
	return fmt.Errorf("not JSON: %s should be at octet %d", what, p.at+1)
}

func (p *parser) skipSpace() { p.takeRun(" \t\r\n") }

func (p *parser) take(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

// takeRun passes over the characters of set and counts them.
func (p *parser) takeRun(set string) int {
	start := p.at
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], set))
	return p.at - start
}

func (p *parser) value(depth int) (Value, error) {
	p.skipSpace()
	start := p.at
	switch {
	case p.take(`"`):
		s, err := p.quoted()
		return String(s), err
	case p.take("{"):
		members, err := p.members(depth+1, "}")
		return Object(members...), err
	case p.take("["):
		members, err := p.members(depth+1, "]")
		return Value{kind: List, members: members}, err
	case p.take("null"):
		return Nil(), nil
	case p.take("true"), p.take("false"):
		return Value{kind: Boolean, text: p.text[start:p.at]}, nil
	case p.take("NaN"), p.take("Infinity"), p.take("-Infinity"):
		return Value{kind: Fraction, text: p.text[start:p.at]}, nil
	}
	return p.number()
}

// members reads the rest of a list or an object, up to closer.
func (p *parser) members(depth int, closer string) ([]Member, error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("JSON nested more than %d deep", MaxDepth)
	}
	var members []Member
	for p.skipSpace(); !p.take(closer); p.skipSpace() {
		if members != nil && !p.take(",") {
			return nil, p.wanted(`"," or "` + closer + `"`)
		}
		var m Member
		var err error
		if closer == "}" {
			if m.Key, err = p.key(); err != nil {
				return nil, err
			}
		}
		if m.Value, err = p.value(depth); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func (p *parser) key() (string, error) {
	if p.skipSpace(); !p.take(`"`) {
		return "", p.wanted("a key in quotes")
	}
	key, err := p.quoted()
	if err != nil {
		return "", err
	}
	if p.skipSpace(); !p.take(":") {
		return "", p.wanted(`":"`)
	}
	return key, nil
}

func (p *parser) number() (Value, error) {
	const digits = "0123456789"
	start := p.at
	p.take("-")
	if !p.take("0") && p.takeRun(digits) == 0 {
		return Value{}, p.wanted("a value")
	}
	whole := p.at
	if p.take(".") && p.takeRun(digits) == 0 {
		return Value{}, p.wanted("a digit")
	}
	if p.take("e") || p.take("E") {
		if _ = p.take("+") || p.take("-"); p.takeRun(digits) == 0 {
			return Value{}, p.wanted("a digit")
		}
	}
	text := p.text[start:p.at]
	switch {
	case p.at > whole:
		f, _ := strconv.ParseFloat(text, 64) // out of range gives infinity
		return Value{kind: Fraction, text: formatFraction(f)}, nil
	case len(strings.TrimPrefix(text, "-")) > keys.MaxDigits:
		return Value{}, fmt.Errorf("a JSON integer of more than %d digits", keys.MaxDigits)
	case text == "-0":
		return Int(0), nil
	}
	return Value{kind: Integer, text: text}, nil
}

// quoted reads the rest of a string.
func (p *parser) quoted() (string, error) {
	var out []byte
	for !p.take(`"`) {
		var err error
		switch {
		case p.at == len(p.text) || p.text[p.at] < ' ':
			return "", p.wanted("a closing quote")
		case p.take(`\`):
			if out, err = p.escape(out); err != nil {
				return "", err
			}
		default:
			out = append(out, p.text[p.at])
			p.at++
		}
	}
	return string(out), nil
}

func (p *parser) escape(out []byte) ([]byte, error) {
	if p.take("/") {
		return append(out, '/'), nil
	}
	for i := range len(escapeLetters) {
		if p.take(escapeLetters[i : i+1]) {
			return append(out, escaped[i]), nil
		}
	}
	r, ok := p.codeUnit("u")
	if !ok {
		return nil, p.wanted("an escape")
	}
	if !utf16.IsSurrogate(r) {
		return utf8.AppendRune(out, r), nil
	}
	first := p.at
	if low, ok := p.codeUnit(`\u`); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf8.AppendRune(out, utf16.DecodeRune(r, low)), nil
	}
	// Half a pair is kept, so that saving a vault never alters a string.
	p.at, p.loneSurrogate = first, true
	return append(out, 0xed, 0x80|byte(r>>6&0x3f), 0x80|byte(r&0x3f)), nil
}

// codeUnit reads lead and four hexadecimal digits.
func (p *parser) codeUnit(lead string) (rune, bool) {
	if !p.take(lead) || p.at+4 > len(p.text) {
		return 0, false
	}
	n, err := strconv.ParseUint(p.text[p.at:p.at+4], 16, 16)
	p.at += 4
	return rune(n), err == nil
}

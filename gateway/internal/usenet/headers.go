package usenet

import (
	"io"
	"mime"
	"net/mail"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/gateway/internal/network"
)

// headerText gives a value in UTF-8. Old newsreaders write headers in the body's character set.
func headerText(h mail.Header, name string) string {
	const escape = "\x1b" // of ISO 2022
	value := h.Get(name)
	if len(value) > maxList { // decoding costs far more than reading
		return strings.ToValidUTF8(value[:maxList], "")
	}
	if utf8.ValidString(value) && !strings.Contains(value, escape) {
		return value
	}
	_, parameters := mediaType(h.Get("Content-Type"))
	if text, err := inUTF8(value, parameters["charset"]); err == nil {
		return text
	}
	return undeclared(value)
}

func wordDecoder() *mime.WordDecoder {
	return &mime.WordDecoder{CharsetReader: func(charset string, r io.Reader) (io.Reader, error) {
		charset, _, _ = strings.Cut(charset, "*") // a language, RFC 2231 section 5
		encoding, err := encodingOf(charset)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(r), nil
	}}
}

// decodeWords leaves a value as it is where it cannot be decoded (RFC 2047 section 6.2).
func decodeWords(value string) string {
	if decoded, err := wordDecoder().DecodeHeader(value); err == nil {
		return decoded
	}
	return value
}

// sender takes a From apart. On Usenet many are spoilt on purpose, against spam.
func sender(from string) (name, address string) {
	if a, err := (&mail.AddressParser{WordDecoder: wordDecoder()}).Parse(from); err == nil {
		if strings.Contains(from, `"=?`) { // not allowed, and common
			a.Name = decodeWords(a.Name)
		}
		return a.Name, a.Address
	}
	if i := strings.LastIndex(from, "<"); i >= 0 {
		name = from[:i]
		address, _, _ = strings.Cut(from[i+1:], ">")
	} else {
		address, name, _ = strings.Cut(strings.TrimSuffix(from, ")"), "(")
	}
	return decodeWords(strings.Trim(name, `" `)), strings.TrimSpace(address)
}

// parseDate gives zero for what is no date.
func parseDate(value string) time.Time {
	date, err := network.ParseDate(value)
	if date = date.UTC(); err != nil || date.Year() < 1970 || date.Year() >= 9999 {
		return time.Time{}
	}
	return date
}

// isMessageID follows RFC 3977 section 3.6, so that what passes is safe in a command and in a header.
func isMessageID(id string) bool {
	const maxID = 250
	return len(id) >= 3 && len(id) <= maxID && id[0] == '<' && strings.IndexByte(id, '>') == len(id)-1 &&
		!strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}

// messageIDs finds those of a References, whatever stands between them.
func messageIDs(value string) (ids []string) {
	for piece := range strings.SplitAfterSeq(value, ">") {
		if id := piece[max(0, strings.LastIndex(piece, "<")):]; isMessageID(id) {
			ids = append(ids, strings.Clone(id))
		}
	}
	return ids
}

func newsgroups(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// uncommented puts a space for each comment (RFC 5322 section 3.2.2).
func uncommented(value string) string {
	depth, quoted := 0, false
	return strings.Map(func(r rune) rune {
		switch {
		case depth == 0 && r != '(':
			return r
		case quoted || r == '\\':
			quoted = !quoted
		case r == '(':
			depth++
		case r == ')':
			depth--
		}
		return ' '
	}, value)
}

// madeOf tells whether there is a text, and it has only ASCII letters, digits and those marks.
func madeOf(text, marks string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	})
}

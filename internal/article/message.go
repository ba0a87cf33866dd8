package article

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"unseenet-box/internal/keys"
)

// Header is one line of a header block.
type Header struct{ Name, Value string }

// Message is text in article syntax, signed or not: a draft, or what is inside
// an encrypted article.
type Message struct {
	Headers []Header
	// Body has any line ends in a draft. Once parsed, every line ends in CRLF.
	Body string
}

// ParseMessage reads article syntax (UN-RFC 0002 section 1) as laxly as the
// network does: bare LF ends a line, and Unicode white space is trimmed from values.
func ParseMessage(raw []byte) (Message, error) {
	m, _, err := parseMessage(raw)
	return m, err
}

// parseMessage also gives the headers in canonical order.
func parseMessage(raw []byte) (_ Message, sorted []Header, _ error) {
	if len(raw) > MaxSize {
		return Message{}, nil, Refuse(Size, fmt.Sprintf("an article is at most %d octets", MaxSize))
	}
	if !utf8.Valid(raw) {
		return Message{}, nil, Refuse(Syntax, "an article must be UTF-8")
	}
	m := Message{Headers: make([]Header, 0, 16)}
	for rest := string(raw); ; {
		line, after, ended := strings.Cut(rest, "\n")
		if !ended {
			return Message{}, nil, Refuse(Syntax, "no empty line between headers and body")
		}
		line, rest = strings.TrimSuffix(line, "\r"), after
		if line == "" && len(m.Headers) > 0 {
			m.Body, sorted = withCRLF(rest), m.sorted()
			return m, sorted, checkUnique(sorted)
		}
		name, value, colon := strings.Cut(line, ":")
		if !colon || !validName(name) {
			return Message{}, nil, Refuse(Syntax, "a header is one unfolded line of Name: value, not "+Quote(line))
		}
		m.Headers = append(m.Headers, Header{name, keys.TrimSpace(value)})
	}
}

func validName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

func checkUnique(sorted []Header) error {
	for i := 1; i < len(sorted); i++ {
		if compareNames(sorted[i-1], sorted[i]) == 0 {
			return Refuse(Syntax, "header "+Quote(sorted[i].Name)+" is there twice")
		}
	}
	return nil
}

func (m Message) sorted() []Header {
	sorted := slices.Clone(m.Headers)
	slices.SortFunc(sorted, compareNames)
	return sorted
}

// compareNames orders names as their lower case does. Setting one bit is enough
// for that, since digits and the hyphen have it already.
func compareNames(a, b Header) int {
	for i := range min(len(a.Name), len(b.Name)) {
		if d := int(a.Name[i]|0x20) - int(b.Name[i]|0x20); d != 0 {
			return d
		}
	}
	return len(a.Name) - len(b.Name)
}

// withCRLF ends every line in CRLF (UN-RFC 0002 section 3, step 6). To the
// network a lone CR is a line end, and so is CR CR LF.
func withCRLF(body string) string {
	if lines := strings.Count(body, "\r\n"); strings.HasSuffix(body, "\r\n") &&
		strings.Count(body, "\n") == lines && strings.Count(body, "\r") == lines {
		return body
	}
	if strings.Contains(body, "\r") {
		body = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(body)
	}
	return strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", "\r\n") + "\r\n"
}

// Lookup finds a header, whatever the case of its name.
func (m Message) Lookup(name string) (string, bool) {
	for _, h := range m.Headers {
		if h.named(name) {
			return h.Value, true
		}
	}
	return "", false
}

func (h Header) named(name string) bool {
	return len(h.Name) == len(name) && (h.Name == name || strings.EqualFold(h.Name, name))
}

// Get gives a header's value, or "".
func (m Message) Get(name string) string {
	value, _ := m.Lookup(name)
	return value
}

// Has tells whether a header is there, even if empty.
func (m Message) Has(name string) bool {
	_, ok := m.Lookup(name)
	return ok
}

// With gives m with a header set, as its last.
func (m Message) With(name, value string) Message {
	m = m.Without(name)
	m.Headers = append(m.Headers, Header{name, value})
	return m
}

// Without gives m less a header.
func (m Message) Without(name string) Message {
	roomy := append(make([]Header, 0, len(m.Headers)+1), m.Headers...) // for With
	m.Headers = slices.DeleteFunc(roomy, func(h Header) bool { return h.named(name) })
	return m
}

// Bytes writes m strictly. A value that could end its line is an error, so a
// person's text never becomes a header.
func (m Message) Bytes() ([]byte, error) {
	body := withCRLF(m.Body)
	out := make([]byte, 0, sizeOf(m.Headers, body))
	for _, h := range m.Headers {
		if !validName(h.Name) || strings.ContainsAny(h.Value, "\r\n\x00") {
			return nil, Refuse(Syntax, "header "+Quote(h.Name)+" must be one line of text")
		}
		out = append(append(append(append(out, h.Name...), ": "...), keys.TrimSpace(h.Value)...), "\r\n"...)
	}
	return append(append(out, "\r\n"...), body...), nil
}

// Canonical is what gets signed (UN-RFC 0002 section 3).
func (m Message) Canonical() []byte { return canonical(m.sorted(), withCRLF(m.Body)) }

func sizeOf(headers []Header, body string) int {
	size := len(body) + len("\r\n")
	for _, h := range headers {
		size += len(h.Name) + len(h.Value) + len(": \r\n")
	}
	return size
}

func canonical(sorted []Header, body string) []byte {
	out := make([]byte, 0, sizeOf(sorted, body))
	for _, h := range sorted {
		if h.unsigned() {
			continue
		}
		for _, c := range []byte(h.Name) {
			out = append(out, c|0x20)
		}
		out = append(append(append(out, ": "...), keys.TrimSpace(h.Value)...), "\r\n"...)
	}
	return append(append(out, "\r\n"...), body...)
}

// unsigned headers follow from the canonical form or are added afterwards;
// UN-RFC 0025 section 3.4 adds the last.
func (h Header) unsigned() bool {
	return slices.ContainsFunc([]string{
		"Message-ID", "Signature", "Proof-Of-Work", "Member-Signature", "Approved-By", "Approval", "Key-Ripening",
	}, h.named)
}

// Control gives the words of the Control header: none for an ordinary article.
func (m Message) Control() []string { return keys.Fields(m.Get("Control")) }

// IsControl tells whether Control has the one word given.
func (m Message) IsControl(word string) bool { return m.Get("Control") == word }

// References gives the Message-IDs of the thread, oldest first, as written.
func (m Message) References() []string { return keys.Fields(m.Get("References")) }

// Encrypted tells whether the real headers and text are inside the body.
func (m Message) Encrypted() bool { return m.Has("Encrypted") }

// MediaType is the Content-Type without parameters (UN-RFC 0002 section 2.3).
func (m Message) MediaType() string {
	if m.Get("Content-Type") == "" {
		return "text/plain"
	}
	mediaType, _, _ := strings.Cut(m.Get("Content-Type"), ";")
	return strings.ToLower(keys.TrimSpace(mediaType))
}

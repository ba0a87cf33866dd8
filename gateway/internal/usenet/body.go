package usenet

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"unseenet-box/internal/article"
)

const maxParts = 32

var errBinary = errors.New("it holds a file or other data that is not text")

// bodyText gives the first text/plain part in UTF-8, with LF for its line ends (UN-RFC 0024 sections 4.1 and 4.2).
func bodyText(m *mail.Message) (string, error) {
	var p parts
	switch err := p.read(textproto.MIMEHeader(m.Header), m.Body, false); {
	case err != nil:
		return "", err
	case len(p.texts) == 0:
		return "", errors.New("it has no plain text")
	case len(p.texts[0]) > article.MaxSize:
		return "", fmt.Errorf("its text has %d octets, and an article holds %d", len(p.texts[0]), article.MaxSize)
	}
	return p.texts[0], nil
}

// parts is a walk through an article's MIME parts.
type parts struct {
	seen  int
	texts []string
}

func (p *parts) read(h textproto.MIMEHeader, body io.Reader, alternative bool) error {
	if p.seen++; p.seen > maxParts {
		return fmt.Errorf("it has more than %d MIME parts", maxParts)
	}
	switch kind, parameters := mediaType(h.Get("Content-Type")); {
	case kind == "text/plain":
		text, err := plainText(body, h.Get("Content-Transfer-Encoding"), parameters["charset"])
		p.texts = append(p.texts, text)
		return err
	case strings.HasPrefix(kind, "multipart/"):
		return p.readEach(multipart.NewReader(body, parameters["boundary"]), alternative || kind == "multipart/alternative")
	case kind == "text/html", alternative && strings.HasPrefix(kind, "text/"),
		kind == "application/pgp-signature", kind == "application/pkcs7-signature", kind == "application/x-pkcs7-signature":
		return nil
	}
	return errBinary
}

func (p *parts) readEach(r *multipart.Reader, alternative bool) error {
	for {
		part, err := r.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errors.New("its MIME parts cannot be told apart")
		}
		if err := p.read(part.Header, part, alternative); err != nil {
			return err
		}
	}
}

// mediaType is text/plain where the header is missing or malformed (RFC 2045 section 5.2).
func mediaType(value string) (kind string, parameters map[string]string) {
	if kind, parameters, _ = mime.ParseMediaType(uncommentedType(value)); !strings.Contains(kind, "/") {
		kind = "text/plain"
	}
	return kind, parameters
}

// uncommentedType spares a value with quotes, in which a bracket may belong to a boundary.
func uncommentedType(value string) string {
	if strings.Contains(value, `"`) {
		return value
	}
	return uncommented(value)
}

func plainText(body io.Reader, transfer, charset string) (string, error) {
	switch {
	case says(transfer, "quoted-printable"):
		body = quotedprintable.NewReader(body)
	case says(transfer, "base64"):
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	octets, err := io.ReadAll(body)
	if err != nil {
		return "", errors.New("its text is cut short, or not encoded as it says")
	}
	text, err := inUTF8(string(octets), charset)
	if text = withLF(text); err == nil && isBinary(text) {
		return "", errBinary
	}
	return text, err
}

func inUTF8(text, charset string) (string, error) {
	if slices.Contains([]string{"", "us-ascii", "unknown-8bit", "x-unknown"}, strings.ToLower(charset)) {
		return undeclared(text), nil
	}
	declared, err := encodingOf(charset)
	if err != nil {
		return "", err
	}
	return declared.NewDecoder().String(text)
}

// encodingOf knows what browsers do, and the DOS code pages in which bulletin boards post.
func encodingOf(charset string) (encoding.Encoding, error) {
	switch strings.ToLower(charset) {
	case "ibm437", "cp437":
		return charmap.CodePage437, nil
	case "ibm850", "cp850":
		return charmap.CodePage850, nil
	case "ibm852", "cp852":
		return charmap.CodePage852, nil
	case "ibm865", "cp865":
		return charmap.CodePage865, nil
	}
	if known, err := htmlindex.Get(charset); err == nil && known != encoding.Replacement {
		return known, nil
	}
	return nil, fmt.Errorf("its character set %s is not known", article.Quote(charset))
}

// undeclared text is UTF-8 if it can be, and otherwise what most old newsreaders wrote.
func undeclared(text string) string {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // it takes any octet
	}
	return text
}

func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// isBinary finds yEnc and uuencoded data, also a later part that lacks the opening line. Writing about them is text.
func isBinary(text string) bool {
	const fullLines = 8
	begun, run := false, 0
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "=ybegin ") && strings.Contains(line, " size=") || begun && isUU(line) {
			return true
		}
		words := strings.Fields(line[:min(len(line), 32)])
		begun = strings.HasPrefix(line, "begin") && len(words) > 2 && strings.Trim(words[1], "01234567") == ""
		if run++; !isUU(line) || line[0] != 'M' {
			run = 0
		} else if run == fullLines {
			return true
		}
	}
	return strings.Contains(text, "\x00")
}

// isUU tells whether a line is as long as its first character says, in uuencode's alphabet.
func isUU(line string) bool {
	return len(line) > 1 && !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '`' }) &&
		len(line) == 1+(int(line[0]-' ')+2)/3*4
}

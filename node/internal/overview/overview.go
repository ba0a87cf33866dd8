// Package overview makes the line that a newsreader lists an article by (RFC 3977 section 8.3).
package overview

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
)

// Of gives an article's fields, parted by tabs. The number and Xref, which are
// each node's own, are left to the server.
func Of(a *article.Article) []byte {
	from := a.Get("From")
	if from == "" {
		from = "(unknown)"
	}
	fields := []string{
		subject(a), from, a.Get("Date"), a.ID.String(), a.Get("References"),
		strconv.Itoa(len(a.Raw)), strconv.Itoa(lines(a.Raw)),
	}
	for i, field := range fields {
		fields[i] = onntp.Printable(field)
	}
	return []byte(strings.Join(fields, "\t"))
}

// Position gives the place in an overview of a header or of :bytes or :lines, or -1.
func Position(name string) int {
	return slices.Index([]string{"subject", "from", "date", "message-id", "references", ":bytes", ":lines"}, strings.ToLower(name))
}

// Field gives the field at a Position.
func Field(text []byte, position int) []byte {
	for range position {
		_, text, _ = bytes.Cut(text, []byte("\t"))
	}
	field, _, _ := bytes.Cut(text, []byte("\t"))
	return field
}

// subject names what a newsreader cannot show, so that its list has no empty lines.
func subject(a *article.Article) string {
	control, scheme := a.Control(), a.Get("Encrypted")
	switch {
	case len(control) > 0 && control[0] == "manifest":
		return "(group settings)"
	case len(control) > 0:
		return "(control: " + control[0] + ")"
	case scheme == "sealedbox" || scheme == "sealedbox2" || strings.HasPrefix(a.Group, "inbox@"):
		return "(private message)"
	case scheme != "":
		return "(encrypted)"
	case strings.EqualFold(a.Get("Message-Kind"), "reaction"):
		return "(reaction " + a.Get("Reaction") + ")"
	case a.Get("Subject") == "":
		return "(no subject)"
	}
	return a.Get("Subject")
}

// Split parts an article's text into its header lines and its body, without the empty line.
func Split(raw []byte) (head, body []byte) {
	at := 0
	for line := range bytes.Lines(raw) {
		if endsHead(line) {
			return raw[:at], raw[at+len(line):]
		}
		at += len(line)
	}
	return raw, nil
}

// Header gives one value of an article that was taken, without the cost of parsing it.
func Header(raw []byte, name string) string {
	for line := range bytes.Lines(raw) {
		if endsHead(line) {
			break
		}
		if len(line) > len(name) && line[len(name)] == ':' && strings.EqualFold(string(line[:len(name)]), name) {
			return keys.TrimSpace(string(line[len(name)+1:]))
		}
	}
	return ""
}

func endsHead(line []byte) bool { return string(line) == "\r\n" || string(line) == "\n" }

// lines counts the body's lines as they are sent, where a lone CR ends none.
func lines(raw []byte) int {
	_, body := Split(raw)
	n := bytes.Count(body, []byte("\n"))
	if len(body) > 0 && body[len(body)-1] != '\n' {
		n++
	}
	return n
}

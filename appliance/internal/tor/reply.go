package tor

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Our limits on a reply. The longest that the box asks for has a few hundred octets.
const (
	maxLine  = 16 << 10
	maxLines = 256
)

// The first digits of the codes that the box tells apart (control-spec section 4).
const (
	classDone  = 2
	classEvent = 6
)

var errNotControl = errors.New("what answers there is not Tor's control port")

// reply is an answer or an event (control-spec section 2.3). As an error it is a refusal.
type reply struct {
	code  int
	lines []string
}

func (r reply) Error() string { return fmt.Sprintf("Tor answered %d %.200q", r.code, r.lines[0]) }

// readReply reads from a reader whose size is the limit of a line. A block of data is skipped,
// for nothing that the box asks for comes as one.
func readReply(in *bufio.Reader) (reply, error) {
	var r reply
	inData := false
	for range maxLines {
		raw, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil {
			return reply{}, err
		}
		line := strings.TrimRight(string(raw), "\r\n")
		if inData {
			inData = line != "."
			continue
		}
		code, err := strconv.ParseUint(line[:min(len(line), 3)], 10, 16)
		if err != nil || len(line) < 4 || !strings.ContainsAny(line[3:4], "-+ ") || r.lines != nil && r.code != int(code) {
			break
		}
		r.code, r.lines, inData = int(code), append(r.lines, line[4:]), line[3] == '+'
		if line[3] == ' ' {
			return r, nil
		}
	}
	return reply{}, errNotControl
}

// value gives what follows "key=" on the line that begins so.
func (r reply) value(key string) string { return r.after(key + "=") }

func (r reply) after(prefix string) string {
	for _, line := range r.lines {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return rest
		}
	}
	return ""
}

// fields splits a line into its bare words and its KEY=VALUE pairs. Either may be in quotes.
func fields(line string) (words []string, pairs map[string]string) {
	pairs = map[string]string{}
	for line = strings.TrimLeft(line, " "); line != ""; line = strings.TrimLeft(line, " ") {
		var key, value string
		if i := strings.IndexAny(line, `= "`); i > 0 && line[i] == '=' {
			key, line = line[:i], line[i+1:]
		}
		if strings.HasPrefix(line, `"`) {
			value, line = unquote(line[1:])
		} else {
			value, line, _ = strings.Cut(line, " ")
		}
		if key == "" {
			words = append(words, value)
		} else {
			pairs[key] = value
		}
	}
	return words, pairs
}

// unquote reads up to the closing quote. Tor escapes as C does (control-spec section 2.1.1).
func unquote(text string) (value, rest string) {
	var octets []byte
	for text != "" && text[0] != '"' {
		octet, length := text[0], 1
		if octet == '\\' && len(text) > 1 {
			octet, length = text[1], 2
			if char, wide, tail, err := strconv.UnquoteChar(text, '"'); err == nil && !wide {
				octet, length = byte(char), len(text)-len(tail)
			}
		}
		octets, text = append(octets, octet), text[length:]
	}
	return string(octets), strings.TrimPrefix(text, `"`)
}

// quote writes any text as one value of a torrc, from which it cannot escape.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, octet := range []byte(text) {
		if octet < ' ' || octet > '~' || octet == '"' || octet == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, octet)
		} else {
			quoted = append(quoted, octet)
		}
	}
	return string(quoted) + `"`
}

package interop

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"time"
)

// An answer is what one node said. Two are alike if their full texts are; the brief one is the
// same in every run, and is what cases and the page of differences quote.
type answer struct{ brief, full string }

func plainly(text string) answer { return answer{text, text} }

// then adds what a node served afterwards.
func (a answer) then(after answer) answer { return answer{a.brief, a.full + "\n" + after.full} }

// A line is a connection that assumes nothing of the node's manners, as onntp.Client must.
// It connects again after a hang-up.
type line struct {
	addr  string
	login []string
	conn  net.Conn
	in    *bufio.Reader
}

func (l *line) close() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// say sends text as it is, and reads one line.
func (l *line) say(text string) (string, error) {
	if l.conn == nil {
		conn, err := net.Dial("tcp", l.addr)
		if err != nil {
			return "", err
		}
		l.conn, l.in = conn, bufio.NewReader(conn)
		for _, step := range append([]string{""}, l.login...) {
			if _, err := l.say(step); err != nil {
				return "", err
			}
		}
	}
	_ = l.conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(l.conn, text) // a node that hung up may have said why
	heard, err := l.in.ReadString('\n')
	if err != nil {
		l.close()
	}
	return strings.TrimSuffix(heard, "\r\n"), err
}

func failure(err error) string {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return "stalls"
	}
	return "hangs up"
}

// step sends text and gives the gist of the one line that answers it.
func (l *line) step(text string) answer {
	heard, err := l.say(text)
	if err != nil {
		return plainly(failure(err))
	}
	return sumUp([]string{heard})
}

// hand sends a command and, if the node asks for it, the data.
func (l *line) hand(command, data string) answer {
	if first := l.step(command + "\r\n"); !strings.HasPrefix(first.brief, "3") {
		return first
	}
	return l.step(data)
}

var (
	dateAnswer  = regexp.MustCompile(`^111 \d{14}$`)
	fingerprint = regexp.MustCompile(`@[a-z2-7]{16}\b`)
	messageID   = regexp.MustCompile(` ?<[a-z2-7]{32}@unseenet>`)
	// What the reference's clients look for in a refusal.
	phrases = regexp.MustCompile(`need \d+ bits|not carried|removed by its owner|too soon`)
)

// hear gives all lines that answer a command. DATE is sent behind it to mark their end, so
// that too many lines, or none, are seen without waiting.
func (l *line) hear(command string) []string {
	var lines []string
	for send := command + "\r\nDATE\r\n"; ; send = "" {
		heard, err := l.say(send)
		if err != nil {
			return append(lines, failure(err))
		}
		if dateAnswer.MatchString(heard) {
			return lines
		}
		lines = append(lines, heard)
	}
}

func (l *line) ask(command string) answer { return sumUp(l.hear(command)) }

// sumUp keeps the gist of a status line, and every octet of the lines after it.
func sumUp(lines []string) answer {
	if len(lines) == 0 {
		return plainly("no answer")
	}
	status, rest := gist(lines[0]), lines[1:]
	a := answer{messageID.ReplaceAllString(status, ""), strings.Join(append([]string{status}, rest...), "\n")}
	if len(rest) > 0 && rest[len(rest)-1] == "." {
		rest = rest[:len(rest)-1]
	}
	if short := strings.Join(rest, " / "); len(short) > 40 {
		a.brief += fmt.Sprintf(", %d lines", len(rest))
	} else if short != "" {
		a.brief += ": " + short
	}
	a.brief = strings.TrimSpace(strings.NewReplacer("\t", "→", "\x00", "␀", "\x1b", "␛", "\u2028", "␤").Replace(fingerprint.ReplaceAllString(a.brief, "")))
	return a
}

// gist leaves out the words of a status line that no program reads.
func gist(status string) string {
	words := strings.Fields(status)
	if len(words) == 0 || len(words[0]) != 3 {
		return status
	}
	switch code := words[0]; code {
	case "441", "411":
		said := code
		if code == "441" {
			said, _, _ = strings.Cut(status, ":")
		}
		if strings.Contains(status, "ripening: unknown") {
			said += ": unknown"
		}
		if phrase := phrases.FindString(strings.TrimPrefix(status, said)); phrase != "" {
			said += ": " + phrase
		}
		return said
	case "211":
		return strings.Join(words[:min(5, len(words))], " ")
	case "291":
		return status
	case "220", "221", "222", "223", "226":
		if strings.Contains(status, "<") || code == "226" { // XHDR's 221 has no arguments
			return strings.Join(words[:min(3, len(words))], " ")
		}
	case "238", "239", "431", "438", "439", "296", "445":
		return strings.Join(words[:min(2, len(words))], " ")
	}
	return words[0]
}

// block is text as it goes on the wire, less the last line end.
func block(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\r\n"
	}
	return strings.ReplaceAll("\n"+text, "\n.", "\n..")[1:] + "."
}

package usenet

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"unseenet-box/internal/onntp"
)

// Codes of RFC 3977 section 3.2.1 and appendix C, and what providers say of an article that they have taken down.
const (
	closing     = 400
	noGroup     = 411
	noCurrent   = 420
	noNumber    = 423
	noID        = 430
	takenDown   = 451
	needsLogin  = 480
	needsTLS    = 483
	unknownVerb = 500
	unavailable = 502
)

// answer is a status line. As an error it is one that was not hoped for.
type answer struct {
	code int
	text string
}

func (a answer) Error() string {
	said := fmt.Sprintf("it answers %d %.200s", a.code, a.text)
	switch a.code {
	case needsLogin:
		return said + "; it wants a user and a password"
	case needsTLS:
		return said + `; it wants TLS, so set tls = "starttls"`
	}
	return said
}

// missing is an article that has expired, was cancelled or never came.
func (a answer) missing() bool {
	return a.code == noNumber || a.code == noID || a.code == noCurrent || a.code == takenDown
}

func (a answer) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(a.text), word) })
}

// isRefusal tells a no after which the connection goes on.
func isRefusal(err error) bool {
	a, answered := errors.AsType[answer](err)
	return answered && a.code != closing
}

// conn closes itself when it is out of step.
type conn struct {
	socket   net.Conn
	r        *bufio.Reader
	w        *bufio.Writer
	patience time.Duration
	// fatal is the server's.
	fatal map[string]bool
	// read are the groups whose pass has ended on this connection.
	read []string
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) broken(err error) error {
	if err != nil {
		c.close()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it hung up")
	}
	return err
}

func (c *conn) alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.patience/12)
	defer cancel()
	defer context.AfterFunc(ctx, c.close)()
	a, err := c.ask("DATE")
	return err == nil && (a.code == 111 || a.code == unknownVerb)
}

func (c *conn) ended() bool {
	_, err := c.try("DATE")
	return err != nil && !errors.Is(err, errFatal)
}

// send buffers a command until an answer is read.
func (c *conn) send(command string) error {
	if len(command)+2 > onntp.MaxLine || strings.ContainsAny(command, "\r\n\x00") {
		return c.broken(errors.New("a command would not be one line"))
	}
	_, err := c.w.WriteString(command + "\r\n")
	return c.broken(err)
}

// answer reads a status line. The patience covers the block after it too.
func (c *conn) answer() (answer, error) {
	if err := cmp.Or(c.socket.SetDeadline(time.Now().Add(c.patience)), c.w.Flush()); err != nil {
		return answer{}, c.broken(err)
	}
	line, err := onntp.ReadLine(c.r, nil, 8*onntp.MaxLine)
	if err != nil {
		return answer{}, c.broken(err)
	}
	digits, text, _ := strings.Cut(onntp.Printable(string(line)), " ")
	code, err := strconv.Atoi(digits)
	switch {
	case err != nil || code < 100 || code > 599:
		return answer{}, c.broken(errors.New("it does not speak NNTP; check the address"))
	case code == closing:
		return answer{}, c.broken(answer{code, text})
	}
	return answer{code, text}, nil
}

func (c *conn) ask(command string) (answer, error) {
	if err := c.send(command); err != nil {
		return answer{}, err
	}
	return c.answer()
}

var errFatal = errors.New("it hangs up at a command that it does not know")

// try asks what the gateway can do without. Some providers answer 400 in place of 500, and are not asked that again.
func (c *conn) try(verb string, arguments ...string) (answer, error) {
	if c.fatal[verb] {
		return answer{unknownVerb, "to " + verb}, nil
	}
	a, err := c.ask(strings.Join(append([]string{verb}, arguments...), " "))
	if no, _ := errors.AsType[answer](err); no.mentions("unrecogni", "not recogni", "unknown command") {
		c.fatal[verb] = true
		return a, errFatal
	}
	return a, err
}

// lines hands use each line of a block of at most so many. One that is too long is passed over.
func (c *conn) lines(most int64, use func(line string)) error {
	const maxLine = 1 << 20
	for range most + 1 {
		switch line, err := onntp.ReadLine(c.r, nil, maxLine); {
		case errors.Is(err, onntp.ErrTooLarge):
		case err != nil:
			return c.broken(err)
		case string(line) == ".":
			return nil
		default:
			use(strings.TrimPrefix(string(line), "."))
		}
	}
	return c.broken(errors.New("it sends more lines than were asked for"))
}

// bounds are a group's lowest and highest numbers. Any between them may be missing.
type bounds struct{ low, high int64 }

func (b bounds) empty() bool { return b.high < b.low }

// group selects one. An empty group has three forms (RFC 3977 section 6.1.1.2).
func (c *conn) group(name string) (bounds, error) {
	a, err := c.ask("GROUP " + name)
	if err != nil {
		return bounds{}, err
	} else if a.code != 211 {
		return bounds{}, a
	}
	var numbers [3]int64
	for i, field := range append(strings.Fields(a.text), "", "", "")[:3] {
		var ok bool
		if numbers[i], ok = number(field); !ok {
			return bounds{}, fmt.Errorf("its numbers for %s cannot be read: %.100s", name, a.text)
		}
	}
	if count, low, high := numbers[0], numbers[1], numbers[2]; count > 0 {
		return bounds{max(low, 1), high}, nil
	}
	return bounds{numbers[2] + 1, numbers[2]}, nil
}

// numbered runs OVER or HDR, and hands use the lines in the range without their numbers.
// More servers know them with the X of RFC 2980 than without.
func (c *conn) numbered(command string, in bounds, use func(number int64, rest string)) error {
	span := fmt.Sprintf("%d-%d", in.low, in.high)
	a, err := c.try("X"+command, span)
	if a.code == unknownVerb {
		a, err = c.try(command, span)
	}
	switch {
	case err != nil || a.missing():
		return err
	case a.code/100 != 2:
		return a
	}
	return c.lines(2*(in.high-in.low+1), func(line string) {
		end := strings.IndexAny(line, " \t")
		if n, ok := number(line[:max(end, 0)]); ok && n >= in.low && n <= in.high {
			use(n, line[end+1:])
		}
	})
}

// number reads at most the 16 digits of RFC 3977 section 9.8, which may begin with zeros.
func number(digits string) (int64, bool) {
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil && n >= 0 && n < 1e16
}

// fetched is the server's answer for an article. One over maxArticle has no text.
type fetched struct {
	answer
	raw      []byte
	tooLarge bool
}

func (f fetched) given() bool    { return f.code/100 == 2 }
func (f fetched) withheld() bool { return !f.given() && !f.missing() }

// fetch runs ARTICLE or HEAD for each name, several at once (RFC 3977 section 3.5).
// After an article without an end in sight it hangs up, and returns onntp.ErrEndless.
func (c *conn) fetch(verb string, names []string, use func(fetched)) error {
	const inFlight = 16
	for batch := range slices.Chunk(names, inFlight) {
		for _, name := range batch {
			if err := c.send(verb + " " + name); err != nil {
				return err
			}
		}
		for range batch {
			a, err := c.answer()
			f := fetched{answer: a}
			if f.given() {
				f.raw, err = onntp.ReadBlock(c.r, nil, maxArticle)
				f.tooLarge = errors.Is(err, onntp.ErrTooLarge) || errors.Is(err, onntp.ErrEndless)
			}
			if err == nil || f.tooLarge {
				use(f)
			}
			if err != nil && !errors.Is(err, onntp.ErrTooLarge) {
				return c.broken(err)
			}
		}
	}
	return nil
}

// stat gives the Message-ID of an article, or none if it is missing.
func (c *conn) stat(name string) (string, error) {
	switch a, err := c.ask("STAT " + name); {
	case err != nil || a.missing():
		return "", err
	case a.code != 223 || len(strings.Fields(a.text)) < 2:
		return "", a
	default:
		return strings.Fields(a.text)[1], nil
	}
}

// listed gives what LIST ACTIVE or LIST NEWSGROUPS says after a group's name, which may be nothing.
func (c *conn) listed(list, group string) (said string, err error) {
	const maxGroups = 1 << 20 // some servers list them all
	if a, err := c.try("LIST "+list, group); err != nil || a.code != 215 {
		return "", err
	}
	err = c.lines(maxGroups, func(line string) {
		if rest, ok := strings.CutPrefix(line, group); ok && strings.IndexAny(rest, " \t") == 0 {
			said = strings.TrimSpace(rest)
		}
	})
	return said, err
}

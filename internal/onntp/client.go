package onntp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Dialer opens a connection to a node's address, directly or through Tor.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Direct dials host:port. It never looks up an onion name (UN-RFC 0005 section 1).
func Direct(ctx context.Context, address string) (net.Conn, error) {
	if IsOnion(address) {
		return nil, errors.New("an onion address can only be reached through Tor")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// IsOnion tells whether an address, with or without a port, is an onion service's.
func IsOnion(address string) bool {
	address = strings.ToLower(address)
	host, _, _ := strings.Cut(address, ":")
	return host == "onion" || strings.HasSuffix(strings.TrimRight(host, ". "), ".onion")
}

// Answer is a status line. As an error it is one that the caller did not ask for.
type Answer struct {
	Code int
	// Text is the node's own, with control characters replaced.
	Text string
}

func (a Answer) Error() string { return fmt.Sprintf("the node answered %d %s", a.Code, a.Text) }

// Client is one connection to a node. For pipelining, one goroutine may send
// while another reads.
type Client struct {
	conn         net.Conn
	r            *bufio.Reader
	w            *bufio.Writer
	unhook       func() bool
	capabilities map[string]string
}

// Dial connects, and reads the greeting and the capabilities. The connection
// ends with ctx, or when the node keeps it waiting for longer than patience.
func Dial(ctx context.Context, dial Dialer, address string, patience time.Duration) (*Client, error) {
	dialCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := dial(dialCtx, address)
	if err != nil {
		return nil, err
	}
	timed := patientConn{conn, patience}
	c := &Client{conn: conn, r: bufio.NewReaderSize(timed, 16<<10), w: bufio.NewWriterSize(timed, 16<<10)}
	c.unhook = context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err := c.greet(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) greet() error {
	const maxCapabilities = 256
	greeting, err := c.ReadAnswer()
	if err != nil {
		return err
	}
	if greeting.Code != 200 && greeting.Code != 201 {
		return greeting
	}
	c.capabilities = map[string]string{}
	return c.List("CAPABILITIES", 101, maxCapabilities, func(line string) error {
		// Any spaces and tabs part the words (RFC 3977 section 9.5).
		name, value, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
		c.capabilities[strings.ToUpper(name)] = value
		return nil
	})
}

// Close hangs up. Every command has been answered by then or is given up, so there is nothing to report.
func (c *Client) Close() {
	c.unhook()
	_ = c.conn.Close()
}

// Capability gives what follows a capability's name, in capitals, and whether the node has it.
func (c *Client) Capability(name string) (string, bool) {
	value, ok := c.capabilities[name]
	return value, ok
}

// Number gives a capability's number, or absent if it has none.
func (c *Client) Number(capability string, absent int) int {
	first, _, _ := strings.Cut(c.capabilities[capability], " ")
	if n, err := strconv.Atoi(first); err == nil {
		return n
	}
	return absent
}

// Send buffers a command. Text that would make it two is an error.
func (c *Client) Send(command string) error {
	if len(command)+2 > MaxLine || strings.ContainsAny(command, "\r\n\x00") {
		return fmt.Errorf("a command is one line of at most %d octets", MaxLine)
	}
	_, err := c.w.WriteString(command + "\r\n")
	return err
}

// SendBlock buffers an article or other block.
func (c *Client) SendBlock(text []byte) error { return WriteBlock(c.w, text) }

// Flush sends what is buffered.
func (c *Client) Flush() error { return c.w.Flush() }

// ReadAnswer reads one status line.
func (c *Client) ReadAnswer() (Answer, error) {
	line, err := ReadLine(c.r, nil, 8*MaxLine)
	if errors.Is(err, io.EOF) {
		return Answer{}, fmt.Errorf("the node hung up: %w", io.ErrUnexpectedEOF)
	} else if err != nil {
		return Answer{}, err
	}
	codeText, text, _ := strings.Cut(Printable(string(line)), " ")
	code, err := strconv.Atoi(codeText)
	if err != nil || code < 100 || code > 599 {
		return Answer{}, fmt.Errorf("the other end is not an Unseenet node: it said %.40q", line)
	}
	return Answer{code, text}, nil
}

// ReadBlock reads a block of at most limit octets.
func (c *Client) ReadBlock(limit int) ([]byte, error) { return ReadBlock(c.r, nil, limit) }

// ReadLines hands each line of a block of at most maxLines to use.
func (c *Client) ReadLines(maxLines int, use func(line string) error) error {
	const maxListLine = 128 << 10 // a title or an overview can fill an article
	return EachLine(c.r, maxListLine, func(line []byte) error {
		if maxLines--; maxLines < 0 {
			return fmt.Errorf("the node's list is %w", ErrEndless)
		}
		return use(string(line))
	})
}

// Expect flushes, and reads an answer that must have the given code.
func (c *Client) Expect(code int) (Answer, error) {
	if err := c.Flush(); err != nil {
		return Answer{}, err
	}
	answer, err := c.ReadAnswer()
	if err == nil && answer.Code != code {
		return answer, answer
	}
	return answer, err
}

// Ask sends a command whose answer must have the given code.
func (c *Client) Ask(command string, code int) (Answer, error) {
	if err := c.Send(command); err != nil {
		return Answer{}, err
	}
	return c.Expect(code)
}

// List sends a command that is answered with lines.
func (c *Client) List(command string, code, maxLines int, use func(line string) error) error {
	if _, err := c.Ask(command, code); err != nil {
		return err
	}
	return c.ReadLines(maxLines, use)
}

// Printable replaces control characters, so that a stranger's text cannot end a
// line, part fields or steer a terminal.
func Printable(text string) string {
	plain := 0
	for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
		plain++
	}
	if plain == len(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text)
}

// patientConn fails a read or a write that makes no progress for too long.
type patientConn struct {
	net.Conn
	patience time.Duration
}

func (c patientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c patientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

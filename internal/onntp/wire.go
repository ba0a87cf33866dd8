// Package onntp is Unseenet's profile of NNTP (UN-RFC 0005): the lines and
// blocks that both ends use, and a client.
package onntp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"
)

// MaxLine is the longest command, its line end included (UN-RFC 0005 section 6).
const MaxLine = 512

// StateAge is how far back NEWNEWS must ask to be given the state of groups (UN-RFC 0017 section 3).
const StateAge = 24 * time.Hour

// maxSkip is how far past its limit an input is read in search of its end.
const maxSkip = 16 << 20

var (
	// ErrTooLarge is an input over its limit. It was read to its end, so the
	// connection can go on.
	ErrTooLarge = errors.New("too large")
	// ErrEndless is an input whose end was not found. The connection is out of step.
	ErrEndless = errors.New("too large, with no end in sight")
)

// ReadLine appends one line of at most limit octets to dst, without its line end.
func ReadLine(r *bufio.Reader, dst []byte, limit int) ([]byte, error) {
	line, read, err := readLine(r, dst, limit)
	if err == nil && read > limit {
		return dst, ErrTooLarge
	}
	return line, err
}

// readLine appends the first keep octets of a line to dst, and counts them all.
func readLine(r *bufio.Reader, dst []byte, keep int) (line []byte, read int, err error) {
	line = dst
	for {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece[:max(0, min(len(piece), keep-read))]...)
		read += len(piece)
		switch {
		case err == nil && read > keep:
			return line, read, nil
		case err == nil:
			// The network takes bare LF, and drops every CR before it.
			return line[:len(dst)+len(bytes.TrimRight(line[len(dst):], "\r\n"))], read, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return dst, read, err
		case read-keep > maxSkip:
			return dst, read, ErrEndless
		}
	}
}

// ReadBlock appends a block of at most limit octets to dst: up to the line with
// one dot, dot-stuffing undone, every line ending in CRLF.
func ReadBlock(r *bufio.Reader, dst []byte, limit int) ([]byte, error) {
	const slack = 16 // for a stuffed dot, and for the last line of a full block
	block, skipped := dst, 0
	for skipped <= maxSkip {
		start := len(block)
		var read int
		var err error
		if block, read, err = readLine(r, block, limit-(start-len(dst))+slack); err != nil {
			return dst, unexpected(err)
		}
		switch line := block[start:]; {
		case string(line) == "." && skipped > 0:
			return dst, ErrTooLarge
		case string(line) == ".":
			return block[:start], nil
		case bytes.HasPrefix(line, []byte("..")):
			block = append(block[:start], line[1:]...)
		}
		if block = append(block, "\r\n"...); skipped > 0 || len(block)-len(dst) > limit {
			block, skipped = block[:start], skipped+read
		}
	}
	return dst, ErrEndless
}

// EachLine hands the lines of a block to use, one at a time, so that a block of
// any length needs no more memory than a line. A line is good until use returns.
// After any error the connection is out of step.
func EachLine(r *bufio.Reader, maxLine int, use func(line []byte) error) error {
	var line []byte
	for {
		var err error
		if line, err = ReadLine(r, line[:0], maxLine); err != nil {
			return unexpected(err)
		}
		if string(line) == "." {
			return nil
		}
		if err := use(bytes.TrimPrefix(line, []byte("."))); err != nil {
			return err
		}
	}
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// WriteLines writes text dot-stuffed, and ends its last line if that is open.
func WriteLines(w io.Writer, text []byte) error {
	var err error
	write := func(p []byte) {
		if err == nil {
			_, err = w.Write(p)
		}
	}
	open := len(text) > 0 && text[len(text)-1] != '\n'
	for len(text) > 0 {
		if text[0] == '.' {
			write(text[:1])
		}
		end := bytes.Index(text, []byte("\n.")) + 1
		if end == 0 {
			end = len(text)
		}
		write(text[:end])
		text = text[end:]
	}
	if open {
		write([]byte("\r\n"))
	}
	return err
}

// WriteBlock is WriteLines and the closing dot.
func WriteBlock(w io.Writer, text []byte) error {
	if err := WriteLines(w, text); err != nil {
		return err
	}
	_, err := io.WriteString(w, ".\r\n")
	return err
}

package onntp_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"unseenet-box/internal/onntp"
)

// reader has the smallest buffer, so that lines come in pieces.
func reader(text string) *bufio.Reader { return bufio.NewReaderSize(strings.NewReader(text), 16) }

func TestReadBlock(t *testing.T) {
	for _, c := range []struct {
		wire, want string
		err        error
	}{
		{".\r\n", "", nil},
		{"..a\r\n\r\nb\n.c\r\r\n.\n", ".a\r\n\r\nb\r\n.c\r\n", nil},
		{"..234567890123456789012\r\n.\r\n", ".234567890123456789012\r\n", nil},
		{"12345678901234567890123\r\n.\r\n", "", onntp.ErrTooLarge},
		{strings.Repeat("x", 100) + ".\r\n..\r\n.\r\n", "", onntp.ErrTooLarge},
	} {
		r := reader(c.wire + "QUIT\r\n")
		got, err := onntp.ReadBlock(r, []byte("kept"), 24)
		next, _ := onntp.ReadLine(r, nil, onntp.MaxLine)
		if string(got) != "kept"+c.want || !errors.Is(err, c.err) || string(next) != "QUIT" {
			t.Errorf("%q gives %q, %v, and then %q", c.wire, got, err, next)
		}
	}
	if _, err := onntp.ReadBlock(reader("cut\r\n."), nil, 24); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(string(e), len(p))), nil }

func TestEndlessInputEnds(t *testing.T) {
	for _, input := range []endless{"x", "a line\r\n"} {
		if _, err := onntp.ReadBlock(bufio.NewReader(input), nil, 100); !errors.Is(err, onntp.ErrEndless) {
			t.Errorf("%q: %v", input, err)
		}
	}
}

func FuzzBlock(f *testing.F) {
	f.Add([]byte(".\r\n..\nopen"), 8)
	f.Fuzz(func(t *testing.T, text []byte, limit int) {
		limit &= 0xff
		if got, _ := onntp.ReadBlock(reader(string(text)), nil, limit); len(got) > limit {
			t.Fatalf("%d octets with a limit of %d", len(got), limit)
		}
		var wire bytes.Buffer
		var want []byte
		for line := range bytes.Lines(text) {
			want = append(append(want, bytes.TrimRight(line, "\r\n")...), "\r\n"...)
		}
		err := onntp.WriteBlock(&wire, text)
		r := reader(wire.String())
		got, readErr := onntp.ReadBlock(r, nil, 3*len(text)+2)
		if _, end := r.Peek(1); err != nil || readErr != nil || !bytes.Equal(got, want) || end == nil {
			t.Fatalf("%q went as %q and came as %q: %v", text, wire.Bytes(), got, readErr)
		}
	})
}

package onntp_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

// The client meets real nodes in the interop tests. These are the answers that those do not give.

const greeting = "200 ready\r\n101 list\r\nunseenet-manifests 2\r\n.\r\n"

// dial reaches a node that says what it is given, and then hangs up or falls silent.
func dial(t *testing.T, says string, hangsUp bool) (*onntp.Client, error) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	go func() { _, _ = io.Copy(io.Discard, far) }()
	go func() {
		if _, _ = io.WriteString(far, says); hangsUp {
			_ = far.Close()
		}
	}()
	return onntp.Dial(t.Context(), func(context.Context, string) (net.Conn, error) { return near, nil }, "node", time.Minute)
}

func connect(t *testing.T, says string) *onntp.Client {
	c, err := dial(t, greeting+says, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestSilentNodeRunsOutOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := dial(t, "200 ready\r\n", false); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error(err)
		}
	})
}

func TestOtherServiceIsNamed(t *testing.T) {
	if _, err := dial(t, "SSH-2.0-\x1b[2J\r\n", true); err == nil || !strings.Contains(err.Error(), "not an Unseenet node") || strings.Contains(err.Error(), "\x1b") {
		t.Error(err)
	}
}

func TestPostGivesTheReason(t *testing.T) {
	for answer, want := range map[string]article.Reason{
		"240 thanks": "", "441 duplicate": article.Duplicate, "441 postage: need 20 bits": article.Postage,
		"441 too soon: wait": article.TooSoon, "441 rate: too soon: wait": article.TooSoon,
	} {
		if err := connect(t, "340 send\r\n"+answer+"\r\n").Post([]byte("x")); article.ReasonOf(err) != want || (err == nil) != (want == "") {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func TestArticleComesWithoutReaderHeaders(t *testing.T) {
	raw, err := connect(t, "220 1\r\nA: b\r\nPATH: x\r\nXref: y\r\n\r\nPath: body\r\n.\r\n").Article("1")
	if string(raw) != "A: b\r\n\r\nPath: body\r\n" {
		t.Errorf("%q, %v", raw, err)
	}
}

func TestManifestsAreAskedForAgain(t *testing.T) {
	found, err := connect(t, "296 2\r\n220 0 <1> a\r\nA\r\n.\r\n431 b\r\n296 2\r\n220 0 <2> b\r\nB\r\n.\r\n411 c\r\n").Manifests([]string{"a", "b", "c"})
	if err != nil || len(found) != 2 || string(found["a"]) != "A\r\n" || string(found["b"]) != "B\r\n" {
		t.Errorf("%q, %v", found, err)
	}
	for _, says := range []string{"296 1\r\n431 a\r\n", "296 1\r\n220 0 <1> other\r\n.\r\n"} {
		if found, err := connect(t, says).Manifests([]string{"a"}); err == nil {
			t.Errorf("%q gives %q", says, found)
		}
	}
}

func TestTextNeverBecomesACommand(t *testing.T) {
	if _, err := connect(t, "211 1 1 1 a\r\n").Group("a\r\nQUIT"); err == nil {
		t.Error("sent two commands for one")
	}
}

func TestOnionIsNeverLookedUp(t *testing.T) {
	for address, want := range map[string]bool{"a.onion": true, "A.ONION.:119": true, "onion:a": true, "127.0.0.1:119": false, "onion.example:119": false} {
		if onntp.IsOnion(address) != want {
			t.Errorf("%s should be an onion: %v", address, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context()) // so that even a failure asks nobody
	cancel()
	if _, err := onntp.Direct(ended, "a.onion:119"); err == nil || !strings.Contains(err.Error(), "Tor") {
		t.Error(err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(uint8(0), "211 1 1 1 a\r\n")
	f.Add(uint8(1), "296 1\r\n220 0 <1> a\r\nA\r\n.\r\n")
	f.Add(uint8(2), "296 2\r\n411 a\r\n431 b\r\n")
	f.Add(uint8(3), "220 1\r\n.\r\n")
	f.Add(uint8(4), "340\r\n441 size\r\n")
	f.Add(uint8(5), "225\r\n2 a\r\n7\r\n.\r\n")
	f.Add(uint8(6), "224\r\n2\ta\tb\r\n9\t\r\n.\r\n")
	f.Add(uint8(7), "200\r\n101\r\nUNSEENET-MINPOW 20\r\nUNSEENET-MINRIPE 1\r\n.\r\n")
	f.Fuzz(func(t *testing.T, question uint8, says string) {
		const fromTheGreeting = 7
		if question %= 8; question != fromTheGreeting {
			says = greeting + says
		}
		c, err := dial(t, says, true)
		if err != nil {
			return
		}
		defer c.Close()
		last := int64(1)
		row := func(number int64, _ string) {
			if number <= last || number > 9 {
				t.Fatalf("row %d follows row %d", number, last)
			}
			last = number
		}
		switch question {
		case 0:
			_, err = c.Group("a")
		case 1:
			_, err = c.Manifests([]string{"a"})
		case 2:
			_, err = c.Newest([]string{"a", "b"})
		case 3:
			_, err = c.Article("1")
		case 4:
			err = c.Post(nil)
		case 5:
			err = c.Headers("Subject", 2, 9, row)
		case 6:
			err = c.Overviews(2, 9, row)
		case fromTheGreeting:
			if _, level := c.Terms(); level < ripen.Unripe {
				t.Fatalf("it asks for level %d", level)
			}
		}
		if err != nil && err.Error() != onntp.Printable(err.Error()) {
			t.Fatalf("%q could steer a terminal", err)
		}
	})
}

// RFC 3977 section 9.5.
func TestAnyWhiteSpacePartsACapability(t *testing.T) {
	c, err := dial(t, "200 ready\r\n101 list\r\nUNSEENET-MINPOW\t20\r\nUNSEENET-MANIFESTS  2\t3\r\n.\r\n", false)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if pow, batch := c.Number("UNSEENET-MINPOW", 0), c.Number("UNSEENET-MANIFESTS", 0); pow != 20 || batch != 2 {
		t.Error(pow, batch)
	}
}

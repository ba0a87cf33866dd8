package logcap

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// private are things that must never be shared. Each holds the letters "zq", or a figure of its own.
var private = []string{
	"zqkm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd.onion",
	"ed25519:zq2nxk5kzwlao4dw5sc63gluknisyyz3d4vxoeyl22g2xyzcmb7a",
	"203.0.113.77", "203.0.113.77:443", "[2001:db8::77]:119", "2001:db8::77",
	"alt.zqgroup@rfozmgi7rxmiychh", "alt.zqgroup", "<zqabc234@unseenet>",
	"/home/zqanna/box", "http://127.0.0.1:8119/claim?code=zqtoken", "cert=zqAAAA", "zqhost.example",
}

func shared(r *Ring) string {
	var text strings.Builder
	for _, line := range r.Lines() {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func TestNothingPrivateIsShared(t *testing.T) {
	for _, secret := range append(private, "zqanna", "zq anna\nlevel=INFO msg=zq", `zq" remedy="zq`) {
		var ring Ring
		log, _ := New(&ring, true)
		log.With("peer", secret).Warn("the peer cannot be reached", "cause", "dial "+secret+": connection refused",
			"remedy", fmt.Sprintf("ask for name = %q", secret), "source", secret, "group", secret, "file", secret, "new_key", secret,
			"count", secret, "error", errors.New(secret), "detail", secret)
		log.Debug("accepted zq", "group", secret)
		fmt.Fprintf(&ring, "warning: %s\npanic: %s\n\t%s +0x1d\n%s\n", secret, secret, secret, secret)
		if text := shared(&ring); regexp.MustCompile(`zq|113|db8`).MatchString(text) ||
			!strings.Contains(text, `WARN the peer cannot be reached peer=[hidden] cause="connection refused" remedy="ask for name = [hidden]"`) {
			t.Errorf("%q gives\n%s", secret, text)
		}
	}
}

func TestAMessageThatIsNotConstantGivesNoAddressAway(t *testing.T) {
	for _, secret := range private {
		var ring Ring
		log, _ := New(&ring, false)
		log.Info("cannot reach " + secret + " today")
		if lines := ring.Lines(); len(lines) != 1 || lines[0].Message != "cannot reach [hidden] today" {
			t.Errorf("%q gives %q", secret, lines)
		}
	}
}

func TestWhatHelpsIsKeptFromPiecesOfAnySize(t *testing.T) {
	const text = `time=2027-03-02T00:30:59.123+02:00 level=INFO msg="Tor is connecting" percent=45 step="Asking for relay descriptors"
time=2027-03-02T10:00:00Z level=ERROR msg="stopped, and will be started again" part=node why="write /srv/x: no space left on device" in=1.5s
time=2027-03-02T10:00:00Z level=WARN msg="raise [card] size in node.toml, or give --config" size="8.0 GB"
panic: runtime error: index out of range [5] with length 3
unseenet-box/node/internal/server.(*session).serve(0xc000123, {0x1, 0x2})
	/home/builder/node/internal/server/session.go:135 +0x1d
`
	const want = `2027-03-01 22:30Z INFO Tor is connecting percent=45 step="Asking for relay descriptors"
2027-03-02 10:00Z ERROR stopped, and will be started again part="node" why="no space left on device" in=1.5s
2027-03-02 10:00Z WARN raise [card] size in node.toml, or give --config size=8.0 GB
ERROR a part of the box crashed index out of range
in unseenet-box/node/internal/server.(*session).serve
`
	for _, size := range []int{1, 7, len(text)} {
		var ring Ring
		for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
			fmt.Fprint(&ring, rest[:min(size, len(rest))])
		}
		if got := shared(&ring); got != want {
			t.Errorf("in pieces of %d:\n%s", size, got)
		}
	}
}

func TestTheRingIsBounded(t *testing.T) {
	var ring Ring
	for i := range 2 * ringLines {
		fmt.Fprintf(&ring, "time=%s level=INFO msg=pulled count=%d\n", time.Unix(0, 0).UTC().Format(time.RFC3339), i)
	}
	fmt.Fprint(&ring, strings.Repeat("x", 1<<20))
	if lines := ring.Lines(); len(lines) != ringLines || lines[0].Details != fmt.Sprint("count=", ringLines) || len(ring.partial) > maxLine {
		t.Errorf("%d lines from %v, and %d octets", len(lines), lines[0], len(ring.partial))
	}
}

func FuzzRing(f *testing.F) {
	f.Add(`time=2027-03-02T10:00:00Z level=WARN msg="a b" remedy="c \"d\" e.f" count=1 x=y` + "\n")
	telling := regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|\.onion|@|://|/home/|[[:alpha:]]{17}|[\x00-\x1f]`)
	f.Fuzz(func(t *testing.T, text string) {
		var ring Ring
		fmt.Fprint(&ring, text)
		for _, line := range ring.Lines() {
			if words := regexp.MustCompile(`\w+=`).ReplaceAllString(line.String(), " "); !line.Time.IsZero() && telling.MatchString(words) {
				t.Fatal(line)
			}
		}
	})
}

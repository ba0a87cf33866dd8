package torconf

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"unicode"

	"unseenet-box/internal/lazy"
)

// Our limits. People have up to three bridges, and the longest lines, Snowflake's, have 600 octets.
const (
	MaxBridges    = 64
	MaxBridgeLine = 4096
)

// Bridge is a way into Tor that a censor does not know, so neither it nor an error about it shows its address.
type Bridge struct {
	// Transport is "" for a plain bridge.
	Transport string
	line      string
}

// Line is the value of Tor's Bridge option. It holds printable ASCII alone.
func (b Bridge) Line() string { return b.line }

// Format keeps the address out of logs and errors, whatever the verb.
func (Bridge) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "a bridge") }

var (
	transportName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]{0,31}$`)
	fingerprint   = lazy.Regexp(`^[0-9A-Fa-f]{40}$`)
	argument      = lazy.Regexp(`^[A-Za-z0-9_-]+=[!-~]*$`)
	// obfs4Key is 52 octets in base64.
	obfs4Key = lazy.Regexp(` cert=[A-Za-z0-9+/]{70}(==)?( |$)`)
)

// ParseBridges reads bridges as they come from bridges.torproject.org, a mail or a torrc: one to
// a line, with or without the word Bridge, and perhaps wrapped. Empty lines and comments are skipped.
func ParseBridges(text string) ([]Bridge, error) {
	var entries [][]string
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		words := strings.Fields(strings.Map(dropInvisible, line))
		if len(words) > 0 && strings.EqualFold(words[0], "bridge") {
			words = words[1:]
		}
		switch last := len(entries) - 1; {
		case len(words) == 0, strings.HasPrefix(words[0], "#"):
		case last >= 0 && (argument().MatchString(words[0]) || fingerprint().MatchString(words[0])):
			entries[last] = append(entries[last], words...)
		case len(entries) == MaxBridges:
			return nil, fmt.Errorf("has over %d bridges; keep a few", MaxBridges)
		default:
			entries = append(entries, words)
		}
	}
	var bridges []Bridge
	for i, words := range entries {
		bridge, err := parseBridge(words)
		if err != nil {
			return nil, fmt.Errorf("has a fault in bridge %d: %w; paste the whole line again, as you got it", i+1, err)
		}
		bridges = append(bridges, bridge)
	}
	return bridges, nil
}

// dropInvisible removes the marks of direction and zero width that come along from web pages and chats.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

func parseBridge(words []string) (Bridge, error) {
	var b Bridge
	rest := words
	if transportName().MatchString(words[0]) {
		b.Transport = strings.ToLower(words[0])
		words[0], rest = b.Transport, words[1:]
	}
	if len(rest) == 0 {
		return Bridge{}, errors.New("it has no address")
	}
	if at, err := netip.ParseAddrPort(rest[0]); err != nil || at.Port() == 0 || at.Addr().Zone() != "" {
		return Bridge{}, errors.New("it does not begin like 192.0.2.1:443 or obfs4 192.0.2.1:443")
	}
	if rest = rest[1:]; len(rest) > 0 && fingerprint().MatchString(rest[0]) {
		rest = rest[1:]
	}
	for _, word := range rest {
		if b.Transport == "" || !argument().MatchString(word) {
			return Bridge{}, errors.New("its address is followed by something that is neither a fingerprint of 40 digits nor a transport's name=value")
		}
	}
	switch b.line = strings.Join(words, " "); {
	case len(b.line) > MaxBridgeLine:
		return Bridge{}, fmt.Errorf("it is over %d octets long", MaxBridgeLine)
	case b.Transport == "obfs4" && (!obfs4Key().MatchString(b.line) || !strings.Contains(b.line, " iat-mode=")):
		return Bridge{}, errors.New("its cert= or iat-mode= is missing or cut short")
	}
	return b, nil
}

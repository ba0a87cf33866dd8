// Package torconf reads what people type to tell the box about Tor: where one runs, and bridges.
package torconf

import (
	"errors"
	"net/netip"
	"strings"
	"unicode"
)

// MaxSocketPath is the longest name of a Unix socket that both Linux and Tor take.
const MaxSocketPath = 106

// Endpoint is a port or a socket of a running Tor, as net.Dial takes it. The zero Endpoint is none.
type Endpoint struct{ Network, Address string }

// ParseEndpoint reads a port, an IP address with a port, or the path of a socket.
// It takes no name but localhost, for looking one up would happen outside Tor.
func ParseEndpoint(text string) (Endpoint, error) {
	text = strings.TrimSpace(text)
	if path := strings.Trim(strings.TrimPrefix(text, "unix:"), `"`); strings.HasPrefix(path, "/") {
		if len(path) > MaxSocketPath || strings.ContainsFunc(path, unicode.IsControl) {
			return Endpoint{}, errors.New("must be a path of at most 106 octets, on one line")
		}
		return Endpoint{"unix", path}, nil
	}
	text = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), "localhost:"), ":")
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	at, err := netip.ParseAddrPort(text)
	if err != nil || at.Port() == 0 || at.Addr().Zone() != "" {
		return Endpoint{}, errors.New("must be a port, an IP address and port like 127.0.0.1:9050, or the full path of a socket")
	}
	return Endpoint{"tcp", at.String()}, nil
}

// IsSet is false for the zero Endpoint.
func (e Endpoint) IsSet() bool { return e.Network != "" }

// OnThisMachine is true of a socket, and of a port on loopback.
func (e Endpoint) OnThisMachine() bool {
	at, err := netip.ParseAddrPort(e.Address)
	return e.Network == "unix" || err == nil && at.Addr().IsLoopback()
}

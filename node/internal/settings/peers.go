package settings

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/wildmat"
)

func (s *Settings) readPeers(root *table) {
	for _, t := range root.tables("peer", maxPeers) {
		peer := readPeer(t)
		// Queues and cursors are kept under the name.
		if _, taken := s.Peer(peer.Name); taken && peer.Name != "" {
			t.fail("name", "is that of an earlier peer; give each its own")
		}
		// A misspelt key or accept would let in more than was meant.
		for _, key := range t.unknown() {
			t.fail(key, "is not a setting of a peer; "+t.suggest(key, nil))
		}
		s.Peers = append(s.Peers, peer)
	}
}

func readPeer(t *table) Peer {
	peer := Peer{
		Name:     t.line("name", "", maxName),
		Password: t.line("password", "", maxArgument),
		Groups:   t.patterns("groups", wildmat.All, maxPatterns),
		Accept:   t.patterns("accept", wildmat.All, maxPatterns),
		Pull:     t.patterns("pull", wildmat.All, maxArgument),
	}
	if peer.Name == "" {
		t.fail("name", `is missing; add a line like name = "friend"`)
	}
	var ok bool
	if peer.Address, ok = hostAndPort(t.line("address", "", maxArgument)); !ok {
		t.fail("address", `must be an onion address, or a host and port like "127.0.0.1:1120"`)
	}
	if text := t.line("key", "", maxName); text != "" {
		key, err := keys.ParsePublic(text)
		if err != nil {
			t.fail("key", fmt.Sprintf("is no node key: %v; its operator gets it with --show-key", err))
		}
		peer.Key = &key
	} else if peer.Password != "" {
		t.warn("password", "is a shared secret; a node key is safer (UN-RFC 0016)")
	}
	return peer
}

// hostAndPort writes any address of UN-RFC 0064 section 2, or a bare one, as host:port.
func hostAndPort(address string) (string, bool) {
	address = strings.ToLower(strings.TrimSpace(address))
	if rest, ok := strings.CutPrefix(address, "onion:"); ok {
		if !strings.Contains(rest, ".onion") {
			return "", false
		}
		address = rest
	} else if rest, ok := strings.CutPrefix(address, "test:"); ok && strings.Contains(rest, ":") {
		address = rest
	}
	host, port := address, "119"
	if i := strings.LastIndexByte(address, ':'); i > strings.LastIndexByte(address, ']') {
		host, port = address[:i], address[i+1:]
	}
	host = strings.Trim(host, "[]")
	_, notIP := netip.ParseAddr(host)
	isName := host != "" && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || notIP != nil && !isName {
		return "", false
	}
	return net.JoinHostPort(host, port), true
}

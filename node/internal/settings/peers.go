package settings

import (
	"errors"
	"fmt"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/wildmat"
)

func (s *Settings) readPeers(root *table) {
	for _, t := range root.tables(peerTable, maxPeers) {
		peer := readPeer(t)
		// Queues and cursors are kept under the name.
		if _, taken := s.Peer(peer.Name); taken && peer.Name != "" {
			t.fail("name", "is that of an earlier peer; give each its own")
		}
		// A misspelt key or accept would let in more than was meant.
		for _, key := range t.unknown() {
			t.fail(key, "is not a setting of a peer; "+t.suggest(key, nil))
		}
		if peer.Archive && peer.Key == nil && peer.Password == "" {
			t.warn("archive", "needs the peer's key, since an archive gives old articles only to a peer that it knows")
		}
		if peer.Address != "" {
			s.Peers = append(s.Peers, peer)
		}
	}
}

func readPeer(t *table) Peer {
	peer := Peer{
		Name:     t.line("name", "", maxName),
		Password: t.line("password", "", maxArgument),
		Groups:   t.patterns("groups", wildmat.All, maxPatterns),
		Accept:   t.patterns("accept", wildmat.All, maxPatterns),
		Pull:     t.patterns("pull", wildmat.All, maxArgument),
		Archive:  t.boolean("archive", false),
	}
	if peer.Name == "" {
		t.fail("name", `is missing; add a line like name = "friend"`)
	} else if strings.HasPrefix(peer.Name, SourcePrefix) {
		t.fail("name", fmt.Sprintf("begins with %q, as only the names of sources do; choose another", SourcePrefix))
	}
	switch address, err := nodelist.ParseAddress(t.line("address", "", maxArgument)); {
	case errors.Is(err, nodelist.ErrScheme): // which is no error (UN-RFC 0064 section 2)
		t.warn("address", fmt.Sprintf("is of no use, so the peer is left out: %v; ask its operator for its onion address", err))
	case err != nil:
		t.fail("address", fmt.Sprintf(`must be an onion address, or a host and port like "127.0.0.1:1120": %v`, err))
	default:
		if peer.Address = address.HostPort(); address.IsOnion() {
			t.needsTor("address", "is an onion address", "peer")
		}
	}
	if text := t.line("key", "", maxName); text != "" {
		key, err := keys.ParsePublic(text)
		if err != nil {
			t.fail("key", fmt.Sprintf("is no node key: %v; its operator finds it on their page under Peers, or with --show-key", err))
		}
		peer.Key = &key
	} else if peer.Password != "" { // UN-RFC 0016
		t.warn("password", "is a shared secret; a node key is safer, so ask the peer's operator for theirs")
	}
	return peer
}

package nodelist

import (
	"errors"
	"fmt"
	"slices"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// The limits of UN-RFC 0010 section 2.
const (
	maxNodes    = 200
	maxListName = 64
)

// Node is an entry of a list.
type Node struct {
	// Name is a stranger's text.
	Name    string
	Address Address
	// Key is the zero key if the entry names none.
	Key keys.Public
}

// ParseList gives the usable entries of a node list (UN-RFC 0010 section 2), each
// address once. A council's list has the same form (UN-RFC 0020 section 3).
func ParseList(body []byte) (nodes []Node, err error) {
	list, err := canon.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("the node list is not JSON: %w", err)
	}
	if !manifest.EqualsInt(list.Get("v"), 1) {
		return nil, errors.New("the node list is not of version 1")
	}
	entries := list.Get("nodes").Items()
	for _, entry := range entries[:min(len(entries), maxNodes)] {
		node := Node{Name: cut(text(entry.Get("name")), maxListName), Address: onionOf(entry)}
		node.Key, _ = keys.ParsePublic(text(entry.Get("node_key")))
		if node.Address.IsOnion() && !slices.ContainsFunc(nodes, func(n Node) bool { return n.Address == node.Address }) {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("the node list has no entry with an onion address")
	}
	return nodes, nil
}

func text(v canon.Value) string {
	s, _ := v.Str()
	return s
}

func cut(s string, characters int) string {
	for i := range s {
		if characters--; characters < 0 {
			return s[:i]
		}
	}
	return s
}

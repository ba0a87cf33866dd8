package state

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// A state is padded to 4, 8 or 16 KiB (UN-RFC 0044 section 5).
const (
	minSize = 4 << 10
	maxSize = 16 << 10
)

// Group names the state group of an identity.
func Group(owner keys.Public) string { return manifest.GroupID(manifest.StateName, owner) }

func secretOf(owner keys.Private) keys.Secret {
	seed := owner.Seed()
	return keys.Hash("UNSEENET-STATE-1", seed[:])
}

// Seal trims, pads and encrypts s for its manifest's "state" field (UN-RFC 0044
// sections 4.1 and 5). The base64 is the standard one, as the first client reads no other.
func (s State) Seal(random io.Reader, owner keys.Private) (string, error) {
	s, err := s.Fit()
	if err != nil {
		return "", err
	}
	text, size := s.Value().Canonical(), minSize
	for size < len(text) {
		size *= 2
	}
	text = append(text, bytes.Repeat([]byte(" "), size-len(text))...)
	sealed, err := secretOf(owner).Encrypt(random, text, []byte(Group(owner.Public())))
	return base64.StdEncoding.EncodeToString(sealed), err
}

// Open reads a manifest's "state" field, in either alphabet. Its errors are ErrUnreadable.
func Open(field string, owner keys.Private) (State, error) {
	sealed, err := keys.FromB64(field)
	if err != nil {
		return State{}, fmt.Errorf("%w: it is %w", ErrUnreadable, err)
	}
	text, err := secretOf(owner).Decrypt(sealed, []byte(Group(owner.Public())))
	if err != nil {
		return State{}, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	doc, err := canon.Parse(text)
	if err != nil {
		return State{}, fmt.Errorf("%w: it is %w", ErrUnreadable, err)
	}
	return Parse(doc)
}

package nostrevent

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"
)

// Secret is a secp256k1 key.
type Secret [32]byte

// NewSecret draws a key.
func NewSecret(random io.Reader) (s Secret, err error) {
	if _, err := io.ReadFull(random, s[:]); err != nil {
		return Secret{}, fmt.Errorf("drawing a Nostr key: %w", err)
	}
	return s, s.Check()
}

// Check fails for the few values that are no key, such as zero.
func (s Secret) Check() error {
	var n btcec.ModNScalar
	if n.SetByteSlice(s[:]) || n.IsZero() {
		return errors.New("this is no usable Nostr secret key; make a new one")
	}
	return nil
}

// Hex is the secret, for its key file.
func (s Secret) Hex() string { return hex.EncodeToString(s[:]) }

// Public is the public key as events have it.
func (s Secret) Public() string {
	public, _ := nostr.GetPublicKey(s.Hex()) // fails only for what is not hex
	return public
}

// Npub is the public key as people see it.
func (s Secret) Npub() string { return Npub(s.Public()) }

// Sign fills in PubKey, ID and Sig. The same event and key always give the same result.
func (s Secret) Sign(e Event) (Event, error) {
	event := e.library()
	if err := event.Sign(s.Hex()); err != nil {
		return Event{}, fmt.Errorf("signing a Nostr event: %w", err)
	}
	return fromLibrary(event), nil
}

// Npub writes a public key as NIP-19 says, or gives "" for what is none.
func Npub(public string) string {
	if !IsHex(public) {
		return ""
	}
	npub, _ := nip19.EncodePublicKey(public)
	return npub
}

// ParseNpub gives the public key in hex.
func ParseNpub(npub string) (public string, ok bool) {
	const length = 63
	if len(npub) != length || !strings.HasPrefix(strings.ToLower(npub), "npub1") {
		return "", false
	}
	_, value, err := nip19.Decode(npub)
	public, ok = value.(string)
	return public, ok && err == nil && IsHex(public)
}

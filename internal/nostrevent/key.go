package nostrevent

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"
	"github.com/btcsuite/btcd/btcutil/bech32"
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

// ParseSecret reads 64 hex digits.
func ParseSecret(text string) (Secret, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(Secret{}) {
		return Secret{}, errors.New("a Nostr secret key has 64 hex digits")
	}
	return Secret(raw), Secret(raw).Check()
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
	_, public := btcec.PrivKeyFromBytes(s[:])
	return hex.EncodeToString(schnorr.SerializePubKey(public))
}

// Npub is the public key as people see it.
func (s Secret) Npub() string { return Npub(s.Public()) }

// Sign fills in PubKey, ID and Sig. The same event and key always give the same result.
func (s Secret) Sign(e Event) (Event, error) {
	private, public := btcec.PrivKeyFromBytes(s[:])
	if e.PubKey = hex.EncodeToString(schnorr.SerializePubKey(public)); e.Tags == nil {
		e.Tags = []Tag{}
	}
	digest := e.digest()
	sig, err := schnorr.Sign(private, digest[:], schnorr.FastSign())
	if err != nil {
		return Event{}, fmt.Errorf("signing a Nostr event: %w", err)
	}
	e.ID, e.Sig = hex.EncodeToString(digest[:]), hex.EncodeToString(sig.Serialize())
	return e, nil
}

// Npub writes a public key as NIP-19 says, or gives "" for what is none.
func Npub(public string) string {
	if !IsHex(public) {
		return ""
	}
	raw, _ := hex.DecodeString(public)
	npub, _ := bech32.EncodeFromBase256("npub", raw) // any octets can be
	return npub
}

// ParseNpub gives the public key in hex.
func ParseNpub(npub string) (public string, ok bool) {
	_, raw, err := bech32.DecodeToBase256(npub)
	if public = hex.EncodeToString(raw); err != nil || Npub(public) != strings.ToLower(npub) {
		return "", false
	}
	return public, true
}

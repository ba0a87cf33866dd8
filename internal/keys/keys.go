// Package keys holds Unseenet's identities, signatures, encodings and
// encryption (UN-RFC 0003).
package keys

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"strings"
)

const prefix = "ed25519:"

// Public is an identity's Ed25519 key.
type Public [ed25519.PublicKeySize]byte

// ParsePublic reads "ed25519:" and base32. Like the network, it takes capitals
// and padding in the base32, so compare keys and never their texts.
func ParsePublic(text string) (Public, error) {
	digits, ok := strings.CutPrefix(TrimSpace(text), prefix)
	if !ok {
		return Public{}, errors.New(`a key begins with "ed25519:"`)
	}
	if !isASCII(digits) { // the network takes any letter whose capitals are ASCII
		digits = strings.NewReplacer("ß", "ss", "ı", "i", "ſ", "s", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st").Replace(digits)
	}
	const length, padded = 52, 56
	if len(digits) <= padded {
		digits = strings.TrimRight(digits, "=")
	}
	raw, err := FromB32(strings.ToLower(digits))
	if err != nil || !isASCII(digits) || len(raw) != len(Public{}) {
		return Public{}, fmt.Errorf(`a key has %d letters and digits (a-z, 2-7) after "ed25519:"`, length)
	}
	return Public(raw), nil
}

func (p Public) String() string { return prefix + B32(p[:]) }

// MarshalText writes the key's text.
func (p Public) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText is ParsePublic.
func (p *Public) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePublic(string(text))
	return err
}

// Fingerprint is the part of a Group ID after the "@" (UN-RFC 0003 section 2).
func (p Public) Fingerprint() string {
	sum := Hash("UNSEENET-FP-1", p[:])
	return B32(sum[:10])
}

// Private is an identity's secret key. Printing one shows only its public half.
type Private struct{ key ed25519.PrivateKey }

// FromSeed makes the key that a vault's seed stands for.
func FromSeed(seed [ed25519.SeedSize]byte) Private {
	return Private{ed25519.NewKeyFromSeed(seed[:])}
}

// Generate draws a new key from random.
func Generate(random io.Reader) (Private, error) {
	var seed [ed25519.SeedSize]byte
	if _, err := io.ReadFull(random, seed[:]); err != nil {
		return Private{}, fmt.Errorf("drawing a key: %w", err)
	}
	return FromSeed(seed), nil
}

// Seed is the secret that FromSeed takes.
func (k Private) Seed() [ed25519.SeedSize]byte { return [ed25519.SeedSize]byte(k.key.Seed()) }

// Public is the identity that k signs for.
func (k Private) Public() Public { return Public(k.key[ed25519.SeedSize:]) }

// Format keeps the secret out of logs and errors, whatever the verb.
func (k Private) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "secret key of "+k.Public().String())
}

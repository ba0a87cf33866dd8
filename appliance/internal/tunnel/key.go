package tunnel

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/curve25519"
)

// Key is a WireGuard key: private, public or preshared.
type Key [32]byte

func newKey(random io.Reader) (k Key, err error) {
	if _, err := io.ReadFull(random, k[:]); err != nil {
		return k, fmt.Errorf("cannot draw a key: %w", err)
	}
	k[0], k[31] = k[0]&248, k[31]&127|64 // RFC 7748 section 5
	return k, nil
}

func (k Key) public() (p Key) {
	curve25519.ScalarBaseMult((*[32]byte)(&p), (*[32]byte)(&k))
	return p
}

// Text is the key as WireGuard's files spell it. It is not String, so that no log prints one by accident.
func (k Key) Text() string { return base64.StdEncoding.EncodeToString(k[:]) }

// MarshalText gives Text.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.Text()), nil }

// UnmarshalText reads what Text gave.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(k) {
		return errors.New("not a WireGuard key")
	}
	*k = Key(raw)
	return nil
}

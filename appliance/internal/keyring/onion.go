package keyring

import (
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"filippo.io/edwards25519"

	"unseenet-box/internal/keys"
)

// OnionKey is an onion service's secret as Tor keeps it: a clamped scalar, not a
// seed, and then the half that makes signatures' nonces.
type OnionKey [64]byte

// expandOnionKey makes a key from a secret, as Ed25519 does from a seed.
func expandOnionKey(secret []byte) *OnionKey {
	key := OnionKey(sha512.Sum512(secret))
	key[0] &= 248
	key[31] = key[31]&63 | 64
	return &key
}

// OnionKey is the box's for life. Where the key file holds none, it follows from the box key:
// so it needs no write that could fail, and any backup of the file gives the same address.
func (k Keys) OnionKey() *OnionKey {
	if k.Onion != nil {
		return k.Onion
	}
	return expandOnionKey(slices.Concat([]byte("unseenet-box onion key 1\x00"), k.Box[:]))
}

// parseOnionKey reads the form that Tor's ADD_ONION gives and takes.
func parseOnionKey(text string) (*OnionKey, error) {
	digits, ok := strings.CutPrefix(strings.TrimSpace(text), "ED25519-V3:")
	raw, err := base64.StdEncoding.DecodeString(digits)
	if !ok || err != nil || len(raw) != len(OnionKey{}) {
		return nil, errors.New("it holds no version 3 onion key")
	}
	return (*OnionKey)(raw), nil
}

// Address is the name of the service (Tor's rend-spec-v3, "Encoding onion addresses").
func (k *OnionKey) Address() string {
	const addressVersion = 3
	scalar, _ := edwards25519.NewScalar().SetBytesWithClamping(k[:32]) // fails only for another length
	public := new(edwards25519.Point).ScalarBaseMult(scalar).Bytes()
	check := sha3.Sum256(slices.Concat([]byte(".onion checksum"), public, []byte{addressVersion}))
	return keys.B32(slices.Concat(public, check[:2], []byte{addressVersion})) + ".onion"
}

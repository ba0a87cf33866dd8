package keys

import (
	"crypto/sha512"
	"errors"
	"fmt"
	"io"

	"filippo.io/edwards25519"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/nacl/box"
)

// SealOverhead is how much longer a sealed box is than its content.
const SealOverhead = box.AnonymousOverhead

// ErrSealed is a box or ciphertext that is damaged or meant for another key.
var ErrSealed = errors.New("it does not open with this key")

// Seal puts message in a box that only p opens and that does not name its
// sender (UN-RFC 0003 section 4.1).
func (p Public) Seal(random io.Reader, message []byte) ([]byte, error) {
	recipient, err := p.montgomery()
	if err != nil {
		return nil, err
	}
	return box.SealAnonymous(nil, message, recipient, random)
}

// Open opens what Seal made for k.
func (k Private) Open(sealed []byte) ([]byte, error) {
	public, err := k.Public().montgomery()
	if err != nil {
		return nil, err
	}
	scalar := sha512.Sum512(k.key.Seed())
	message, ok := box.OpenAnonymous(nil, sealed, public, (*[32]byte)(scalar[:32]))
	if !ok {
		return nil, ErrSealed
	}
	return message, nil
}

func (p Public) montgomery() (*[32]byte, error) {
	point, err := new(edwards25519.Point).SetBytes(p[:])
	if err != nil || !sound(p) {
		return nil, fmt.Errorf("%s is not a key that anybody can hold", p)
	}
	return (*[32]byte)(point.BytesMontgomery()), nil
}

// Secret is an XChaCha20-Poly1305 key (UN-RFC 0003 section 4.2).
type Secret [chacha20poly1305.KeySize]byte

// Encrypt returns a random nonce followed by the ciphertext.
func (s Secret) Encrypt(random io.Reader, plaintext, associated []byte) ([]byte, error) {
	aead, err := chacha20poly1305.NewX(s[:])
	if err != nil {
		return nil, err
	}
	nonce := make([]byte, aead.NonceSize(), aead.NonceSize()+len(plaintext)+aead.Overhead())
	if _, err := io.ReadFull(random, nonce); err != nil {
		return nil, fmt.Errorf("drawing a nonce: %w", err)
	}
	return aead.Seal(nonce, nonce, plaintext, associated), nil
}

// Decrypt opens what Encrypt made.
func (s Secret) Decrypt(sealed, associated []byte) ([]byte, error) {
	aead, err := chacha20poly1305.NewX(s[:])
	if err != nil || len(sealed) < aead.NonceSize() {
		return nil, ErrSealed
	}
	plaintext, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], associated)
	if err != nil {
		return nil, ErrSealed
	}
	return plaintext, nil
}

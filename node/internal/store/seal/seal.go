// Package seal holds what the store derives from the box key: the cipher of its
// records, the keyed hash of its index keys, and the stamp that heads its files.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

// Version is the format that this release reads and writes.
const Version = 1

const (
	// Overhead is what sealing adds.
	Overhead = nonceSize + chacha20poly1305.Overhead
	// StampSize is the length of a stamp, in this version and in every later one.
	StampSize = 24
	// HashSize makes a chance collision negligible; without the key none can be sought.
	HashSize = 10

	nonceSize = chacha20poly1305.NonceSizeX
	magic     = "UNBOXSTO"
)

// What CheckStamp finds.
var (
	ErrWrongKey = errors.New("the box key does not open this store; use the key or passphrase that it was made with")
	ErrNewer    = errors.New("the store was written by a newer release; run that release, or a later one")
	ErrNoStamp  = errors.New("the file's stamp is damaged")
)

// Hash stands for a name in the index.
type Hash [HashSize]byte

// Keys are the subkeys of one store.
type Keys struct {
	aead cipher.AEAD
	hash [32]byte
	id   [8]byte
}

// Derive makes the subkeys of a box key.
func Derive(box [32]byte) (*Keys, error) {
	material, err := hkdf.Key(sha256.New, box[:], nil, "unseenet-box store", 72)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(material[:32])
	return &Keys{aead: aead, hash: [32]byte(material[32:64]), id: [8]byte(material[64:])}, err
}

// Hash is SHA-256 with the key in front. Truncation rules out length extension,
// so HMAC's second pass is not needed.
func (k *Keys) Hash(domain byte, name string) Hash {
	var space [256]byte
	sum := sha256.Sum256(append(append(append(space[:0], k.hash[:]...), domain), name...))
	return Hash(sum[:HashSize])
}

// Seal appends plain to dst, sealed and bound to context. Nonces are random,
// since a counter would repeat after a power cut.
func (k *Keys) Seal(dst, plain, context []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(plain)+Overhead)[:start+nonceSize]
	_, _ = rand.Read(dst[start:]) // never fails
	return k.aead.Seal(dst, dst[start:], plain, context)
}

// Open unseals in place.
func (k *Keys) Open(sealed, context []byte) ([]byte, bool) {
	if len(sealed) < Overhead {
		return nil, false
	}
	text := sealed[nonceSize:]
	plain, err := k.aead.Open(text[:0], sealed[:nonceSize], text, context)
	return plain, err == nil
}

// Stamp names the format and the key. Its checksum needs no key, which is how
// a newer version and a wrong key are told from damage.
func (k *Keys) Stamp() []byte {
	stamp := append(binary.BigEndian.AppendUint32([]byte(magic), Version), k.id[:]...)
	return binary.BigEndian.AppendUint32(stamp, crc32.ChecksumIEEE(stamp))
}

// CheckStamp returns nil for a stamp of ours, else ErrNoStamp, ErrNewer or ErrWrongKey.
func (k *Keys) CheckStamp(stamp []byte) error {
	if len(stamp) != StampSize || string(stamp[:8]) != magic ||
		crc32.ChecksumIEEE(stamp[:20]) != binary.BigEndian.Uint32(stamp[20:]) {
		return ErrNoStamp
	}
	if version := binary.BigEndian.Uint32(stamp[8:]); version > Version {
		return fmt.Errorf("format %d, where this release reads format %d: %w", version, Version, ErrNewer)
	}
	if !bytes.Equal(stamp[12:20], k.id[:]) {
		return ErrWrongKey
	}
	return nil
}

// Foreign reports whether err says that a file is sound but not ours to touch.
func Foreign(err error) bool { return errors.Is(err, ErrNewer) || errors.Is(err, ErrWrongKey) }

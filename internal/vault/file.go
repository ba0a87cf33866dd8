// Package vault reads and writes the file that holds a person's keys
// (UN-RFC 0007 section 2.1), so that the first client can carry on with it.
package vault

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/nacl/secretbox"
)

// The file is the magic, passes and KiB, a salt, a nonce and a secretbox.
const (
	magic      = "UNSVAULT1"
	saltAt     = len(magic) + 8
	headerSize = saltAt + 16
	nonceSize  = 24
)

// Limits on what a file may ask of Argon2id. The work is that of libsodium's
// costliest preset, five times the default.
const (
	maxPasses = 64
	maxWork   = 4 << 20 // passes times KiB
	minKiB    = 8
)

// Why a file does not open.
var (
	ErrNotVault   = errors.New("this is not an Unseenet vault, or its beginning is damaged")
	ErrPassphrase = errors.New("the passphrase is wrong, or the file is damaged")
	ErrCost       = errors.New("the file asks too much of this machine")
)

// Cost is what deriving a key from a passphrase takes.
type Cost struct{ Passes, KiB uint32 }

// DefaultCost is the cost of a real vault.
func DefaultCost() Cost { return Cost{Passes: 3, KiB: 256 << 10} }

// FastCost protects nothing, and is for tests.
func FastCost() Cost { return Cost{Passes: 1, KiB: 8 << 10} }

func (c Cost) check(spareKiB uint64) error {
	switch {
	case c.Passes == 0 || c.KiB < minKiB:
		return ErrNotVault
	case c.Passes > maxPasses || uint64(c.Passes)*uint64(c.KiB) > maxWork:
		return fmt.Errorf("%w: %d passes over %d MiB, where the limit is %d passes and %d MiB in all; it is probably damaged, so try another copy",
			ErrCost, c.Passes, c.KiB>>10, maxPasses, maxWork>>10)
	case uint64(c.KiB) > spareKiB:
		return tooLittleMemory("unlocking", uint64(c.KiB), spareKiB)
	}
	return nil
}

func tooLittleMemory(step string, needKiB, spareKiB uint64) error {
	return fmt.Errorf("%w: %s takes %d MiB of memory and only %d MiB are free; stop other programs or use a larger machine",
		ErrCost, step, needKiB>>10, spareKiB>>10)
}

// Key opens and seals one vault. It keeps the file's salt and cost, because
// the first client's cache beside the vault is sealed under the same key.
type Key struct {
	header [headerSize]byte
	secret [32]byte
}

// Format keeps the secret out of logs and errors, whatever the verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "a vault's key") }

// Check tells, without a passphrase, whether file is a vault that can be
// unlocked with spareKiB of memory.
func Check(file []byte, spareKiB uint64) error {
	if len(file) < headerSize+nonceSize+secretbox.Overhead || !bytes.HasPrefix(file, []byte(magic)) {
		return ErrNotVault
	}
	return costOf(file).check(spareKiB)
}

func costOf(header []byte) Cost {
	return Cost{binary.BigEndian.Uint32(header[len(magic):]), binary.BigEndian.Uint32(header[len(magic)+4:])}
}

// Derive makes the key that passphrase gives for file. Only Open can tell
// whether it is the right one.
func Derive(file []byte, passphrase string, spareKiB uint64) (Key, error) {
	if err := Check(file, spareKiB); err != nil {
		return Key{}, err
	}
	return derive([headerSize]byte(file), passphrase), nil
}

func derive(header [headerSize]byte, passphrase string) Key {
	defer debug.FreeOSMemory() // a small board needs Argon2's memory back at once
	cost := costOf(header[:])
	return Key{header, [32]byte(argon2.IDKey([]byte(passphrase), header[saltAt:], cost.Passes, cost.KiB, 1, 32))}
}

// Open gives the plaintext of file.
func (k Key) Open(file []byte) ([]byte, error) {
	sealed, ok := bytes.CutPrefix(file, k.header[:])
	if !ok {
		return nil, ErrPassphrase
	}
	return k.open(sealed)
}

func (k Key) open(sealed []byte) ([]byte, error) {
	if len(sealed) < nonceSize {
		return nil, ErrPassphrase
	}
	plaintext, ok := secretbox.Open(nil, sealed[nonceSize:], (*[nonceSize]byte)(sealed), &k.secret)
	if !ok {
		return nil, ErrPassphrase
	}
	return plaintext, nil
}

// Seal makes a file with the key's own header and a new nonce.
func (k Key) Seal(random io.Reader, plaintext []byte) ([]byte, error) {
	var nonce [nonceSize]byte
	if _, err := io.ReadFull(random, nonce[:]); err != nil {
		return nil, fmt.Errorf("drawing a nonce: %w", err)
	}
	return secretbox.Seal(slices.Concat(k.header[:], nonce[:]), plaintext, &nonce, &k.secret), nil
}

// Seal makes a new file, with a salt of its own.
func Seal(random io.Reader, passphrase string, cost Cost, plaintext []byte) ([]byte, error) {
	if cost.check(maxWork) != nil {
		return nil, fmt.Errorf("no vault can be opened with %d passes over %d KiB", cost.Passes, cost.KiB)
	}
	var header [headerSize]byte
	copy(header[:], magic)
	binary.BigEndian.PutUint32(header[len(magic):], cost.Passes)
	binary.BigEndian.PutUint32(header[len(magic)+4:], cost.KiB)
	if _, err := io.ReadFull(random, header[saltAt:]); err != nil {
		return nil, fmt.Errorf("drawing a salt: %w", err)
	}
	return derive(header, passphrase).Seal(random, plaintext)
}

// Unseal gives the plaintext of file, or ErrNotVault, ErrCost or ErrPassphrase.
func Unseal(file []byte, passphrase string, spareKiB uint64) ([]byte, error) {
	key, err := Derive(file, passphrase, spareKiB)
	if err != nil {
		return nil, err
	}
	return key.Open(file)
}

// Package keyring keeps a box's secret keys on its disk (UN-RFC 0007 section 3).
package keyring

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

// Keys are a box's secrets.
type Keys struct {
	// Box seals the store.
	Box      [32]byte
	NodeSeed [32]byte
	// Onion is nil if the file holds none; OnionKey never is.
	Onion *OnionKey
}

// Generate draws a new box's keys.
func Generate(random io.Reader) (Keys, error) {
	var drawn [96]byte
	if _, err := io.ReadFull(random, drawn[:]); err != nil {
		return Keys{}, fmt.Errorf("drawing the box's keys: %w", err)
	}
	return Keys{Box: [32]byte(drawn[:32]), NodeSeed: [32]byte(drawn[32:64]), Onion: expandOnionKey(drawn[64:])}, nil
}

// Node is the key by which peers know the node (UN-RFC 0016).
func (k Keys) Node() keys.Private { return keys.FromSeed(k.NodeSeed) }

// Format keeps the secrets out of logs and errors, whatever the verb.
func (Keys) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "the box's keys") }

// A key file is the magic, a version, a mode, the body, and the SHA-256 of all
// that, which tells damage from a wrong passphrase. The body is the box key, the
// node's seed and any onion key: bare if unattended, in a vault if locked.
const (
	magic   = "UNSBOXKEYS"
	version = 1

	unattended = 'U'
	locked     = 'L'

	maxFile = 4096
)

var (
	errDamaged = errors.New("the file is damaged")
	errNewer   = errors.New("the keys were written by a newer unseenet-box; run that version")
	// ErrPassphrase is a passphrase that does not open an intact file.
	ErrPassphrase = errors.New("the passphrase is wrong")
)

// File is an intact key file.
type File struct {
	// Locked is true if the keys need a passphrase.
	Locked bool
	body   []byte
}

// Equal tells whether two files are one and the same.
func (f File) Equal(other File) bool {
	return f.Locked == other.Locked && bytes.Equal(f.body, other.body)
}

// Seal puts keys in a file, which is unattended if the passphrase is empty.
func Seal(k Keys, passphrase string, cost vault.Cost, random io.Reader) (File, error) {
	body := slices.Concat(k.Box[:], k.NodeSeed[:])
	if k.Onion != nil {
		body = append(body, k.Onion[:]...)
	}
	if passphrase == "" {
		return File{body: body}, nil
	}
	body, err := vault.Seal(random, passphrase, cost, body)
	return File{Locked: true, body: body}, err
}

// Open gives the keys. A locked file takes one run of Argon2, of at most spareKiB.
func (f File) Open(passphrase string, spareKiB uint64) (Keys, error) {
	body := f.body
	if f.Locked {
		var err error
		if body, err = unseal(body, passphrase, spareKiB); err != nil {
			return Keys{}, err
		}
	}
	const both = 64
	if len(body) != both && len(body) != both+len(OnionKey{}) {
		return Keys{}, errDamaged
	}
	k := Keys{Box: [32]byte(body[:32]), NodeSeed: [32]byte(body[32:both])}
	if len(body) > both {
		k.Onion = (*OnionKey)(body[both:])
	}
	return k, nil
}

func unseal(file []byte, passphrase string, spareKiB uint64) ([]byte, error) {
	plaintext, err := vault.Unseal(file, passphrase, spareKiB)
	if errors.Is(err, vault.ErrPassphrase) {
		return nil, ErrPassphrase
	}
	return plaintext, err
}

func (f File) bytes() []byte {
	mode := byte(unattended)
	if f.Locked {
		mode = locked
	}
	data := slices.Concat([]byte(magic), []byte{version, mode}, f.body)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

func parse(data []byte) (File, error) {
	end := len(data) - sha256.Size
	if end < len(magic)+2 || !bytes.HasPrefix(data, []byte(magic)) || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return File{}, errDamaged
	}
	rest := data[len(magic):end]
	if rest[0] != version || rest[1] != locked && rest[1] != unattended {
		return File{}, errNewer
	}
	return File{Locked: rest[1] == locked, body: rest[2:]}, nil
}

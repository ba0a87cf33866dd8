package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"unseenet-box/gateway/internal/keyfile"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/tomlfile"
	"unseenet-box/internal/vault"
)

// Key is a secret: the seed of a gateway or group key, or a Nostr key. The zero Key is none.
type Key [32]byte

// Keys are those that stay with a running gateway. One that only imports needs none for Nostr.
// Without its secret, Matrix or Usenet alone is held up.
type Keys struct {
	Gateway, Nostr              Key
	MatrixToken, UsenetPassword Secret `json:",omitzero"`
}

// Secret is a password or a token.
type Secret string

// Format keeps it out of logs and errors, whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "a secret") }

// NewSecret takes one as it was typed, pasted or saved.
func NewSecret(text string) (Secret, error) {
	const longest = 4096
	text = strings.Trim(text, "\r\n")
	if len(text) > longest || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("it must be one line of at most %d characters; type it again", longest)
	}
	return Secret(text), nil
}

// ReadSecret gives the one in a file, or none if there is no file.
func ReadSecret(path string) (Secret, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err == nil {
		text, err = tomlfile.Plain(text)
	}
	secret, unfit := NewSecret(strings.TrimSpace(string(text)))
	if err = cmp.Or(err, unfit); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// Save replaces a file, which only its owner may read.
func (s Secret) Save(path string) error {
	if err := machine.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return machine.ReplaceFile(path, []byte(string(s)+"\n"), 0o600)
}

// Label says what a key is for.
type Label = keyfile.Label

// The labels.
const (
	GatewayKey = keyfile.Gateway
	GroupKey   = keyfile.Group
	NostrKey   = keyfile.Nostr
)

// NewKey is fit for any label.
func NewKey(random io.Reader) (Key, error) {
	secret, err := nostrevent.NewSecret(random)
	return Key(secret), err
}

// CreateKeyFile makes a key, and writes it where no file is.
func CreateKeyFile(random io.Reader, path string, label Label, passphrase string) (Key, error) {
	key, err := NewKey(random)
	if err != nil {
		return Key{}, err
	}
	file, err := key.Seal(random, label, passphrase, vault.DefaultCost())
	if err != nil {
		return Key{}, err
	}
	return key, keyfile.Create(path, file)
}

// ReadKeyFile gives its content, if it is one.
func ReadKeyFile(path string) ([]byte, error) { return keyfile.Read(path) }

// OpenKey opens a key file's content. A real one takes 256 MiB, which are given back.
func OpenKey(file []byte, label Label, passphrase string) (Key, error) {
	return keyfile.Open(file, label, passphrase)
}

// Seal makes the content of a key file.
func (k Key) Seal(random io.Reader, label Label, passphrase string, cost vault.Cost) ([]byte, error) {
	return keyfile.Seal(random, label, k, passphrase, cost)
}

// IsSet is false for the zero Key.
func (k Key) IsSet() bool { return k != Key{} }

// Public is for a gateway or group key.
func (k Key) Public() PublicKey { return shown(k.public()) }

// Npub is for a Nostr key.
func (k Key) Npub() string { return nostrevent.Secret(k).Npub() }

// Format keeps the secret out of logs and errors, whatever the verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "a secret key") }

func (k Key) private() keys.Private { return keys.FromSeed(k) }

func (k Key) public() keys.Public { return k.private().Public() }

// PublicKey is a key as it is written, with "ed25519:". The empty one is none.
type PublicKey string

func shown(key keys.Public) PublicKey { return PublicKey(key.String()) }

// Fingerprint is the part of a Group ID after the "@", or "" if this is no key.
func (p PublicKey) Fingerprint() string {
	key, err := keys.ParsePublic(string(p))
	if err != nil {
		return ""
	}
	return key.Fingerprint()
}

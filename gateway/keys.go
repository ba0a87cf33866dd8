package gateway

import (
	"fmt"
	"io"

	"unseenet-box/gateway/internal/keyfile"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/vault"
)

// Key is a secret: the seed of a gateway or group key, or a Nostr key. The zero Key is none.
type Key [32]byte

// Keys are those that stay with a running gateway. One that only imports needs none for Nostr.
type Keys struct{ Gateway, Nostr Key }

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
func (k Key) Public() keys.Public { return k.private().Public() }

// Npub is for a Nostr key.
func (k Key) Npub() string { return nostrevent.Secret(k).Npub() }

// Format keeps the secret out of logs and errors, whatever the verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "a secret key") }

func (k Key) private() keys.Private { return keys.FromSeed(k) }

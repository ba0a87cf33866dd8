package vault

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"unseenet-box/internal/keys"
)

const wrapLabel = "unseenet-box wrapped vault key 1"

// Wrap seals the key under secret, so that the vault can be opened without its passphrase.
func (k Key) Wrap(random io.Reader, secret keys.Secret) ([]byte, error) {
	return secret.Encrypt(random, slices.Concat(k.header[:], k.secret[:]), []byte(wrapLabel))
}

// Unwrap undoes Wrap.
func Unwrap(wrapped []byte, secret keys.Secret) (Key, error) {
	plain, err := secret.Decrypt(wrapped, []byte(wrapLabel))
	if err != nil || len(plain) != headerSize+len(Key{}.secret) {
		return Key{}, errors.New("the secret does not open this key")
	}
	return Key{[headerSize]byte(plain), [32]byte(plain[headerSize:])}, nil
}

// Fits tells whether file has the key's salt and cost. A new passphrase brings a new salt, so one that fits and does not open is damaged.
func (k Key) Fits(file []byte) bool { return bytes.HasPrefix(file, k.header[:]) }

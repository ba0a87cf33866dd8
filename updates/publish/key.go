// Package publish is a publisher's side of updates: keys, key lists and signed bundles (UN-RFC 0062).
package publish

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
	"unseenet-box/updates/internal/keylist"
)

const (
	keyTitle = "unseenet-box release key 1"
	keyForm  = keyTitle + "\nkey: %s\nsealed: %s\n"
)

// Passphrase is asked only once all else has been found in order.
type Passphrase func() (string, error)

// NewKey writes a new private key, sealed as a vault is, and gives its public half.
func NewKey(path string, ask Passphrase, cost vault.Cost) (string, error) {
	if err := errors.Join(outsideRepository(path), absent(path)); err != nil {
		return "", err
	}
	passphrase, err := ask()
	if err != nil {
		return "", err
	} else if passphrase == "" {
		return "", errors.New("a release key needs a passphrase; run the command again, and give one")
	}
	key, err := keys.Generate(rand.Reader)
	if err != nil {
		return "", err
	}
	seed := key.Seed()
	sealed, err := vault.Seal(rand.Reader, passphrase, cost, seed[:])
	if err != nil {
		return "", err
	}
	return key.Public().String(), machine.ReplaceFile(path, fmt.Appendf(nil, keyForm, key.Public(), keys.B64(sealed)), 0o600)
}

func outsideRepository(path string) error {
	path, err := filepath.Abs(path)
	for err == nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if _, err := os.Stat(filepath.Join(path, ".git")); err == nil {
			return fmt.Errorf("%s is a git repository, where a private key is too easily published; name a file outside it, such as on a stick", path)
		}
	}
	return err
}

func absent(path string) error {
	_, err := os.Lstat(path)
	if err == nil {
		return fmt.Errorf("%s exists, and is left as it is; name another file", path)
	} else if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("there is no folder %s; make it, or mount the stick", filepath.Dir(path))
		}
	}
	return err
}

// readSmall gives a key's or the lists' file. Of a longer one it gives enough to have it refused.
func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, keylist.MaxText+1))
}

// keyFile is a private key that is still sealed.
type keyFile struct {
	public keys.Public
	sealed []byte
}

func parseKey(data []byte) (keyFile, bool) {
	_, rest, titled := bytes.Cut(data, []byte(keyTitle))
	words := strings.Fields(string(rest))
	if !titled || len(words) != 4 {
		return keyFile{}, false
	}
	public, publicErr := keys.ParsePublic(words[1])
	sealed, sealedErr := keys.FromB64(words[3])
	return keyFile{public, sealed}, publicErr == nil && sealedErr == nil
}

func readKey(path string) (keyFile, error) {
	data, err := readSmall(path)
	if err != nil {
		return keyFile{}, err
	}
	key, ok := parseKey(data)
	if !ok {
		return keyFile{}, fmt.Errorf("%s is no release key, or is damaged; name a file that `unseenet-box release key` wrote", path)
	}
	return key, nil
}

func (k keyFile) open(ask Passphrase) (keys.Private, error) {
	passphrase, err := ask()
	if err != nil {
		return keys.Private{}, err
	}
	seed, err := vault.Unseal(k.sealed, passphrase, machine.SpareKiB())
	if err != nil {
		return keys.Private{}, fmt.Errorf("the key does not open: %w", err)
	}
	if len(seed) != 32 || keys.FromSeed([32]byte(seed)).Public() != k.public {
		return keys.Private{}, errors.New("the key's file names another key than it holds; use another copy")
	}
	return keys.FromSeed([32]byte(seed)), nil
}

// publicKeys reads each name as a public key or, failing that form, as a key's file.
func publicKeys(names []string) ([]keys.Public, error) {
	var signers []keys.Public
	for _, name := range names {
		var key keyFile
		var err error
		if !strings.HasPrefix(name, "ed25519:") {
			key, err = readKey(name)
		} else if key.public, err = keys.ParsePublic(name); err != nil {
			err = fmt.Errorf("%s: %w; copy it again", name, err)
		}
		if err != nil {
			return nil, err
		}
		signers = append(signers, key.public)
	}
	return signers, nil
}

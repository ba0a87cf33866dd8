// Package keyfile reads and writes the key files of unseenet-gateway: a vault's envelope around one secret.
package keyfile

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
)

// Label says what a key is for.
type Label string

// The labels.
const (
	Gateway Label = "gateway"
	Group   Label = "group"
	Nostr   Label = "nostr"
)

// MaxSize is that of a key file. A real one has about 200 octets.
const MaxSize = 4096

var errNotKey = errors.New("this is not a gateway's key file, or its beginning is damaged; use another copy")

type content struct {
	Version int    `json:"v"`
	Label   Label  `json:"label"`
	Seed    string `json:"seed,omitempty"`
	Secret  string `json:"secret,omitempty"`
}

func (c *content) field(label Label) *string {
	if label == Nostr {
		return &c.Secret
	}
	return &c.Seed
}

// Seal makes a key file.
func Seal(random io.Reader, label Label, secret [32]byte, passphrase string, cost vault.Cost) ([]byte, error) {
	c := content{Version: 1, Label: label}
	*c.field(label) = hex.EncodeToString(secret[:])
	plaintext, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return vault.Seal(random, passphrase, cost, plaintext)
}

// Open gives the secret in a key file. Like the reference, it takes a group key for a gateway key, and the reverse.
func Open(file []byte, label Label, passphrase string) ([32]byte, error) {
	plaintext, err := vault.Unseal(file, passphrase, machine.SpareKiB())
	if errors.Is(err, vault.ErrNotVault) {
		err = errNotKey
	}
	if err != nil {
		return [32]byte{}, err
	}
	return parse(plaintext, label)
}

func parse(plaintext []byte, label Label) ([32]byte, error) {
	var c content
	unreadable := json.Unmarshal(plaintext, &c) // its error may quote the secret
	if c.Version > 1 {
		return [32]byte{}, fmt.Errorf("the key file has format %d, from a later release; update this program", c.Version)
	}
	secret, err := hex.DecodeString(*c.field(label))
	if unreadable != nil || err != nil || len(secret) != 32 {
		return [32]byte{}, fmt.Errorf("the file opens, but holds no %s key; name the right one", label)
	}
	return [32]byte(secret), nil
}

// Read gives a key file, still sealed.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	sealed, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err == nil && (len(sealed) > MaxSize || errors.Is(vault.Check(sealed, machine.SpareKiB()), vault.ErrNotVault)) {
		err = fmt.Errorf("%s: %w", path, errNotKey)
	}
	return sealed, err
}

// Create writes a key file whole or not at all, and never over another.
func Create(path string, sealed []byte) error {
	folder := filepath.Dir(path)
	if err := machine.MakeFolder(folder); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".new-key")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(sealed)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// A stick's file system has no links, and a network's has no such renaming.
	err = unix.Renameat2(unix.AT_FDCWD, draft.Name(), unix.AT_FDCWD, path, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) {
		err = os.Link(draft.Name(), path)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already, and a key is never overwritten; move it away if you want a new one: %w", path, fs.ErrExist)
	} else if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return machine.SyncFolder(folder)
}

package keyfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/vault"
)

func TestAKeyComesBackAndIsNeverOverwritten(t *testing.T) {
	secret, path := [32]byte{1, 2, 3}, filepath.Join(t.TempDir(), "keys", "nostr.key")
	sealed, err := Seal(rand.Reader, Nostr, secret, "right", vault.FastCost())
	if err := errors.Join(err, Create(path, sealed)); err != nil {
		t.Fatal(err)
	}
	if err := Create(path, []byte("another")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second key: %v", err)
	}
	file, err := Read(path)
	info, _ := os.Stat(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); err != nil || !bytes.Equal(file, sealed) || info.Mode().Perm() != 0o600 || len(left) != 1 {
		t.Fatalf("%v, mode %v, files %v", err, info.Mode(), left)
	}
	if got, err := Open(file, Nostr, "right"); got != secret || err != nil {
		t.Errorf("got %x, %v", got, err)
	}
	if _, err := Open(file, Nostr, "wrong"); !errors.Is(err, vault.ErrPassphrase) {
		t.Errorf("a wrong passphrase: %v", err)
	}
	if _, err := Open(file, Gateway, "right"); err == nil || !strings.Contains(err.Error(), "holds no gateway key") {
		t.Errorf("the wrong file: %v", err)
	}
	if _, err := Read("keyfile.go"); !errors.Is(err, errNotKey) {
		t.Errorf("no key file: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"v": 1, "label": "group", "seed": "` + strings.Repeat("c3", 32) + `"}`)
	f.Add(`{"v": 2, "seed": "c3c3"}`)
	f.Fuzz(func(t *testing.T, plaintext string) {
		if secret, err := parse([]byte(plaintext), Group); err != nil && (secret != [32]byte{} || strings.Contains(err.Error(), "c3c3")) {
			t.Errorf("a secret came with %v", err)
		}
	})
}

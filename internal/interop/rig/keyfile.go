package rig

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/vault"
)

// WriteGatewayKey makes LABEL.key, which either gateway opens cheaply.
func WriteGatewayKey(t testing.TB, dir, label, field string, secret [32]byte, passphrase string) {
	t.Helper()
	file, err := vault.Seal(rand.Reader, passphrase, vault.FastCost(), fmt.Appendf(nil, `{"v":1,"label":%q,%q:"%x"}`, label, field, secret[:]))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, label+".key"), file, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

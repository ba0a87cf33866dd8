package appliance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/interop/rig"
)

// A box holds its node's port while that starts, which after a power cut may take ten seconds.
func TestTheDockWaitsForTheGreetingOfANodeThatStarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "unseenet.vault")
	sample, err := os.ReadFile("../internal/vault/testdata/vaults/minimal.vault")
	if err := errors.Join(err, os.WriteFile(path, sample, 0o600)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		b := Box{Out: io.Discard, Now: time.Now, Random: rand.Reader, Dial: func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			time.AfterFunc(10*time.Second, func() {
				_, _ = io.WriteString(far, "400 too many connections\r\n") // the dock may have given up
				_ = far.Close()
			})
			return near, nil
		}}
		err := b.Dock(t.Context(), DockOptions{
			Path: path, Node: "box:119", Passphrase: func() (string, error) { return rig.Passphrase, nil }, Progress: func(string) {},
		})
		if !strings.Contains(fmt.Sprint(err), "too many connections") {
			t.Errorf("the node's answer was not heard: %v", err)
		}
	})
}

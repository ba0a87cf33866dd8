//go:build slow

package image_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/rig"
)

// noTimeServers leaves the clock as it woke.
const noTimeServers = "[network]\ntime_servers = [\"off\"]\n"

// What the console says once Tor has started, and the page while nobody owns the box.
const torRuns, newBoxSays = "Tor is connecting", "A new box belongs to whoever holds it"

// box is cut off from Tor.
type box struct{ *emulated.Box }

func newBox(t *testing.T, name, settings string) *box { return &box{emulated.New(t, name, settings)} }

// setUp gives Tor a bridge at the router, where none listens, so that it dials nothing else.
func (b *box) setUp(t *testing.T) {
	t.Helper()
	b.Owner.SetUp(t, b.Router+":9001 "+strings.Repeat("AB", 20))
}

// openNode lets the home's network feed the node, with cheap postage. It has no source to pass posts on to.
func (b *box) openNode(t *testing.T) {
	t.Helper()
	b.AddSettings(t, articletest.CheapNode+"require_peer_auth = false\n[network]\nsources = []\n")
	b.Owner.Submit(t, "/connect/lan", "lan", "on")
}

// awaitAnother does something, and waits until the console says the words once more.
func (b *box) awaitAnother(t *testing.T, words string, cause func()) {
	t.Helper()
	before := strings.Count(b.Console(), words)
	cause()
	b.Await(t, "the console says "+words, func() bool { return strings.Count(b.Console(), words) > before })
}

// secrets are those of all boxes so far, each with its box.
var secrets sync.Map

// ownSecret fails the test if another box from the same image had the same, or this one before a reset.
func (b *box) ownSecret(t *testing.T, kind, secret string) {
	t.Helper()
	if other, had := secrets.LoadOrStore(secret, b.Name); had || secret == "" {
		t.Errorf("the %s of %s is %q, like that of %s", kind, b.Name, secret, other)
	}
}

// hasOwnSecrets is for a box that has been set up.
func (b *box) hasOwnSecrets(t *testing.T) {
	t.Helper()
	b.AwaitPage(t) // on a new connection, which shows the certificate of now
	b.ownSecret(t, "certificate's key", fmt.Sprintf("%x", b.Owner.Certificate.RawSubjectPublicKeyInfo))
	b.ownSecret(t, "onion address", b.Onion(t))
	b.ownSecret(t, "node key", rig.Find(t, `(ed25519:[^<]+)`, b.Owner.Await(t, "/", "ed25519:")))
}

func (b *box) localName(t *testing.T) string {
	t.Helper()
	return rig.Find(t, `https://([a-z0-9-]+\.local)`, b.AwaitStatus(t, ".local"))
}

// bootHolds searches the raw octets of the boot partition, which any computer reads.
func (b *box) bootHolds(t *testing.T, secret string) bool {
	t.Helper()
	start, size := b.Card.Partition(t, emulated.BootPart)
	return bytes.Contains(b.Card.Read(t, start, size), []byte(secret))
}

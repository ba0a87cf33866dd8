// Package relay starts real Nostr relays for tests, behind a front that can make trouble.
//
// Neither relay implements NIP-29. The tests' own key stands in for the relay's and signs a group's
// metadata and lists, and the front says whatever a test wants refused.
package relay

import (
	_ "embed" // for the script
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/nostrevent"
)

// Kind is a relay's package on PyPI.
type Kind string

// The relays.
const (
	// SDK starts in a moment, gives 500 events at most, and has NIP-77.
	SDK Kind = "nostr-sdk"
	// SQLite takes seconds to start, and leaves the second of "until" out.
	SQLite Kind = "nostr-relay"
)

// Kinds lists both.
func Kinds() []Kind { return []Kind{SDK, SQLite} }

const programsVar, loopback = "RIG_RELAYS", "127.0.0.1"

//go:embed local_relay.py
var localRelay string

const settings = `sysop_pubkey: "%s"
max_limit: 500
subscription_limit: 100
storage:
  sqlalchemy.url: sqlite+aiosqlite:///%s?timeout=120
  num_concurrent_adds: 1 # or a writer may be told that the database is locked
  validators: [nostr_relay.validators.is_signed]
gunicorn:
  bind: %s
`

// Install comes first in a TestMain, before rig.Main or rig.Isolate takes the network away.
func Install() { rig.Install("install-relays", programsVar) }

// Relay is a running relay. The test's cleanup stops it.
type Relay struct {
	*Front
	// Key is the one that the NIP-11 document names.
	Key nostrevent.Secret
	// behind is the relay's own URL, where people write whatever trouble the front makes.
	behind string
}

// Start returns once the relay answers.
func Start(t testing.TB, kind Kind) *Relay {
	t.Helper()
	programs := os.Getenv(programsVar)
	if programs == "" {
		t.Fatal("this package's TestMain must call relay.Install")
	}
	address, dir, key := rig.FreeAddr(t), t.TempDir(), Person("the relay")
	_, port, _ := net.SplitHostPort(address)
	cmd := exec.Command(filepath.Join(programs, "python"), "-c", localRelay, port)
	if kind == SQLite {
		// Its syncs would be most of a test's time, and the rig has a /dev/shm of its own.
		database := filepath.Join("/dev/shm", "relay-"+port)
		file := filepath.Join(dir, "relay.yaml")
		must(t, os.WriteFile(file, fmt.Appendf(nil, settings, key.Public(), database, address), 0o600))
		cmd = exec.Command(filepath.Join(programs, "nostr-relay"), "-c", file, "serve", "--use-uvicorn")
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	must(t, err)
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait() // it was killed
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("output of %s:\n%s", kind, output[max(0, len(output)-2048):])
		}
	})
	rig.Eventually(t, string(kind)+" answers", 2*time.Minute, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	r := &Relay{Key: key, behind: "ws://" + address}
	nips := map[Kind]string{SDK: "1,9,11,77", SQLite: "1,9,11"}[kind]
	r.Front = startFront(t, loopback, r.behind, fmt.Sprintf(`{"self":%q,"pubkey":%[1]q,"supported_nips":[%s]}`, key.Public(), nips))
	return r
}

// Apart is the same relay behind a front of its own, so that one test's trouble is not another's.
func (r *Relay) Apart(t testing.TB) *Relay {
	t.Helper()
	return r.At(t, loopback)
}

// At is Apart, at another address of the namespace.
func (r *Relay) At(t testing.TB, host string) *Relay {
	t.Helper()
	return &Relay{Front: startFront(t, host, r.behind, r.information), Key: r.Key, behind: r.behind}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

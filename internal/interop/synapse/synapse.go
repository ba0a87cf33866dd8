// Package synapse starts the real Matrix homeserver for tests, behind a tap that can make trouble, and plays its users.
// Its rate limits are the defaults, but for logins from one address, which all accounts here share.
package synapse

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// Name is the server's, in user ids and aliases.
const Name = "example.org"

const (
	programsVar  = "RIG_SYNAPSE"
	sharedSecret = "for the tests"
)

// Presence is on, as by default, so that a test can see that the gateway shows none.
const settings = `server_name: ` + Name + `
report_stats: false
signing_key_path: signing.key
media_store_path: media
log_config: log.yaml
macaroon_secret_key: ` + sharedSecret + `
registration_shared_secret: ` + sharedSecret + `
bcrypt_rounds: 4
database: {name: sqlite3, args: {database: homeserver.db}}
listeners: [{port: %s, bind_addresses: [127.0.0.1], type: http, resources: [{names: [client]}]}]
trusted_key_servers: []
federation_domain_whitelist: []
room_list_publication_rules: [{action: allow}]
rc_login: {address: {per_second: 100, burst_count: 100}}
# These would only take the tests' time.
user_directory: {enabled: false}
gc_thresholds: [100000, 50, 50]
`

const logging = `version: 1
handlers: {console: {class: logging.StreamHandler}}
root: {level: WARNING, handlers: [console]}
`

// Install comes first in a TestMain, before rig.Main or rig.Isolate takes the network away.
func Install() { rig.Install("install-synapse", programsVar) }

// Server is a running homeserver. The cleanup of the test that started it stops it.
type Server struct {
	*Tap
	*process
}

type process struct {
	address, dir string
	cmd          *exec.Cmd
	admin        *User
}

// Start returns once the server answers, which takes some seconds: subtests should share one by Apart.
func Start(t testing.TB) *Server {
	t.Helper()
	if os.Getenv(programsVar) == "" {
		t.Fatal("this package's TestMain must call synapse.Install")
	}
	p := &process{address: rig.FreeAddr(t)}
	_, port, _ := net.SplitHostPort(p.address)
	// Its syncs would be most of a test's time, and the rig has a /dev/shm of its own.
	p.dir = filepath.Join("/dev/shm", "synapse-"+port)
	must(t, os.Mkdir(p.dir, 0o700))
	for name, text := range map[string]string{
		"homeserver.yaml": fmt.Sprintf(settings, port),
		"log.yaml":        logging,
		"signing.key":     fmt.Sprintf("ed25519 a_test %043d\n", 0),
	} {
		must(t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	t.Cleanup(func() {
		if p.Stop(); t.Failed() {
			t.Logf("output of Synapse:\n%s", p.output())
		}
		_ = os.RemoveAll(p.dir) // it goes with the namespace anyway
	})
	p.Restart(t)
	p.admin = p.register(t, "admin", true)
	return &Server{Tap: startTap(t, p.address), process: p}
}

// Apart is the same server behind a tap of its own, so that one test's trouble is not another's.
func (s *Server) Apart(t testing.TB) *Server {
	t.Helper()
	return &Server{Tap: startTap(t, s.address), process: s.process}
}

// Stop kills the server for all who share it. Until Restart, the taps answer 502, as a proxy does.
func (p *process) Stop() {
	if p.cmd != nil {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = p.cmd.Wait() // it was killed
		p.cmd = nil
	}
}

// Restart starts the server with all that it has stored, and without what it had in memory.
func (p *process) Restart(t testing.TB) {
	t.Helper()
	p.Stop()
	log, err := os.Create(filepath.Join(p.dir, "output"))
	must(t, err)
	defer log.Close()
	cmd := exec.Command(filepath.Join(os.Getenv(programsVar), "python"), "-m", "synapse.app.homeserver", "-c", "homeserver.yaml")
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	p.cmd = cmd
	rig.Eventually(t, "Synapse answers", 3*time.Minute, func() bool {
		return exchange(t.Context(), p.address, Request{Method: http.MethodGet, URI: "/_matrix/client/versions"}).Status == http.StatusOK
	})
}

func (p *process) output() []byte {
	output, _ := os.ReadFile(filepath.Join(p.dir, "output"))
	return output[max(0, len(output)-4096):]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Package tornet runs a private Tor network of Debian's programs, in the namespace of a test.
package tornet

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

const programsVar = "RIG_TOR"

// Patience covers a Tor that meets a relay at a bad moment, on a busy machine.
const Patience = 5 * time.Minute

// Install comes first in a TestMain, before rig.Main takes the network away.
func Install() { rig.Install("install-tor", programsVar) }

// Program gives the path of one of Tor's programs. The tor on the tests' path is the rig's, which refuses to run.
func Program(program string) string { return filepath.Join(os.Getenv(programsVar), program) }

// Network is an authority, five relays and a client. With fewer relays, many a path cannot be chosen.
// It ends with the namespace, so that it can serve many tests.
type Network struct {
	// Dir has a folder for each Tor, and Authority is the line that names this network.
	Dir, Authority string
	// Socks is the client's port, on loopback.
	Socks string
	host  string
}

// Start has the relays listen at an address of the namespace, and returns once they know each other.
func Start(t testing.TB, host string) *Network {
	dir, err := os.MkdirTemp("", "net")
	must(t, err)
	n := &Network{Dir: dir, Socks: rig.FreeAddr(t), host: host}
	orPort, dirPort, keys := freePort(t), net.JoinHostPort(host, freePort(t)), filepath.Join(dir, "authority", "keys")
	must(t, os.MkdirAll(keys, 0o700))
	certify := exec.Command(Program("tor-gencert"), "--create-identity-key", "-m", "12", "-a", dirPort, "--passphrase-fd", "0")
	certify.Dir, certify.Stdin = keys, strings.NewReader("\n")
	rig.Run(t, certify)
	identity := rig.Find(t, `fingerprint (\w{40})`, contentOf(filepath.Join(keys, "authority_certificate")))
	line := func(fingerprint string) string {
		return fmt.Sprintf("authority orport=%s no-v2 v3ident=%s %s %s", orPort, identity, dirPort, fingerprint)
	}
	n.Authority = line(strings.Repeat("F", 40))
	rig.Run(t, n.command(t, "authority", append(n.relay("authority", orPort), "DisableNetwork 1"), "--list-fingerprint"))
	n.Authority = line(rig.Find(t, `(\w{40})`, contentOf(filepath.Join(dir, "authority", "fingerprint"))))

	n.Run(t, "authority", append(n.relay("authority", orPort),
		"DirPort "+dirPort, "AuthoritativeDirectory 1", "V3AuthoritativeDirectory 1", "ContactInfo none",
		"TestingV3AuthInitialVotingInterval 10", "TestingV3AuthInitialVoteDelay 2", "TestingV3AuthInitialDistDelay 2",
		"V3AuthVotingInterval 20", "V3AuthVoteDelay 4", "V3AuthDistDelay 4",
		"TestingDirAuthVoteGuard *", "TestingDirAuthVoteHSDir *")...)
	relays := []string{"one", "two", "three", "four", "five"}
	for _, name := range relays {
		n.Run(t, name, n.Relay(t, name)...)
	}
	// A client that meets a relay with half a consensus waits a minute before it asks again.
	rig.Eventually(t, "every relay knows every other", Patience, func() bool {
		for _, name := range append(relays, "authority") {
			if strings.Count(contentOf(filepath.Join(dir, name, "cached-microdesc-consensus")), "\nr ") <= len(relays) {
				return false
			}
		}
		return true
	})
	n.Run(t, "client", "SocksPort "+n.Socks)
	return n
}

func freePort(t testing.TB) string {
	_, port, _ := net.SplitHostPort(rig.FreeAddr(t))
	return port
}

// Relay gives the settings of one more.
func (n *Network) Relay(t testing.TB, name string) []string { return n.relay(name, freePort(t)) }

func (n *Network) relay(name, orPort string) []string {
	return []string{
		"Nickname " + name, "Address " + n.host, "ORPort " + net.JoinHostPort(n.host, orPort) + " IPv4Only", "AddressDisableIPv6 1",
		"AssumeReachable 1", "SocksPort 0", "ExitRelay 0",
	}
}

// Options make a Tor forget the public network, and know this one.
func (n *Network) Options() []string {
	return []string{"--TestingTorNetwork", "1", "--DirAuthority", n.Authority, "--UseDefaultFallbackDirs", "0", "--PathsNeededToBuildCircuits", "0.25",
		"--LearnCircuitBuildTimeout", "0", "--CircuitBuildTimeout", "10"}
}

func (n *Network) command(t testing.TB, name string, lines []string, flags ...string) *exec.Cmd {
	torrc := filepath.Join(n.Dir, name+".torrc")
	lines = append(lines, "DataDirectory "+filepath.Join(n.Dir, name), "Log notice file "+n.log(name))
	must(t, os.WriteFile(torrc, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return exec.Command(Program("tor"), append(append(flags, "-f", torrc, "--defaults-torrc", "/dev/null"), n.Options()...)...)
}

func (n *Network) log(name string) string { return filepath.Join(n.Dir, name+".log") }

// Run starts a Tor of the network, and gives what ends it sooner than the tests do.
func (n *Network) Run(t testing.TB, name string, lines ...string) (stop func()) {
	t.Helper()
	rig.Run(t, n.command(t, name, lines, "--verify-config")) // else a slip there shows only as a long wait
	cmd := n.command(t, name, lines)
	must(t, cmd.Start())
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // killed
	}
}

// AwaitBootstrap waits until the Tor of that name is connected.
func (n *Network) AwaitBootstrap(t testing.TB, name string) {
	t.Helper()
	rig.Eventually(t, name+" is connected", Patience, func() bool { return strings.Contains(contentOf(n.log(name)), "Bootstrapped 100%") })
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path) // callers wait for it
	return string(content)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

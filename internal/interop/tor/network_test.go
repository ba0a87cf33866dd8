//go:build slow

package tor_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"unseenet-box/internal/interop/rig"
)

// debians gives the path of one of Tor's programs. The tor on the tests' path is the rig's, which refuses to run.
func debians(program string) string { return filepath.Join(os.Getenv(torVar), program) }

// testNetwork is an authority, five relays and a client. With fewer relays, many a path cannot be chosen.
// It serves all the tests, and ends with their namespace.
type testNetwork struct {
	dir, authority string
	// socks is the client's.
	socks string
}

var shared struct {
	sync.Once
	*testNetwork
}

func network(t testing.TB) *testNetwork {
	t.Helper()
	shared.Do(func() { shared.testNetwork = buildNetwork(t) })
	if shared.testNetwork == nil {
		t.Fatal("the Tor network could not be built; the first test to fail says why")
	}
	return shared.testNetwork
}

func buildNetwork(t testing.TB) *testNetwork {
	dir, err := os.MkdirTemp("", "net")
	must(t, err)
	n := &testNetwork{dir: dir, socks: rig.FreeAddr(t)}
	orPort, dirPort, keys := rig.FreeAddr(t), rig.FreeAddr(t), filepath.Join(dir, "authority", "keys")
	must(t, os.MkdirAll(keys, 0o700))
	certify := exec.Command(debians("tor-gencert"), "--create-identity-key", "-m", "12", "-a", dirPort, "--passphrase-fd", "0")
	certify.Dir, certify.Stdin = keys, strings.NewReader("\n")
	rig.Run(t, certify)
	identity := find(t, `fingerprint (\w{40})`, contentOf(filepath.Join(keys, "authority_certificate")))
	line := func(fingerprint string) string {
		return fmt.Sprintf("authority orport=%s no-v2 v3ident=%s %s %s", portOf(orPort), identity, dirPort, fingerprint)
	}
	n.authority = line(strings.Repeat("F", 40))
	rig.Run(t, n.command(t, "authority", append(relay("authority", orPort), "DisableNetwork 1"), "--list-fingerprint"))
	n.authority = line(find(t, `(\w{40})`, contentOf(filepath.Join(dir, "authority", "fingerprint"))))

	n.start(t, "authority", append(relay("authority", orPort),
		"DirPort "+dirPort, "AuthoritativeDirectory 1", "V3AuthoritativeDirectory 1", "ContactInfo none",
		"TestingV3AuthInitialVotingInterval 10", "TestingV3AuthInitialVoteDelay 2", "TestingV3AuthInitialDistDelay 2",
		"V3AuthVotingInterval 20", "V3AuthVoteDelay 4", "V3AuthDistDelay 4",
		"TestingDirAuthVoteGuard *", "TestingDirAuthVoteHSDir *")...)
	relays := []string{"one", "two", "three", "four", "five"}
	for _, name := range relays {
		n.start(t, name, relay(name, rig.FreeAddr(t))...)
	}
	// A client that meets a relay with half a consensus waits a minute before it asks again.
	rig.Eventually(t, "every relay knows every other", patience, func() bool {
		for _, name := range append(relays, "authority") {
			if strings.Count(contentOf(filepath.Join(dir, name, "cached-microdesc-consensus")), "\nr ") <= len(relays) {
				return false
			}
		}
		return true
	})
	n.start(t, "client", "SocksPort "+n.socks)
	return n
}

func relay(name, orPort string) []string {
	return []string{
		"Nickname " + name, "Address 127.0.0.1", "ORPort " + orPort + " IPv4Only", "AddressDisableIPv6 1",
		"AssumeReachable 1", "SocksPort 0", "ExitRelay 0",
	}
}

// options make a Tor forget the public network, and know this one.
func (n *testNetwork) options() []string {
	return []string{"--TestingTorNetwork", "1", "--DirAuthority", n.authority, "--UseDefaultFallbackDirs", "0", "--PathsNeededToBuildCircuits", "0.25",
		"--LearnCircuitBuildTimeout", "0", "--CircuitBuildTimeout", "10"}
}

func (n *testNetwork) command(t testing.TB, name string, lines []string, flags ...string) *exec.Cmd {
	torrc := filepath.Join(n.dir, name+".torrc")
	lines = append(lines, "DataDirectory "+filepath.Join(n.dir, name), "Log notice file "+n.log(name))
	must(t, os.WriteFile(torrc, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return exec.Command(debians("tor"), append(append(flags, "-f", torrc, "--defaults-torrc", "/dev/null"), n.options()...)...)
}

func (n *testNetwork) log(name string) string { return filepath.Join(n.dir, name+".log") }

// start runs a Tor of the network, and gives what ends it sooner than the tests do.
func (n *testNetwork) start(t testing.TB, name string, lines ...string) (stop func()) {
	t.Helper()
	cmd := n.command(t, name, lines)
	must(t, cmd.Start())
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // killed
	}
}

func (n *testNetwork) awaitBootstrap(t testing.TB, name string) {
	t.Helper()
	rig.Eventually(t, name+" is connected", patience, func() bool { return strings.Contains(contentOf(n.log(name)), "Bootstrapped 100%") })
}

// wrapper is a program for --tor, as an operator of unseenet-node would write it.
type wrapper string

// wrap gives one whose Tor joins the network. before is shell text; $run comes before Tor's command line.
func (n *testNetwork) wrap(t testing.TB, before string, options ...string) wrapper {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tor wrapper")
	script := fmt.Sprintf("#!/bin/sh\necho $$ >pid\n%s\nexec $run %s \"$@\" %s --__OwningControllerProcess $PPID\n",
		before, shellquote.Join(debians("tor")), shellquote.Join(append(n.options(), options...)...))
	// A process that is forked while this file is open for writing would make it busy.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, path)
	write.Stdin = strings.NewReader(script)
	rig.Run(t, write)
	return wrapper(path)
}

// beside names a file in the folder from which the wrapper is run.
func (w wrapper) beside(name string) string { return filepath.Join(filepath.Dir(string(w)), name) }

func (w wrapper) pid(t testing.TB) (pid int) {
	t.Helper()
	_, err := fmt.Sscan(contentOf(w.beside("pid")), &pid)
	must(t, err)
	return pid
}

func (w wrapper) awaitEnd(t testing.TB) {
	t.Helper()
	process := fmt.Sprint("/proc/", w.pid(t))
	rig.Eventually(t, "Tor ends with its parent", time.Minute, func() bool {
		_, err := os.Stat(process)
		return errors.Is(err, os.ErrNotExist)
	})
}

func find(t testing.TB, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, text)
	}
	return match[1]
}

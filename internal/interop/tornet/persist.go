package tornet

import (
	"os/exec"
	"path/filepath"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// Persist runs a client's command until it succeeds, and gives what it printed then. Tor may lose any circuit,
// and a box then rightly answers "later".
func Persist(t testing.TB, command func() *exec.Cmd) (said string) {
	t.Helper()
	rig.Eventually(t, "the command succeeds", Patience, func() bool {
		cmd := command()
		output, err := cmd.CombinedOutput()
		if said = string(output); err != nil {
			t.Logf("%s: %v: %.1000s", cmd, err, said)
		}
		return err == nil
	})
	return said
}

// Person gives the reference client's command line, for somebody new who uses one node.
func (n *Network) Person(t testing.TB, node string) func(args ...string) string {
	t.Helper()
	vault := filepath.Join(t.TempDir(), "vault")
	unseenet := func(args ...string) string {
		t.Helper()
		return Persist(t, func() *exec.Cmd {
			cmd := rig.Reference(t, "unseenet", append([]string{"--vault", vault}, args...)...)
			cmd.Env = append(cmd.Env, "UNSEENET_TOR_SOCKS="+n.Socks)
			return cmd
		})
	}
	unseenet("id-new", "ada")
	unseenet("node-add", node)
	return unseenet
}

package tornet

import (
	"os/exec"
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

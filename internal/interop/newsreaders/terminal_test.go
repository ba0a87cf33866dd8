//go:build slow

package newsreaders_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// terminal is a program on a screen of tmux, with a home and a tmux server of its own.
type terminal struct {
	t      *testing.T
	home   string
	screen string
}

func startTerminal(t *testing.T, files map[string]string, command ...string) *terminal {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil {
		t.Fatalf("%v; make test-newsreaders installs it", err)
	}
	term := &terminal{t: t, home: t.TempDir()}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(term.home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	term.tmux(append([]string{"start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "new-session", "-d", "-x", "120", "-y", "40"}, command...)...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen:\n%s", term.screen)
		}
		// Killed outright, so that it does not write into its home while that is removed.
		term.tmux("run-shell", "kill -KILL #{pane_pid} || true", ";", "kill-server")
	})
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	// The socket's name is relative, since a socket's path must be short.
	cmd := exec.Command("tmux", append([]string{"-S", "./tmux", "-f", os.DevNull}, args...)...)
	cmd.Dir, cmd.Env = term.home, []string{"HOME=" + term.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=/bin/sh"}
	return rig.Run(term.t, cmd)
}

func (term *terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

func (term *terminal) await(texts ...string) {
	term.t.Helper()
	rig.Eventually(term.t, "the screen shows "+strings.Join(texts, " and "), patience, func() bool {
		term.screen = term.tmux("capture-pane", "-p")
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(term.screen, text) })
	})
}

// lacks looks at the screen that await last saw.
func (term *terminal) lacks(text string) {
	term.t.Helper()
	if strings.Contains(term.screen, text) {
		term.t.Errorf("the screen shows %q", text)
	}
}

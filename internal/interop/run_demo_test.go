package interop_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// The commands are taken from what the demo prints, and run as a person would paste them.
func TestDemoWorksAsItSaysTwice(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	demo := filepath.Join(t.TempDir(), "demo")
	rig.Run(t, exec.Command("go", "build", "-buildvcs=false", "-o", demo, "../demo"))
	node, page := rig.FreeAddr(t), rig.FreeAddr(t)
	for run, want := range [][]string{{"Renewed: inbox", "1 group and 1 contact", "Start here"}, {"Hello 0"}} {
		cmd := exec.Command(demo, "-listen", node, "-http", page, rig.Binary(t))
		cmd.Dir = home
		script := ""
		for line := range strings.Lines(startUntil(t, cmd, "Ctrl-C stops")) {
			// The rig has run the installer, which could not reach PyPI from here.
			if strings.HasPrefix(line, "  ") && !strings.Contains(line, "http://") && !strings.Contains(line, "scripts/install-reference") {
				script += line
			}
		}
		textHolds(t, rig.Run(t, pasted(t, home, strings.ReplaceAll(script, "Hello", fmt.Sprintf("'Hello %d'", run)))), want...)
		textHolds(t, statusIs(t, filepath.Join(home, "demo", "box"), 1, "has not joined"), "groups")

		_ = cmd.Process.Signal(syscall.SIGINT)
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

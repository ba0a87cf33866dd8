package tornet

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"unseenet-box/internal/interop/rig"
)

// Wrapper is a program for --tor, as an operator of unseenet-node would write it.
type Wrapper string

// Wrap gives one whose Tor joins the network. before is shell text; $run comes before Tor's command line.
func (n *Network) Wrap(t testing.TB, before string, options ...string) Wrapper {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tor wrapper")
	script := fmt.Sprintf("#!/bin/sh\necho $$ >pid\n%s\nexec $run %s \"$@\" %s --__OwningControllerProcess $PPID\n",
		before, shellquote.Join(Program("tor")), shellquote.Join(append(n.Options(), options...)...))
	// A process that is forked while this file is open for writing would make it busy.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, path)
	write.Stdin = strings.NewReader(script)
	rig.Run(t, write)
	return Wrapper(path)
}

// Beside names a file in the folder from which the wrapper is run.
func (w Wrapper) Beside(name string) string { return filepath.Join(filepath.Dir(string(w)), name) }

// Pid is that of the last Tor that it started.
func (w Wrapper) Pid(t testing.TB) (pid int) {
	t.Helper()
	_, err := fmt.Sscan(contentOf(w.Beside("pid")), &pid)
	must(t, err)
	return pid
}

// AwaitEnd waits until that Tor is gone.
func (w Wrapper) AwaitEnd(t testing.TB) {
	t.Helper()
	process := fmt.Sprint("/proc/", w.Pid(t))
	rig.Eventually(t, "Tor ends with its parent", time.Minute, func() bool {
		_, err := os.Stat(process)
		return errors.Is(err, os.ErrNotExist)
	})
}

// OnionOf waits until a box or a reference node says where it is reachable.
func OnionOf(t testing.TB, p *rig.Process) string {
	t.Helper()
	var said []string
	reachable := regexp.MustCompile(`Node is reachable at ([a-z2-7]{56}\.onion)\n`)
	rig.Eventually(t, "the node says its onion address", Patience, func() bool {
		said = reachable.FindStringSubmatch(p.Output())
		return said != nil
	})
	return said[1]
}

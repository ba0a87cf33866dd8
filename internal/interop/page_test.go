package interop_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// ownersPage is a box's page, with its owner logged in.
type ownersPage struct {
	t     *testing.T
	base  string
	owner *http.Client
}

func claimPage(t *testing.T, box *rig.Process, address string) ownersPage {
	t.Helper()
	return ownersPage{t, "http://" + address, box.Claim(t)}
}

// says waits until the screen at path holds the words, and gives it.
func (p ownersPage) says(path, words string) string {
	p.t.Helper()
	return rig.AwaitPage(p.t, p.owner, p.base+path, words, time.Minute)
}

func childrenOf(pid int) (children []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			children = append(children, child)
		}
	}
	return children
}

// childRunning gives the child of a box that runs that command, or 0. Go makes others for a moment.
func childRunning(box *rig.Process, command string) int {
	for _, pid := range childrenOf(box.Pid()) {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.HasSuffix(string(line), "\x00"+command+"\x00") {
			return pid
		}
	}
	return 0
}

func startWithPage(t *testing.T) (box *rig.Process, page ownersPage, child int) {
	t.Helper()
	address := rig.FreeAddr(t)
	box = rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", address}})
	page = claimPage(t, box, address)
	page.says("/", "All is well.")
	children := childrenOf(box.Pid())
	if len(children) != 1 {
		t.Fatalf("the box's children: %v", children)
	}
	return box, page, children[0]
}

func TestPageTellsANewcomerHowToMakeTheFirstGroup(t *testing.T) {
	t.Parallel()
	_, page, _ := startWithPage(t)
	_, groups, _ := strings.Cut(page.says("/connect", "Make the first group"), `id="first-group">`)
	script, _, _ := strings.Cut(groups, "</pre>")
	rig.Run(t, pasted(t, t.TempDir(), script))
	page.says("/", "<dt>Groups</dt><dd>1</dd>")
}

func TestPageStaysUpAndSaysWhyTheNodeIsDown(t *testing.T) {
	t.Parallel()
	box, page, child := startWithPage(t)
	plantGroup(t, box.Addr, "alt.garden", "")
	const posts = "<dt>Posts</dt><dd>2</dd>"
	textHolds(t, page.says("/", posts), "All is well.", " used, ", "This box is locked", shownKey(t, box.Dir))
	page.says("/connect", "node-add "+box.Addr)

	// With a file in its store's place, the node cannot come back.
	store := filepath.Join(box.Dir, "store")
	if err := os.Rename(store, store+".away"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(store, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_ = syscall.Kill(child, syscall.SIGKILL)
	textHolds(t, page.says("/", "not a directory"), "has stopped.</h1>", "/settings/log")
	page.says("/connect", "when the node is running")
	statusIs(t, box.Dir, 1, "has stopped")
	logSays(t, box, "the node was killed")

	// It may try again at any moment, and must not find the place empty.
	if err := unix.Renameat2(unix.AT_FDCWD, store+".away", unix.AT_FDCWD, store, unix.RENAME_EXCHANGE); err != nil {
		t.Fatal(err)
	}
	page.says("/", posts)
	page.says("/", "not a directory") // what ended it is still told
}

func TestPageKeepsSecretsFromItsChildAndTakesItAlong(t *testing.T) {
	t.Parallel()
	box, _, child := startWithPage(t)
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child))
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", child))
	if err != nil || !strings.HasSuffix(string(arguments), "\x00node\x00") || strings.Contains(string(environment), rig.Passphrase) {
		t.Errorf("the child has %q and %q (%v)", arguments, environment, err)
	}
	_ = syscall.Kill(child, syscall.SIGSTOP) // even one that hangs must go
	box.Kill()
	rig.Eventually(t, "the child is gone", time.Minute, func() bool { return syscall.Kill(child, 0) != nil })

	box.Args = nil
	if children := childrenOf(rig.StartBox(t, box.Node).Pid()); len(children) > 0 {
		t.Errorf("a bare node has children: %v", children)
	}
}

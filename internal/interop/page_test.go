package interop_test

import (
	"fmt"
	"io"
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

// pageSays waits until the page holds the words, and gives it. The page must answer throughout.
func pageSays(t *testing.T, address, words string) (page string) {
	t.Helper()
	rig.Eventually(t, "the page says "+words, time.Minute, func() bool {
		response, err := http.Get("http://" + address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		page = string(body)
		return strings.Contains(page, words)
	})
	return page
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

func startWithPage(t *testing.T) (box *rig.Process, page string, child int) {
	t.Helper()
	page = rig.FreeAddr(t)
	box = rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", page}})
	children := childrenOf(box.Pid())
	if len(children) != 1 {
		t.Fatalf("the box's children: %v", children)
	}
	return box, page, children[0]
}

func TestPageTellsANewcomerHowToMakeTheFirstGroup(t *testing.T) {
	t.Parallel()
	_, page, _ := startWithPage(t)
	_, groups, _ := strings.Cut(pageSays(t, page, "no groups yet"), "<pre>")
	script, _, _ := strings.Cut(groups, "</pre>")
	rig.Run(t, pasted(t, t.TempDir(), script))
	textHolds(t, pageSays(t, page, "The box is up"), "alt.home<wbr>@")
}

func TestPageStaysUpAndSaysWhyTheNodeIsDown(t *testing.T) {
	t.Parallel()
	box, page, child := startWithPage(t)
	_, owner, _ := strings.Cut(plantGroup(t, box.Addr, "alt.garden", `"title":"Beans & <peas>"`), "@")
	textHolds(t, pageSays(t, page, "The box is up"), "Beans &amp; &lt;peas&gt;", owner, "2 articles", " used, ", "This box is locked", "node-add "+box.Addr)

	// With a file in its store's place, the node cannot come back.
	store := filepath.Join(box.Dir, "store")
	if err := os.Rename(store, store+".away"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(store, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_ = syscall.Kill(child, syscall.SIGKILL)
	textHolds(t, pageSays(t, page, "not a directory"), "The node is down")
	textHolds(t, box.Output(), "the node was killed")

	// It may try again at any moment, and must not find the place empty.
	if err := unix.Renameat2(unix.AT_FDCWD, store+".away", unix.AT_FDCWD, store, unix.RENAME_EXCHANGE); err != nil {
		t.Fatal(err)
	}
	textHolds(t, pageSays(t, page, "The box is up"), "Beans &amp; &lt;peas&gt;", "It was started again")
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

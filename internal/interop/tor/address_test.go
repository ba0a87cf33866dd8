//go:build slow

package tor_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

// guardsOf lists the guards in Tor's state, each with the made-up date of its choice, which a new choice would change.
func guardsOf(dir string) []string {
	guards := regexp.MustCompile(`(?m)^Guard in=default rsa_id=\w+ .*?sampled_on=\S+`).FindAllString(contentOf(filepath.Join(dir, "tor", "state")), -1)
	slices.Sort(guards)
	return guards
}

func TestTheAddressAndTheGuardsLast(t *testing.T) {
	t.Parallel()
	n := network(t)
	w := n.Wrap(t, "")
	node := through(w, alone, "--http", rig.FreeAddr(t))
	// No socket in this folder could be named.
	node.Dir = filepath.Join(t.TempDir(), strings.Repeat(`a "long" name # `, 10), "blåbær")
	box := rig.StartBox(t, node)
	box.Claim(t)
	post, onion := plant(t, box, "alt.home", "For life"), tornet.OnionOf(t, box)
	awaitOnion(t, n.Socks, onion, post)

	step(t, "the node's process dies, and Tor lives on")
	tor := w.Pid(t)
	must(t, syscall.Kill(nodeChild(t, box, tor), syscall.SIGKILL))
	awaitWords(t, box, "running again")
	if awaitOnion(t, n.Socks, onion, post); w.Pid(t) != tor {
		t.Error("Tor was started anew")
	}

	step(t, "the box is killed")
	box.Kill()
	rig.AwaitClosed(t, box.Addr) // its child holds the folder too
	w.AwaitEnd(t)
	guards := guardsOf(node.Dir)
	if len(guards) == 0 {
		t.Fatal("Tor kept no guards")
	}
	box = rig.StartBox(t, box.Node)
	if again := tornet.OnionOf(t, box); again != onion {
		t.Errorf("after a kill, %s became %s", onion, again)
	}

	step(t, "the box is stopped")
	box.Stop()
	w.AwaitEnd(t)
	if now := guardsOf(node.Dir); slices.ContainsFunc(guards, func(g string) bool { return !slices.Contains(now, g) }) {
		t.Errorf("the guards %q became %q", guards, now)
	}
	// UN-RFC 0007 section 3: Tor has no key on the disk. Nor has it its cache there.
	must(t, filepath.WalkDir(filepath.Join(node.Dir, "tor"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "state" && entry.Name() != "lock" {
			t.Errorf("Tor wrote %s", path)
		}
		return err
	}))
	box = rig.StartBox(t, box.Node)
	if again := tornet.OnionOf(t, box); again != onion {
		t.Errorf("after a restart, %s became %s", onion, again)
	}
	visit(t, n, onion, post)

	step(t, "a backup of the key file alone is restored")
	box.Stop()
	restored := box.Node
	restored.Dir = t.TempDir()
	rig.Run(t, exec.Command("cp", filepath.Join(node.Dir, "keys"), restored.Dir))
	box = rig.StartBox(t, restored)
	box.Claim(t)
	if again := tornet.OnionOf(t, box); again != onion {
		t.Errorf("from a backup, %s became %s", onion, again)
	}
}

func nodeChild(t *testing.T, box *rig.Process, tor int) (pid int) {
	t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", box.Pid()))
	for _, list := range lists {
		for _, child := range strings.Fields(contentOf(list)) {
			if _, err := fmt.Sscan(child, &pid); err == nil && pid != tor {
				return pid
			}
		}
	}
	t.Fatal("the box has no child but Tor")
	return 0
}

func TestAnImportedAddressIsServed(t *testing.T) {
	t.Parallel()
	n := network(t)
	w := n.Wrap(t, "")
	old := rig.StartReference(t, through(w, articletest.CheapNode))
	post, onion := plant(t, old, "alt.home", "Posted to the old node"), tornet.OnionOf(t, old)
	old.Stop()
	w.AwaitEnd(t)

	// The old node's wrapper serves, named in the old node's other way.
	node := rig.Node{Dir: filepath.Join(t.TempDir(), "box"), Tor: true, Config: alone, Env: []string{"UNSEENET_TOR=" + string(w)}}
	rig.Run(t, rig.Box(t, "import", "--from", old.Dir, "--data", node.Dir))
	if served := tornet.OnionOf(t, rig.StartBox(t, node)); served != onion {
		t.Errorf("%s became %s", onion, served)
	}
	visit(t, n, onion, post)
}

// Only a visitor can read the part of the descriptor that asks for the puzzle.
func TestTheServiceIsDefendedByProofOfWork(t *testing.T) {
	t.Parallel()
	n, socks, log := network(t), rig.FreeAddr(t), filepath.Join(t.TempDir(), "log")
	box := rig.StartBox(t, through(n.Wrap(t, ""), alone))
	defer n.Run(t, "solver", "SocksPort "+socks, "Log [rend]debug file "+log)()
	awaitOnion(t, socks, tornet.OnionOf(t, box), plant(t, box, "alt.home", "Defended"))
	if said, err := os.ReadFile(log); !strings.Contains(string(said), "PoW params present in descriptor") {
		t.Errorf("the visitor found no puzzle: %v\n%s", err, regexp.MustCompile(`(?i).*pow.*`).FindAll(said, 10))
	}
}

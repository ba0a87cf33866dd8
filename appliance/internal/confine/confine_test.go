package confine

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"unseenet-box/internal/vault"
)

const mib = 1 << 20

func TestEachLimitHasRoomForItsWorkOnEveryBoard(t *testing.T) {
	argon2 := uint64(vault.DefaultCost().KiB) << 10
	for _, total := range []uint64{0, 420 * mib, 900 * mib, 2000 * mib, 8000 * mib} {
		for _, u := range Users() {
			need := u.heap(total) + 16*mib // the program's own pages
			if u == Run() || u == Desk() {
				need += argon2
			}
			if limit := u.Limit(total); limit < need || total > 0 && limit > total {
				t.Errorf("with %d MiB, %s may have %d and needs %d", total/mib, u.Name, limit/mib, need/mib)
			}
		}
	}
	if small, large := Node().Limit(420*mib), Node().Limit(8000*mib); large < 10*small {
		t.Errorf("the node has %d MiB on a small board, and %d on a large one", small/mib, large/mib)
	}
}

// The ids own files on cards, and the slot before an update must know them too.
func TestTheIDsNeverChange(t *testing.T) {
	want := map[string][2]int{"run": {900, 900}, "node": {901, 1}, "tor": {902, 2}, "desk": {903, 3}, "prover": {904, 4}, "gateway": {905, 5}, "lan": {910, 910}}
	for _, u := range Users() {
		if got := [2]int{u.UID, u.ID()}; got != want[u.Name] {
			t.Errorf("%s is %v", u.Name, got)
		}
	}
}

func TestAnOrdinaryMachineIsLeftAlone(t *testing.T) {
	children, err := Enter()
	if children != (Children{}) || err != nil {
		t.Fatalf("%+v, %v", children, err)
	}
	cmd, absent := exec.Command("true"), filepath.Join(t.TempDir(), "absent")
	if err := children.Node.Start(cmd); err != nil || cmd.Wait() != nil || cmd.SysProcAttr != nil || cmd.Env != nil {
		t.Errorf("%v: %+v", err, cmd)
	}
	if children.Node.Give(absent) != nil || children.Node.Own(absent) != nil {
		t.Error("files were handed to nobody")
	}
	if _, err := os.Stat(absent); err == nil {
		t.Error("a folder was made")
	}
}

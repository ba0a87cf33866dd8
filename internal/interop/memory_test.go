package interop_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// statusKiB is 0 for a process that has ended.
func statusKiB(pid int, field string) (kiB int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field)
	_, _ = fmt.Sscan(rest, &kiB)
	return kiB
}

func TestAnIdleNodeStaysUnderItsCeilings(t *testing.T) {
	t.Parallel()
	// It has a Raspberry Pi's cores and the spare thread, and is unattended: of Argon2's memory, Go now and then keeps a few MiB.
	box := rig.StartBox(t, rig.Node{Program: rig.BinaryInMemory(t), Env: []string{"GOMAXPROCS=5", "UNSEENET_NODE_PASSPHRASE"}})
	for field, ceilingMiB := range map[string]float64{"RssAnon:": 7, "VmRSS:": 29} {
		kiB := float64(statusKiB(box.Pid(), field))
		t.Logf("%s %.1f MiB", field, kiB/1024)
		if kiB == 0 || kiB/1024 > ceilingMiB {
			t.Errorf("%s is not within %v MiB; GODEBUG=inittrace=1 shows what each package costs at the start", field, ceilingMiB)
		}
	}
}

func TestALockedNodeGivesArgon2sMemoryBack(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Plain: true, Env: []string{"UNSEENET_INSECURE_FAST_KDF"}})
	if most, now := statusKiB(box.Pid(), "VmHWM:")>>10, statusKiB(box.Pid(), "RssAnon:")>>10; most < 200 || now > 64 {
		t.Errorf("it had %d MiB, and keeps %d", most, now)
	}
}

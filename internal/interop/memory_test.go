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
	box := rig.StartBox(t, rig.Node{Program: rig.BinaryInMemory(t), Env: []string{"GOMAXPROCS=4"}}) // a Raspberry Pi's
	for field, ceilingMiB := range map[string]float64{"RssAnon:": 7, "VmRSS:": 29} {
		kiB := float64(statusKiB(box.Pid(), field))
		t.Logf("%s %.1f MiB", field, kiB/1024)
		if kiB == 0 || kiB/1024 > ceilingMiB {
			t.Errorf("%s is not within %v MiB; GODEBUG=inittrace=1 shows what each package costs at the start", field, ceilingMiB)
		}
	}
}

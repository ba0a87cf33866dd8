package interop_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestAnIdleNodeStaysUnderItsCeilings(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{
		Plain: true, Env: []string{"GOMAXPROCS=4"}, // a Raspberry Pi's
		Under: []string{"sh", "-c", `exec ` + rig.BinaryInMemory(t) + ` "$@"`},
	})
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", box.Pid()))
	if err != nil {
		t.Fatal(err)
	}
	for field, ceilingMiB := range map[string]float64{"RssAnon:": 7, "VmRSS:": 29} {
		var kiB float64
		_, rest, _ := strings.Cut(string(status), field)
		_, _ = fmt.Sscan(rest, &kiB)
		t.Logf("%s %.1f MiB", field, kiB/1024)
		if kiB == 0 || kiB/1024 > ceilingMiB {
			t.Errorf("%s is not within %v MiB; GODEBUG=inittrace=1 shows what each package costs at the start", field, ceilingMiB)
		}
	}
}

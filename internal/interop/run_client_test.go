package interop_test

import (
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// The reference node plays it too, which shows that the steps ask nothing of the box alone.
func TestRunServesTwoPeopleThroughADay(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, rig.Node) *rig.Process{"box": rig.StartBox, "reference": rig.StartReference} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := start(t, rig.Node{Config: articletest.CheapNode + "\n[blobs]\nenabled = true\n"})
			textHolds(t, rig.Run(t, rig.Reference(t, "python", "-B", "testdata/day.py", t.TempDir(), node.Addr)), "the day is over")
		})
	}
}

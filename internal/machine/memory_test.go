package machine

import (
	"testing"
	"testing/fstest"
)

func TestOnlySwapInMemoryAddsToWhatIsSpare(t *testing.T) {
	for swaps, want := range map[string]uint64{
		"":                                  200_000,
		"/var/swap file 500000 0 -2":        200_000,
		"/dev/zram0 partition 480000 0 -2":  290_000,
		"/dev/zram0 partition 9000 5000 -2": 202_000,
	} {
		root := fstest.MapFS{
			"proc/meminfo": {Data: []byte("MemAvailable: 200000 kB\nActive(anon): 100000 kB\nInactive(anon): 80000 kB\n")},
			"proc/swaps":   {Data: []byte("Filename Type Size Used Priority\n" + swaps + "\n")},
		}
		if got := spareKiB(root); got != want {
			t.Errorf("with %q: %d KiB", swaps, got)
		}
	}
}

package machine

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Cores is how many goroutines may compute at once.
func Cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// SpareAThread lets Go run one thread more than there are Cores, unless the owner has set GOMAXPROCS.
// Go looks for connections with input only on a thread that has nothing to do, or else after 10 ms.
func SpareAThread() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
}

// GiveWay lets a thread that waits for this core have it. Linux may otherwise leave
// one that was just woken waiting until its next tick, which is up to 10 ms away.
func GiveWay() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

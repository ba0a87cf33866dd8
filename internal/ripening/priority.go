package ripening

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// yield leaves this process only the time that no other wants. Linux keeps a
// priority for each thread, and a new thread takes that of the one which makes it.
func yield() error {
	const nicest = 19
	lowered := map[int]bool{}
	for before := -1; before != len(lowered); {
		before = len(lowered)
		threads, err := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			if id, _ := strconv.Atoi(thread.Name()); err == nil && !lowered[id] {
				lowered[id] = true
				err = errors.Join(unix.Setpriority(unix.PRIO_PROCESS, id, nicest),
					unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: nicest}, 0))
			}
		}
		if err != nil && !errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("lowering the prover's priority: %w", err)
		}
	}
	return nil
}

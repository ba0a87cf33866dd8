package confine

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// sweepLimit is for a process that is stuck in the kernel, as on a stick that does not answer.
const sweepLimit = 2 * time.Second

// Sweep is for whoever started the user, once its process has ended. It kills what that left behind, and for Run what is left of all its children.
// It does not use cgroup.kill, after which some kernels also kill each process that is started in the group.
func (u User) Sweep() {
	for limit := time.Now().Add(sweepLimit); u != (User{}) && time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		left := u.processes()
		if len(left) == 0 {
			return
		}
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
		}
	}
}

func (u User) processes() (pids []int) {
	for _, other := range Users() {
		if other != u && (u != Run() || !other.startedByRun()) {
			continue
		}
		listed, _ := os.ReadFile(other.group() + "/cgroup.procs") // Prepare has told of missing groups
		for word := range strings.FieldsSeq(string(listed)) {
			if pid, _ := strconv.Atoi(word); pid > 1 {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

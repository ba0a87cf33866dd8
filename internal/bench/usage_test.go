//go:build slow

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// family is some processes, with all their descendants. One that has ended counts for nothing.
type family []int

func (f family) members() []int {
	pids := append([]int(nil), f...)
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i]))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// cpu is user and system time, with that of the children which the family has waited for.
func (f family) cpu() (sum time.Duration) {
	const tick, schedulerClock = time.Second / 100, 2
	for _, pid := range f.members() {
		var own unix.Timespec
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil || unix.ClockGettime(int32(^pid<<3|schedulerClock), &own) != nil {
			continue
		}
		sum += time.Duration(own.Nano())
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, field := range afterName[13:15] { // cutime and cstime, in proc(5)
			ticks, _ := strconv.Atoi(field)
			sum += time.Duration(ticks) * tick
		}
	}
	return sum
}

// mib sums a line of /proc/PID/status.
func (f family) mib(name string) (sum float64) {
	for _, pid := range f.members() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(status), name+":")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib)
		sum += kib / 1024
	}
	return sum
}

func (f family) openFiles() (sum int) {
	for _, pid := range f.members() {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		sum += len(files)
	}
	return sum
}

// cost is what some work took, by the clock and of the server's CPU.
type cost struct{ wall, cpu time.Duration }

func (f family) costOf(work func()) cost {
	before, began := f.cpu(), time.Now()
	work()
	wall, after := time.Since(began), f.cpu()
	// The time of a thread that is still running may not have been booked yet, and a rate would be infinite.
	for ; after == before && time.Since(began) < wall+patience; after = f.cpu() {
		time.Sleep(time.Millisecond)
	}
	return cost{wall, after - before}
}

func (c cost) perCPUSecond(count int) float64 { return float64(count) / c.cpu.Seconds() }
func (c cost) perSecond(count int) float64    { return float64(count) / c.wall.Seconds() }

// spent is the CPU time of this process (RUSAGE_SELF), or of the children that it has waited for.
func spent(who int) time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// sample calls look at once, and then after each pause, until stop. That waits for the last look.
func sample(pause time.Duration, look func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			look()
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
		}
	}()
	return sync.OnceFunc(func() { done <- struct{}{} })
}

// watchMemory follows the anonymous memory of each child of this process, so that a node is seen from its first moment.
// The kernel keeps no peak of that.
func watchMemory(t testing.TB) (mostMiB func() float64) {
	self, err := os.Executable()
	must(t, err)
	var most float64
	stop := sample(20*time.Millisecond, func() {
		for _, pid := range (family{os.Getpid()}).members()[1:] {
			// Between its fork and its exec, a child has this process's memory.
			if program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil && program != self {
				most = max(most, family{pid}.mib("RssAnon"))
			}
		}
	})
	t.Cleanup(stop)
	return func() float64 {
		stop()
		return most
	}
}

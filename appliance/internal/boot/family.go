package boot

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
)

// family tells init's own children, whose ends os/exec waits for, from the orphans that the kernel hands it.
type family struct {
	mu  sync.Mutex
	own map[int]bool
}

func (f *family) start(user confine.User, cmd *exec.Cmd) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := user.Start(cmd)
	if err == nil {
		f.own[cmd.Process.Pid] = true
	}
	return err
}

func (f *family) wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.own, cmd.Process.Pid)
	return err
}

// reap never returns. It leaves the dead a while, for a package that has forked one of its own to collect it.
func (f *family) reap() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	for range ended {
		var dead []int
		files, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, file := range files {
			if pid, ok := zombie(get(file)); ok {
				dead = append(dead, pid)
			}
		}
		time.Sleep(2 * time.Second)
		f.mu.Lock()
		for _, pid := range dead {
			if !f.own[pid] {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // it may have been collected
			}
		}
		f.mu.Unlock()
	}
}

// zombie reads /proc/PID/stat for a dead child of init. The name in brackets is the process's own choice.
func zombie(stat string) (pid int, is bool) {
	number, _, _ := strings.Cut(stat, " ")
	pid, err := strconv.Atoi(number)
	return pid, err == nil && strings.HasPrefix(stat[strings.LastIndexByte(stat, ')')+1:], " Z 1 ")
}

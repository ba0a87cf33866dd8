package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	groups = "/sys/fs/cgroup"
	// boxGroup holds the groups of run and its children. It has no limit of its own, for then the node's
	// file cache would count against the memory that the desk finds spare.
	boxGroup = groups + "/box"
	// mostTasks is the threads and processes that one user may have.
	mostTasks = 512
)

func (u User) group() string {
	if u == LAN() {
		return filepath.Join(groups, u.Name)
	}
	return filepath.Join(boxGroup, u.Name)
}

// Prepare is for init, once, when /proc and /sys are mounted. It does all that it
// can, and the users can be started after an error too, with less to hold them.
func Prepare() error {
	if os.Getpid() != 1 {
		return errors.New("only the firmware's init may prepare the machine")
	}
	err := errors.Join(
		set("/proc/self/oom_score_adj", -1000),
		// A second name for a file is as good a trap as a symbolic link.
		set("/proc/sys/fs/protected_hardlinks", 1),
		// Run's capabilities do not reach the machine's network. Sweep keeps others from taking the page's ports after it.
		set("/proc/sys/net/ipv4/ip_unprivileged_port_start", 80),
	)
	// Debian's kernel has this switch, which holds lan too. Enter sees to the others on any kernel.
	_ = set("/proc/sys/kernel/unprivileged_userns_clone", 0)
	if groupErr := makeGroups(totalMemory()); groupErr != nil {
		err = errors.Join(err, fmt.Errorf("the processes have no memory limits (%w); the kernel needs the control groups memory and pids", groupErr))
	}
	return err
}

func makeGroups(total uint64) error {
	const flags = unix.MS_NODEV | unix.MS_NOSUID | unix.MS_NOEXEC
	if err := unix.Mount("cgroup2", groups, "cgroup2", flags, ""); err != nil && !errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("mounting %s: %w", groups, err)
	}
	for _, parent := range []string{groups, boxGroup} {
		if err := errors.Join(makeGroup(parent), set(parent+"/cgroup.subtree_control", "+memory +pids")); err != nil {
			return err
		}
	}
	// To start a child in a group, run needs this file of that group and of the one above both. The limits stay root's.
	err := Run().Own(boxGroup + "/cgroup.procs")
	for _, u := range Users() {
		group := u.group()
		err = errors.Join(err, makeGroup(group), set(group+"/memory.max", u.Limit(total)), set(group+"/pids.max", mostTasks))
		_ = set(group+"/memory.swap.max", u.swap(total)) // a kernel may have no swap
		if u.startedByRun() {
			err = errors.Join(err, Run().Own(group+"/cgroup.procs"))
		}
	}
	return err
}

func makeGroup(path string) error {
	if err := os.Mkdir(path, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(path, 0o755) // whatever the umask: each user reads its limit
}

package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Start is cmd.Start as the user: for init with LAN and Run, and for run with those that Enter gives.
// What cmd.SysProcAttr has, such as Pdeathsig or AmbientCaps, stays.
func (u User) Start(cmd *exec.Cmd) error {
	if u == (User{}) {
		return cmd.Start()
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	u.become(cmd.SysProcAttr)
	cmd.Env = append(cmd.Environ(), fmt.Sprint("GOMEMLIMIT=", u.heap(totalMemory())))
	// Prepare has told of a kernel without control groups. A box without limits is better than none.
	if group, err := os.Open(u.group()); err == nil {
		defer group.Close()
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(group.Fd())
	}
	// The child inherits this from the thread that forks.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbidding new privileges: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = set(fmt.Sprintf("/proc/%d/oom_score_adj", cmd.Process.Pid), u.victim) // it may have ended already
	return nil
}

func (u User) become(attr *syscall.SysProcAttr) {
	id := uint32(u.ID())
	if u == Run() {
		ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstUID, Size: boxUIDs}}
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups, id = ids, ids, true, 0
	}
	attr.Credential = &syscall.Credential{Uid: id, Gid: id}
}

// set writes to one of the kernel's files, and never makes one.
func set[V int | uint64 | string](path string, value V) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(file, value)
	return errors.Join(err, file.Close())
}

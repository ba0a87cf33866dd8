package usb

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// strangers is where the stick's other owners are put, far from every user of the box.
// The kernel lets nobody write in a folder whose owner or group has no place at all.
const strangers = 1 << 30

// lend shows the files of the vault's owner as the box's user's, and stores that user's as the owner's.
// So the person's own computer finds its files as it left them.
func (m *mount) lend(o Options) error {
	_, nearest := survey(m.files(), "")
	var owner unix.Stat_t
	if err := unix.Fstatat(m.fd, nearest, &owner, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	users, err := userNamespace(idMap(owner.Uid, o.UID), idMap(owner.Gid, o.GID))
	if err != nil {
		return err
	}
	defer users.Close()
	return unix.MountSetattr(m.fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd())})
}

func idMap(onStick uint32, inBox int) []syscall.SysProcIDMap {
	ids := []syscall.SysProcIDMap{{ContainerID: int(onStick), HostID: inBox, Size: 1}}
	owner := int(min(onStick, strangers))
	if owner > 0 {
		ids = append(ids, syscall.SysProcIDMap{HostID: strangers, Size: owner})
	}
	if next := owner + 1; next < strangers {
		ids = append(ids, syscall.SysProcIDMap{ContainerID: next, HostID: strangers + next, Size: strangers - next})
	}
	return ids
}

// userNamespace needs a process to make one. Being traced, that stops before its first instruction.
func userNamespace(uids, gids []syscall.SysProcIDMap) (*os.File, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{"stick-owner"}, &syscall.ProcAttr{
		Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: uids, GidMappings: gids, Ptrace: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return nil, err
	}
	users, err := os.Open("/proc/" + strconv.Itoa(pid) + "/ns/user")
	_ = unix.Kill(pid, unix.SIGKILL)
	for {
		var status unix.WaitStatus
		// Init's reaper may come first.
		if _, waitErr := unix.Wait4(pid, &status, 0, nil); !errors.Is(waitErr, unix.EINTR) && (waitErr != nil || !status.Stopped()) {
			return users, err
		}
	}
}

package confine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Children are the users under which run starts its children. They are zero on an ordinary machine.
type Children struct{ Node, Tor, Desk, Prover, Gateway User }

// kept are the capabilities with which run starts and stops its children, and manages their files.
const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_KILL | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID

// Enter is run's first step. It gives up what run does not need, for good. In a process that Run did not
// start it changes nothing, and gives no users. After an error the users are good, and less is given up.
func Enter() (Children, error) {
	ids, _ := os.ReadFile("/proc/self/uid_map")
	if strings.Join(strings.Fields(string(ids)), " ") != fmt.Sprint(0, firstUID, boxUIDs) || os.Geteuid() != 0 {
		return Children{}, nil
	}
	syscall.Umask(0o077) // sockets are made with no mode of their own
	// In a further namespace any process would have all capabilities, and so much of the kernel to attack. This limit
	// is this namespace's own, and raising it again takes a capability that goes next.
	err := set("/proc/sys/user/max_user_namespaces", 0)
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		err = errors.Join(err, fmt.Errorf("giving up capabilities: %w", errno))
	}
	return Children{Node(), Tor(), Desk(), Prover(), Gateway()}, err
}

// CheckMount gives an error for a folder whose file system was mounted without MountFlags.
func CheckMount(folder string) error {
	const noSymFollow = 0x2000 // ST_NOSYMFOLLOW
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) == nil && disk.Flags&noSymFollow == 0 {
		return fmt.Errorf("links are followed in %s; mount it with nosymfollow", folder)
	}
	return nil
}

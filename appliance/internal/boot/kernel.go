package boot

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
)

// inert is for a file system that holds neither programs nor devices, and that no user writes to.
const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

func mount(source, target, kind string, flags uintptr, options string) error {
	_ = os.MkdirAll(target, 0o755) // the mount tells of it
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// mountSystem follows /proc, which tells whether this is a board at all.
func mountSystem() error {
	return errors.Join(
		mount("sysfs", "/sys", "sysfs", inert, ""),
		mount("devtmpfs", "/dev", "devtmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "mode=755,size=1m"),
		mount("tmpfs", "/run", "tmpfs", confine.MountFlags, "mode=755,size=16m"),
		mount("tmpfs", "/tmp", "tmpfs", confine.MountFlags, "mode=1777,size=16m"),
		// Tor keeps its directory of relays here.
		mount("tmpfs", "/dev/shm", "tmpfs", confine.MountFlags, "mode=1777,size=128m"),
	)
}

// loadModules goes on past a module that fails: one list serves every board, and each lacks some hardware.
func loadModules() error {
	list, err := os.ReadFile(modulesFile)
	for line := range strings.Lines(string(list)) {
		path, parameters, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := loadModule(path, parameters); err != nil && path != "" {
			say("%s is not loaded: %v", path, err)
		}
	}
	// They lie in memory.
	return errors.Join(err, os.RemoveAll("/lib/modules"))
}

func loadModule(path, parameters string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	flags := 0
	if !strings.HasSuffix(path, ".ko") {
		flags = unix.MODULE_INIT_COMPRESSED_FILE
	}
	if err := unix.FinitModule(int(file.Fd()), parameters, flags); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// tune sets what the kernel has of these. Those that the users depend on are confine's.
func tune() {
	for _, setting := range []string{
		// A kernel that has gone wrong must not write to the card.
		"kernel/panic=3", "kernel/panic_on_oops=1",
		// A core would hold keys.
		"kernel/core_pattern=", "kernel/core_uses_pid=0", "fs/suid_dumpable=0",
		"kernel/modules_disabled=1", "kernel/kexec_load_disabled=1", "kernel/sysrq=0",
		"kernel/kptr_restrict=2", "kernel/dmesg_restrict=1", "kernel/yama/ptrace_scope=2",
		"kernel/unprivileged_bpf_disabled=1", "kernel/io_uring_disabled=2",
		"fs/protected_symlinks=1", "fs/protected_fifos=2", "fs/protected_regular=2",
		// Swap is memory, and cheaper than reading the card again.
		"vm/swappiness=150", "vm/page-cluster=0", "vm/watermark_boost_factor=0",
		// A slow card works off this much in seconds, so that no sync waits for long.
		"vm/dirty_background_bytes=4194304", "vm/dirty_bytes=16777216",
	} {
		name, value, _ := strings.Cut(setting, "=")
		if err := put("/proc/sys/"+name, value); err != nil && !errors.Is(err, os.ErrNotExist) {
			say("%v", err)
		}
	}
	// Huge pages would keep a tenth of a small board in reserve.
	_ = put("/sys/kernel/mm/transparent_hugepage/enabled", "never")
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 16384, Max: 16384})
}

// put writes to one of the kernel's files.
func put(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value + "\n")
	return errors.Join(err, file.Close())
}

// get gives "" for a file that the kernel does not have.
func get(path string) string {
	content, _ := os.ReadFile(path)
	return strings.Trim(string(content), " \n\x00")
}

func getNumber(path string) uint64 {
	n, _ := strconv.ParseUint(get(path), 10, 64)
	return n
}

// raiseLoopback is not left to the lan process, for the page reaches the node and Tor over it.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// floorClock is for boards without a battery, which wake in 1970.
func floorClock() error {
	release, err := os.Stat(releaseFile)
	if err != nil || time.Now().After(release.ModTime()) {
		return err
	}
	return unix.Settimeofday(new(unix.NsecToTimeval(release.ModTime().UnixNano())))
}

// swapInMemory packs idle pages, the system's own files among them, when Argon2 needs the room. Nothing reaches the card.
func swapInMemory() error {
	const device = "/dev/zram0"
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return err
	}
	size := min(uint64(info.Totalram)*uint64(info.Unit), 512<<20) &^ (1<<20 - 1) //nolint:unconvert // it has 32 bits on armv7
	if err := put("/sys/block/zram0/disksize", strconv.FormatUint(size, 10)); err != nil {
		return err
	}
	if err := writeAt(device, swapHeader(size, os.Getpagesize()), 0); err != nil {
		return err
	}
	path := new([len(device) + 1]byte)
	copy(path[:], device)
	if _, _, errno := unix.Syscall(unix.SYS_SWAPON, uintptr(unsafe.Pointer(path)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// swapHeader is the kernel's union swap_header.
func swapHeader(size uint64, pageSize int) []byte {
	page := make([]byte, pageSize)
	le.PutUint32(page[1024:], 1)
	le.PutUint32(page[1028:], uint32(size/uint64(pageSize)-1))
	copy(page[pageSize-10:], "SWAPSPACE2")
	return page
}

func ioctl[T any](file *os.File, request uintptr, argument *T) error {
	defer runtime.KeepAlive(file)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

package usb

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw/internal/volume"
)

// mount is a file system that has its place in no folder until attach. It ends with close, unless it was attached.
// Only the file system is read-only, and not the mount, so that a change shows in every mount namespace.
type mount struct {
	fd     int
	device *os.File
}

// mount changes no octet, unless it is to play the journal.
func (p part) mount(o Options, playJournal bool) (m *mount, err error) {
	device, err := os.Open(p.device)
	if err != nil {
		return nil, err
	}
	m = &mount{fd: -1, device: device}
	if err = m.protect(!playJournal); err == nil {
		m.fd, err = newMount(p.options(o, playJournal))
	}
	if err == nil && playJournal {
		err = m.seal()
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (p part) options(o Options, playJournal bool) (driver string, options []string) {
	// Without dirsync, a renamed file's entry points to freed clusters until the next sync.
	fat := []string{"dirsync", "uid=" + strconv.Itoa(o.UID), "gid=" + strconv.Itoa(o.GID), "fmask=0177", "dmask=0077"}
	options = []string{"source=" + p.device, "errors=remount-ro"}
	if !playJournal {
		options = append(options, "ro")
	}
	switch {
	case p.Format == volume.FAT:
		// With iocharset=utf8, names would no longer match in any case.
		return "vfat", append(append(options, fat...), "codepage=437", "iocharset=ascii", "utf8", "shortname=mixed", "quiet")
	case p.Format == volume.ExFAT:
		return "exfat", append(append(options, fat...), "iocharset=utf8")
	case p.Unfinished && !playJournal:
		return "ext4", append(options, "noload")
	}
	return "ext4", append(options, "noinit_itable")
}

func newMount(driver string, options []string) (fd int, err error) {
	config, err := unix.Fsopen(driver, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for _, option := range options {
		if name, value, hasValue := strings.Cut(option, "="); hasValue {
			err = cmp.Or(err, unix.FsconfigSetString(config, name, value))
		} else {
			err = cmp.Or(err, unix.FsconfigSetFlag(config, name))
		}
	}
	if err != nil {
		return -1, err
	} else if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC,
		unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC|unix.MOUNT_ATTR_NOSYMFOLLOW|unix.MOUNT_ATTR_NOATIME)
}

func (m *mount) close() {
	if m.fd >= 0 {
		_ = unix.Close(m.fd)
	}
	_ = m.device.Close()
}

func (m *mount) attach(root string) error {
	return unix.MoveMount(m.fd, "", unix.AT_FDCWD, root, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// protect is for the device, since ext4 writes to one that is mounted read-only.
func (m *mount) protect(on bool) error {
	flag := 0
	if on {
		flag = 1
	}
	return unix.IoctlSetPointerInt(int(m.device.Fd()), unix.BLKROSET, flag)
}

func (m *mount) reconfigure(flag string) error {
	config, err := unix.Fspick(m.fd, "", unix.FSPICK_CLOEXEC|unix.FSPICK_EMPTY_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(config)
	if err := unix.FsconfigSetFlag(config, flag); err != nil {
		return err
	}
	return unix.FsconfigReconfigure(config)
}

func (m *mount) unseal() error {
	if err := m.protect(false); err != nil {
		return err
	}
	return m.reconfigure("rw")
}

// seal leaves the stick as unmounting would: all is written, down to its own cache, and it is marked clean if it was before.
func (m *mount) seal() error {
	top, err := unix.Openat(m.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	synced := errors.Join(unix.Syncfs(top), unix.Close(top)) // a remount would not tell of a write that failed
	if err := patiently(func() error { return m.reconfigure("ro") }); err != nil {
		return err
	}
	return cmp.Or(synced, m.device.Sync(), m.protect(true))
}

// patiently gives a process that is ending two seconds to let go of its files.
func patiently(try func() error) error {
	for range 20 {
		if err := try(); !errors.Is(err, unix.EBUSY) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return try()
}

func (m *mount) files() fs.FS { return os.DirFS("/proc/self/fd/" + strconv.Itoa(m.fd)) }

// survey looks where the dock and the updates will. It gives the vault, or else the deepest folder on the way to one.
func survey(files fs.FS, bundle string) (holds worth, nearest string) {
	nearest = "."
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch lower := strings.ToLower(name); {
		case err != nil || name == ".":
		case entry.IsDir() && lower != "unseenet" && lower != "unseenet/data" && lower != "data":
			return fs.SkipDir
		case entry.IsDir():
			nearest = name
		case path.Base(lower) == "unseenet.vault" && path.Dir(lower) != "unseenet":
			holds, nearest = hasVault, name
			return fs.SkipAll
		case bundle != "" && path.Dir(name) == "." && strings.HasSuffix(lower, bundle) && !strings.HasPrefix(name, "."):
			holds = hasBundle
		}
		return nil
	})
	return holds, nearest
}

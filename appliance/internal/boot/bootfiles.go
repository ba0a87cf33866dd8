package boot

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A torn file system on the boot partition would end the box. So it is mounted for a moment, for root
// alone, and read-only. A file is changed by overwriting its sectors, which touches no table or folder.

const bootDir = "/run/card"

func (b *box) withBoot(flags uintptr, do func() error) error {
	if err := mount(b.card.partition(bootPartition), bootDir, "vfat", inert|flags, "umask=077"); err != nil {
		return err
	}
	err := do()
	// Detached, since a child that is being forked holds init's files for a moment.
	return errors.Join(err, unix.Unmount(bootDir, unix.MNT_DETACH))
}

func readBootFile(name string) ([]byte, error) {
	file, err := os.Open(filepath.Join(bootDir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSettings+1))
}

// readBoot gives the settings files that there are, and the status file. FAT ignores the case of names.
func (b *box) readBoot() (sheets []sheet, status []byte, err error) {
	err = b.withBoot(unix.MS_RDONLY, func() (all error) {
		status, _ = readBootFile(statusName) // it is written anew
		for _, name := range []string{settingsName, settingsName + ".txt", "unseenet-box.txt"} {
			if raw, err := readBootFile(name); err == nil {
				sheets = append(sheets, parseSheet(name, raw))
			} else if !errors.Is(err, fs.ErrNotExist) {
				all = errors.Join(all, err)
			}
		}
		return all
	})
	return sheets, status, err
}

// writeBoot mounts the partition writable only if the file is missing, or of another length.
func (b *box) writeBoot(name string, content []byte) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	path := filepath.Join(bootDir, name)
	var places []int64
	var was []byte
	err := b.withBoot(unix.MS_RDONLY, func() (err error) {
		if was, _ = readBootFile(name); len(was) == len(content) {
			places, err = sectorsOf(path, len(content))
		}
		return err
	})
	if err != nil || places == nil {
		return b.withBoot(unix.MS_SYNCHRONOUS, func() error { return os.WriteFile(path, content, 0o600) })
	}
	device, err := os.OpenFile(b.card.partition(bootPartition), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for i, place := range places {
		from, to := i*sector, min((i+1)*sector, len(content))
		if err == nil && !bytes.Equal(was[from:to], content[from:to]) {
			_, err = device.WriteAt(content[from:to], place)
		}
	}
	return errors.Join(err, device.Sync(), device.Close())
}

// sectorsOf gives the offset in its partition of each of a file's sectors.
func sectorsOf(path string, length int) (places []int64, err error) {
	const fibmap, figetbsz = 1, 2 // uapi/linux/fs.h
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var size int32
	if err := ioctl(file, figetbsz, &size); err != nil {
		return nil, err
	}
	for at := 0; at < length; at += sector {
		number := int32(at) / size
		if err := ioctl(file, fibmap, &number); err != nil || number <= 0 {
			return nil, errors.Join(errors.New("the file has a hole"), err)
		}
		places = append(places, int64(number)*int64(size)+int64(at)%int64(size))
	}
	return places, nil
}

// takeSheet removes the secrets from the file only when the data partition has them.
func (b *box) takeSheet(s sheet) {
	var notes []string
	err := b.remember(func(m *memory) { *m, notes = m.take(s) })
	for _, note := range notes {
		b.note(note)
	}
	if notes != nil || s.secrets == nil || !b.dataOpen.Load() {
		return
	}
	var scrubbed []byte
	if err == nil {
		scrubbed, err = s.scrubbed()
	}
	if err == nil {
		err = b.writeBoot(s.name, scrubbed)
	}
	if err != nil {
		b.note("The password or the code is still in " + s.name + ", for anyone who takes the card to read: " + err.Error() + ".")
	}
}

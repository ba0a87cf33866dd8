package boot

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/internal/machine"
)

var (
	errReadOnly = errors.New("the card no longer takes what is written to it, as happens when a card wears out; " +
		"copy it to a new card at least as large, or flash a new one and restore a backup")
	errDamaged = errors.New("the data on the card is damaged, and the box could not mend it; it has not been formatted; " +
		"flash a new card and restore a backup, and keep this one if you have no backup")
)

// passed reads e2fsck's exit status, which is negative if it was killed, and up to 3 if nothing is left to mend.
func passed(status int) bool { return status >= 0 && status <= 3 }

// checkData gives a note for the owner, if there is cause. Nothing here formats: the system has no program that could.
//
// What "e2fsck -p" leaves to a person, it then does with -y. Nobody can answer its questions on a box, and what
// the box keeps is checksummed. A release on trial does not go so far, for the fault may be its own.
func checkData(e2fsck func(option string) int, onTrial bool) (note string, err error) {
	switch {
	case passed(e2fsck("-p")):
		return "", nil
	case onTrial:
		return "", errors.New("this release finds the data on the card damaged, and leaves it to the one before")
	// From a spare superblock, the first pass may get no further than the journal.
	case !passed(e2fsck("-fy")) && !passed(e2fsck("-fy")): //nolint:staticcheck // each call mends more
		return "", errDamaged
	}
	return "The data on the card was damaged, and has been mended. If something is missing, restore a backup. " +
		"If this happens again, replace the card.", nil
}

// A board's clock is wrong at this point, and is no reason for a check.
const e2fsckSettings = "[options]\nbroken_system_clock = true\n"

func (b *box) e2fsck(option string) int {
	const settings = "/run/e2fsck.conf"
	cmd := exec.Command("/usr/sbin/e2fsck", option, b.card.partition(dataPartition))
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"E2FSCK_CONFIG=" + settings}, os.Stdout, os.Stdout
	if err := errors.Join(os.WriteFile(settings, []byte(e2fsckSettings), 0o600), b.family.start(confine.User{}, cmd)); err != nil {
		say("%v", err)
		return -1
	}
	_ = b.family.wait(cmd) // the status says it
	return cmd.ProcessState.ExitCode()
}

// openData grows, checks and mounts the data partition.
func (b *box) openData() error {
	if b.card.readOnly() {
		return errReadOnly
	}
	if err := b.card.growPartition(); err != nil {
		return err
	}
	device := b.card.partition(dataPartition)
	note, err := checkData(b.e2fsck, b.start.trial)
	if err != nil {
		// Writing back what is there harms nothing, and tells a card that refuses from one that is damaged.
		if first, unread := readPast(device, 0); unread == nil && writeAt(device, first[:sector], 0) != nil {
			return errReadOnly
		}
		return err
	}
	b.note(note)
	// The store syncs what it acknowledges, so the journal's own commits can be rare. Inode tables are
	// checksummed, and zeroing them would write gigabytes.
	if err := mount(device, dataDir, "ext4", confine.MountFlags|unix.MS_NOATIME, "errors=remount-ro,commit=30,noinit_itable"); err != nil {
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	b.knownErrors = b.card.dataErrors()
	say("the data partition is mounted")
	if err := growData(getNumber("/sys/class/block/" + filepath.Base(device) + "/size")); err != nil {
		b.note(fmt.Sprintf("The box could not take the whole card into use (%v). It tries again at its next start.", err))
	}
	if err := errors.Join(machine.MakeFolder(systemDir), tryWriting()); err != nil && !errors.Is(err, unix.ENOSPC) {
		if b.card.dataErrors() > b.knownErrors {
			return errors.New("the data on the card has a fault, which the box mends at its next start")
		}
		return fmt.Errorf("%w (%w)", errReadOnly, err)
	}
	return nil
}

// From the kernel's uapi/linux/ext4.h.
const (
	ext4Resize  = 0x40086610
	ext4SetUUID = 0x4008662c
)

// growData goes through the journal, so a power cut leaves a smaller file system that the next start grows on.
// It does nothing to one that fills its partition.
func growData(sectors uint64) error {
	root, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	defer root.Close()
	var info unix.Statfs_t
	if err := unix.Statfs(dataDir, &info); err != nil {
		return err
	}
	return ioctl(root, ext4Resize, new(sectors*sector/uint64(info.Bsize)))
}

// ownUUID replaces the one that every card has from the image.
func ownUUID() error {
	root, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	defer root.Close()
	id := struct {
		length, flags uint32
		uuid          [16]byte
	}{length: 16}
	_, _ = rand.Read(id.uuid[:]) // it never fails
	id.uuid[6], id.uuid[8] = id.uuid[6]&0x0f|0x40, id.uuid[8]&0x3f|0x80
	return ioctl(root, ext4SetUUID, &id)
}

// tryWriting finds out a worn card that says it has written, and has not.
func tryWriting() error {
	const probe = systemDir + "/probe"
	written := make([]byte, block)
	copy(written, "probe 1\n"+rand.Text())
	if err := writeAt(probe, written, 0); err != nil {
		return err
	}
	read, err := readPast(probe, 0)
	if err == nil && !bytes.Equal(read, written) {
		return errors.New("it gave back something else")
	}
	return err
}

// dataErrors counts what the kernel has found wrong with the file system, after which it writes no more.
func (d disk) dataErrors() uint64 {
	return getNumber("/sys/fs/ext4/" + filepath.Base(d.partition(dataPartition)) + "/errors_count")
}

// probeData returns when the card has answered.
func (d disk) probeData() error {
	if _, err := readPast(d.partition(dataPartition), 0); err != nil {
		return err
	}
	_, err := os.ReadDir(systemDir)
	return err
}

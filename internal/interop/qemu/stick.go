package qemu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// Stick says how a stick was formatted.
type Stick struct {
	// Format is "vfat", which is FAT32, "exfat" or "ext4".
	Format string
	// Table is "dos" or "gpt", and empty for a bare file system.
	Table string
	Label string
	// Files is a folder to copy onto it. No tool fills an exFAT without mounting it.
	Files string
}

const (
	// stickSize is about the least that holds a FAT32.
	stickSize = 64 << 20
	// stickStart is where the partition of a stick with a table begins.
	stickStart = 1 << 20
)

// Make gives the file of a new stick.
func (s Stick) Make(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "stick") // a test's name may hold what QEMU and mtools take for syntax
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	volume, stick := filepath.Join(dir, "volume.img"), filepath.Join(dir, "stick.img")
	run(t, "truncate", "-s", fmt.Sprint(stickSize), volume)
	kind := map[string]string{"dos": "c", "gpt": "EBD0A0A2-B9E5-4433-87C0-68B6B72699C7"}[s.Table]
	switch {
	case s.Format == "vfat":
		run(t, "mkfs.vfat", "-F", "32", "-n", s.Label, volume)
		if s.Files != "" {
			names, err := filepath.Glob(filepath.Join(s.Files, "*"))
			check(t, err)
			FAT(volume).Put(t, "/", names...)
		}
	case s.Format == "ext4" && s.Files != "":
		run(t, "mkfs.ext4", "-q", "-L", s.Label, "-d", s.Files, volume)
	case s.Files == "":
		run(t, "mkfs."+s.Format, "-L", s.Label, volume)
	default:
		t.Fatalf("cannot put files on %s", s.Format)
	}
	if s.Table == "" {
		return volume
	}
	run(t, "truncate", "-s", fmt.Sprint(stickSize+2*stickStart), stick)
	addPartition(t, stick, volume, stickStart, kind, "--label="+s.Table)
	return stick
}

// addPartition lays a volume into a stick. how is sfdisk's flag for a new table, or for adding to one.
func addPartition(t testing.TB, stick, volume string, start int, kind, how string) {
	t.Helper()
	// Or it syncs every file system, also those on which other tests want unsynced writes.
	table := exec.Command("sfdisk", "-q", "--no-tell-kernel", how, stick)
	table.Stdin = strings.NewReader(fmt.Sprintf("%d,%d,%s\n", start/512, stickSize/512, kind))
	rig.Run(t, table)
	run(t, "dd", "if="+volume, "of="+stick, "bs=1M", fmt.Sprint("seek=", start>>20), "conv=notrunc,sparse")
}

// TwoFATs gives the file of a stick with two empty partitions of one size, and the second of them.
func TwoFATs(t testing.TB) (stick string, second FAT) {
	t.Helper()
	const secondStart = stickStart + stickSize
	stick = Stick{Format: "vfat", Table: "dos"}.Make(t)
	run(t, "truncate", "-s", fmt.Sprint("+", stickSize), stick)
	addPartition(t, stick, Stick{Format: "vfat"}.Make(t), secondStart, "c", "--append")
	return stick, FATAt(stick, secondStart)
}

// FAT is a FAT file system, as mtools name it: the file of a bare stick, or what FATAt gives.
type FAT string

// FATAt is the file system that begins so many octets into an image. That of a stick with a table begins at 1 MiB.
func FATAt(image string, offset int64) FAT { return FAT(fmt.Sprintf("%s@@%d", image, offset)) }

// Put copies files and folders of the host to a name or a folder in it.
func (f FAT) Put(t testing.TB, to string, from ...string) {
	t.Helper()
	run(t, "mcopy", append(append([]string{"-i", string(f), "-s", "-o"}, from...), "::"+to)...)
}

// Read gives a file's text, and false if it is not there.
func (f FAT) Read(name string) (string, bool) {
	text, err := exec.Command("mtype", "-i", string(f), "::/"+name).Output()
	return string(text), err == nil
}

// Unpack copies all its files into a new folder.
func (f FAT) Unpack(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "mcopy", "-i", string(f), "-s", "::/*", dir)
	return dir
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	rig.Run(t, exec.Command(program, args...))
}

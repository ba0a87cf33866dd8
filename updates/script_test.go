//go:build slow

package updates

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/updates/internal/card"
	"unseenet-box/updates/internal/sample"
)

func command(t *testing.T, name string, args ...string) {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = ".."
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

// fileSystem is a real FAT32. A file whose name ends in .scr is packed as a script.
func fileSystem(t *testing.T, files map[string]string) []byte {
	in := t.TempDir()
	image := filepath.Join(in, "fat")
	command(t, "/usr/sbin/mkfs.vfat", "-F", "32", "-C", image, strconv.Itoa(sample.SlotSize>>10))
	for name, text := range files {
		path := filepath.Join(in, name)
		sample.Must(t, os.WriteFile(path, []byte(text), 0o600))
		if strings.HasSuffix(name, ".scr") {
			command(t, "mkimage", "-A", "arm64", "-T", "script", "-C", "none", "-d", path, path+".packed")
			path += ".packed"
		}
		command(t, "mcopy", "-i", image, path, "::"+name)
	}
	content, err := os.ReadFile(image)
	sample.Must(t, err)
	return bytes.TrimRight(content, "\x00")
}

// withoutKernel is a slot that says what it would start, so that the script goes on to all its other choices.
func withoutKernel(t *testing.T, version string) []byte {
	return fileSystem(t, map[string]string{
		"release.txt": fmt.Sprintf(`{"version":%q,"board":%q}`, version, sample.Board),
		"slot.scr":    "for word in its own; do setenv bootargs ${bootargs} ${word}; done\necho starting " + version + " with ${bootargs}\n",
	})
}

// uBoot is the U-Boot of the image's Debian release in QEMU, at its prompt.
type uBoot struct {
	t       *testing.T
	qemu    *os.Process
	keys    io.Writer
	console *bufio.Reader
}

func startUBoot(t *testing.T, drive string) *uBoot {
	const bios = "../.cache/image/debian/u-boot-qemu/usr/lib/u-boot/qemu_arm64/u-boot.bin"
	if _, err := os.Stat(bios); err != nil {
		command(t, "go", "run", "./image", "--quick", "--slot-only", "--out", t.TempDir())
	}
	cmd := exec.CommandContext(t.Context(), "qemu-system-aarch64", "-nodefaults", "-display", "none", "-serial", "stdio",
		"-accel", "tcg", "-M", "virt", "-cpu", "cortex-a53", "-m", "512", "-bios", bios,
		"-drive", "if=none,id=card,format=raw,file="+drive, "-device", "virtio-blk-pci,drive=card,romfile=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	keys, keysErr := cmd.StdinPipe()
	console, consoleErr := cmd.StdoutPipe()
	sample.Must(t, errors.Join(keysErr, consoleErr, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	u := &uBoot{t, cmd.Process, keys, bufio.NewReader(console)}
	u.interrupt()
	return u
}

func (u *uBoot) await(words string) string {
	defer time.AfterFunc(5*time.Minute, func() { _ = u.qemu.Kill() }).Stop()
	var said []byte
	for !bytes.HasSuffix(said, []byte(words)) {
		octet, err := u.console.ReadByte()
		if err != nil {
			u.t.Fatalf("U-Boot did not say %q:\n%s", words, said)
		}
		said = append(said, octet)
	}
	return string(said)
}

func (u *uBoot) interrupt() string {
	said := u.await("stop autoboot")
	fmt.Fprint(u.keys, " ")
	u.await("=> ")
	return said
}

var tried = regexp.MustCompile(`unseenet: trying unseenet.slot=(\d)( unseenet.trial=1)?`)

// start runs the script up to its reset.
func (u *uBoot) start() (starts []sample.Start, said string) {
	fmt.Fprint(u.keys, "setenv devtype virtio; setenv devnum 0; virtio scan; load virtio 0:1 ${scriptaddr} boot.scr; source ${scriptaddr}\n")
	said = u.interrupt()
	for _, match := range tried.FindAllStringSubmatch(said, -1) {
		starts = append(starts, sample.Start{Slot: int(match[1][0] - '0'), Trial: match[2] != ""})
	}
	return starts, said
}

// head is a copy in memory of what the script reads and writes.
func head(t *testing.T, file *os.File) *disk {
	d := &disk{kept: map[int64][512]byte{}, cached: map[int64][512]byte{}}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, sample.At(1)))
	sample.Must(t, err)
	for n := range len(content) / 512 {
		d.kept[int64(n)] = [512]byte(content[n*512:])
	}
	return d
}

func tally(t *testing.T, d card.Disk) string {
	c, err := card.Open(d)
	sample.Must(t, err)
	return fmt.Sprint(c.Tally())
}

func TestTheRealScriptDoesWhatItsModelDoes(t *testing.T) {
	script, err := os.ReadFile("../image/boot.cmd")
	sample.Must(t, err)
	file, o := onFile(t, withoutKernel(t, "1.0.0"))
	write := func(data []byte, at int64) {
		_, err := file.WriteAt(data, at)
		sample.Must(t, err)
	}
	write(fileSystem(t, map[string]string{"boot.scr": string(script)}), sample.At(1))
	u := startUBoot(t, o.Disk)

	// start holds the script to the model, and gives the first slot that it could load.
	starting := regexp.MustCompile(`starting (\S+) with console=ttyAMA0 .*panic=\d.* unseenet.slot=(\d)( unseenet.trial=1)? its own`)
	readOnly := false
	start := func(what, version string, trial bool) (said string) {
		t.Helper()
		model := head(t, file)
		model.worn = readOnly
		want := sample.Script(model)
		got, said := u.start()
		if real, modelled := tally(t, card.File{File: file}), tally(t, model); !slices.Equal(got, want) || real != modelled {
			t.Fatalf("%s: the script tries %v and counts %s, its model %v and %s:\n%s", what, got, real, want, modelled, said)
		}
		first := starting.FindStringSubmatch(said)
		if first == nil || first[1] != version || (first[3] != "") != trial {
			t.Fatalf("%s: want %s with trial %v:\n%s", what, version, trial, said)
		}
		o.Slot, o.Trial = int(first[2][0]-'0'), trial
		sample.Must(t, os.WriteFile(o.ReleaseFile, fmt.Appendf(nil, `{"version":%q,"board":%q}`, version, sample.Board), 0o600))
		return said
	}
	reachInit := func() *box {
		slots, err := Open(o)
		sample.Must(t, err)
		t.Cleanup(func() { slots.Close() })
		return &box{Slots: slots, t: t}
	}
	update := sample.Bundle(t, firstList(t), withoutKernel(t, "1.1.0"), 1, 2)

	start("a new card", "1.0.0", false)
	sample.Must(t, reachInit().install(update))
	start("a trial", "1.1.0", true)
	start("after its death", "1.0.0", false)
	b := reachInit()
	b.wantLast(FailedTrial, "never got as far", "1.1.0")

	sample.Must(t, b.install(update))
	writable := u
	u, readOnly = startUBoot(t, o.Disk+",readonly=on,file.locking=off"), true
	start("a trial that cannot be counted", "1.0.0", false)
	u, readOnly = writable, false

	write([]byte("torn"), 0x800*512+100)
	start("a trial by the second record", "1.1.0", true)
	reachInit().run(provenAfter, Health{})
	for range homeStarts {
		start("a committed slot", "1.1.0", false)
	}
	for range standInStarts {
		start("its stand-in", "1.0.0", false)
	}
	start("past the plan's end", "1.1.0", false)

	write([]byte("torn"), 0x1800*512+10)
	sample.Must(t, b.card.Spoil(2))
	if said := start("a torn tally", "1.1.0", false); strings.Contains(said, "starting 1.0.0") {
		t.Fatalf("a spoilt slot is the last resort:\n%s", said)
	}
	write([]byte("torn"), 0x800*512+100)
	write([]byte("torn"), 0x1000*512+100)
	start("no record, and no first slot", "1.1.0", false)
}

// Package qemu runs an arm64 guest for a test, in software emulation, and does to it what hands do to a board.
package qemu

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// Patience is the limit of every wait. An emulated guest on a busy machine is slow.
const Patience = 5 * time.Minute

// Machine says what to start. The zero value of a field leaves that part out.
type Machine struct {
	// Pi is the Raspberry Pi 3, whose Kernel may be U-Boot. The other is `virt`, with 512 MB, a watchdog and GPIO.
	Pi bool
	// OneThread has the two cores of `virt` take turns. That costs the host a sixth less, but makes the light's short flashes uneven.
	OneThread bool
	// BIOS, Kernel, Initrd, DeviceTree and Card are files.
	BIOS, Kernel, Initrd, DeviceTree, Card string
	CommandLine                            string
	// Tap is the host's end of the cable, and MAC the guest's address on it.
	Tap, MAC string
	// Sticks are in from the start.
	Sticks []string
	// Args are further arguments of QEMU.
	Args []string
}

// Guest is a running machine. Its methods take the test that calls them, so that subtests can share one.
type Guest struct {
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
	qmp    *monitor
	pins   *pins
	// sticks are the names by which QEMU knows those that are in, and plugged counts all.
	sticks  map[string]string
	plugged int
}

// Start turns the machine on. The test's cleanup cuts its power, and logs the end of its console if the test failed.
func Start(t testing.TB, m Machine) *Guest {
	t.Helper()
	dir, err := os.MkdirTemp("", "qemu") // a test's own folder is too long for a socket's name
	check(t, err)
	g := &Guest{dir: dir, exited: make(chan struct{}), sticks: map[string]string{}}
	complaints, err := os.Create(filepath.Join(dir, "stderr"))
	check(t, err)
	defer complaints.Close()
	g.cmd = exec.Command("qemu-system-aarch64", m.args(dir)...)
	g.cmd.Stderr = complaints
	g.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, g.cmd.Start())
	go func() {
		_ = g.cmd.Wait() // it ends by a signal
		close(g.exited)
	}()
	t.Cleanup(func() {
		g.CutPower()
		if t.Failed() {
			console := g.Console()
			t.Logf("the guest's console ends:\n%s\n%s", console[max(0, len(console)-6000):], g.file("stderr"))
		}
		_ = os.RemoveAll(dir)
	})
	g.pins = newPins(g.dial(t, "qtest"))
	g.qmp = newMonitor(g.dial(t, "qmp"))
	g.Command(t, "qmp_capabilities", "{}")
	for _, stick := range m.Sticks {
		g.Plug(t, stick)
	}
	g.Command(t, "cont", "{}")
	return g
}

func (m Machine) args(dir string) []string {
	console := "file:" + filepath.Join(dir, "console")
	args := []string{
		"-S", "-nodefaults", "-display", "none", "-qtest-log", "none",
		"-qmp", "unix:" + filepath.Join(dir, "qmp") + ",server=on,wait=off",
		"-qtest", "unix:" + filepath.Join(dir, "qtest") + ",server=on,wait=off",
	}
	add := func(value string, more ...string) {
		if value != "" {
			args = append(args, more...)
		}
	}
	add(m.BIOS, "-bios", m.BIOS)
	add(m.Kernel, "-kernel", m.Kernel)
	add(m.Initrd, "-initrd", m.Initrd)
	add(m.DeviceTree, "-dtb", m.DeviceTree)
	add(m.CommandLine, "-append", m.CommandLine)
	add(m.Tap, "-netdev", "tap,id=cable,script=no,downscript=no,ifname="+m.Tap)
	port := ",id=port,netdev=cable,mac=" + cmp.Or(m.MAC, "52:54:00:12:34:56")
	if m.Pi {
		// Its four cores in four threads take five times as long. Linux writes to the second serial port.
		args = append(args, "-accel", "tcg,thread=single", "-M", "raspi3b", "-serial", "null", "-serial", console)
		add(m.Card, "-drive", "if=sd,id=card,format=raw,cache=unsafe,file="+m.Card)
		add(m.Tap, "-device", "usb-net"+port)
	} else {
		accel := "tcg" // QEMU then takes a thread for each core, unless Args forbid it
		if m.OneThread {
			accel += ",thread=single"
		}
		// With ACPI and a BIOS the machine has no GPIO.
		args = append(args, "-accel", accel, "-M", "virt,acpi=off", "-cpu", "cortex-a53", "-smp", "2", "-m", "512",
			"-serial", console, "-device", "qemu-xhci", "-device", "i6300esb")
		add(m.Card, "-drive", "if=none,id=card,format=raw,cache=unsafe,file="+m.Card, "-device", "virtio-blk-pci,drive=card,romfile=")
		add(m.Tap, "-device", "virtio-net-pci,romfile="+port)
	}
	return slices.Concat(args, m.Args)
}

func (g *Guest) dial(t testing.TB, socket string) (conn net.Conn) {
	t.Helper()
	g.Await(t, "QEMU listens", func() bool {
		var err error
		conn, err = net.Dial("unix", filepath.Join(g.dir, socket))
		return err == nil
	})
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Await waits until cond holds, and fails the test at once if the machine goes off before that.
func (g *Guest) Await(t testing.TB, what string, cond func() bool) {
	t.Helper()
	rig.Eventually(t, what, Patience, func() bool {
		off := g.Off()
		held := cond()
		if off && !held {
			t.Fatalf("the machine went off before %s: %s", what, g.file("stderr"))
		}
		return held
	})
}

// Console is all that the guest has written to its serial port.
func (g *Guest) Console() string { return strings.ReplaceAll(g.file("console"), "\r", "") }

// AwaitConsole waits until the guest has written the words.
func (g *Guest) AwaitConsole(t testing.TB, words string) {
	t.Helper()
	g.Await(t, "the console says "+words, func() bool { return strings.Contains(g.Console(), words) })
}

// Off is true once the guest has powered down, or its power was cut.
func (g *Guest) Off() bool {
	select {
	case <-g.exited:
		return true
	default:
		return false
	}
}

// CutPower loses all that the guest has not yet handed to its card and sticks.
func (g *Guest) CutPower() {
	_ = g.cmd.Process.Kill() // it may be off
	<-g.exited
}

// Favour puts the guest ahead of the machine's other work. It needs root.
// A starved guest slows by more than its share, since keeping up with the clock takes the same.
func (g *Guest) Favour(t testing.TB) {
	t.Helper()
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", g.cmd.Process.Pid))
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		check(t, err)
		if err := syscall.Setpriority(syscall.PRIO_PROCESS, id, -6); !errors.Is(err, syscall.ESRCH) {
			check(t, err)
		}
	}
}

func (g *Guest) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(g.dir, name)) // not there yet is empty
	return string(text)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

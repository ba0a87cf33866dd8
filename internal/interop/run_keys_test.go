package interop_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
)

func TestKeysOfFirstStartsAtOnceAgree(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "data")
	shown := make([]bytes.Buffer, 6)
	var waits []func() error
	for i := range shown {
		cmd := rig.Box(t, "run", "--data", dir, "--show-key")
		cmd.Stdout = &shown[i]
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		waits = append(waits, cmd.Wait)
	}
	box := rig.StartBox(t, rig.Node{Dir: dir})
	for i, wait := range waits {
		if err := wait(); err != nil || !regexp.MustCompile(`^ed25519:[a-z2-7]{52}\n$`).Match(shown[i].Bytes()) {
			t.Errorf("%q, %v", &shown[i], err)
		}
		textHolds(t, box.Output(), "Node key: "+strings.TrimSpace(shown[i].String()))
	}
}

// Whenever the kill lands, the outcome must be right; the moments are spread over one start's length.
func TestKeysSurviveAKillDuringTheFirstStart(t *testing.T) {
	t.Parallel()
	began := time.Now()
	rig.StartBox(t, rig.Node{}).Stop()
	const kills = 12
	step := time.Since(began) / kills
	for i := range kills {
		dir := filepath.Join(t.TempDir(), "data")
		var said bytes.Buffer
		cmd := rig.Box(t, "run", "--http", "off", "--data", dir, "--listen", rig.FreeAddr(t))
		cmd.Stdout = &said
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Duration(i)*step, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait() // killed
		box := rig.StartBox(t, rig.Node{Dir: dir})
		textHolds(t, box.Output(), regexp.MustCompile(`Node key: \S+`).FindString(said.String()))
		box.Stop()
	}
}

func TestKeysAreMendedButNeverMadeOverAStore(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{})
	key := shownKey(t, box.Dir)
	box.Stop()
	if err := os.Truncate(filepath.Join(box.Dir, "keys"), 20); err != nil {
		t.Fatal(err)
	}
	box = rig.StartBox(t, box.Node)
	textHolds(t, box.Output(), key, "written again from its twin")
	box.Stop()

	for _, name := range []string{"keys", "keys.copy"} {
		if err := os.Remove(filepath.Join(box.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	before := folderDigest(t, box.Dir)
	for _, flag := range []string{"--show-key", "--http=off"} {
		boxRefuses(t, rig.Box(t, "run", "--data", box.Dir, flag), "keys are lost", "from a backup")
	}
	if folderDigest(t, box.Dir) != before {
		t.Error("the folder was changed")
	}
}

func TestKeysOfALockedAndAnUnattendedBox(t *testing.T) {
	t.Parallel()
	locked, unattended := t.TempDir(), t.TempDir()
	key := shownKey(t, locked)
	show := []string{"run", "--show-key", "--data", locked}
	boxRefuses(t, boxWith(t, []string{noNodePassphrase + "wrong"}, show...), "the passphrase is wrong")
	boxRefuses(t, boxWith(t, []string{noNodePassphrase}, show...), "is locked", "set UNSEENET_NODE_PASSPHRASE, or run this in a terminal")
	for _, end := range []string{"", "\n", "\r\n"} {
		piped := boxWith(t, []string{noNodePassphrase}, show...)
		piped.Stdin = strings.NewReader(rig.Passphrase + end)
		if got := rig.Run(t, piped); got != key+"\n" {
			t.Errorf("with the passphrase in a pipe: %q", got)
		}
	}

	key = rig.Run(t, boxWith(t, []string{noNodePassphrase}, "run", "--show-key", "--data", unattended))
	textHolds(t, rig.StartBox(t, rig.Node{Dir: unattended}).Output(), "this box is not locked", strings.TrimSpace(key))
}

func TestKeysArePromptedForWithoutEcho(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	key := shownKey(t, dir)
	for typed, want := range map[string]string{rig.Passphrase + "\n": key + "\n", "half\x03": ""} {
		keyboard, terminal := openPseudoTerminal(t)
		echoes := func() bool {
			modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			return err == nil && modes.Lflag&unix.ECHO != 0
		}
		var shown bytes.Buffer
		cmd := boxWith(t, []string{noNodePassphrase}, "run", "--show-key", "--data", dir)
		cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = terminal, &shown, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		rig.Eventually(t, "echo is off", time.Minute, func() bool { return !echoes() })
		if _, err := keyboard.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); shown.String() != want || (err == nil) != (want != "") || !echoes() {
			t.Errorf("%q gives %q, %v; echo is back: %v", typed, &shown, err, echoes())
		}
	}
}

func openPseudoTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = terminal.Close(), keyboard.Close() })
	return keyboard, terminal
}

func TestKeysGiveArgon2sMemoryBack(t *testing.T) {
	t.Parallel()
	node := rig.Node{Plain: true, Env: []string{"UNSEENET_INSECURE_FAST_KDF"}}
	for _, start := range []string{"first", "second"} {
		box := rig.StartBox(t, node)
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", box.Pid()))
		if err != nil {
			t.Fatal(err)
		}
		mib := func(field string) int {
			kib, _ := strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]))
			return kib >> 10
		}
		if now, peak := mib("VmRSS"), mib("VmHWM"); now > 64 || peak < 256 || peak > 320 {
			t.Errorf("after the %s start: %d MiB, and a peak of %d", start, now, peak)
		}
		box.Stop()
		node = box.Node
	}
}

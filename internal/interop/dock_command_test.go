package interop_test

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// dockSample copies one of the reference's vaults into dir.
func (s dockScene) dockSample(dir, name string) string {
	path := filepath.Join(dir, "data", "unseenet.vault")
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, s.read("../vault/testdata/vaults/"+name+".vault"), 0o600)))
	return path
}

func dockWithoutPassphrase(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "UNSEENET_PASSPHRASE=") })
	return cmd
}

func TestDockSpeaksPlainlyAndKeepsOnlyAnEncryptedCopy(t *testing.T) {
	t.Parallel()
	s := dockScene{t, rig.StartBox(t, rig.Node{Config: articletest.CheapNode}).Addr}
	stick, data := t.TempDir(), t.TempDir()
	before := s.read(s.dockSample(stick, "minimal"))
	cmd := dockWithoutPassphrase(rig.Box(t, "dock", stick, "--node", s.node, "--data", data))
	cmd.Stdin = strings.NewReader(rig.Passphrase + "\r\n")
	out := rig.Run(t, cmd)
	for _, words := range []string{`Identity "a" kz233hcj5glq2m5u`, "Published: state.", "in 60 days", "saved and checked"} {
		if !strings.Contains(out, words) {
			t.Errorf("no %q in:\n%s", words, out)
		}
	}
	if copies, _ := filepath.Glob(data + "/*/*"); len(copies) != 1 || !bytes.Equal(s.read(copies[0]), before) {
		t.Errorf("the data folder has %v", copies)
	}
}

func TestDockFailsClearly(t *testing.T) {
	t.Parallel()
	s := dockScene{t, rig.FreeAddr(t)}
	vault := s.dockSample(t.TempDir(), "minimal")
	dock := func(vault string, args ...string) *exec.Cmd {
		return rig.Box(t, append([]string{"dock", vault, "--node", s.node}, args...)...)
	}
	s.dockFails(vault, dock(vault), s.node+" cannot be reached", "The vault was not changed")
	s.dockFails(vault, dock(vault, "--json"), `"ok": false`, `"code": "unreachable"`)
	boxRefuses(t, dock(vault, "--node", "example.onion"), "an onion address is 56")
	s.dockFails(vault, dockWithoutPassphrase(rig.Box(t, "dock", vault)), "at 127.0.0.1:1119", "set UNSEENET_PASSPHRASE")
	for name, words := range map[string]string{"non-ascii": "passphrase is wrong", "flipped": "damaged", "cut-header": "not an Unseenet vault", "huge-cost": "asks too much"} {
		sample := s.dockSample(t.TempDir(), name)
		s.dockFails(sample, dock(sample), words)
	}

	silent, err := net.Listen("tcp", rig.FreeAddr(t)) // the kernel accepts, and nobody answers
	s.must(err)
	defer silent.Close()
	s.dockFails(vault, dock(vault, "--node", silent.Addr().String()), "did not answer within 15s")

	holder := rig.Reference(t, "python", "testdata/dock/client.py", vault, s.node, `print("open", flush=True); sys.stdin.read()`)
	release, inErr := holder.StdinPipe()
	said, outErr := holder.StdoutPipe()
	s.must(errors.Join(inErr, outErr, holder.Start()))
	_, err = bufio.NewReader(said).ReadString('\n')
	s.must(err)
	s.dockFails(vault, dock(vault), "open in another Unseenet program")
	s.must(errors.Join(release.Close(), holder.Wait()))
}

func TestDockFindsAReadOnlyOrFullStickBeforeItCallsTheNode(t *testing.T) {
	t.Parallel()
	s, stick := dockScene{t, rig.FreeAddr(t)}, t.TempDir()
	s.must(unix.Mount("stick", stick, "tmpfs", 0, "size=64k"))
	t.Cleanup(func() { s.must(unix.Unmount(stick, unix.MNT_DETACH)) })
	vault := s.dockSample(stick, "minimal")
	s.dockFails(vault, rig.Box(t, "dock", stick, "--node", s.node), "the stick is full")
	// A bind mount can be made read-only even while another test's new process still shares our files.
	s.must(unix.Mount(stick, stick, "", unix.MS_BIND, ""))
	t.Cleanup(func() { s.must(unix.Unmount(stick, unix.MNT_DETACH)) })
	s.must(unix.Mount("", stick, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	s.dockFails(vault, rig.Box(t, "dock", stick, "--node", s.node), "read-only file system")
}

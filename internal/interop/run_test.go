package interop_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestRunServesTheReferenceClient(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode, Args: []string{"--http", rig.FreeAddr(t), "--monitor", "off", "-v"}})
	unseenet, group := referenceUser(t, box.Addr)
	unseenet("post", group, "--subject", "Hello", "--body", "Berries from the box")
	box.Stop()
	textHolds(t, box.Output(), "Node key: "+shownKey(t, box.Dir), "ONNTP listening on "+box.Addr, "warning: UNSEENET_INSECURE_FAST_KDF")
	if strings.Contains(box.Output(), rig.Passphrase) {
		t.Error("the passphrase is in the log")
	}

	rig.StartBox(t, box.Node)
	textHolds(t, unseenet("--json", "read", group), "Hello", "Berries from the box")
}

func TestRunTakesEveryFlagOfTheReference(t *testing.T) {
	t.Parallel()
	flags := regexp.MustCompile(`--[a-z-]+|-v\b`).FindAllString(rig.Run(t, rig.Reference(t, "unseenet-node", "--help")), -1)
	if len(flags) < 14 {
		t.Fatalf("found only %q", flags)
	}
	textHolds(t, rig.Run(t, rig.Box(t, "run", "--help")), append(flags, "Examples:", `"node-data"`, `"127.0.0.1:1119"`, `"127.0.0.1:8119"`)...)
	textHolds(t, rig.Run(t, rig.Box(t, "run", "--version")), "unseenet-box 0.")
	textHolds(t, rig.Run(t, rig.Box(t, "__complete", "run", "--http", "")), "off\n")
	textHolds(t, rig.Run(t, rig.Box(t, "completion", "bash")), "complete ")
}

func TestRunRefusesWithTheRemedyAndMakesNothing(t *testing.T) {
	t.Parallel()
	peerAt := func(address string) string {
		return scratchFile(t, fmt.Sprintf("[[peer]]\nname = 'friend'\naddress = '%s'\n", address))
	}
	for _, c := range []struct{ args, env, want string }{
		{"--no-tor --config " + scratchFile(t, "[network]\nsources = ['"+strings.Repeat("a", 56)+".onion']"), "", "line 2: [network] sources has an onion address in place 1, which only Tor can reach; leave --no-tor out"},
		{"--config " + scratchFile(t, "[tor]\nbridge = '192.0.2.1:443'"), "", "did you mean bridges?"},
		{"--no-tor --config " + peerAt(strings.Repeat("a", 56)+".ONION"), "", "line 3: [[peer]] 1: address is an onion address"},
		{"--monitor 127.0.0.1:9000", "", "page at http://127.0.0.1:8119/"},
		{"--http no", "", "write it like 127.0.0.1:8119, or off"},
		{"--listen 1119", "", "write it like 127.0.0.1:1119"},
		{"--config missing.toml", "", "check the path after --config"},
		{"--config /dev/zero", "", "over 1 MiB"},
		{"--config " + scratchFile(t, "[node]\nname = “attic”\n"), "", "node.toml: line 2: the quotes are curly"},
		{"--sign challenge", "", "there is no box in"},
		{"--drop-group alt.a@aaaaaaaaaaaaaaaa", "", "there is no box in"},
		{"--reason spam", "", "only with --refuse-blob"},
		{"--show-key --sign a", "", "See: unseenet-box run --help"},
		{"--lisen x", "", "unknown flag: --lisen"},
	} {
		dir := filepath.Join(t.TempDir(), "data")
		boxRefuses(t, boxWith(t, strings.Fields(c.env), append([]string{"run", "--data", dir}, strings.Fields(c.args)...)...), c.want)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s made a data folder", c.args)
		}
	}
}

func TestRunSaysWhatIsInUse(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{})
	// With the page on, it is the child that finds the node's port taken.
	for _, http := range []string{"off", rig.FreeAddr(t)} {
		boxRefuses(t, rig.Box(t, "run", "--data", t.TempDir(), "--listen", box.Addr, "--http", http), box.Addr+" is in use", "give --listen another port")
	}
	boxRefuses(t, rig.Box(t, "run", "--data", t.TempDir(), "--listen", rig.FreeAddr(t), "--http", box.Addr), "give --http another port")
	boxRefuses(t, rig.Box(t, "run", "--data", box.Dir, "--listen", box.Addr), "another unseenet-box is using the data folder", "stop it first")
}

func TestRunSaysWhenItCannotWrite(t *testing.T) {
	t.Parallel()
	readOnly := t.TempDir()
	if err := syscall.Mount("tmpfs", readOnly, "tmpfs", syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(readOnly, syscall.MNT_DETACH) })
	for dir, want := range map[string]string{
		readOnly: "mount the disk for writing", readOnly + "/new": "mount the disk for writing", scratchFile(t, ""): "a folder, not a file",
	} {
		boxRefuses(t, rig.Box(t, "run", "--data", dir), "cannot use the data folder "+dir, want)
	}
}

func TestRunWithoutFlagsServesLocallyAndStopsAtCtrlC(t *testing.T) {
	t.Parallel()
	cmd := boxWith(t, []string{noNodePassphrase, "PATH=/nowhere"}, "run")
	cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	said := startUntil(t, cmd, "ONNTP listening on 127.0.0.1:1119")
	textHolds(t, said, "The box's page is at http://127.0.0.1:8119/")
	if bits := readerOf(t, "127.0.0.1:1119").Number("UNSEENET-MINPOW", 0); bits != 18 {
		t.Errorf("postage is %d bits", bits)
	}
	if info, err := os.Stat(filepath.Join(cmd.Dir, "node-data")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the data folder: %v, %v", info, err)
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) // as a terminal does, to both processes
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	if conn, err := net.Dial("tcp", "127.0.0.1:1119"); err == nil {
		conn.Close()
		t.Error("the node outlived the box")
	}
}

func TestRunWarnsWhenOtherMachinesCanReachIt(t *testing.T) {
	t.Parallel()
	_, port, _ := net.SplitHostPort(rig.FreeAddr(t))
	box := rig.StartBox(t, rig.Node{Addr: "0.0.0.0:" + port, Config: "[node]\nmin_pwo = 6"})
	textHolds(t, box.Output(), "lets other machines read and post", "did you mean min_pow?")
}

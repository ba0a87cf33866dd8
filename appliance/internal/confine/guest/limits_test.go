//go:build slow

// Package guest_test checks the control groups, which only a machine of its own can: an emulated one, without a network.
package guest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) {
	if os.Getenv(guestVariable) != "" {
		playPart()
	}
	m.Run()
}

func TestTheImagesKernelHoldsEachUserToItsLimitAndTorApart(t *testing.T) {
	dir := t.TempDir()
	build := exec.Command("go", "test", "-c", "-tags", "slow", "-vet=off", "-ldflags=-s -w", "-o", filepath.Join(dir, "guest"))
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	rig.Run(t, build)
	image := exec.Command("go", "run", "./image", "--quick", "--slot-only", "--binary", filepath.Join(dir, "guest"), "--out", dir)
	image.Dir = "../../../.."
	rig.Run(t, image)
	guest := qemu.Start(t, qemu.Machine{
		Kernel: dir + "/unseenet-box.kernel", Initrd: dir + "/unseenet-box.initrd", CommandLine: "console=ttyAMA0 quiet " + guestVariable + "=1",
	})
	guest.AwaitConsole(t, "guest: over")
	for want := range strings.Lines(`init prepares: <nil>
run enters: <nil>
run raises its limit: permission denied
run raises a child's limit: permission denied
run leaves its group: permission denied
run hides from the killer: permission denied
run allows namespaces: permission denied
run takes the page's port: <nil>
a prover takes 128 MiB: signal: killed
tor is its own user, in its own group: true
node dials: <nil>
node opens notice: <nil>
node reaches tor/control: permission denied
node reaches visitors: permission denied
node opens torrc: permission denied
node opens cookie: permission denied
node opens state: permission denied
node has room for a vault: false
desk dials: permission denied
desk opens state: permission denied
desk has room for a vault: true
run ends: <nil>
a child has outlived run: true
and init's sweep: false
run starts again: <nil>
a child starts again: <nil>
run sweeps a child: true
`) {
		if !strings.Contains(guest.Console(), "guest: "+want) {
			t.Errorf("the guest did not say %q", want)
		}
	}
}

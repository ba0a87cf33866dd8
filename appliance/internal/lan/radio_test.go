//go:build slow

package lan

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

var outage = flag.Duration("outage", time.Minute, "how long the access point stays off, by the guest's clock")

// radioModules are two simulated radios, after what they need.
var radioModules = []string{
	"lib/crypto/libarc4", "lib/crypto/gf128mul", "crypto/crypto_null", "crypto/ghash-generic", "crypto/ccm", "crypto/gcm", "crypto/cmac",
	"net/mac80211/mac80211", "drivers/net/wireless/virtual/mac80211_hwsim",
}

// This program is the init of the image's kernel, and lives through the story in guest_test.go.
func TestWiFiUnderTheImagesKernel(t *testing.T) {
	dir, overlay := t.TempDir(), t.TempDir()
	program := filepath.Join(dir, "init")
	compile := exec.Command("go", "test", "-c", "-tags", "slow", "-vet=off", "-ldflags=-s -w", "-o", program, ".")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm64")
	rig.Run(t, compile)
	inRoot := func(name string, args ...string) string {
		cmd := exec.Command(name, args...)
		cmd.Dir = "../../.."
		return rig.Run(t, cmd)
	}
	pack := []string{"run", "./image", "--quick", "--slot-only", "--binary", program, "--out", dir, "--overlay", overlay}
	const kernel = ".cache/image/debian/linux-image-arm64"
	if _, err := os.Stat("../../../" + kernel); err != nil {
		inRoot("go", pack...) // which fetches it
	}
	for _, module := range radioModules {
		unpacked := inRoot("sh", "-c", `xz --decompress --stdout "$0"/usr/lib/modules/*/kernel/"$1".ko.xz`, kernel, module)
		if err := os.WriteFile(filepath.Join(overlay, filepath.Base(module)+".ko"), []byte(unpacked), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	inRoot("go", pack...)

	guest := qemu.Start(t, qemu.Machine{
		Kernel: dir + "/unseenet-box.kernel", Initrd: dir + "/unseenet-box.initrd",
		CommandLine: "console=ttyAMA0 loglevel=1 " + guestVar + "=init outage=" + outage.String(),
		// The guest's clock skips the time in which it has nothing to do.
		Args: []string{"-smp", "1", "-icount", "shift=0,sleep=off"},
	})
	for seen := ""; !guest.Off() && !strings.Contains(seen, "goroutine"); seen = guest.Console() {
		guest.Await(t, "the story goes on", func() bool { return guest.Off() || guest.Console() != seen })
	}
	if !strings.Contains(guest.Console(), "THE END") {
		t.Fatal("the story went wrong")
	}
	t.Log(guest.Console())
}

//go:build slow

package image_test

import (
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/interop/emulated"
)

func TestPi3BootsToThePage(t *testing.T) {
	t.Parallel()
	packed, err := os.Stat(emulated.Built(emulated.ImageName + ".xz"))
	must(t, err)
	if t.Logf("the packed image has %.1f MB", float64(packed.Size())/1e6); packed.Size() >= 100e6 {
		t.Error("that is 100 MB or more")
	}
	// QEMU's Pi resets as soon as its watchdog is opened.
	b := newBox(t, "pi", "[box]\nwatchdog = false\n"+noTimeServers)
	// QEMU stands in for the Pi's own firmware, which would load these two.
	boot := b.Card.Boot(t).Unpack(t)
	b.Machine.Pi, b.Machine.BIOS = true, ""
	b.Machine.Kernel, b.Machine.DeviceTree = filepath.Join(boot, "u-boot.bin"), filepath.Join(boot, "bcm2837-rpi-3-b.dtb")
	b.Serve(t, 10)
	b.AwaitStart(t, func() { b.PowerOn() })
	emulated.Says(t, b.Owner.Page(t, "/"), newBoxSays)

	b.ownSecret(t, "name", b.localName(t))
	code := b.ClaimCode(t)
	b.ownSecret(t, "claim code", code)
	b.Owner.Submit(t, "/claim", "code", code)
	b.setUp(t)
	b.hasOwnSecrets(t)
	b.IsUnharmed(t)
}

//go:build slow

package image_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPi3BootsToThePage(t *testing.T) {
	t.Parallel()
	packed, err := os.Stat(built(imageName + ".xz"))
	must(t, err)
	if t.Logf("the packed image has %.1f MB", float64(packed.Size())/1e6); packed.Size() >= 100e6 {
		t.Error("that is 100 MB or more")
	}
	// QEMU's Pi resets as soon as its watchdog is opened.
	b := newBox(t, "pi", "[box]\nwatchdog = false\n"+noTimeServers)
	// QEMU stands in for the Pi's own firmware, which would load these two.
	boot := b.card.boot(t).Unpack(t)
	b.machine.Pi, b.machine.BIOS = true, ""
	b.machine.Kernel, b.machine.DeviceTree = filepath.Join(boot, "u-boot.bin"), filepath.Join(boot, "bcm2837-rpi-3-b.dtb")
	b.serve(t, 10)
	b.awaitStart(t, func() { b.powerOn() })
	says(t, b.owner.get(t, "/"), newBoxSays)

	b.ownSecret(t, "name", b.localName(t))
	code := b.claimCode(t)
	b.ownSecret(t, "claim code", code)
	b.owner.post(t, "/claim", "code", code)
	b.owner.setUp(t)
	b.hasOwnSecrets(t)
	b.isUnharmed(t)
}

//go:build slow

package image_test

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

const updatesPath = "/settings/updates"

func TestUpdatesWithoutAClock(t *testing.T) {
	t.Parallel()
	const code, wifiPassword = "TEST-CODE-4711", "the password of the wifi"
	b := newBox(t, "updates", fmt.Sprintf("[box]\nclaim_code = %q\n[wifi]\nname = \"home\"\npassword = %q\n", code, wifiPassword)+noTimeServers)
	b.Serve(t, 30)
	var onion string
	var certificate *x509.Certificate

	emulated.Step(t, "the settings file's secrets are used and removed", func(t *testing.T) {
		if !b.bootHolds(t, code) {
			t.Fatal("the search would not find them")
		}
		b.AwaitStart(t, func() { b.PowerOn() })
		if b.bootHolds(t, code) || b.bootHolds(t, wifiPassword) {
			t.Error("they are still on the boot partition")
		}
		b.Owner.Submit(t, "/claim", "code", code)
		b.setUp(t)
		b.hasOwnSecrets(t)
		onion, certificate = b.Onion(t), b.Owner.Certificate
	})
	// runs is for a box that has just started.
	runs := func(t *testing.T, version string) (page string) {
		t.Helper()
		b.Owner.LogIn(t)
		page = b.Owner.Page(t, updatesPath)
		emulated.Says(t, page, "This box runs version "+version+".")
		if now := b.Onion(t); now != onion {
			t.Errorf("the onion address was %s, and is %s", onion, now)
		}
		if !certificate.Equal(b.Owner.Certificate) {
			t.Error("the page has another certificate, of which browsers warn")
		}
		return page
	}

	emulated.Step(t, "a tampered update is refused", b.refusesTampered)
	emulated.Step(t, "a power cut while the slot is written leaves the old one", func(t *testing.T) {
		b.cutWhileInstalling(t)
		b.AwaitStart(t, func() { b.PowerOn() })
		emulated.Says(t, runs(t, firstVersion), "Version "+goodVersion+" was not installed")
	})
	emulated.Step(t, "a release whose Tor is broken fails its trial, and the page says why", func(t *testing.T) {
		b.install(t, brokenVersion)
		b.AwaitStart(t, func() { b.Owner.Farewell(t, updatesPath+"/restart") })
		b.AwaitStart(t, func() { emulated.Says(t, runs(t, brokenVersion), "is on trial") })
		why := rig.Find(t, `(Version `+brokenVersion+` failed its trial[^<]*)`, runs(t, firstVersion))
		t.Log(why)
		emulated.Says(t, why, "Tor")
		b.Owner.Await(t, "/", "failed its trial")
	})
	emulated.Step(t, "a good update from a stick is tried after a power cut, and kept", func(t *testing.T) {
		b.installFromStick(t, goodVersion)
		b.CutPower()
		b.AwaitStart(t, func() { b.PowerOn() })
		runs(t, goodVersion)
		b.Owner.Await(t, updatesPath, "Version "+goodVersion+" was installed, and works.")
		b.AwaitStart(t, func() { b.Owner.Farewell(t, "/settings/reboot") })
		runs(t, goodVersion)
	})
	if starts := b.Starts(); !slices.Equal(starts, []string{"slot=2", "slot=2", "slot=3 trial=1", "slot=2", "slot=3 trial=1", "slot=3"}) {
		t.Errorf("the starts were %q", starts)
	}
	b.IsUnharmed(t)
}

func readBundle(t *testing.T, version string) []byte {
	t.Helper()
	file, err := os.ReadFile(emulated.Bundle(version))
	must(t, err)
	return file
}

func (b *box) install(t *testing.T, version string) {
	t.Helper()
	_, page, err := b.Owner.Upload(updatesPath+"/upload", readBundle(t, version))
	must(t, err)
	if emulated.Says(t, page, "Version "+version+" is ready to be tried."); t.Failed() {
		t.FailNow()
	}
}

func (b *box) installFromStick(t *testing.T, version string) {
	t.Helper()
	stick, second := qemu.TwoFATs(t)
	second.Put(t, "/", emulated.Bundle(version))
	b.Plug(t, stick)
	b.Owner.Await(t, updatesPath, "Version "+version+" is on a stick.")
	b.Owner.Submit(t, updatesPath+"/stick", "version", version)
	b.Owner.Await(t, updatesPath, "Version "+version+" is ready to be tried.")
}

// spareIsWritten looks a little way into the kernel of the slot that a new card leaves empty.
func (b *box) spareIsWritten(t *testing.T) bool {
	t.Helper()
	start, _ := b.Card.Partition(t, emulated.SpareSlot)
	return len(bytes.Trim(b.Card.Read(t, start+6<<20, 512), "\x00")) > 0
}

func (b *box) refusesTampered(t *testing.T) {
	file := readBundle(t, goodVersion)
	file[len(file)/2] ^= 1
	status, page, err := b.Owner.Upload(updatesPath+"/upload", file)
	must(t, err)
	if status != http.StatusUnprocessableEntity || b.spareIsWritten(t) {
		t.Errorf("status %d, or the spare slot was written: %s", status, emulated.Text(page))
	}
	emulated.Says(t, page, "damaged")
}

func (b *box) cutWhileInstalling(t *testing.T) {
	t.Helper()
	b.LimitCard(t, 10<<20) // as a real card, so that the writing takes a while
	file, ended := readBundle(t, goodVersion), make(chan error, 1)
	go func() {
		_, _, err := b.Owner.Upload(updatesPath+"/upload", file)
		ended <- err
	}()
	b.Await(t, "the slot is being written", func() bool { return b.spareIsWritten(t) || len(ended) > 0 })
	b.CutPower()
	if len(ended) > 0 {
		t.Fatalf("the upload ended before the power was cut: %v", <-ended)
	}
}

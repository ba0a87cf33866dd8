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

	"unseenet-box/internal/interop/qemu"
)

const updatesPath = "/settings/updates"

func TestUpdatesWithoutAClock(t *testing.T) {
	t.Parallel()
	const code, wifiPassword = "TEST-CODE-4711", "the password of the wifi"
	b := newBox(t, "updates", fmt.Sprintf("[box]\nclaim_code = %q\n[wifi]\nname = \"home\"\npassword = %q\n", code, wifiPassword)+noTimeServers)
	b.serve(t, 30)
	var onion string
	var certificate *x509.Certificate

	step(t, "the settings file's secrets are used and removed", func(t *testing.T) {
		if !b.card.bootHolds(t, code) {
			t.Fatal("the search would not find them")
		}
		b.awaitStart(t, func() { b.powerOn() })
		if b.card.bootHolds(t, code) || b.card.bootHolds(t, wifiPassword) {
			t.Error("they are still on the boot partition")
		}
		b.owner.post(t, "/claim", "code", code)
		b.owner.setUp(t)
		b.hasOwnSecrets(t)
		onion, certificate = b.onion(t), b.owner.certificate
	})
	// runs is for a box that has just started.
	runs := func(t *testing.T, version string) (page string) {
		t.Helper()
		b.owner.logIn(t)
		page = b.owner.get(t, updatesPath)
		says(t, page, "This box runs version "+version+".")
		if now := b.onion(t); now != onion {
			t.Errorf("the onion address was %s, and is %s", onion, now)
		}
		if !certificate.Equal(b.owner.certificate) {
			t.Error("the page has another certificate, of which browsers warn")
		}
		return page
	}

	step(t, "a tampered update is refused", b.refusesTampered)
	step(t, "a power cut while the slot is written leaves the old one", func(t *testing.T) {
		b.cutWhileInstalling(t)
		b.awaitStart(t, func() { b.powerOn() })
		says(t, runs(t, firstVersion), "Version "+goodVersion+" was not installed")
	})
	step(t, "a release whose Tor is broken fails its trial, and the page says why", func(t *testing.T) {
		b.install(t, brokenVersion)
		b.awaitStart(t, func() { b.owner.post(t, updatesPath+"/restart") })
		b.awaitStart(t, func() { says(t, runs(t, brokenVersion), "is on trial") })
		why := find(t, `(Version `+brokenVersion+` failed its trial[^<]*)`, runs(t, firstVersion))
		t.Log(why)
		says(t, why, "Tor")
		b.owner.await(t, "/", "failed its trial")
	})
	step(t, "a good update from a stick is tried after a power cut, and kept", func(t *testing.T) {
		b.installFromStick(t, goodVersion)
		b.CutPower()
		b.awaitStart(t, func() { b.powerOn() })
		runs(t, goodVersion)
		b.owner.await(t, updatesPath, "Version "+goodVersion+" was installed, and works.")
		b.awaitStart(t, func() { b.owner.post(t, "/settings/reboot") })
		runs(t, goodVersion)
	})
	if starts := b.starts(); !slices.Equal(starts, []string{"slot=2", "slot=2", "slot=3 trial=1", "slot=2", "slot=3 trial=1", "slot=3"}) {
		t.Errorf("the starts were %q", starts)
	}
	b.isUnharmed(t)
}

func readBundle(t *testing.T, version string) []byte {
	t.Helper()
	file, err := os.ReadFile(bundle(version))
	must(t, err)
	return file
}

func (b *box) install(t *testing.T, version string) {
	t.Helper()
	_, page, err := b.owner.upload(updatesPath+"/upload", readBundle(t, version))
	must(t, err)
	if says(t, page, "Version "+version+" is ready to be tried."); t.Failed() {
		t.FailNow()
	}
}

func (b *box) installFromStick(t *testing.T, version string) {
	t.Helper()
	stick := qemu.Stick{Format: "vfat"}.Make(t)
	qemu.FAT(stick).Put(t, "/", bundle(version))
	b.Plug(t, stick)
	b.owner.await(t, updatesPath, "Version "+version+" is on a stick.")
	b.owner.post(t, updatesPath+"/stick", "version", version)
	b.owner.await(t, updatesPath, "Version "+version+" is ready to be tried.")
}

// spareIsWritten looks a little way into the kernel of the slot that a new card leaves empty.
func (b *box) spareIsWritten(t *testing.T) bool {
	t.Helper()
	start, _ := b.card.partition(t, spareSlot)
	return len(bytes.Trim(b.card.read(t, start+6<<20, 512), "\x00")) > 0
}

func (b *box) refusesTampered(t *testing.T) {
	file := readBundle(t, goodVersion)
	file[len(file)/2] ^= 1
	status, page, err := b.owner.upload(updatesPath+"/upload", file)
	must(t, err)
	if status != http.StatusUnprocessableEntity || b.spareIsWritten(t) {
		t.Errorf("status %d, or the spare slot was written: %s", status, text(page))
	}
	says(t, page, "damaged")
}

func (b *box) cutWhileInstalling(t *testing.T) {
	t.Helper()
	b.LimitCard(t, 10<<20) // as a real card, so that the writing takes a while
	file, ended := readBundle(t, goodVersion), make(chan error, 1)
	go func() {
		_, _, err := b.owner.upload(updatesPath+"/upload", file)
		ended <- err
	}()
	b.Await(t, "the slot is being written", func() bool { return b.spareIsWritten(t) || len(ended) > 0 })
	b.CutPower()
	if len(ended) > 0 {
		t.Fatalf("the upload ended before the power was cut: %v", <-ended)
	}
}

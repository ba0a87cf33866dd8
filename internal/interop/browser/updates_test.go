//go:build slow

package browser_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"unseenet-box/appliance"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/updates"
	"unseenet-box/updates/updatestest"
)

func TestAnOwnerLearnsOfAFailedUpdateAndInstallsTheNext(t *testing.T) {
	t.Parallel()
	publisher := updatestest.NewPublisher(t)
	card := updatestest.NewCard(t, "1.0.0", publisher.Lists())
	if _, err := card.Start().Install(t.Context(), bytes.NewReader(publisher.Bundle("1.1.0"))); err != nil {
		t.Fatal(err)
	}
	trial := card.Start()
	synctest.Test(t, func(t *testing.T) {
		trial.Watch(t.Context(), func() updates.Health { return updates.Health{Fault: "Tor is missing"} }, func(string) {})
	})
	var reported func() *updates.Health
	var asked func() []string
	b, p := claimedBox(t, boxOptions{Boot: t.TempDir(), Prepare: func(b *appliance.Box) {
		init := b.PretendFirmware(card.Start())
		reported, asked = init.Health, init.Asked
	}})
	p.See("has a reminder for you", "Version 1.1.0 failed its trial.", "Tor is missing")
	p.Click("See updates")
	p.check("updates-failed")
	p.Click("I have read this")
	p.See("The last update", "2 of the 3 keys")
	p.Upload("Update file", make([]byte, 8<<20))
	p.Click("Upload and check")
	p.See("The update was not installed")
	p.Click("Give the box a newer key list")
	p.check("updates-trust")
	p.Click("Updates")

	stick := t.TempDir()
	p.Must(os.WriteFile(filepath.Join(stick, "box"+updates.Extension), publisher.Bundle("1.2.0"), 0o600))
	b.Board.Plug("", stick)
	p.See("Version 1.2.0 is on a stick.")
	p.Click("Install it now")
	p.See("Version 1.2.0 is ready to be tried.")
	p.check("updates")
	p.withoutScripts().Click("Discard it")
	p.See("The update was discarded.")
	p.Visit("/settings/restart")
	p.check("settings-power")
	p.Click("Shut down")
	p.See("pull the plug")
	rig.Eventually(t, "init has heard that all is well, and is to switch off", patience, func() bool {
		return reported() != nil && *reported() == updates.Health{} && slices.Equal(asked(), []string{"PowerOff"})
	})
}

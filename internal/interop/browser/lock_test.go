//go:build slow

package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestABoxLockedDuringItsSetupHasKeysThatNeverLayOpen(t *testing.T) {
	b := startBox(t, boxOptions{Boot: t.TempDir()})
	const keyLine = `Node key: \S+`
	open := b.says(keyLine)
	p := b.newTab()
	p.Visit("/")
	certificate, err := os.ReadFile(filepath.Join(b.Dir, "page.pem"))
	p.Must(err)
	p.Fill("Code", b.cardCode())
	p.Click("Use the code")
	p.gateChoose("Password", password)
	p.Click("Continue")
	p.Choose("Community")
	p.Click("Continue")
	p.Choose("Locked")
	p.gateChoose("Passphrase", gatePassphrase)
	p.Click("Continue")
	rig.Eventually(t, "the box is up again", patience, func() bool { return strings.Count(b.output.String(), "ONNTP listening") == 2 })
	p.See("Step 4 of 5")
	p.Click("Continue")
	p.See("Community", "Waits for its passphrase")
	locked := b.says(keyLine)

	b.stop()
	b.Passphrase = gatePassphrase
	b = startBox(t, b.boxOptions)
	if again := b.says(keyLine); locked == open || again != locked {
		t.Errorf("open %s, locked %s, after a restart %s", open, locked, again)
	}
	p.logIn().See("Step 5 of 5")
	if kept, err := os.ReadFile(filepath.Join(b.Dir, "page.pem")); err != nil || string(kept) != string(certificate) {
		t.Errorf("the certificate that the browser accepted is gone (%v)", err)
	}
}

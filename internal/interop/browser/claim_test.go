//go:build slow

package browser_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// password is the owner's, on every box that claimedBox gives.
const password = rig.Password

// claimedBox gives a joinedBox, and a browser in which its owner is logged in.
func claimedBox(t *testing.T, o boxOptions) (*box, *tab) {
	t.Helper()
	b := joinedBox(t, o)
	return b, b.newTab().logIn()
}

// joinedBox gives a Home box that has been set up, and whose node is up.
func joinedBox(t *testing.T, o boxOptions) *box {
	t.Helper()
	b := startBox(t, o)
	b.says("ONNTP listening")
	if o.Boot != "" {
		rig.SetUp(t, b.URL, url.Values{"code": {b.cardCode()}})
	} else {
		_, key, _ := strings.Cut(b.claimLink(), "key=")
		rig.SetUp(t, b.URL, url.Values{"key": {key}})
	}
	return b
}

// logIn ends on the home screen.
func (p *tab) logIn() *tab {
	p.t.Helper()
	p.Visit("/login")
	p.Fill("Password", password)
	p.Click("Log in")
	return p
}

// claimLink is the last that the box has printed for this machine.
func (b *box) claimLink() string {
	b.t.Helper()
	return b.says(`http://\S+/claim\?key=\w+`)
}

// cardCode reads the card, as its owner would.
func (b *box) cardCode() string {
	b.t.Helper()
	file, err := os.ReadFile(filepath.Join(b.Boot, "claim-code.txt"))
	if err != nil {
		b.t.Fatal(err)
	}
	words := strings.Fields(string(file))
	return words[len(words)-1]
}

// holdingTab gives a browser that has opened a new box's link, and stands at the first step of the setup.
func (b *box) holdingTab() *tab {
	b.t.Helper()
	p := b.newTab()
	p.Visit(b.claimLink())
	p.Click("Claim this box")
	return p
}

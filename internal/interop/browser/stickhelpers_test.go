//go:build slow

package browser_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/vault"
)

// stickIdentity is an entry of "identities" that is in use, with the key that articletest.Key gives for the name.
func stickIdentity(name string, members ...string) string {
	own := fmt.Sprintf(`"seed":"%x","display":%q,"in_use":true`, articletest.Key(name).Seed(), name)
	return fmt.Sprintf(`%q:{%s}`, name, strings.Join(append([]string{own}, members...), ","))
}

// stick is a folder with a vault that rig.Passphrase opens.
type stick struct {
	t          *testing.T
	Root, Path string
	// Plugged is its latest stay.
	Plugged *hwtest.Stick
}

// newStick takes entries from stickIdentity, joined by commas, and further top-level keys, like `"contacts":{}`.
func newStick(t *testing.T, identities string, members ...string) *stick {
	t.Helper()
	s := &stick{t: t, Root: t.TempDir()}
	s.Path = filepath.Join(s.Root, "Unseenet", "data", "unseenet.vault")
	plaintext := "{" + strings.Join(append([]string{`"identities":{` + identities + `}`}, members...), ",") + "}"
	file, err := vault.Seal(rand.Reader, rig.Passphrase, vault.FastCost(), []byte(plaintext))
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(s.Path), 0o700), os.WriteFile(s.Path, file, 0o600)); err != nil {
		t.Fatal(err)
	}
	return s
}

// look gives what the vault's file holds under those keys.
func (s *stick) look(under ...string) canon.Value {
	s.t.Helper()
	file, readErr := os.ReadFile(s.Path)
	plaintext, openErr := vault.Unseal(file, rig.Passphrase, 1<<20)
	v, err := canon.Parse(plaintext)
	if err = errors.Join(readErr, openErr, err); err != nil {
		s.t.Fatal(err)
	}
	for _, key := range under {
		v = v.Get(key)
	}
	return v
}

func (b *box) plug(s *stick) { s.Plugged = b.Board.Plug("ANNAS-STICK", s.Root) }

// unlockStick plugs the stick in and unlocks it. It leaves the tab at /me/, once the docking has come to rest.
// The box needs articletest.CheapNode in its Config.
func (b *box) unlockStick(p *tab, s *stick) {
	b.t.Helper()
	b.plug(s)
	p.Visit("/sticks")
	p.Fill("The stick's passphrase", rig.Passphrase)
	p.Click("Unlock")
	p.See("afe to remove", "Eject and lock")
}

// ejectStick leaves the tab at /sticks, and takes the stick out.
func (p *tab) ejectStick(s *stick) {
	p.t.Helper()
	p.Visit("/me/")
	p.Click("Eject and lock")
	p.Until("the stick is ejected", s.Plugged.Ejected)
	p.Until("the page says so", func() bool {
		text := p.Text()
		return strings.Contains(text, "Safe to remove") && !strings.Contains(text, "What changed")
	})
	s.Plugged.Pull()
}

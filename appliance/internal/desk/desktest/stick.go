package desktest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/vault"
)

// Passphrase opens every Stick.
const Passphrase = "test passphrase"

// Identity is an entry of "identities" that is in use, with the key that articletest.Key gives for the name.
func Identity(name string, members ...string) string {
	own := fmt.Sprintf(`"seed":"%x","display":%q,"in_use":true`, articletest.Key(name).Seed(), name)
	return fmt.Sprintf(`%q:{%s}`, name, strings.Join(append([]string{own}, members...), ","))
}

// Stick is a folder with a vault.
type Stick struct {
	h          *Home
	Root, Path string
	// Condition is what the board finds amiss when it is next plugged in.
	Condition hw.Condition
	// Plugged is its latest stay, and number the queue's for that.
	Plugged *hwtest.Stick
	number  int
}

// Stick makes one. identities are entries from Identity, joined by commas; members are further top-level keys, like `"contacts":{}`.
func (h *Home) Stick(identities string, members ...string) *Stick {
	h.Helper()
	s := h.StickAt(h.TempDir())
	plaintext := "{" + strings.Join(append([]string{`"identities":{` + identities + `}`}, members...), ",") + "}"
	file, err := vault.Seal(rand.Reader, Passphrase, vault.Cost{Passes: 1, KiB: 8}, []byte(plaintext))
	h.Must(errors.Join(err, os.MkdirAll(filepath.Dir(s.Path), 0o700), os.WriteFile(s.Path, file, 0o600), os.Chtimes(s.Path, h.Now(), h.Now())))
	return s
}

// StickAt is for a folder that is there already, like another home's stick.
func (h *Home) StickAt(root string) *Stick {
	return &Stick{h: h, Root: root, Path: filepath.Join(root, "Unseenet", "data", "unseenet.vault")}
}

// Look gives what the vault's file holds under those keys.
func (s *Stick) Look(under ...string) canon.Value {
	s.h.Helper()
	file, err := os.ReadFile(s.Path)
	s.h.Must(err)
	plaintext, err := vault.Unseal(file, Passphrase, 1<<20)
	s.h.Must(err)
	v, err := canon.Parse(plaintext)
	s.h.Must(err)
	for _, key := range under {
		v = v.Get(key)
	}
	return v
}

// Plug puts it in, and waits until the box has looked at it.
func (s *Stick) Plug() *Stick {
	s.h.Helper()
	newest := func() (number int) {
		for _, v := range s.h.Queue.View("").Sticks {
			number = v.Number
		}
		return number
	}
	before := newest()
	s.Plugged, s.h.in = s.h.Board.PlugAmiss("LABEL", s.Root, s.Condition), append(s.h.in, s)
	s.h.Until("the stick is seen", func() bool { s.number = newest(); return s.number > before })
	s.h.Until("the stick has been looked at", func() bool { return s.View().State != sticks.Looking || !s.h.Queue.On() })
	return s
}

// View is what anybody sees of it. Its Number is 0 once it is out.
func (s *Stick) View() sticks.View {
	for _, v := range s.h.Queue.View("").Sticks {
		if v.Number == s.number {
			return v
		}
	}
	return sticks.View{}
}

// Becomes waits for a state.
func (s *Stick) Becomes(state sticks.State) *Stick {
	s.h.Helper()
	s.h.Until(fmt.Sprint("the stick is in state ", state), func() bool { return s.View().State == state })
	return s
}

// Pull takes it out, and waits until its desk has ended.
func (s *Stick) Pull() {
	s.h.Helper()
	open := s.View().State == sticks.Open
	s.Plugged.Pull()
	s.h.Until("the stick is missed", func() bool { return s.View().Number == 0 && (!open || !s.h.Queue.View("").Busy) })
	s.Plugged, s.h.in = nil, slices.DeleteFunc(s.h.in, func(other *Stick) bool { return other == s })
}

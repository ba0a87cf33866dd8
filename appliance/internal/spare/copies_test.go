package spare_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

func (h *home) keep(s *desktest.Stick, name string) {
	h.Helper()
	b := h.Open(s)
	finish(b, "/me/spare/keep", "name", name).Says("The box keeps copies of your vault")
	b.Eject()
	s.Pull()
}

func restore(b *desktest.Browser, s *desktest.Stick, name, passphrase string, back int) desktest.Page {
	return b.Furnish(s, "/sticks/restore", "name", name, "passphrase", passphrase, "back", fmt.Sprint(back))
}

// restored gives a new stick, docked and taken out.
func (h *home) restored(name string, back int) *desktest.Stick {
	h.Helper()
	s, b := h.photos().Plug(), h.Browser()
	restore(b, s, name, passphrase, back).Says("restored from the box's copy")
	b.Settle().Eject()
	s.Pull()
	return s
}

func (h *home) copies() []string {
	files, err := filepath.Glob(h.dir + "/*")
	h.Must(err)
	return files
}

// note docks the stick with something that is in the vault alone.
func (h *home) note(s *desktest.Stick, text string) {
	file, err := os.ReadFile(s.Path)
	h.Must(err)
	key, err := vault.Derive(file, passphrase, 1<<20)
	h.Must(err)
	file, err = key.Seal(strings.NewReader(fmt.Sprintf("%24s", text)), s.Look().With("note", canon.String(text)).Ordered())
	h.Must(err)
	h.Must(os.WriteFile(s.Path, file, 0o600))
	h.Open(s).Eject()
	s.Pull()
}

func TestNothingIsKeptUnaskedOrAfterDropping(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.ann()
	if h.note(s, "first"); len(h.copies()) != 0 || s.Look("box_copies").Exists() {
		t.Fatalf("unasked, the box has %v", h.copies())
	}
	h.keep(s, "ann")
	b := h.Open(s)
	b.Post("/me/spare/drop").Says("The copies are deleted", "Keep copies on this box")
	b.Eject()
	if h.note(s, "second"); len(h.copies())+len(h.shelf.List()) != 0 {
		t.Fatalf("after dropping, the box has %v", h.copies())
	}
}

func TestACopyIsRestoredOnlyWithItsNameAndPassphrase(t *testing.T) {
	h := newHome(t, desktest.Options{})
	ann, namesake := h.ann(), h.Stick(desktest.Identity("tom"))
	h.keep(namesake, "Ann’s Stick")
	h.rewrite(namesake, "a passphrase of Tom's", namesake.Look())
	b := h.Browser()
	b.Unlock(namesake.Plug(), "a passphrase of Tom's")
	b.Settle().Eject()
	namesake.Pull()
	h.keep(ann, "Ann’s Stick")
	h.openShelf()

	file, err := os.ReadFile(ann.Path)
	h.Must(err)
	for _, private := range []string{string(file[:33]), "Sonia", "Stick", fmt.Sprintf("%x", articletest.Key("ann").Seed())} {
		if strings.Contains(h.files(h.dir), private) {
			t.Errorf("the card shows %q", private)
		}
	}

	s, guesser := h.photos().Plug(), h.Browser()
	h.untouched(s, func() {
		guesser.Get("/sticks/restore").Lacks("Ann")
		wrongPassphrase, wrongName := restore(guesser, s, "Ann’s Stick", "a guess", 0), restore(guesser, s, "Nobody", passphrase, 0)
		if wrongName.Says("No copy on this box opens"); strings.ReplaceAll(wrongPassphrase.HTML, "Ann’s Stick", "Nobody") != wrongName.HTML {
			t.Errorf("the answers differ:\n%s\n%s", wrongPassphrase.HTML, wrongName.HTML)
		}
		for range 3 {
			s.Pull()
			restore(guesser, s.Plug(), "Ann’s Stick", "a guess", 0).Says("No copy")
		}
		if page := restore(guesser, s, "Ann’s Stick", passphrase, 0); page.Status != http.StatusTooManyRequests {
			t.Errorf("the sixth try got %d", page.Status)
		}
	})
	s.Pull()
	h.Wait(time.Minute)
	if got := h.restored(" ann's  STICK", 0); !got.Look().Equal(ann.Look()) {
		t.Errorf("restored %s, of %s", got.Look().Ordered(), ann.Look().Ordered())
	}
}

func TestTheLastThreeDaysAreKeptAndADamagedCopyIsPassedOver(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.ann()
	h.keep(s, "ann")
	for _, day := range []string{"Monday", "Tuesday", "Wednesday"} {
		h.Wait(manifest.Day)
		h.note(s, day+" morning")
		h.note(s, day)
	}
	before := h.files(h.dir)
	h.Open(s).Eject()
	if s.Pull(); len(h.copies()) != 3 || h.files(h.dir) != before {
		t.Fatalf("the box has %v, or copied a vault that had not changed", h.copies())
	}
	for _, c := range []struct {
		back int
		want string
	}{{0, "Wednesday"}, {2, "Monday"}, {1, "Wednesday"}} { // the restored vault is the newest, and has not replaced the day's
		if got := h.restored("ann", c.back).Look("note"); !got.Is(c.want) {
			t.Fatalf("%d back is %s", c.back, got.Ordered())
		}
	}

	for _, file := range h.copies() {
		h.Must(os.Truncate(file, 100))
	}
	h.Open(s).Eject()
	if s.Pull(); len(h.copies()) != 1 || !h.restored("ann", 2).Look("note").Is("Wednesday") {
		t.Errorf("after damage the box has %v", h.copies())
	}
}

func TestAnOldPassphraseOpensNoCopyAfterTheNextDocking(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, b := h.ann(), h.Browser()
	h.keep(s, "ann")
	h.Wait(manifest.Day)
	h.rewrite(s, "a later passphrase", s.Look())
	b.Unlock(s.Plug(), "a later passphrase")
	b.Settle().Eject()
	s.Pull()
	blank := h.photos().Plug()
	restore(b, blank, "ann", passphrase, 2).Says("No copy")
	restore(b, blank, "ann", "a later passphrase", 2).Says("restored from")
}

func TestAPairedDockingRenewsTheCopyAndAFailureKeepsTheOld(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.ann()
	h.keep(s, "ann")
	b := h.Open(s)
	b.Post("/me/pairing", "name", "blue")
	b.Eject()
	s.Pull()
	h.Wait(400 * manifest.Day)
	s.Plug().Becomes(sticks.Done).Pull()
	if list := h.shelf.List(); !list[0].Last.Equal(h.Now()) {
		t.Fatalf("the box has %+v", list)
	}

	before := h.files(h.dir)
	h.records.Close()
	h.Wait(400 * manifest.Day)
	s.Plug().Becomes(sticks.Troubled)
	if h.Open(s).Get("/me/").Says("copy of the vault is out of date"); h.files(h.dir) != before {
		t.Error("the earlier copies were changed")
	}
}

func TestTheShelfIsBoundedAndTheOwnerMakesRoom(t *testing.T) {
	h := newHome(t, desktest.Options{})
	refused := func(name, says string) {
		t.Helper()
		s := h.Stick("")
		b := h.Open(s)
		finish(b, "/me/spare/keep", "name", name).Says(says)
		b.Eject()
		s.Pull()
	}
	for n := range 32 {
		if n == 4 {
			refused("0", "choose another")
		}
		h.keep(h.Stick(""), fmt.Sprint(n/4))
	}
	refused("one more", "no room")
	h.Must(os.WriteFile(h.dir+"/.left-by-a-power-cut", nil, 0o600))
	h.Must(h.shelf.Delete(h.shelf.List()[0].Handle))
	if h.keep(h.Stick(""), "one more"); len(h.copies()) != 32 {
		t.Errorf("the box has %d files", len(h.copies()))
	}
}

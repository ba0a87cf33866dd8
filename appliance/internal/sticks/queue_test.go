package sticks_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
	"unseenet-box/internal/articletest"
)

const idle = 15 * time.Minute

// home counts the desks that are started.
type home struct {
	*desktest.Home
	desks atomic.Int32
}

func newHome(t *testing.T, o desktest.Options) *home {
	t.Parallel()
	h := &home{}
	o.Idle, o.Process = idle, func(next desk.Process) desk.Process {
		return func(ctx context.Context, order []byte, screens, calls *os.File) error {
			h.desks.Add(1)
			return next(ctx, order, screens, calls)
		}
	}
	h.Home = desktest.New(t, o)
	return h
}

func expect[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (h *home) shows(p hw.Pattern) {
	h.Helper()
	h.Until(fmt.Sprint("the light shows ", p), func() bool { return h.Board.Light() == p })
}

// stepped returns once the queue has looked at the clock as it is now.
func (h *home) stepped() {
	h.Helper()
	for range 2 {
		h.Board.Show(hw.Starting)
		h.Until("the queue sets the light", func() bool { return h.Board.Light() != hw.Starting })
	}
}

func (h *home) put(root, name, content string) {
	path := filepath.Join(root, name)
	h.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// contents has every name, time and octet under root.
func (h *home) contents(root string) string {
	var all strings.Builder
	h.Must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			fmt.Fprintln(&all, path, info.ModTime(), string(content))
		}
		return err
	}))
	return all.String()
}

// Seen in other products: a media drive that was left in during a restart was overwritten.
func TestAStickWithoutAVaultIsNeverWritten(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.StickAt(t.TempDir())
	h.put(s.Root, "DCIM/1.jpg", "a photo")
	h.put(s.Root, "Unseenet/data/._unseenet.vault", "a twin")
	before := h.contents(s.Root)
	s.Plug()
	h.Restart()
	s.Becomes(sticks.NoVault)
	h.Wait(time.Hour)
	h.Queue.Press()
	h.stepped()
	b := h.Browser()
	b.Unlock(s, desktest.Passphrase).Says("There is no vault on this stick").Lacks("passphrase-1")
	expect(t, h.contents(s.Root), before)
	expect(t, s.Plugged.Writes()+int(h.desks.Load()), 0)

	// One that is then given a vault is noticed.
	vault, err := os.ReadFile(h.Stick(desktest.Identity("ann")).Path)
	h.Must(err)
	h.put(s.Root, "unseenet.vault", string(vault))
	h.Until("the vault is seen", func() bool { h.Wait(time.Minute); return s.View().State == sticks.Locked })
}

// Seen in other products: the twins that macOS adds were taken for the files, and FAT gives names in any case.
func TestTheVaultAndItsPairingAreFoundInAnyCaseBesideTwins(t *testing.T) {
	h := newHome(t, desktest.Options{})
	made := h.Stick(desktest.Identity("ann"))
	b := h.Open(made)
	h.Must(b.Desk.Pair(t.Context(), "blue", 0))
	made.Pull()
	for _, spell := range []func(string) string{strings.ToUpper, strings.ToLower, func(s string) string { return strings.ReplaceAll(s, "e", "E") }} {
		s := h.StickAt(t.TempDir())
		for _, name := range []string{"unseenet.vault", "unseenet-box.pairing"} {
			content, err := os.ReadFile(filepath.Join(filepath.Dir(made.Path), name))
			h.Must(err)
			h.put(s.Root, spell("Unseenet/data/"+name), string(content))
			h.put(s.Root, spell("Unseenet/data/._"+name), strings.Repeat("\x00", 4096))
		}
		s.Plug().Becomes(sticks.Done).Pull()
	}
}

func TestWhatIsWrongWithAStickIsToldWithoutItsLabel(t *testing.T) {
	h := newHome(t, desktest.Options{})
	vault, err := os.ReadFile(h.Stick(desktest.Identity("ann")).Path)
	h.Must(err)
	for words, files := range map[string][]string{
		"more than one vault": {"unseenet.vault", "data/unseenet.vault"},
		"as it was before in data/unseenet.vault.before-dock; you can rename that to unseenet.vault": {"data/unseenet.vault.before-dock"},
		"not an Unseenet vault": {"data/unseenet.vault.before-dock", "data/unseenet.vault="},
	} {
		s := h.StickAt(filepath.Join(t.TempDir(), "ANNAS"))
		for _, name := range files {
			if name, empty := strings.CutSuffix(name, "="); empty {
				h.put(s.Root, name, "")
			} else {
				h.put(s.Root, name, string(vault))
			}
		}
		h.Browser().Unlock(s.Plug(), desktest.Passphrase).Says(words).Lacks("ANNAS")
		s.Pull()
	}
}

func TestOnlyTheBrowserThatUnlockedSeesAnything(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.Stick(desktest.Identity("annabel"))
	ann, other := h.Open(s), h.Browser()
	fingerprint := articletest.Key("annabel").Public().Fingerprint()
	expect(t, ann.Get("/me/").Says("annabel", fingerprint, "My stick").Header.Get("Cache-Control"), "no-store")
	expect(t, other.Get("/me/").Says("This stick is in use").Lacks("annabel", fingerprint, "LABEL", "My stick").Path, "/sticks")
	expect(t, other.Post("/me/eject").Status, http.StatusForbidden)
	expect(t, other.Unlock(s, desktest.Passphrase).Path, "/sticks")
	expect(t, ann.Post("/me/../desk-end").Path != "/me/" && s.View().State == sticks.Open, true)

	// Nor does an old cookie open the next desk.
	s.Pull()
	expect(t, ann.Get("/me/").Says("Plug in your stick").Lacks("taken out before").Path, "/sticks")
	h.Open(s)
	expect(t, ann.Get("/me/").Path, "/sticks")
}

func TestGuessingIsSlowed(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, b := h.Stick(desktest.Identity("ann")).Plug(), h.Browser()
	expect(t, b.Unlock(s, "").Says("Type the stick's passphrase").Status, http.StatusUnprocessableEntity)
	guesses := 0
	for b.Unlock(s, "a wrong guess").Lacks("a wrong guess").Status == http.StatusUnprocessableEntity {
		if guesses++; guesses > 10 {
			t.Fatal("guessing goes on")
		}
	}
	expect(t, b.Unlock(s, desktest.Passphrase).Status, http.StatusTooManyRequests)
	expect(t, int(h.desks.Load()), guesses)
	h.Wait(time.Hour)
	expect(t, b.Unlock(s, desktest.Passphrase).Path, "/me/")
}

func TestIdlenessLocksAndPollingIsNoActivity(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.Stick(desktest.Identity("ann"))
	b := h.Open(s)
	for range 3 {
		h.Wait(idle - time.Minute)
		h.stepped()
		expect(t, b.Get("/me/").Path, "/me/")
	}
	b.Polling = true
	h.Wait(idle - time.Minute)
	h.stepped()
	expect(t, b.Get("/me/").Path, "/me/")
	h.Wait(2 * time.Minute)
	s.Becomes(sticks.Done)
	expect(t, b.Get("/me/").Says("Safe to remove").Path, "/sticks")
	h.shows(hw.SafeToRemove)
	h.Wait(2 * time.Hour)
	h.shows(hw.Dark)
}

func TestSticksWaitTheirTurnAndNoneBlocksTheOthers(t *testing.T) {
	h := newHome(t, desktest.Options{})
	paired := h.Stick(desktest.Identity("pia"))
	h.Must(h.Open(paired).Desk.Pair(t.Context(), "blue", 0))
	paired.Pull()

	forgotten, leftIn, late := h.Stick(desktest.Identity("fay")).Plug(), h.Stick(desktest.Identity("lea")), h.Stick(desktest.Identity("tom"))
	h.Open(leftIn)
	h.Wait(idle / 2)
	h.stepped()
	expect(t, leftIn.View().State, sticks.Open) // nobody has asked for the forgotten one
	h.Open(h.reopen(leftIn))
	h.Wait(time.Minute)
	expect(t, paired.Plug().View().State, sticks.Waiting)
	h.Browser().Unlock(late.Plug(), desktest.Passphrase).Says("waits its turn").Lacks("<form")
	h.shows(hw.StickBusy)

	h.Wait(idle / 3)
	paired.Becomes(sticks.Done)
	expect(t, leftIn.View().State, sticks.Done)
	h.Open(late).Get("/me/").Says("tom")
	expect(t, forgotten.View().State, sticks.Locked)
}

// reopen ejects by the button.
func (h *home) reopen(s *desktest.Stick) *desktest.Stick {
	h.Helper()
	h.Queue.Press()
	s.Becomes(sticks.Done)
	expect(h, s.Plugged.Ejected(), true)
	return s
}

func TestAStuckDeskIsEnded(t *testing.T) {
	h := newHome(t, desktest.Options{Parts: []desk.Part{func(d *desk.Desk) {
		d.BeforeSync(func(ctx context.Context, _ *desk.Round) error { <-ctx.Done(); return ctx.Err() })
	}}})
	s, b := h.Stick(desktest.Identity("ann")).Plug(), h.Browser()
	b.Unlock(s, desktest.Passphrase)
	h.Wait(time.Hour)
	h.stepped()
	expect(t, b.Get("/me/").Path, "/me/")
	h.Wait(3 * time.Hour)
	s.Becomes(sticks.Troubled)
	h.shows(hw.NeedsAttention)
}

func TestACommunityBoxTakesNoSticksUntilItsOwnerSaysSo(t *testing.T) {
	h := newHome(t, desktest.Options{Community: true})
	s, owner := h.Stick(desktest.Identity("ann")).Plug(), h.Browser()
	owner.Unlock(s, desktest.Passphrase).Says("does not take sticks")
	expect(t, h.desks.Load(), 0)
	owner.Post("/settings/sticks", "take", "yes").Says("The box takes sticks")
	h.Restart()
	b := h.Open(s.Becomes(sticks.Locked))
	owner.Post("/settings/sticks", "take", "no")
	s.Becomes(sticks.Done)
	b.Get("/me/").Says("does not take sticks")
}

package desk_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
)

// rewrite changes the vault's file behind the box's back, and gives what it held.
func rewrite(h *desktest.Home, s *desktest.Stick) (whole []byte) {
	whole, err := os.ReadFile(s.Path)
	h.Must(errors.Join(err, os.WriteFile(s.Path, whole[:len(whole)-9], 0o600)))
	return whole
}

func TestATornVaultKeepsItsPairingAndNamesItsCopy(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	pair(h, s)
	h.Must(os.WriteFile(s.Path+".before-dock", rewrite(h, s), 0o600))
	s.Plug().Becomes(sticks.Failed)
	h.Browser().Get("/sticks").Says("damaged", "unseenet.vault.before-dock").Lacks("has been changed", s.Root)
	s.Pull()
	h.Must(os.Rename(s.Path+".before-dock", s.Path))
	s.Plug().Becomes(sticks.Done)
}

func TestAChangeThatCannotBeWrittenIsNeverCalledSafe(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, "ann")
	b := h.Open(s)
	whole := rewrite(h, s)
	h.Must(b.Desk.Note(subscribe(groupOne)))
	expect(t, b.Desk.Save() == nil, false)
	shows(h, hw.StickBusy)
	b.Get("/me/").Says("could not be written", "Try again").Lacks("Safe to remove")

	h.Must(os.WriteFile(s.Path, whole, 0o600))
	b.Post("/me/sync")
	b.Settle().Get("/me/").Says("Safe to remove")
	expect(t, s.Look("subscribed").Len(), 1)

	rewrite(h, s)
	h.Must(b.Desk.Change(subscribe(groupTwo)))
	b.Eject().Says("changes made on the page were not saved").Lacks("othing is lost", "Safe to remove")
	expect(t, b.Desk.Change(subscribe(groupOne)), desk.ErrClosed)
}

func TestWhatWasNotedForAWorkThatFailsIsSaved(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, true, "ann")
	b := h.Open(s)
	h.Must(b.Desk.Note(subscribe(groupOne)))
	_, err := b.Desk.Queue(desk.Work{Do: func(context.Context) error { return errors.New("refused") }})
	h.Must(err)
	b.Settle()
	expect(t, s.Look("subscribed").Len(), 1)
}

func TestTheLightIsBusyWhileAScreenWrites(t *testing.T) {
	h := home(t, desktest.Options{})
	b := h.Open(stickOf(h, true, "ann"))
	shows(h, hw.SafeToRemove)
	h.Must(b.Desk.Writable(func() error { shows(h, hw.StickBusy); return nil }))
	shows(h, hw.SafeToRemove)
}

func TestAChangeSurvivesARestartOfTheBox(t *testing.T) {
	h := home(t, desktest.Options{})
	s := stickOf(h, false, "ann")
	b := h.Open(s)
	h.Must(b.Desk.Change(subscribe(groupOne)))
	h.Restart()
	expect(t, b.Get("/me/").Path, "/sticks")
	expect(t, s.Look("subscribed").Len(), 1)
	h.Wait(days)
	h.Open(s)
	expect(t, subscribed(h, "ann"), 1)
}

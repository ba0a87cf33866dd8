package sticks_test

import (
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
)

// Seen in other products: a stick that had been yanked was written to without a word.
func TestADirtyStickIsWrittenOnlyAfterItsNotice(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s := h.Stick(desktest.Identity("ann"))
	h.Must(h.Open(s).Desk.Pair(t.Context(), "blue", 0))
	s.Pull()
	for words, condition := range map[string]hw.Condition{"repairs nothing": {Dirty: true}, "first finishes them": {Dirty: true, Unfinished: true}} {
		s.Condition = condition
		s.Plug().Becomes(sticks.Failed)
		h.shows(hw.NeedsAttention)
		h.Wait(30 * time.Minute)
		h.Queue.Press()
		h.stepped()
		b := h.Browser()
		b.Get("/sticks").Says("without being ejected").Says(words).Says("does not write to it unasked")
		expect(t, s.Plugged.Writes(), 0)

		// The journal is played before the vault is read, and only once.
		for range 2 {
			b.Unlock(s, "wrong")
		}
		writes := s.Plugged.Writes()
		b.Unlock(s, "wrong")
		expect(t, s.Plugged.Writes()-writes, lockWrites)
		expect(t, writes-2*lockWrites == 1, condition.Unfinished)
		b.Unlock(s, desktest.Passphrase)
		s.Becomes(sticks.Open).Pull()
	}
}

// lockWrites is for the lock file, which the dock makes before it tries a passphrase.
const lockWrites = 1

// Seen in other products: a stick with NTFS failed, and all seemed well.
func TestAStickThatCannotBeUsedSaysWhy(t *testing.T) {
	h := newHome(t, desktest.Options{})
	for words, condition := range map[string]hw.Condition{
		"It is formatted as NTFS": {Unreadable: "it is formatted as NTFS"},
		"write-protected":         {Protected: true},
		"without being ejected":   {Dirty: true},
	} {
		s := h.StickAt(t.TempDir())
		s.Condition = condition
		s.Plug().Becomes(sticks.NoVault)
		h.Browser().Get("/sticks").Says(words)
		expect(t, s.View().Blank(), condition.Unreadable == "")
		s.Pull()
	}
}

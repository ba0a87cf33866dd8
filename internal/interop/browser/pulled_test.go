//go:build slow

package browser_test

import (
	"testing"

	"unseenet-box/internal/articletest"
)

func TestAScreenThatWasLeftOpenGoesWithItsStick(t *testing.T) {
	b, p := claimedBox(t, boxOptions{Config: articletest.CheapNode})
	s := newStick(t, stickIdentity("Gardener"))
	b.unlockStick(p, s)
	p.visit("/me/mail/new")
	p.see("Gardener")
	s.Plugged.Pull()
	p.see("Plug in your stick")
	p.lacks("Gardener")
}

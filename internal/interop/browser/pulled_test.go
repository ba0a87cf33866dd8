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
	p.Visit("/me/mail/new")
	p.See("Gardener")
	s.Plugged.Pull()
	p.See("Plug in your stick")
	p.Lacks("Gardener")
}

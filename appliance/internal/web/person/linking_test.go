package person_test

import (
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
)

// twoIdentities gives a stick whose first docking is over, so that the next publishes nothing.
func (s scene) twoIdentities() *desktest.Stick {
	stick := s.Stick(desktest.Identity("ann") + "," + desktest.Identity("cy"))
	s.sitting(stick, func(*desktest.Browser) {})
	return stick
}

func TestTheStateDoesNotGoOutBesideAnotherIdentitysPost(t *testing.T) {
	s := start(t, desktest.Options{Quiet: time.Millisecond})
	stick := s.twoIdentities()
	b := s.Open(stick)
	b.Desk.Choose("cy")
	page := s.press(b, b.Get(path(s.group)), "Subscribe")
	s.Until("it is on the stick", func() bool { return stick.Look("subscribed").Len() == 1 })
	page = s.press(b, page, "Write a post").Lacks("could guess")
	finish(b, b.Post("/me/read/write", form(page, "subject", "Hi", "text", "there")...)).Says("It is posted.")
	b.Desk.Choose("ann")
	b.Eject().Says("They go out as “ann”, and doing that now would link it to “cy”")
	s.is(s.network("subscribed"), `{}`)

	stick.Pull()
	s.Wait(24 * time.Hour)
	s.sitting(stick, func(*desktest.Browser) {})
	if !s.network("subscribed", s.group).Exists() {
		t.Error("the next docking did not send it")
	}
}

func TestAChangeMadeAsAnIdentityThatWritesNothingGoesOutOnEjecting(t *testing.T) {
	s := start(t, desktest.Options{})
	s.sitting(s.twoIdentities(), func(b *desktest.Browser) {
		b.Desk.Choose("cy")
		b.Post("/me/you/groups", "address", s.group)
	})
	if !s.network("subscribed", s.group).Exists() {
		t.Error("it did not go out")
	}
}

func TestAPostBesideAnotherIdentitysIsWarnedOfFirst(t *testing.T) {
	s := start(t, desktest.Options{})
	b := s.Open(s.twoIdentities())
	formAs := func(name string) []string {
		b.Desk.Choose(name)
		return form(s.press(b, b.Get(path(s.group)), "Write a post").Lacks("could guess"), "subject", "Hi", "text", name)
	}
	anns, cys := formAs("ann"), formAs("cy")
	finish(b, b.Post("/me/read/write", anns...))
	page := b.Post("/me/read/write", cys...).Says("It was not sent", "“ann” published since this stick was unlocked. If “cy” does too")
	b.Settle()
	first := s.onlyPost(s.group)
	finish(b, b.Post("/me/read/write", form(page, "subject", "Hi", "text", "cy")...)).Says("It is posted.")
	s.press(b, b.Get(thread(first)), "Withdraw").Says("If “ann” does too")
	b.Get("/me/you/local?identity=" + first.Author.Fingerprint()).Says("If “ann” does too")
}

func TestAWithdrawalOrARemovalBesideAnotherIdentitysPostIsWarnedOfFirst(t *testing.T) {
	s := start(t, desktest.Options{})
	own := s.say("ann", s.group, "old words")
	b := s.Open(s.twoIdentities())
	withdrawal := form(s.press(b, b.Get(thread(own)), "Withdraw").Lacks("could guess"))
	b.Desk.Choose("cy")
	finish(b, b.Post("/me/read/write", form(s.press(b, b.Get(path(s.group)), "Write a post"), "subject", "Hi", "text", "there")...)).Says("It is posted.")

	again := b.Post("/me/read/withdraw", withdrawal...).Says("It was not withdrawn", "If “ann” does too")
	removal := b.Post("/me/you/local", "identity", own.Author.Fingerprint(), "where", "removed", "for-good", "on").Says("Nothing was removed", "If “ann” does too")
	if b.Settle(); len(s.posts(s.group)) != 2 || s.served().Serial == 0 {
		t.Fatal("one went out without the warning")
	}
	finish(b, b.Post("/me/read/withdraw", form(again)...)).Says("It is withdrawn.")
	finish(b, b.Post("/me/you/local", form(removal, "for-good", "on")...)).Says("Its state is removed")
}

package mailscreens_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/internal/vault"
)

func TestHeldPostsReachAPairedStickAndOutliveItsPassphrase(t *testing.T) {
	s := newScene(t)
	b := s.Open(s.stick)
	b.Post("/me/pairing", "name", "red")
	s.leave(b)
	for range keeper.MaxFetched + 1 {
		s.write("bo", "held for long")
	}
	if s.pass(100 * day); s.held() != keeper.MaxFetched+1 {
		t.Fatalf("the keeper holds %d", s.held())
	}
	s.stick.Plug().Becomes(sticks.Done).Pull()
	if s.held() != 0 || len(s.files()) != 1 {
		t.Fatalf("%d are still held, and the stick has %q", s.held(), s.files())
	}
	content, err := os.ReadFile(s.files()[0])
	for _, private := range []string{"held for long", fp("ann"), key("bo").String()} {
		if s.Must(err); bytes.Contains(content, []byte(private)) {
			t.Errorf("the file shows %q", private)
		}
	}

	file, err := vault.Seal(rand.Reader, "another", vault.FastCost(), s.stick.Look().Ordered())
	s.Must(errors.Join(err, os.WriteFile(s.stick.Path, file, 0o600)))
	b = s.Browser()
	b.Unlock(s.stick.Plug().Becomes(sticks.Failed), "another")
	b.Settle().Get("/me/mail").Says("65 new", "held for long")
}

func TestNothingIsReleasedThatIsNotOnTheStick(t *testing.T) {
	s := newScene(t)
	b := s.Open(s.stick)
	s.write("bo", "the only copy")
	s.pass(100 * day)
	elsewhere := t.TempDir()
	for words, spoil := range map[string]func() (mend func() error, err error){
		"is not a folder": func() (func() error, error) {
			return func() error { return os.Remove(s.folder()) }, os.Symlink(elsewhere, s.folder())
		},
		"pulled out": func() (func() error, error) {
			return func() error { return os.Rename(s.stick.Path+"~", s.stick.Path) }, os.Rename(s.stick.Path, s.stick.Path+"~")
		},
	} {
		mend, err := spoil()
		s.Must(err)
		if s.refresh(b).Says(words, "the rest wait"); s.held() != 1 || len(s.files()) > 0 {
			t.Fatalf("%s: %d are held, and %q written", words, s.held(), s.files())
		}
		s.Must(mend())
	}
	s.leave(b)
	if s.Open(s.stick).Get("/me/mail").Says("the only copy"); s.held() != 0 {
		t.Error("it was not released")
	}
}

func TestACutBeforeTheReleaseDoublesNothing(t *testing.T) {
	s := newScene(t)
	s.write("bo", "just once")
	s.pass(100 * day)
	keeper.ReleaseCall.Answer(&s.calls, func(context.Context, keeper.Posts) (struct{}, error) {
		return struct{}{}, errors.New("the power is gone")
	})
	b := s.Open(s.stick)
	b.Get("/me/").Says("the power is gone")
	s.stick.Pull()
	s.keeper.Answer(&s.calls)
	if s.Open(s.stick).Get("/me/mail").Says("1 new"); s.held() != 0 {
		t.Error("the next docking did not finish the job")
	}
}

func TestADamagedFileIsLeftAloneAndHidesNoOther(t *testing.T) {
	s := newScene(t)
	s.write("bo", "the first")
	s.leave(s.Open(s.stick))
	damaged := s.files()[0]
	s.Must(os.Truncate(damaged, 50))
	s.write("cy", "the second")
	s.Open(s.stick).Get("/me/mail").Says("1 file in the stick's folder", "the first", "the second")
	if info, err := os.Stat(damaged); err != nil || info.Size() != 50 {
		t.Errorf("it was touched: %v", err)
	}
}

func TestIdentitiesShareNoPosts(t *testing.T) {
	s := newScene(t)
	s.makeInbox("work", "")
	s.makeInbox("bo", `,"sealedbox2":true`)
	s.stick = s.Stick(desktest.Identity("work") + "," + desktest.Identity("ann"))
	s.write("bo", "for Ann alone")
	b := s.Open(s.stick)
	b.Get("/me/mail").Lacks("for Ann alone", "cannot be read")
	b.Desk.Choose("ann")
	p := s.talk(b, "bo")
	b.Desk.Choose("work") // in another tab
	s.submit(b, p, "text", "from Ann")
	b.Get("/me/mail").Lacks("from Ann")
	s.leave(b)
	if sent := s.stick.Look("sent").Spaced(); !strings.Contains(sent, fp("ann")) || s.stick.Look("sent_copies").Len() > 0 {
		t.Errorf("the copy is %s, and the other identity's state has %s", sent, s.stick.Look("sent_copies").Spaced())
	}
}

package spare_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/sticks"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
	"unseenet-box/internal/vectors"
)

func makeNew(b *desktest.Browser, s *desktest.Stick) desktest.Page {
	return b.Furnish(s, "/sticks/new", "name", " Anna  Ærø ", "passphrase", passphrase, "again", passphrase)
}

func TestANewIdentityGetsItsInboxForSixtyDays_0029_4_1(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, b := h.photos(), h.Browser()
	h.untouched(s, func() {
		s.Plug()
		b.Get("/sticks").Says("Make a new identity")
		b.Get("/sticks/new").Says("cannot be reset").Lacks("LABEL")
	})
	makeNew(b, s)
	b.Settle().Get("/me/welcome").Says("Anna Ærø", "Your identity is ready")
	h.Browser().Get("/me/welcome").Says("This stick is in use").Lacks("Anna")

	id, _ := b.Desk.Chosen()
	inbox := h.Served(id.Key, "inbox")
	if inbox.Type != manifest.Inbox || inbox.Expires.Sub(h.Now()) != 60*manifest.Day || !s.Look("groups", inbox.Group, "manifest").Equal(inbox.Fields) {
		t.Errorf("the inbox is %s", inbox.Fields.Ordered())
	}
	b.Eject().Says("synced, saved and locked")
	if !strings.Contains(h.files(s.Root), "/1.jpg a photo\n") {
		t.Error("the photo was changed")
	}
	h.Open(s).Get("/me/").Says("Anna Ærø").Lacks("Getting started")
}

func TestARefusedFormWritesNothing(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, b := h.photos(), h.Browser()
	h.untouched(s.Plug(), func() {
		for _, c := range [][4]string{
			{"Anna", "short", "short", "too short"},
			{"Anna", passphrase, passphrase + " ", "not the same"},
			{"Anna", passphrase + "\t", passphrase + "\t", "invisible character"},
			{" ", passphrase, passphrase, "up to 40 letters"},
			{"Anna <a@b>", passphrase, passphrase, "none of the signs"},
			{strings.Repeat("a", 41), passphrase, passphrase, "up to 40 letters"},
		} {
			b.Furnish(s, "/sticks/new", "name", c[0], "passphrase", c[1], "again", c[2]).Says(c[3], strings.TrimSpace(c[0])).Lacks(passphrase)
		}
		h.Must(h.Queue.Switch(false))
		makeNew(b, s).Says("does not take sticks")
	})
}

func TestANewVaultGoesOnlyToTheStickThatWasMeant(t *testing.T) {
	h := newHome(t, desktest.Options{})
	meant, other, b := h.photos().Plug(), h.photos().Plug(), h.Browser()
	h.untouched(other, func() {
		h.untouched(meant, func() { makeNew(b, meant).Says("take out all but the one") })
		form := number(meant)
		meant.Pull()
		b.Post("/sticks/new", "stick", form, "name", "Anna", "passphrase", passphrase, "again", passphrase).Says("Nothing was written")
	})
}

func TestANewVaultReplacesNothing(t *testing.T) {
	h := newHome(t, desktest.Options{})
	elsewhere := t.TempDir()
	write := func(name string) func(string) error {
		return func(root string) error {
			path := filepath.Join(root, name)
			return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("precious"), 0o600))
		}
	}
	// Each comes after the box has looked.
	for _, c := range []struct {
		put  func(root string) error
		says string
	}{
		{write("Unseenet/data/unseenet.vault"), "never replaces"},
		{write("DATA/UNSEENET.VAULT"), "never replaces"},
		{write("data/unseenet.vault.before-dock"), "never replaces"},
		{write("Unseenet"), "Something else lies"},
		{write("Unseenet/data/unseenet.vault/inside"), "Something else lies"},
		{func(root string) error { return os.Symlink(elsewhere, root+"/Unseenet") }, "Something else lies"},
	} {
		s := h.photos().Plug()
		h.Must(c.put(s.Root))
		h.untouched(s, func() { makeNew(h.Browser(), s).Says(c.says).Lacks(s.Root) })
		s.Pull()
	}
	if left := h.files(elsewhere); left != " \n" {
		t.Errorf("a link led to %q", left)
	}
}

func TestANewVaultLiesWhereAPortableProgramLooksAndClearsAnEarlierTry(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, b := h.photos(), h.Browser()
	s.Path = s.Root + "/data/unseenet.vault"
	h.Must(errors.Join(os.WriteFile(s.Root+"/UNSEENET-PORTABLE", nil, 0o600), os.Mkdir(s.Root+"/data", 0o700),
		os.WriteFile(s.Root+"/data/.unseenet.vault.draft-first", []byte("UNSVAU"), 0o600)))
	makeNew(b, s.Plug())
	if b.Settle(); !s.Look("default_identity").Is("Anna Ærø") || strings.Contains(h.files(s.Root), "draft-first") {
		t.Errorf("the stick has %q", h.files(s.Root))
	}
}

// seedFirst is randomness that begins with a seed.
type seedFirst struct {
	seed  []byte
	given atomic.Bool
}

func (r *seedFirst) Read(p []byte) (int, error) {
	if !r.given.Swap(true) {
		return copy(p, r.seed), nil
	}
	return rand.Read(p)
}

func TestANewKeyIsRipenedByTheKeeperAndThenGetsItsInbox(t *testing.T) {
	sample := vectors.Load[struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Ripening json.RawMessage
	}](t, "../../../../internal/interop/testdata/ripe_key.json")
	h := newHome(t, desktest.Options{Config: "[node]\nmin_pow = 6\n", Random: &seedFirst{seed: sample.Seed}, Parts: []desk.Part{keeperscreens.Part}})
	value, _ := canon.Parse(sample.Ripening)
	chain, err := ripen.ParseChain(value)
	h.Must(err)
	key, proved, stopped := keys.FromSeed([32]byte(sample.Seed)), make(chan error), make(chan bool)
	k, err := keeper.Open(keeper.Options{
		Dir: t.TempDir(), Records: h.records, Random: rand.Reader, Log: slog.New(slog.DiscardHandler),
		Connect: func(ctx context.Context) (*onntp.Client, error) {
			return onntp.Dial(ctx, onntp.Direct, h.Node, time.Minute)
		},
		Registrars: func() []string { return nil }, Clock: func() (time.Time, bool) { return h.Now(), true },
		// The sample's chain stands for the prover's half hour.
		Turn: func(ctx context.Context, of ripening.Chains, key keys.Public, _ ripen.Level) error {
			select {
			case <-proved:
				proved <- of.Adopt(ctx, key, chain)
			case <-ctx.Done():
			}
			return nil
		},
	})
	h.Must(err)
	k.Answer(&h.calls)
	go func() { k.Run(t.Context()); close(stopped) }()
	t.Cleanup(func() { <-stopped })

	s, b := h.photos().Plug(), h.Browser()
	makeNew(b, s)
	b.Settle().Get("/me/welcome").Says("let your key ripen", "/me/keeper/on?identity=1")
	b.Get("/me/").Says("synced and saved", "not ripe yet")
	b.Post("/me/keeper/on", "identity", key.Public().Fingerprint())
	b.Get("/me/welcome").Says("Your key is ripening", "dock it again")
	b.Eject().Says("synced, saved and locked")
	s.Pull()
	if h.Served(key, "inbox").Group != "" {
		t.Fatal("an unripe key got an inbox")
	}

	proved <- nil
	h.Must(<-proved)
	b = h.Open(s)
	b.Get("/me/welcome").Says("Your identity is ready")
	b.Get("/me/").Says("Published: proof of ripening, inbox and state.")
	b.Eject()
	s.Becomes(sticks.Done)

	// The ripening is among what a spare brings back.
	second := h.photos()
	b = h.Open(s)
	h.makeSpare(b, second).Says("written and checked")
	b.Eject()
	h.Open(second).Eject()
	if !second.Look("ripening", key.Public().String(), "segments").Equal(value.Get("segments")) {
		t.Error("the spare lacks the ripening")
	}
}

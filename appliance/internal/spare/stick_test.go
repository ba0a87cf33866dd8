package spare_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/hw"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

const (
	closed = "club@aaaaaaaaaaaaaaaa"
	lived  = `"subscribed":["alt.gardens@aaaaaaaaaaaaaaaa"],"hide_bots":true,"sent":[{"body":"Dear Sonia"}],"groups":{"` + closed + `":{"type":"closed","keys":{"1":"00ff"}}}`
)

// offer plugs a second stick in when the page asks for it.
func offer(b *desktest.Browser, second *desktest.Stick) desktest.Page {
	if second.Plugged != nil {
		second.Pull()
	}
	b.Post("/me/spare/await").Says("Plug in the second stick now")
	second.Plug()
	return b.Get("/me/spare/stick")
}

func (h *home) makeSpare(b *desktest.Browser, second *desktest.Stick, fields ...string) desktest.Page {
	offer(b, second)
	page := finish(b, "/me/spare/stick", append(fields, "stick", number(second))...)
	h.Until("the second stick has been looked at", func() bool { return second.View().State != sticks.Looking })
	return page
}

// ann has a profile and an inbox in the network.
func (h *home) ann() *desktest.Stick {
	key := articletest.Key("ann")
	h.Post(articletest.Manifest(h, key, "inbox", h.Now(), `"type":"inbox"`),
		articletest.Manifest(h, key, "profile", h.Now(), `"type":"channel","view":"data"`))
	return h.Stick(desktest.Identity("ann")+","+desktest.Identity("owl", `"state":"local"`), contact("Sonia"), lived)
}

func TestTheKeysAloneBringEverythingBack_0044_8(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, second := h.ann(), h.photos()
	b := h.Open(s)
	h.makeSpare(b, second).Says("written and checked")
	for _, private := range []string{"Sonia", "gardens", "hide_bots", "manifest", "state_seen"} {
		if held := second.Look().Ordered(); strings.Contains(string(held), private) {
			t.Errorf("the spare has %s: %s", private, held)
		}
	}
	if second.View().State != sticks.Locked || !strings.Contains(h.files(second.Root), "/1.jpg a photo\n") {
		t.Error("the spare is not ready to go, or its photo was changed")
	}
	b.Eject()
	s.Pull()

	h.Wait(100 * manifest.Day)
	h.Open(second).Eject().Says("synced, saved and locked")
	key := articletest.Key("ann")
	for _, path := range [][]string{
		{"contacts"}, {"subscribed"}, {"hide_bots"}, {"identities"}, {"groups", closed},
		{"groups", h.Served(key, "profile").Group}, {"groups", h.Served(key, "inbox").Group}, {"groups", h.Served(key, "state").Group},
	} {
		if got := second.Look(path...); !got.Exists() || !got.Equal(s.Look(path...)) {
			t.Errorf("%s came back as %s, and was %s", path, got.Ordered(), s.Look(path...).Ordered())
		}
	}
}

func TestASpareThatOutlivedTheNetworksPartGetsAnInboxAgain(t *testing.T) {
	h := newHome(t, desktest.Options{})
	second, b := h.photos(), h.Open(h.ann())
	h.makeSpare(b, second)
	b.Eject()
	later := desktest.New(t, desktest.Options{Start: h.Now().Add(800 * manifest.Day)})
	later.Open(later.StickAt(second.Root)).Eject().Says("synced, saved and locked")
	if inbox := later.Served(articletest.Key("ann"), "inbox"); inbox.Expires.Sub(later.Now()) != manifest.MaxLifetime {
		t.Errorf("the inbox expires %v", inbox.Expires)
	}
}

func TestOnlyTheOneStickThatCameAfterAskingIsWritten(t *testing.T) {
	h := newHome(t, desktest.Options{})
	earlier, first, other, b := h.photos().Plug(), h.photos(), h.photos(), h.Open(h.ann())
	refused := func(s *desktest.Stick, form, says string) {
		t.Helper()
		h.untouched(s, func() { finish(b, "/me/spare/stick", "stick", form).Says(says) })
	}
	refused(earlier, number(earlier), "not waiting")
	b.Post("/me/spare/await").Says("Plug in the second stick now")
	refused(earlier, number(earlier), "nothing was written")

	offer(b, first).Says("Write to “<bdi>LABEL</bdi>”?")
	form := number(first)
	other.Plug()
	b.Get("/me/spare/stick").Says("Which stick?")
	refused(first, form, "nothing was written")
	first.Pull()
	refused(other, form, "nothing was written")
}

func TestAnOlderSpareIsBroughtUpToDateAlsoAfterANewPassphrase(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, second := h.ann(), h.photos()
	b := h.Open(s)
	h.makeSpare(b, second)
	offer(b, second).Says("an earlier spare")
	finish(b, "/me/spare/stick", "stick", number(second)).Says("written and checked")
	b.Eject()

	h.rewrite(second, "the old passphrase", second.Look())
	third, err := canon.Parse([]byte("{" + desktest.Identity("third") + "}"))
	h.Must(err)
	h.rewrite(s, passphrase, s.Look().With("identities", s.Look("identities").With("third", third.Get("third"))))
	b = h.Open(s)
	offer(b, second).Says("another passphrase").Lacks("LABEL")
	h.untouched(second, func() { h.makeSpare(b, second, "passphrase", "a guess").Says("does not open the second stick") })
	h.makeSpare(b, second, "passphrase", "the old passphrase").Says("written and checked")
	if !second.Look("identities", "third", "seed").Exists() || strings.Contains(h.files(second.Root), "before-dock") {
		t.Errorf("the spare has %s", second.Look().Ordered())
	}
}

func TestAStickThatOnlySeemsBlankIsNoSpare(t *testing.T) {
	h := newHome(t, desktest.Options{})
	b := h.Open(h.ann())
	for says, condition := range map[string]hw.Condition{
		"as NTFS": {Unreadable: "it is formatted as NTFS"}, "write-protected": {Protected: true}, "cannot tell what it holds": {Dirty: true, Unfinished: true},
	} {
		second := h.photos()
		second.Condition = condition
		h.untouched(second, func() { h.makeSpare(b, second).Says(says) })
	}
}

func TestNoOtherVaultIsReplaced(t *testing.T) {
	h := newHome(t, desktest.Options{})
	s, clone := h.ann(), h.Stick("")
	b := h.Open(s)
	file, err := os.ReadFile(s.Path)
	h.Must(err)
	h.Must(os.WriteFile(clone.Path, file, 0o600))
	like := func(identity, groups string) *desktest.Stick {
		return h.Stick(identity, fmt.Sprintf(`"v":1,"nodes":[],"groups":{%s}`, groups))
	}
	for _, c := range []struct {
		stick *desktest.Stick
		says  string
	}{
		{clone, "holds more than keys"},
		{h.Stick(desktest.Identity("ann"), contact("Tom")), "holds more than keys"},
		{like(desktest.Identity("tom"), ""), "a key that yours lacks"},
		{like(desktest.Identity("ann"), `"`+closed+`":{"keys":{"2":"ff00"}}`), "a key that yours lacks"},
	} {
		h.untouched(c.stick, func() { h.makeSpare(b, c.stick, "passphrase", passphrase).Says(c.says) })
	}
	fit := like(desktest.Identity("ann"), "")
	h.untouched(fit, func() {
		for range 2 {
			h.makeSpare(b, fit, "passphrase", "a guess").Says("does not open")
		}
		h.makeSpare(b, fit, "passphrase", passphrase).Says("too many tries")
	})
}

package keeper_test

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/mail"
	mailscreens "unseenet-box/appliance/internal/web/mail"
	namescreens "unseenet-box/appliance/internal/web/names"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/state"
)

type member struct {
	stick  *desktest.Stick
	keys   []keys.Private
	docked time.Time
}

// join gives each identity an inbox and a profile, and the first a state. The stick has their seeds alone.
func (h *home) join(label string, more []string, names ...string) *member {
	m, entries := &member{}, []string{}
	for _, name := range names {
		key := articletest.Key(name)
		m.keys, entries = append(m.keys, key), append(entries, desktest.Identity(name))
		h.makeInbox(key)
		h.publish(key, "profile", `"type":"channel","profile":{"v":1,"about":"me"}`)
	}
	text, err := canon.Parse(fmt.Appendf(nil, `{"v":1,"contacts":{%q:{"name":"a friend","at":"2027-01-01T00:00:00Z"}}}`, registrar().Public()))
	h.Must(err)
	contacts, err := state.Parse(text)
	h.Must(err)
	sealed, err := contacts.Seal(rand.Reader, m.keys[0])
	h.Must(err)
	h.publish(m.keys[0], "state", fmt.Sprintf(`"type":"state","state":%q`, sealed))
	h.Wait(2 * time.Hour)
	m.stick = h.Stick(strings.Join(entries, ","), more...)
	b := h.Open(m.stick)
	for _, key := range m.keys {
		switchOn(b, key, label).Says("The box keeps that identity")
	}
	h.leave(m, b)
	return m
}

func (h *home) dock(m *member) {
	h.Helper()
	h.hasAll(m)
	h.leave(m, h.Open(m.stick))
}

// postsOn docks, and gives the texts of the private posts that the stick then has. None is left with the keeper.
func (h *home) postsOn(m *member) (texts []string) {
	h.Helper()
	h.hasAll(m)
	b := h.Open(m.stick)
	for _, id := range b.Desk.Identities() {
		view, err := mail.New(b.Desk).View(id)
		h.Must(err)
		for _, c := range view.Conversations {
			for _, l := range c.Letters {
				texts = append(texts, strings.TrimSpace(l.Inner.Body))
			}
		}
		if held, err := keeper.ListCall.Ask(h.Context(), b.Desk, id.Key.Public()); err != nil || len(held) > 0 {
			h.Errorf("%d posts were not released (%v)", len(held), err)
		}
	}
	h.leave(m, b)
	return texts
}

func (h *home) leave(m *member, b *desktest.Browser) {
	h.Helper()
	b.Eject().Says("Safe to remove").Lacks("Problem")
	m.stick.Pull()
	m.docked = h.Now()
}

func (h *home) served(key keys.Private, name string) (m *manifest.Manifest) {
	h.Helper()
	h.ask(func(c *onntp.Client) error {
		group := manifest.GroupID(name, key.Public())
		found, err := c.Manifests([]string{group})
		if m, _ = keybound.Verified(found[group], group); err == nil && m == nil {
			return fmt.Errorf("by %v %s@ has lapsed", h.Now(), name)
		}
		return err
	})
	return m
}

// hasAll is called before each docking, which would bring back what has lapsed.
func (h *home) hasAll(m *member) {
	h.Helper()
	for _, key := range m.keys {
		if h.served(key, "inbox"); !h.served(key, "profile").Fields.Get("profile").Get("about").Is("me") {
			h.Fatal("a profile has changed")
		}
	}
	sealed, _ := h.served(m.keys[0], "state").Fields.Get("state").Str()
	s, err := state.Open(sealed, m.keys[0])
	if h.Must(err); !s.Value().Get("contacts").Get(registrar().Public().String()).Get("name").Is("a friend") {
		h.Fatal("a state has lost its contact")
	}
}

// Bo docks every twelve months. Anna has a name, and docks only when she is reminded of it, which she
// notices after up to three weeks. The registrar renews it when she has left, so her stick never learns of that.
func TestAHouseholdThatDocksOnceAYearLosesNothingInTenYears(t *testing.T) {
	h, rng := newHome(t, mailscreens.Part, namescreens.Part), mathrand.New(mathrand.NewPCG(8, 4))
	h.openRegistrar()
	serial, expires := 1, h.Now().Add(365*day)
	anna := h.join("Anna", []string{naming(h.certify("annabel", articletest.Key("anna"), serial))}, "anna", "anna at work")
	bo := h.join("Bo", nil, "bo")
	var sent []string
	write := func() {
		sent = append(sent, fmt.Sprint("post ", len(sent)))
		h.write(slices.Concat(anna.keys, bo.keys)[rng.IntN(3)], sent[len(sent)-1])
	}
	var notices time.Time
	restarts, absences := 0, 0
	for end := h.Now().AddDate(10, 0, 0); h.Now().Before(end); h.pass(5 * day) {
		switch roll := rng.IntN(100); {
		case roll < 20:
			write()
		case roll < 23:
			h.switchOff(time.Minute)
			restarts++
		case roll < 25 && expires.Sub(h.Now()) > 60*day: // with a post on its way, for most of the inbox's retention
			write()
			h.switchOff(24 * day)
			absences++
		}
		reminders := h.keeper.Reminders()
		reminded := len(reminders) == 1 && reminders[0].Label == "Anna" && reminders[0].Subject == keeper.AboutName && !reminders[0].Late
		if inWindow := expires.Sub(h.Now()) <= 30*day; reminded != inWindow || !reminded && len(reminders) > 0 {
			t.Fatalf("on %v, with the name good until %v: %v", h.Now(), expires, reminders)
		}
		if reminded && notices.IsZero() {
			notices = h.Now().Add(time.Duration(rng.IntN(20)) * day)
		}
		if reminded && !h.Now().Before(notices) {
			h.dock(anna)
			h.Wait(time.Hour)
			serial, expires, notices = serial+1, h.Now().Add(365*day), time.Time{}
			h.grant("annabel", anna.keys[0], serial)
		}
		if h.Now().Sub(bo.docked) >= 365*day {
			h.dock(bo)
		}
	}
	read := slices.Concat(h.postsOn(anna), h.postsOn(bo))
	if !slices.Equal(slices.Sorted(slices.Values(sent)), slices.Sorted(slices.Values(read))) {
		t.Errorf("%d posts were sent, and %d read", len(sent), len(read))
	}
	t.Logf("%d posts, %d renewals of the name, %d restarts, %d times off", len(sent), serial-1, restarts, absences)
	if serial < 11 || restarts < 10 || absences < 5 || h.log.Len() > 0 {
		t.Errorf("too little has happened, or the keeper complained: %s", &h.log)
	}
}

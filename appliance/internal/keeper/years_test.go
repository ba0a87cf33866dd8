package keeper

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/state"
)

// member is one of a household, with all that they were sent and have read.
type member struct {
	label      string
	stick      stick
	keys       []keys.Private
	docked     time.Time
	sent, read []string
}

// visit docks, and takes the held posts along.
func (w *world) visit(m *member) {
	w.Helper()
	w.dock(m.stick, m.label)
	for _, key := range m.keys {
		texts, ids := w.held(key)
		m.read = append(m.read, texts...)
		w.must(w.release(w.Context(), key.Public(), ids))
	}
	m.docked = w.now()
}

func (w *world) join(label string, identities ...string) *member {
	m := &member{label: label}
	var entries []string
	for _, name := range identities {
		key := articletest.Key(name)
		m.keys, entries = append(m.keys, key), append(entries, entryFor(name, key))
		w.publish(key, "inbox", "")
		w.publish(key, "profile", "")
	}
	contacts := must(state.Parse(must(canon.Parse(fmt.Appendf(nil, `{"v":1,"contacts":{%q:{"name":"a friend","at":"2027-01-01T00:00:00Z"}}}`, registrar().Public())))))
	w.publish(m.keys[0], "state", fmt.Sprintf(`"type":"state","state":%q`, must(contacts.Seal(rand.Reader, m.keys[0]))))
	m.stick = w.newStick(entries...)
	return m
}

// hasAll checks that nothing of a member's has lapsed.
func (w *world) hasAll(m *member) {
	w.Helper()
	for _, key := range m.keys {
		w.served(key, "inbox")
		if !w.served(key, "profile").Fields.Get("profile").Get("about").Is("me") {
			w.Fatal("a profile has changed")
		}
	}
	field, _ := w.served(m.keys[0], "state").Fields.Get("state").Str()
	if !must(state.Open(field, m.keys[0])).Value().Get("contacts").Get(registrar().Public().String()).Get("name").Is("a friend") {
		w.Fatal("a state has lost its contact")
	}
}

// Bo docks every twelve months. Anna has a name, and docks only when she is reminded of it, which
// she notices after up to three weeks. Her stick never learns what the registrar answers.
func TestAHouseholdThatDocksOnceAYearLosesNothingInTenYears(t *testing.T) {
	simulate(t, func(w *world) {
		rng := mathrand.New(mathrand.NewPCG(8, 4))
		w.publish(registrar(), "unseenet.names", "")
		anna, bo := w.join("anna", "anna", "anna at work"), w.join("bo", "bo")
		certificate, expires, serial := w.certify(registrar(), "annabel", anna.keys[0], 1), w.now().Add(nameLifetime), 1
		w.save(anna.stick, w.content(anna.stick).With("naming", naming([]string{certificate}, nil, "")))
		w.skip(2 * time.Hour)
		w.visit(anna)
		w.visit(bo)
		write := func() {
			m := []*member{anna, bo}[rng.IntN(2)]
			m.sent = append(m.sent, fmt.Sprint("post ", len(m.sent)))
			w.write(m.keys[rng.IntN(len(m.keys))], m.sent[len(m.sent)-1])
		}
		var notices time.Time
		restarts, offs := 0, 0
		for end := w.now().AddDate(10, 0, 0); w.now().Before(end); w.live(4 * day) {
			switch roll := rng.IntN(100); {
			case roll < 20:
				write()
			case roll < 23:
				w.box.stop()
				w.box.start()
				w.restart()
				restarts++
			case roll < 25 && expires.Sub(w.now()) > 60*day: // off for most of the inbox's retention
				write()
				w.box.stop()
				w.skip(25 * day)
				w.box.start()
				w.restart()
				w.hasAll(anna)
				w.hasAll(bo)
				offs++
			}
			reminders := w.Reminders()
			reminded := len(reminders) == 1 && reminders[0].Label == "anna" && reminders[0].Subject == AboutName && !reminders[0].Late
			if inWindow := expires.Sub(w.now()) <= nameWindow; reminded != inWindow || !reminded && len(reminders) > 0 {
				w.Fatalf("on %v, with the name good until %v: %v", w.now(), expires, reminders)
			}
			if reminded && notices.IsZero() {
				notices = w.now().Add(time.Duration(rng.IntN(20)) * day)
			}
			if reminded && !w.now().Before(notices) {
				w.hasAll(anna)
				pending := fmt.Sprintf(`,"pending":[["annabel","renew",%q]]`, w.now().Format(time.RFC3339))
				w.save(anna.stick, w.content(anna.stick).With("naming", naming([]string{certificate}, nil, pending)))
				w.visit(anna)
				w.skip(time.Hour)
				serial, expires, notices = serial+1, w.now().Add(nameLifetime), time.Time{}
				w.certify(registrar(), "annabel", anna.keys[0], serial)
				if alarms := appointments(w, w.Calendar(anna.keys[0].Public()))[0].alarms; alarms[0].Before(expires.Add(-nameWindow)) || alarms[1].After(expires) {
					w.Fatalf("the name is good until %v, and the alarms are at %v", expires, alarms)
				}
			}
			if w.now().Sub(bo.docked) >= 365*day {
				w.hasAll(bo)
				w.visit(bo)
			}
		}
		for _, m := range []*member{anna, bo} {
			w.hasAll(m)
			w.visit(m)
			if slices.Sort(m.sent); !slices.Equal(m.sent, slices.Sorted(slices.Values(m.read))) {
				w.Errorf("%s was sent %d posts, and got %d", m.label, len(m.sent), len(m.read))
			}
		}
		w.Logf("%d posts, %d renewals of the name, %d restarts, %d times off", len(anna.sent)+len(bo.sent), serial-1, restarts, offs)
		if serial < 11 || restarts < 10 || offs < 5 || w.log.Len() > 0 {
			w.Errorf("too little has happened, or the keeper complained: %s", &w.log)
		}
	})
}

package keeper

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-ical"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/names"
	"unseenet-box/internal/vault"
)

func registrar() keys.Private { return articletest.Key("registrar") }
func namesGroup() string      { return manifest.GroupID("unseenet.names", registrar().Public()) }

// certify publishes a certificate of today.
func (w *world) certify(by keys.Private, name string, holder keys.Private, serial int) {
	w.Helper()
	w.post(articletest.Post(w, by, namesGroup(), w.now(), articletest.Certificate(w, by, name, holder.Public(), serial, w.now(), ""), "Subject: name "+name))
}

func (w *world) tell(key keys.Private, names ...Name) {
	w.Helper()
	w.must(w.docked(w.Context(), Visit{Key: key.Public(), InUse: true, Names: names}))
}

// keepNamed keeps a key whose name expires on 10 January 2028.
func (w *world) keepNamed() (keys.Private, Name) {
	w.publish(registrar(), "unseenet.names", `"type":"open"`)
	anna, name := w.keep("anna"), Name{Name: "annabel", Serial: 1, Expires: w.now().Add(365 * day)}
	w.tell(anna, name)
	return anna, name
}

func TestGroupsAreRemindedOfAsTheNodeServesThem(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo := w.keep("anna"), w.keep("bo")
		w.publish(anna, "profile", "") // by a device that the box has never met
		w.live(12 * day)
		w.skip(627 * day)
		w.reminds("")
		w.skip(2 * day)
		w.reminds("anna groups by 2029-01-01, bo groups by 2029-01-01")
		w.publish(anna, "inbox", `"serial":2`)
		w.publish(bo, "inbox", `"serial":2`)
		w.live(time.Hour)
		w.reminds("anna groups by 2029-01-01")
		w.skip(85 * day)
		w.reminds("anna groups")
		w.skip(10 * day)
		w.doubted.Store(true)
		if w.reminds(""); w.Calendar() != nil {
			w.Error("a calendar was made by a clock in doubt")
		}
		w.doubted.Store(false)
		w.reminds("anna groups late")
		w.live(nagFor)
		w.reminds("")
	})
}

func TestAGroupThatIsGoneForGoodHidesNoOtherAndKeepsNoLightOn(t *testing.T) {
	simulate(t, func(w *world) {
		anna, bo := w.keep("anna"), w.keep("bo")
		for _, key := range []keys.Private{anna, bo} {
			w.publish(key, "profile", fmt.Sprintf(`"expires":%q`, manifest.FormatExpires(w.now().Add(20*day))))
		}
		w.live(24 * day)
		w.reminds("anna groups late, bo groups late")
		w.tell(anna) // by a stick that never knew of the profile
		w.reminds("bo groups late")
		w.skip(620 * day)
		w.reminds("anna groups by 2029-01-01, bo groups by 2029-01-01")
	})
}

func TestRFC0029Section4_1ANewIdentityIsRemindedWhenADockingWouldRenewIt(t *testing.T) {
	simulate(t, func(w *world) {
		anna := articletest.Key("anna")
		w.publish(anna, "inbox", fmt.Sprintf(`"expires":%q`, manifest.FormatExpires(w.now().Add(firstLifetime))))
		s := w.newStick(strings.Replace(entryFor("anna", anna), `"in_use":true`, `"state":"local"`, 1))
		w.dock(s, "anna")
		w.live(29 * day)
		w.reminds("")
		w.live(2 * day)
		w.reminds("anna groups by 2027-03-01")
		w.dock(s, "anna")
		w.reminds("")
	})
}

func TestAStateThatIsKeptLocalMayLapse(t *testing.T) {
	simulate(t, func(w *world) {
		anna := w.keep("anna")
		visit := Visit{Key: anna.Public(), InUse: true, Local: true, Groups: map[string]time.Time{"state": w.now().Add(20 * day)}}
		w.must(w.docked(w.Context(), visit))
		w.reminds("")
		visit.Local = false
		w.must(w.docked(w.Context(), visit))
		w.reminds("anna groups by 2027-01-15")
	})
}

func TestRFC0019Section6_3ANameIsRemindedOfInItsWindowAndItsGrace(t *testing.T) {
	simulate(t, func(w *world) {
		anna, name := w.keepNamed()
		w.skip(334 * day)
		w.reminds("")
		w.skip(2 * day)
		w.tell(anna, name) // a docking that renews nothing silences nothing
		w.reminds("anna name by 2028-01-01")
		w.skip(58 * day)
		w.reminds("anna name late")
		w.skip(2 * day)
		w.reminds("")
	})
}

func TestARenewalIsLearntFromTheRegistrarAlone(t *testing.T) {
	simulate(t, func(w *world) {
		anna, name := w.keepNamed()
		w.skip(340 * day)
		name.Asked = w.now()
		w.tell(anna, name)
		w.certify(registrar(), "other", anna, 2)
		w.live(2 * day)
		w.reminds("")
		w.live(2 * day)
		w.reminds("anna name by 2028-01-01") // no answer has come
		w.certify(articletest.Key("stranger"), "annabel", anna, 9)
		w.live(time.Hour)
		w.reminds("anna name by 2028-01-01")

		w.certify(registrar(), "annabel", anna, 2)
		w.live(time.Hour)
		w.restart()
		w.tell(anna, name) // the stick does not know yet
		w.tell(anna)       // or has forgotten
		w.reminds("")
		w.publish(anna, "inbox", `"serial":2`)
		w.live(time.Hour)
		w.skip(340 * day)
		w.reminds("anna name by 2028-12-15")

		w.certify(registrar(), "annabel", articletest.Key("rival"), 2)
		w.live(time.Hour)
		w.reminds("anna name by 2028-12-15")
		w.certify(registrar(), "annabel", articletest.Key("heir"), 3)
		w.live(time.Hour)
		w.reminds("")
	})
}

func TestAnAnswerThatTheBoxMissedCostsNoReminder(t *testing.T) {
	simulate(t, func(w *world) {
		anna, name := w.keepNamed()
		w.skip(340 * day)
		w.publish(anna, "inbox", `"serial":2`)
		name.Asked = w.now()
		w.tell(anna, name)
		w.skip(334 * day)
		w.reminds("")
		w.skip(2 * day)
		w.reminds("anna name by 2028-12-01")
	})
}

func TestARefusedRenewalIsNotTakenForGranted(t *testing.T) {
	simulate(t, func(w *world) {
		anna, name := w.keepNamed()
		w.skip(340 * day)
		w.publish(anna, "inbox", `"serial":2`)
		name.Asked = w.now()
		w.tell(anna, name)
		name.Refused = name.Asked.Add(time.Hour)
		w.tell(anna, name)
		w.reminds("anna name by 2028-01-01")
		w.skip(336 * day)
		w.reminds("")
	})
}

func TestNamesInAVault(t *testing.T) {
	anna, issued := articletest.Key("anna").Public(), time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	certificate := func(name string) string { return articletest.Certificate(t, registrar(), name, anna, 1, issued, "") }
	v := must(vault.Parse([]byte(`{"identities":{},` + articletest.Naming(registrar().Public(), certificate("asked"), certificate("released")) + "}")))
	v.SetNaming(v.Naming().WithRenewal("asked", issued.Add(350*day)).WithRevocation(names.Revocation{Name: "released", Serial: 1}))
	want := []Name{{Name: "asked", Serial: 1, Expires: issued.Add(365 * day), Asked: issued.Add(350 * day)}, {Name: "released", Serial: 1}}
	if got := namesIn(v, anna); !slices.Equal(got, want) || !slices.Equal(mergeNames(got, want), want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

type appointment struct {
	uid      string
	sequence int
	alarms   []time.Time
}

// appointments reads a calendar with a parser of others', whose writer checks what RFC 5545 requires.
func appointments(t testing.TB, file []byte) (list []appointment) {
	t.Helper()
	calendar, err := ical.NewDecoder(bytes.NewReader(file)).Decode()
	if err == nil {
		err = ical.NewEncoder(io.Discard).Encode(calendar)
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, file)
	}
	for line := range bytes.Lines(file) {
		if len(line) > 75+2 || !bytes.HasSuffix(line, []byte("\r\n")) {
			t.Errorf("RFC 5545 section 3.1: %q", line)
		}
	}
	for _, event := range calendar.Events() {
		a := appointment{uid: must(event.Props.Text(ical.PropUID)), sequence: must(event.Props.Get(ical.PropSequence).Int())}
		for _, alarm := range event.Children {
			a.alarms = append(a.alarms, must(event.DateTimeStart(time.UTC)).Add(must(alarm.Props.Get(ical.PropTrigger).Duration())))
		}
		list = append(list, a)
	}
	return list
}

func TestEveryAlarmForANameRingsInItsWindowInEveryTimeZone(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for expires := now.AddDate(0, 6, 0); expires.Year() < 2029; expires = expires.Add(7 * time.Hour) {
		k := &Keeper{o: Options{Clock: func() (time.Time, bool) { return now, true }}, kept: []*identity{{entry: entry{Names: []Name{{Expires: expires}}}}}}
		alarms := appointments(t, k.Calendar())[0].alarms
		if len(alarms) != 2 || alarms[0].Add(-14*time.Hour).Before(expires.Add(-nameWindow)) || alarms[1].Add(12*time.Hour).After(expires.Add(-day)) {
			t.Fatalf("it expires at %v, and the alarms are at %v", expires, alarms)
		}
	}
}

func TestACalendarLinksNothingAndIsUpdatedInPlace(t *testing.T) {
	simulate(t, func(w *world) {
		anna, name := w.keepNamed()
		w.skip(2 * day)
		twin := w.keep("twin")
		w.skip(100 * day)
		w.keep("bo")
		file := w.Calendar(anna.Public(), twin.Public())
		before := appointments(w, file)
		if len(before) != 2 || len(appointments(w, w.Calendar())) != 3 || w.Calendar(keys.Public{}) != nil {
			w.Fatalf("one event for the name and one for the groups of both were wanted:\n%s", file)
		}
		for _, word := range []string{"anna", "twin", "unseenet", anna.Public().Fingerprint()[:6], "20280110", "20290109", w.now().Format("20060102"), w.Household()[0].Handle} {
			if strings.Contains(strings.ToLower(string(file)), word) {
				w.Errorf("it has %q", word)
			}
		}
		w.skip(240 * day)
		w.restart()
		name.Asked = w.now()
		w.tell(anna, name)
		after := appointments(w, w.Calendar(anna.Public()))
		if len(after) != 2 || after[1].uid != before[0].uid || after[1].sequence <= before[0].sequence || after[0].uid != before[1].uid || after[0].uid == after[1].uid {
			w.Errorf("%v became %v", before, after)
		}
	})
}

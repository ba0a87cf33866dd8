package gatewaying

import (
	"errors"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
)

func TestALeaseHoldsOnlyNearTheTimeThatWasBelieved(t *testing.T) {
	l, err := newLease()
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	if l.check(now) == nil {
		t.Error("it holds before it is granted")
	}
	l.grant(now)
	for off, holds := range map[time.Duration]bool{0: true, time.Minute: true, 3 * time.Minute: false, -time.Hour: false, 99999 * time.Hour: false} {
		if err := l.check(now.Add(off)); (err == nil) != holds {
			t.Errorf("%v later: %v", off, err)
		}
	}
	if l.grant(time.Time{}); l.check(now) == nil {
		t.Error("it holds after it was withdrawn")
	}
}

func TestAGroupIsTheSameHoweverItIsTyped(t *testing.T) {
	want := Group{Relay: "wss://relay.example.org", ID: "Garden"}
	for _, typed := range []Group{
		want, {Relay: " relay.example.org\u00a0", ID: "Garden\n"}, {Relay: "relay.example.org'Garden"},
		{Relay: "wss://relay.example.org'Garden", ID: "Garden"}, {ID: "relay.example.org'Garden"},
	} {
		var s Settings
		if err := s.add(typed); err != nil || s.Groups[0] != want || !s.Unpublished() {
			t.Errorf("%+v gives %+v, %v", typed, s.Groups, err)
		}
	}
}

func TestAGroupThatCannotBeCarriedNamesItsField(t *testing.T) {
	const relay = "wss://relay.example.org"
	for field, groups := range map[string][]Group{
		"relay": {{ID: "a"}, {Relay: "https://relay.example.org", ID: "a"}, {Relay: "wss://me:secret@relay.example.org", ID: "a"}},
		"id":    {{Relay: relay}, {Relay: relay + "/", ID: "garden", Name: "again"}, {Relay: relay, ID: strings.Repeat("a", 300)}},
		"name":  {{Relay: relay, ID: "b", Name: "Two Words"}, {Relay: "wss://other.example.org", ID: "garden"}},
		"join":  {{Relay: relay, ID: "b", Join: "nostr.b"}},
	} {
		for _, g := range groups {
			s := Settings{Groups: []Group{{Relay: relay, ID: "garden"}}}
			if faults, _ := errors.AsType[Faults](s.add(g)); faults[field] == "" || len(s.Groups) != 1 {
				t.Errorf("%+v: %v", g, map[string]string(faults))
			}
		}
	}
	if err := new(Settings).add(Group{Relay: relay, ID: "a", Both: true}); err == nil {
		t.Error("it exports with nowhere to complain")
	}
}

func TestTheSettingsMakeAConfigThatAGatewayTakes(t *testing.T) {
	key := articletest.Key("ann").Public()
	details, err := Details{Name: "Club", Operator: " " + key.String() + "\n", Abuse: "a@example.org", Policy: "One.\r\nTwo.", PerHour: 3}.tidied(true)
	if err != nil || details.Contact != "inbox@"+key.Fingerprint() || details.Policy != "One.\nTwo." {
		t.Fatalf("%+v, %v", details, err)
	}
	const relay = "wss://relay.example.org"
	s := Settings{Details: details, Groups: []Group{{Relay: relay, ID: "a"}, {Relay: relay, ID: "b", Both: true}, {Relay: relay, ID: "c", Join: "nostr.c@" + key.Fingerprint()}}}
	// The gateway's own groups wait for the group key, and must not hold up the one that it joins.
	if c := s.config("/x", "127.0.0.1:1119"); c.Check() != nil || len(c.Nostr.Relays) != 1 || len(c.Nostr.Relays[0].Groups) != 1 {
		t.Errorf("%+v, %v", c.Nostr, c.Check())
	}
	s.Owner = key.String()
	if c := s.config("/x", "127.0.0.1:1119"); c.Check() != nil || len(c.Nostr.Relays) != 2 || !c.Exports() || c.Directory != "" || len(c.Nostr.ProfileRelays) > 0 {
		t.Errorf("%+v, %v", c, c.Check())
	}
}

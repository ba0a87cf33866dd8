package gatewaying

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway"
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
	want := Group{Network: "nostr", Relay: "wss://relay.example.org", ID: "Garden"}
	for _, typed := range []Group{
		want, {Relay: " relay.example.org\u00a0", ID: "Garden\n"}, {Relay: "relay.example.org'Garden"},
		{Relay: "wss://relay.example.org'Garden", ID: "Garden"}, {ID: "relay.example.org'Garden"},
	} {
		var s Settings
		typed.Network = "nostr"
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
			g.Network = "nostr"
			s := Settings{Groups: []Group{{Network: "nostr", Relay: relay, ID: "garden"}}}
			if faults, _ := errors.AsType[Faults](s.add(g)); faults[field] == "" || len(s.Groups) != 1 {
				t.Errorf("%+v: %v", g, map[string]string(faults))
			}
		}
	}
	if err := new(Settings).checkExport(Group{Network: "nostr", Relay: relay, ID: "a", Both: true}); err == nil {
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
	for i := range s.Groups {
		s.Groups[i].Network = "nostr"
	}
	// The gateway's own groups wait for the group key, and must not hold up the one that it joins.
	if c := s.config("/x", "127.0.0.1:1119"); c.Check() != nil || len(c.Groups) != 1 {
		t.Errorf("%+v, %v", c.Groups, c.Check())
	}
	s.Owner = key.String()
	exportsToNostr := func(g gateway.Group) bool { return g.Network == "nostr" && g.Direction == "both" }
	if c := s.config("/x", "127.0.0.1:1119"); c.Check() != nil || len(c.Groups) != 3 || !slices.ContainsFunc(c.Groups, exportsToNostr) || c.Directory != "" || len(c.Nostr.ProfileRelays) > 0 {
		t.Errorf("%+v, %v", c, c.Check())
	}
}

func TestRoomsNewsgroupsAndPortalsAreTakenAsPeoplePasteThem(t *testing.T) {
	key := articletest.Key("ann").Public()
	group, f := "club@"+key.Fingerprint(), Faults{}
	s := Settings{
		Details: Details{Operator: key.String(), Contact: "inbox@" + key.Fingerprint(), Abuse: "a@example.org"}, Owner: key.String(),
		Matrix: Matrix{User: " gateway:example.org "}.tidied(f), Usenet: Usenet{Server: "nntps://news.example.org/", TLS: "implicit"}.tidied(f),
	}
	if len(f) > 0 || s.Matrix != (Matrix{"https://example.org", "@gateway:example.org"}) || s.Usenet.Server != "news.example.org" {
		t.Fatalf("%+v, %v", s, map[string]string(f))
	}
	for typed, want := range map[Group]Group{
		{Network: "matrix", ID: "https://matrix.to/#/%23tea:example.org?via=example.org"}: {Network: "matrix", ID: "#tea:example.org"},
		{Network: "matrix", ID: "cake:example.org", Name: "matrix.buns"}:                  {Network: "matrix", ID: "#cake:example.org", Name: "buns"},
		{Network: "usenet", ID: " news:rec.gardens\n"}:                                    {Network: "usenet", ID: "rec.gardens"},
		{Network: "matrix", ID: "#club:example.org", Portal: "unseenet:" + group, Admins: "ann:example.org,\n@bob:example.org"}: {
			Network: "matrix", ID: "#club:example.org", Portal: group, Admins: "@ann:example.org @bob:example.org", Both: true,
		},
	} {
		if err := s.add(typed); err != nil || s.Groups[len(s.Groups)-1] != want {
			t.Fatalf("%+v gives %+v, %v", typed, s.Groups, err)
		}
	}
	if c := s.config("/x", "127.0.0.1:1119"); c.Check() != nil || len(c.Groups) != 3 || len(c.Portals) != 1 {
		t.Errorf("%+v, %v", c, c.Check())
	}
	for g, field := range map[Group]string{
		{Network: "matrix", ID: "tea"}: "id", {Network: "matrix", ID: "!abc:example.org"}: "name", {Network: "usenet", ID: "Rec.Gardens"}: "id",
		{Network: "matrix", ID: "#club:example.com", Portal: group}: "id", {Network: "matrix", ID: "#new:example.org", Portal: group, Admins: "ann"}: "admins",
	} {
		if faults, _ := errors.AsType[Faults](s.add(g)); faults[field] == "" {
			t.Errorf("%+v: %v", g, map[string]string(faults))
		}
	}
	if s.checkExport(Group{Network: "usenet", Both: true}) == nil {
		t.Error("it posts on Usenet without a name there")
	}
}

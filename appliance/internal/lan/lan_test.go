package lan

import (
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pelletier/go-toml/v2"

	"unseenet-box/appliance/internal/lan/dhcp"
	"unseenet-box/appliance/internal/lan/mdns"
	"unseenet-box/appliance/internal/lan/timing"
	"unseenet-box/appliance/internal/lan/wifi"
)

// mistakes has the beginning of each complaint, and none for sound settings.
var mistakes = map[string]string{
	"": "",
	`wifi = {name = "café #1", password = ' secret\"', country = " de"}`:                              "",
	`wifi = {name = "a", password = "` + strings.Repeat("0f", 32) + `"}`:                              "",
	`network = {address = "DHCP", name = "Attic.local", time_servers = ["Off"]}`:                      "",
	`network = {address = " 10.0.0.5", gateway = "10.0.0.1 ", time_servers = ["a.lan.", "10.0.0.1"]}`: "",

	`wifi = {password = "secret123"}`:                                         "[wifi] has a password but no name",
	`wifi = {name = "` + strings.Repeat("é", 17) + `"}`:                       "[wifi] name",
	`wifi = {name = "a", password = "secret"}`:                                "[wifi] password must",
	`wifi = {name = "a", password = "secret` + strings.Repeat("x", 58) + `"}`: "[wifi] password must",
	`wifi = {name = "a", password = "secret\ntext"}`:                          "[wifi] password has",
	`wifi = {name = "a", country = "DE\nx=1"}`:                                "[wifi] country",
	`network = {gateway = "10.0.0.1"}`:                                        "[network] has a gateway but no address",
	`network = {address = "10.0.0.5"}`:                                        "[network] gateway must",
	`network = {address = "10.0.0.5", gateway = "10.0.1.1"}`:                  "[network] gateway must",
	`network = {address = "10.0.0.5", gateway = "10.0.0.5"}`:                  "[network] gateway must",
	`network = {address = "10.0.0.255", gateway = "10.0.0.1"}`:                "[network] address",
	`network = {address = "fd00::5/24", gateway = "fd00::1"}`:                 "[network] address",
	`network = {dns = ["10.0.0.1\nsearch x"]}`:                                "[network] dns",
	`network = {name = "my box"}`:                                             "[network] name",
	`network = {time_servers = ["off", "10.0.0.1"]}`:                          "[network] time_servers has",
	`network = {time_servers = ["ntp://a"]}`:                                  "[network] time_servers",
}

func TestMistakesInTheSettingsAreNamed(t *testing.T) {
	for text, want := range mistakes {
		var s Settings
		if err := toml.Unmarshal([]byte(text), &s); err != nil {
			t.Fatal(err)
		}
		if err := s.Check(); (err == nil) != (want == "") || err != nil && (!strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for text := range mistakes {
		f.Add([]byte(text))
	}
	country := regexp.MustCompile(`^([A-Z]{2})?$`)
	f.Fuzz(func(t *testing.T, text []byte) {
		var s Settings
		if toml.Unmarshal(text, &s) != nil || s.Check() != nil {
			return
		}
		name := firstName(s.Network.name(), string(text))
		lease, _ := s.Network.fixed()
		if !validName(name) || !validName(otherName(s.Network.name(), name)) || !country.MatchString(s.WiFi.country()) ||
			lease.Address.IsValid() && !dhcp.IsNeighbour(lease.Address, lease.Gateway) {
			t.Errorf("took %+v", s)
		}
	})
}

func TestWhichNameABoxStartsWith(t *testing.T) {
	for _, c := range [][3]string{
		{"", "tavomiku", "tavomiku"}, {"attic", "tavomiku", "attic"}, {"attic", "attic-0042", "attic-0042"},
		{"cellar", "attic-0042", "cellar"}, {"attic", "no name", "attic"},
		{"attic-2024", "attic-2023", "attic-2024"}, {"attic-2024", "attic-2024-0042", "attic-2024-0042"},
	} {
		if got := firstName(c[0], c[1]); got != c[2] {
			t.Errorf("chosen %q and kept %q give %q", c[0], c[1], got)
		}
	}
	names := map[string]bool{}
	for range 100 {
		names[firstName("", "")] = true
	}
	if len(names) < 95 {
		t.Errorf("a hundred boxes have %d names", len(names))
	}
}

func testHome(t *testing.T, links ...*link) *home {
	h := &home{
		World: World{Report: func(Status) {}}, order: Order{Dir: t.TempDir()}, links: map[int]*link{},
		toMDNS: newLatest[[]mdns.Link](), toTiming: newLatest[timing.Network](),
	}
	h.name.Store(new("attic"))
	for i, l := range links {
		l.Index, h.links[i+1] = i+1, l
	}
	return h
}

func testLink(name string, carrier bool, address string) *link {
	l := &link{Interface: net.Interface{Name: name}, carrier: carrier, radio: new(task)}
	if l.lease.Address, _ = netip.ParsePrefix(address); dhcp.IsHost(l.lease.Address) {
		l.lease.Gateway = l.lease.Address.Masked().Addr().Next()
		l.lease.DNS = []netip.Addr{l.lease.Gateway}
	}
	return l
}

func TestEachTroubleHasItsRemedy(t *testing.T) {
	unplugged, radio := testLink("eth0", false, ""), testLink("wlan0", false, "")
	for _, c := range []struct {
		links   []*link
		ssid    string
		state   wifi.State
		trouble Trouble
		detail  string
	}{
		{[]*link{radio}, "", 0, NoLink, "USB network adapter"},
		{[]*link{unplugged, radio}, "", 0, NoLink, "Plug one"},
		{[]*link{unplugged}, "a", 0, NoWiFi, "no Wi-Fi hardware"},
		{[]*link{unplugged, radio}, "a", wifi.Searching, NoWiFi, "out of reach"},
		{[]*link{unplugged, radio}, "a", wifi.Refused, WiFiRefused, "password"},
		{[]*link{unplugged, radio}, "a", wifi.Broken, NoWiFi, "does not start"},
		{[]*link{unplugged, testLink("wlan0", true, "")}, "a", wifi.Joined, NoAddress, "has joined the Wi-Fi"},
		{[]*link{testLink("eth0", true, "169.254.1.1/16"), radio}, "a", wifi.Refused, NoAddress, "The cable is connected"},
		{[]*link{testLink("eth0", true, "10.0.0.5/24"), radio}, "a", wifi.Refused, "", "password"},
	} {
		h := testHome(t, c.links...)
		h.order.Settings.WiFi.Name, h.wifi = c.ssid, c.state
		if s := h.status(); s.Trouble != c.trouble || !strings.Contains(s.Detail, c.detail) {
			t.Errorf("%+v, want %q with %q", s, c.trouble, c.detail)
		}
	}
}

func TestMissingHardwareIsToldByTheBoard(t *testing.T) {
	const zero, four = "Raspberry Pi Zero 2 W", "Raspberry Pi 4 Model B"
	radio := testLink("wlan0", false, "")
	for _, c := range []struct {
		model, ssid string
		links       []*link
		detail      string
	}{
		{zero, "a", nil, "43436"},
		{zero, "a", []*link{testLink("eth0", true, "10.0.0.5/24")}, "43436"},
		{zero, "a", []*link{radio}, "out of reach"},
		{zero, "", []*link{radio}, "no network socket"},
		{four, "a", nil, "no Wi-Fi hardware"},
		{four, "", []*link{radio}, "socket does not work"},
	} {
		h := testHome(t, c.links...)
		h.order.Model, h.order.Settings.WiFi.Name = c.model, c.ssid
		if s := h.status(); !strings.Contains(s.Detail, c.detail) {
			t.Errorf("%s: %+v, want %q", c.model, s, c.detail)
		}
	}
}

func TestARadioThatIsJoinedAndGetsNoAddressIsStartedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for address, want := range map[string]bool{"10.0.0.5/24": false, "169.254.1.1/16": true} {
			l, stopped := testLink("wlan0", true, address), false
			l.radio, l.addresser = &task{cancel: func() { stopped = true }}, &task{cancel: func() {}}
			h := testHome(t, l)
			h.wifi = wifi.Joined
			for minute := range 11 {
				if deaf := h.deaf(l); deaf != (want && minute == 10) {
					t.Errorf("with %s, deaf is %t after %d minutes", address, deaf, minute)
				}
				time.Sleep(time.Minute)
			}
			// Without an addresser to end, nothing is asked of the kernel.
			if want {
				l.addresser, h.Log = nil, slog.New(slog.DiscardHandler)
			}
			if h.arrange(t.Context()); stopped != want {
				t.Errorf("with %s, stopped is %t", address, stopped)
			}
		}
	})
}

func TestTheBestLinkGivesTheNameServersAndSpeaksForItsNetwork(t *testing.T) {
	for _, c := range []struct {
		cable, resolver string
		named           []int
	}{{"10.0.0.6/24", "10.0.0.1", []int{2}}, {"10.0.1.6/24", "10.0.1.1", []int{2, 1}}, {"169.254.1.1/16", "10.0.0.1", []int{2, 1}}} {
		h := testHome(t, testLink("wlan0", true, "10.0.0.5/24"), testLink("eth0", true, c.cable))
		h.publish()
		var named []int
		for _, l := range <-h.toMDNS.next {
			named = append(named, l.Index)
		}
		text, _ := os.ReadFile(filepath.Join(h.order.Dir, "resolv.conf"))
		if !strings.HasSuffix(string(text), "\nnameserver "+c.resolver+"\n") || !reflect.DeepEqual(named, c.named) || !dhcp.IsHost(h.reported.Addresses[0]) {
			t.Errorf("with the cable at %s: %q, mDNS on %v, at %v", c.cable, text, named, h.reported.Addresses)
		}
	}
}

func TestATroubleIsReportedOnceAsSettlingAndOnceAsLasting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := testHome(t)
		var settling []bool
		h.Report = func(s Status) { settling = append(settling, s.Settling) }
		for range 100 {
			h.publish()
			time.Sleep(time.Second)
		}
		if !reflect.DeepEqual(settling, []bool{true, false}) {
			t.Errorf("reported %v", settling)
		}
	})
}

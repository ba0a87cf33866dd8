package settings

import (
	"strings"
	"testing"
	"time"
)

func TestTorSettings(t *testing.T) {
	for _, bridges := range []string{`["192.0.2.1:443", "Bridge 192.0.2.2:443"]`, "'''\n192.0.2.1:443\n192.0.2.2:443\n'''"} {
		s, warnings, err := Parse([]byte("[tor]\npatience = 600\nprogram = '/opt/tor'\nbridges = " + bridges))
		if err != nil || len(warnings) > 0 || len(s.Tor.Bridges) != 2 || s.Tor.Patience != 10*time.Minute || s.Tor.Program != "/opt/tor" {
			t.Errorf("%+v, %q, %v", s.Tor, warnings, err)
		}
	}
	s, warnings, err := Parse([]byte("[tor]\ncontrol = 9051\nsocks = '/run/tor/socks'\npassword = 'secret'\nbridges = []\nprogram = ''"))
	if err != nil || len(warnings) > 0 || s.Tor.Control.Address != "127.0.0.1:9051" || s.Tor.Socks.Network != "unix" || s.Tor.Password != "secret" {
		t.Errorf("%+v, %q, %v", s.Tor, warnings, err)
	}
	for text, want := range map[string]string{
		"control = '10.0.0.1:9051'":                    "must be on this machine",
		"socks = 'tor.example:9050'":                   "an IP address and port",
		"password = 'secret'":                          "is for a running Tor",
		"control = 9051\npassword = \"secret\\nQUIT\"": "line break",
		"socks = 9050\nbridges = '192.0.2.1:443'":      "would not heed it",
		"bridge = '192.0.2.1:443'":                     "did you mean bridges?",
		"bridges = true":                               "bridge 1",
		"transport_program = 'obfs4proxy -v'":          "without spaces",
		"patience = 0":                                 "from 5 to 3600",
	} {
		if _, _, err := Parse([]byte("[tor]\n" + text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
	if _, _, err := Parse([]byte("[node]\nbridges = '192.0.2.1:443'")); err == nil || !strings.Contains(err.Error(), "move it under [tor]") {
		t.Error(err)
	}
}

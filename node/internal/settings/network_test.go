package settings

import (
	"reflect"
	"strings"
	"testing"
)

func TestSourcesHoweverTheyAreTyped(t *testing.T) {
	want := Network{Chosen: true, Sources: []string{someOnion + ":119", "127.0.0.1:1119"}, Announced: 3, Watch: true}
	for _, value := range []string{
		`["` + someOnion + `", "127.0.0.1:1119"]`,
		`["onion:` + someOnion + `:119", "test:127.0.0.1:1119",]`,
		`[" ` + strings.ToUpper(someOnion) + ` ", "", "127.0.0.1:1119", "` + someOnion + `"]`,
		`"` + someOnion + `, 127.0.0.1:1119"`,
		`["` + someOnion + ` 127.0.0.1:1119"]`,
	} {
		got, warnings, err := Parse([]byte("[network]\nsources = " + value))
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got.Network, want) {
			t.Errorf("%s gives %+v, %q, %v", value, got.Network, warnings, err)
		}
	}
	for file, chosen := range map[string]bool{"": false, "[network]": false, "network.sources = []": true, `network.sources = ""`: true} {
		if got, _, err := Parse([]byte(file)); err != nil || got.Network.Chosen != chosen || len(got.Network.Sources) != 0 {
			t.Errorf("%q gives %+v, %v", file, got.Network, err)
		}
	}
}

func TestMistakesAboutSourcesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`sources = ["` + someOnion[1:] + `"]`:                   "place 1: an onion address is 56",
		`sources = ["a:1", "` + someOnion[:56] + `"]`:           "place 2: it lacks .onion or a port",
		`sources = ["http://` + someOnion + `/"]`:               "has no // in it",
		`sources = "none"`:                                      "write [] for no sources",
		`sources = 3`:                                           "must be a list of addresses",
		`sources = "` + strings.Repeat("a:1 ", 33) + `"`:        "32 is the most",
		`announced_nodes = -1`:                                  "a whole number from 0 to 32",
		"[[peer]]\nname = 'source:a'\naddress = 'localhost:11'": "as only the names of sources do",
	} {
		if _, _, err := Parse([]byte("[network]\n" + line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, without %q", line, err, want)
		}
	}
	if _, warnings, err := Parse([]byte("[network]\nsources = ['a:1']\nannounced_nodes = 2")); err != nil || !strings.Contains(strings.Join(warnings, ""), "has no effect") {
		t.Errorf("both settings give %q and %v", warnings, err)
	}
}

func TestRFC0064Section2_AnUnknownSchemeIsNoError(t *testing.T) {
	s, warnings, err := Parse([]byte("network.sources = ['i2p:example.b32.i2p', 'a:1']\n[[peer]]\nname = 'far'\naddress = 'rns:a1b2'"))
	if err != nil || len(warnings) != 2 || len(s.Peers) != 0 || len(s.Network.Sources) != 1 {
		t.Errorf("peers %v, sources %q, warnings %q, %v", s.Peers, s.Network.Sources, warnings, err)
	}
}

func TestWhatNeedsTorHasItsLine(t *testing.T) {
	doc, err := Open([]byte("[[peer]]\nname = 'a'\naddress = 'a:1'\n[[peer]]\nname = 'b'\naddress = '" + someOnion + "'\n[network]\nsources = ['a:1', '" + someOnion + "']"))
	if found := doc.NeedsTor(); err != nil || len(found) != 2 ||
		!strings.HasPrefix(found[0].Error(), "line 6: [[peer]] 2: address is an onion address") ||
		!strings.HasPrefix(found[1].Error(), "line 8: [network] sources has an onion address in place 2") {
		t.Errorf("%q, %v", found, err)
	}
}

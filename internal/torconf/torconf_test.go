package torconf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEndpoints(t *testing.T) {
	for text, want := range map[string]string{
		"9050": "127.0.0.1:9050", " localhost:9050 ": "127.0.0.1:9050", ":9050": "127.0.0.1:9050", "[::1]:9050": "[::1]:9050", "10.0.0.1:9": "10.0.0.1:9",
		"/run/tor/control": "/run/tor/control", `unix:"/run/a b"`: "/run/a b",
		"": "", "0": "", "65536": "", "tor.example:9050": "", "127.0.0.1": "", "run/tor": "", "/a\nb": "", "/" + strings.Repeat("a", MaxSocketPath): "",
	} {
		e, err := ParseEndpoint(text)
		if e.Address != want || (err == nil) != e.IsSet() || e.OnThisMachine() != (want != "" && want != "10.0.0.1:9") {
			t.Errorf("%q: %v, %v", text, e, err)
		}
	}
}

var (
	print40 = strings.Repeat("AB", 20)
	obfs4   = "obfs4 192.0.2.1:443 " + print40 + " cert=" + strings.Repeat("a+/", 23) + "a iat-mode=0"
	plain   = "[2001:db8::1]:9001 " + print40
)

func linesOf(bridges []Bridge) (lines []string) {
	for _, b := range bridges {
		lines = append(lines, b.Line())
	}
	return lines
}

func TestBridgesAsPeoplePasteThem(t *testing.T) {
	clean := obfs4 + "\n" + plain
	for _, text := range []string{
		clean, "\n# mine\r\n  Bridge " + obfs4 + "\r\n\r\nbridge " + plain + "\r\n", "Obfs4" + clean[5:], "\u200e" + clean + "\u200b",
		strings.ReplaceAll(clean, " ", "\u00a0"), strings.ReplaceAll(clean, " ", "\t "), strings.NewReplacer(" AB", "\nAB", " cert", "\ncert").Replace(clean),
	} {
		bridges, err := ParseBridges(text)
		if err != nil || !slices.Equal(linesOf(bridges), []string{obfs4, plain}) || bridges[0].Transport != "obfs4" || bridges[1].Transport != "" {
			t.Errorf("%q: %q, %v", text, linesOf(bridges), err)
		}
		if shown := fmt.Sprintf("%v %+v %#v", bridges, bridges, bridges); strings.Contains(shown, "192") {
			t.Error(shown)
		}
	}
}

func TestAFaultyBridgeIsNamedByItsPlaceAlone(t *testing.T) {
	for text, want := range map[string]string{
		"obfs4": "bridge 1: it has no address", plain + "\nSocksPort 9050": "bridge 2: it does not begin like", "192.0.2.1": "does not begin like",
		obfs4[:100]: "cut short", strings.Replace(obfs4, "a+/", "", 1): "cut short", "192.0.2.1:443 " + print40[1:]: "neither a fingerprint",
		obfs4 + " " + obfs4: "neither a fingerprint", "a 192.0.2.1:1 b=\x00": "neither",
		strings.Repeat(plain+"\n", MaxBridges+1): "over 64", "a 192.0.2.1:1 b=" + strings.Repeat("c", MaxBridgeLine): "over 4096",
	} {
		if _, err := ParseBridges(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), print40[1:]) {
			t.Errorf("%.60q: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(obfs4 + "\nBridge " + plain)
	f.Add("unix:/run/tor/control")
	f.Add("[::1]:9050")
	f.Fuzz(func(t *testing.T, text string) {
		bridges, _ := ParseBridges(text)
		for _, b := range bridges {
			again, err := ParseBridges("Bridge " + b.Line())
			if err != nil || len(again) != 1 || again[0] != b || strings.ContainsFunc(b.Line(), func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Errorf("%q: %v", b.Line(), err)
			}
		}
		if e, err := ParseEndpoint(text); err == nil && (strings.ContainsAny(e.Address, "\r\n\x00") || !e.IsSet()) {
			t.Errorf("%q", e)
		}
	})
}

package tunnel

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"
)

func TestOutsideAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]string{
		"home.example.org": "home.example.org", "\tHome.Example.ORG. \r\n": "home.example.org", "https://home.example.org/": "home.example.org",
		"\u00a0home.example.org\u200b": "home.example.org", "home.example.org:4500": "home.example.org:4500", "bücher.example": "xn--bcher-kva.example",
		"203.0.113.7": "203.0.113.7", "203.0.113.7:4500": "203.0.113.7:4500",
		"2001:DB8::1": "2001:db8::1", "[2001:db8::1]": "2001:db8::1", "[2001:db8::1]:4500": "[2001:db8::1]:4500",
	} {
		if got, err := parseOutside(typed); err != nil || got.String() != want {
			t.Errorf("%q: %q, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]string{
		"": "give your home's", "home": "no name", "a b.example": "no name", "a.example\nPostUp = x": "no name", "203.0.113": "no name", "203.0.113.256": "no name",
		"me@a.example": "no name", "a.example/x": "no name", "a..example": "no name", "\xd2\xd2ü.example": "no name", "%d2%d2ü.example": "no name", strings.Repeat("a.", 200) + "org": "no name",
		"a.example:0": "a port is", "a.example:65536": "a port is", "192.168.1.1": "only inside", "::1": "only inside", "fe80::1%eth0": "only inside",
		"box.local": "only inside", "100.64.1.1": "shares that address", "abc.onion": "Tor",
	} {
		if got, err := parseOutside(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %q, %v", typed, got, err)
		}
	}
}

// What is typed ends up in a file whose lines wg-quick may run as root.
func FuzzOutside(f *testing.F) {
	for _, seed := range []string{"https://Bücher.example:80/", "[2001:db8::1]:4500", "2001:db8::1%a\nb", "a.example#\n"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[a-z0-9.:-]+$`)
	f.Fuzz(func(t *testing.T, typed string) {
		if o, err := parseOutside(typed); err == nil {
			if again, err := parseOutside(o.String()); err != nil || again != o || !plain.MatchString(o.Host) {
				t.Errorf("%q gives %q, and that %q, %v", typed, o, again, err)
			}
		}
	})
}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func TestWhatCountsAsHome(t *testing.T) {
	own := prefixes("2001:db8:1::5/128", "203.0.113.5/24", "fd00::5/64", "192.168.1.2/24", "172.17.0.1/16")
	h := home{networks: func() []netip.Prefix { return own }}
	for address, want := range map[string]bool{
		"192.168.7.1": true, "10.0.0.1": true, "fd01::1": true, "fe80::1%eth0": true, "2001:db8:1::9": true,
		"2001:db8:2::9": false, "203.0.113.6": false, "100.64.0.1": false,
	} {
		if h.contains(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	for n, want := range []string{"invalid IP", "2001:db8:1::5", "2001:db8:1::5", "fd00::5", "192.168.1.2", "192.168.1.2"} {
		if got := homeAddress(own[:n]); got.String() != want {
			t.Errorf("of %v: %v", own[:n], got)
		}
	}
}

func TestTheTunnelsNetworkAvoidsTheHomes(t *testing.T) {
	if got := chooseAddress(Key{1, 2, 3, 4}, prefixes("10.65.0.9/16")); got.String() != "10.67.4.1" {
		t.Error(got)
	}
}

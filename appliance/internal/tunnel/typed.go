package tunnel

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// maxName is the length of a device's name, in characters.
const maxName = 60

const maxOutside = 300

// Mistake is something that the owner typed or asked for, and that cannot be. It names the remedy.
type Mistake string

func (m Mistake) Error() string { return string(m) }

func parseName(typed string) (string, error) {
	name := strings.Join(strings.Fields(typed), " ")
	switch {
	case !strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.So) }):
		return "", Mistake("give the device a name, such as Kitchen tablet")
	case utf8.RuneCountInString(name) > maxName:
		return "", Mistake(fmt.Sprintf("a name has at most %d characters; shorten it", maxName))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }):
		return "", Mistake("the name holds an invisible character; type it by hand")
	}
	return name, nil
}

// ParsePort reads the number of a UDP port.
func ParsePort(typed string) (uint16, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(typed), 10, 16)
	if err != nil || port == 0 {
		return 0, Mistake(fmt.Sprintf("a port is a number from 1 to 65535, such as %d", defaultPort))
	}
	return uint16(port), nil
}

// outside is how the world finds the home's router. Without a port, the router forwards the tunnel's own.
type outside struct {
	Host string
	Port uint16
}

func (o outside) String() string {
	if o.Port == 0 {
		return o.Host
	}
	return hostPort(o.Host, o.Port)
}

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// parseOutside takes a name or an address, with or without a port, also as copied from a browser.
func parseOutside(typed string) (o outside, err error) {
	const notOne = Mistake("that is no name or address; write it like home.example.org or 203.0.113.7")
	text := strings.TrimSpace(typed)
	if text == "" {
		return o, Mistake("give your home's name on the internet, or its public address")
	}
	if len(text) > maxOutside {
		return o, notOne
	}
	if o.Host = text; !isAddress(text) {
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.User != nil || strings.Trim(u.Path, "/") != "" {
			return o, notOne
		}
		if o.Host = u.Hostname(); u.Port() != "" {
			if o.Port, err = ParsePort(u.Port()); err != nil {
				return o, err
			}
		}
	}
	if a, err := netip.ParseAddr(o.Host); err == nil {
		a = a.Unmap().WithZone("")
		o.Host = a.String()
		switch {
		case !a.IsGlobalUnicast() || a.IsPrivate():
			return o, Mistake("that address works only inside a home; give the public one that your router's own page shows")
		case netip.MustParsePrefix("100.64.0.0/10").Contains(a): // RFC 6598
			return o, Mistake("your provider shares that address among its customers, so nothing from outside reaches you at it; ask for a public address, or use IPv6")
		}
		return o, nil
	}
	if !utf8.ValidString(o.Host) { // which idna would spell as if it were a name
		return o, notOne
	}
	o.Host, err = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true)).ToASCII(strings.TrimSuffix(o.Host, "."))
	dot := strings.LastIndexByte(o.Host, '.')
	switch top := o.Host[dot+1:]; {
	case err != nil || dot < 0 || strings.Trim(top, "0123456789") == "":
		return o, notOne
	case top == "onion":
		return o, Mistake("WireGuard does not run over Tor; give your home's ordinary name or public address")
	case top == "local" || top == "lan" || top == "internal" || top == "arpa":
		return o, Mistake("that name works only inside a home; give one from a dynamic DNS service, or your public address")
	}
	return o, nil
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

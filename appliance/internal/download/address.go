package download

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"unseenet-box/internal/onntp"
)

const maxAddress = 2000

// Address gives what an owner typed as an address that Open takes. One without a scheme gets the one that it may have.
func Address(typed string) (string, error) {
	text := strings.TrimFunc(typed, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(`"'“”<>`, r)
	})
	if host, _, _ := strings.Cut(text, "/"); !strings.HasSuffix(host, ":") && onntp.IsOnion(host) {
		text = "http://" + text
	} else if !strings.HasSuffix(host, ":") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", errors.New("that is not a web address; copy it again from the publisher, whole and without spaces")
	}
	address.Fragment = ""
	if len(address.String()) > maxAddress {
		return "", errors.New("that address is over 2,000 characters long; copy it again from the publisher")
	}
	return address.String(), allowed(address)
}

// allowed holds an address to UN-RFC 0062 section 6.3, and to what Tor can reach.
func allowed(address *url.URL) error {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	ip, notIP := netip.ParseAddr(host)
	_, badPort := strconv.ParseUint(address.Port(), 10, 16)
	switch {
	case address.Scheme != "https" && (address.Scheme != "http" || !onntp.IsOnion(host)):
		return errors.New("the address must begin with https://, or with http:// if it is an onion address, so that nobody on the way can read along")
	case address.User != nil:
		return errors.New("the address holds a name or a password, by which the box could be recognised; use a public one")
	case host == "" || address.Port() != "" && badPort != nil:
		return errors.New("the address lacks its server, or has a port above 65535; copy it again from the publisher")
	case notIP == nil && (ip.IsPrivate() || !ip.IsGlobalUnicast()), notIP != nil && (!strings.Contains(host, ".") || strings.HasSuffix(host, ".local")):
		return errors.New("the address is on a home network, which Tor cannot reach; upload the file instead")
	}
	return nil
}

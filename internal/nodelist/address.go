// Package nodelist reads what says where nodes are and what they carry:
// transport addresses (UN-RFC 0064), lists of known nodes (UN-RFC 0010 and 0020),
// and nodes' announcements and information (UN-RFC 0055).
package nodelist

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/lazy"
)

const (
	defaultPort = 119
	// maxFurther is how many addresses a node may have besides its main one (UN-RFC 0064 section 4).
	maxFurther = 8
	maxHost    = 253
)

// ErrScheme is an address that is not wrong, but of no use here (UN-RFC 0064 section 2).
var ErrScheme = errors.New("it is for a transport that this version does not have")

var (
	errOnion    = errors.New("an onion address is 56 of the letters a to z and the digits 2 to 7, and then .onion")
	errPort     = errors.New("a port is a number from 1 to 65535")
	errHost     = errors.New("a host is an IP address, or a name of letters, digits, dots and hyphens")
	errTestPort = errors.New("a test address is test:host:port")
	errURL      = errors.New("a node's address has no // in it")

	onionName  = lazy.Regexp(`^[a-z2-7]{56}\.onion$`)
	hostName   = lazy.Regexp(`^[a-z0-9._-]+$`)
	withScheme = lazy.Regexp(`^([a-z0-9-]{1,16}):(.*)$`)
	// noScheme is what only looks as if it had one: host:port, even mistyped, and an IPv6 address.
	noScheme = lazy.Regexp(`^([^:]*:([0-9]*|[0-9][0-9a-z]{1,4})|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)$`)
)

// Address is where a node is: an onion service, or a host that is reached by plain TCP for tests.
type Address struct {
	Host string
	Port uint16
}

// ParseAddress reads an address with or without its scheme. Without a port, that is 119.
func ParseAddress(text string) (Address, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	var scheme string
	if parts := withScheme().FindStringSubmatch(text); parts != nil && !noScheme().MatchString(text) {
		scheme, text = parts[1], parts[2]
	}
	switch {
	case strings.HasPrefix(text, "//"):
		return Address{}, errURL
	case scheme != "" && scheme != "onion" && scheme != "test":
		return Address{}, ErrScheme
	}
	host, port := text, strconv.Itoa(defaultPort)
	if i := strings.LastIndexByte(text, ':'); i > strings.LastIndexByte(text, ']') {
		host, port = text[:i], text[i+1:]
	} else if scheme == "test" {
		return Address{}, errTestPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Address{}, errPort
	}
	a := Address{strings.Trim(host, "[]"), uint16(number)}
	ip, notIP := netip.ParseAddr(a.Host)
	switch {
	case scheme == "onion" || strings.HasSuffix(strings.TrimRight(a.Host, "."), ".onion"):
		if !a.IsOnion() {
			return Address{}, errOnion
		}
	case len(a.Host) > maxHost, !hostName().MatchString(a.Host) && (notIP != nil || ip.Zone() != "" && !hostName().MatchString(ip.Zone())):
		return Address{}, errHost
	}
	return a, nil
}

// IsOnion tells whether the address hides where the node is, and proves whose it is.
func (a Address) IsOnion() bool { return onionName().MatchString(a.Host) }

// HostPort is the form that is dialled.
func (a Address) HostPort() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

// String is the form that is published (UN-RFC 0064 section 2).
func (a Address) String() string {
	switch {
	case !a.IsOnion():
		return "test:" + a.HostPort()
	case a.Port == defaultPort:
		return "onion:" + a.Host
	}
	return "onion:" + a.HostPort()
}

// onionOf gives an entry's first onion address, or the zero Address. No other
// kind is taken from a stranger (UN-RFC 0064 sections 2.2 and 4).
func onionOf(entry canon.Value) Address {
	further := entry.Get("addresses").Items()
	for _, item := range append([]canon.Value{entry.Get("address")}, further[:min(len(further), maxFurther)]...) {
		text, _ := item.Str()
		if a, err := ParseAddress(text); err == nil && a.IsOnion() && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), "test:") {
			return a
		}
	}
	return Address{}
}

package dhcp

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// MaxServers is how many name servers, and how many time servers, a lease keeps.
const MaxServers = 3

// Our own bounds on what a server says.
const (
	minBits, maxBits = 8, 30
	shortestLease    = 20 * time.Second
	soonestRenewal   = 5 * time.Second
	// A router that is swapped behind a switch drops no link, so even a long lease is soon asked about.
	latestRenewal = time.Hour
	longestRenew  = 5 * time.Minute
)

// Lease is a place in a network. The zero Lease is none.
type Lease struct {
	Address netip.Prefix
	// Gateway is invalid where there is no way out.
	Gateway  netip.Addr
	DNS, NTP []netip.Addr
}

// grant is a lease with its terms, which count from the request.
type grant struct {
	Lease
	server                 netip.Addr
	renew, rebind, expires time.Duration
}

// IsUnicast is true of an IPv4 address that another machine may have.
func IsUnicast(a netip.Addr) bool {
	return a.Is4() && a.IsGlobalUnicast() && a.As4()[0] != 0 && a.As4()[0] < 240
}

// IsHost is true of an address that is neither the first nor the last of a sensible network.
func IsHost(p netip.Prefix) bool {
	return IsUnicast(p.Addr()) && p.Bits() >= minBits && p.Bits() <= maxBits &&
		p.Addr() != p.Masked().Addr() && p.Contains(p.Addr().Next())
}

// IsNeighbour is true if other is another host in own's network.
func IsNeighbour(own netip.Prefix, other netip.Addr) bool {
	return own.Contains(other) && other != own.Addr() && IsHost(netip.PrefixFrom(other, own.Bits()))
}

func address(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip.To4())
	return a
}

// readGrant refuses an offer that cannot work, and leaves out the parts of one that cannot.
// It takes no text from the server.
func readGrant(m *dhcpv4.DHCPv4) (grant, error) {
	mask := m.SubnetMask()
	if !m.Options.Has(dhcpv4.OptionSubnetMask) {
		mask = m.YourIPAddr.DefaultMask()
	}
	bits, _ := mask.Size()
	g := grant{Lease: Lease{Address: netip.PrefixFrom(address(m.YourIPAddr), bits)}, server: address(m.ServerIdentifier())}
	switch {
	case !IsHost(g.Address):
		return grant{}, fmt.Errorf("no machine can have %s", g.Address)
	case !IsUnicast(g.server) || g.server == g.Address.Addr():
		return grant{}, fmt.Errorf("the server that offers %s has no address of its own", g.Address)
	}
	for _, router := range m.Router() {
		if a := address(router); IsNeighbour(g.Address, a) && !g.Gateway.IsValid() {
			g.Gateway = a
		}
	}
	g.DNS, g.NTP = g.servers(m.DNS()), g.servers(m.NTPServers())
	if g.DNS == nil && g.Gateway.IsValid() {
		g.DNS = []netip.Addr{g.Gateway}
	}

	// RFC 2131 section 4.4.5
	g.expires = max(m.IPAddressLeaseTime(latestRenewal), shortestLease)
	if g.rebind = m.IPAddressRebindingTime(0); g.rebind <= soonestRenewal || g.rebind >= g.expires {
		g.rebind = g.expires / 8 * 7
	}
	if g.renew = m.IPAddressRenewalTime(0); g.renew <= 0 || g.renew >= g.rebind {
		g.renew = min(g.expires/2, g.rebind)
	}
	g.renew = min(max(g.renew, soonestRenewal), latestRenewal)
	g.rebind = min(g.rebind, g.renew+longestRenew)
	return g, nil
}

func (l Lease) servers(ips []net.IP) (servers []netip.Addr) {
	for _, ip := range ips {
		if a := address(ip); IsUnicast(a) && a != l.Address.Addr() && !slices.Contains(servers, a) && len(servers) < MaxServers {
			servers = append(servers, a)
		}
	}
	return servers
}

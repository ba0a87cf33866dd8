package tunnel

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Networks lists this machine's addresses on its networks, the first interface's first. Loopback is left
// out, and so are point-to-point links, which are other tunnels or the line to the provider.
func Networks() (own []netip.Prefix) {
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 || i.Flags&net.FlagPointToPoint != 0 {
			continue
		}
		addresses, _ := i.Addrs()
		for _, a := range addresses {
			if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
				own = append(own, p)
			}
		}
	}
	return own
}

// homeAddress is the one at which devices at home find the box, if it has one.
func homeAddress(own []netip.Prefix) netip.Addr {
	for _, suits := range []func(netip.Addr) bool{
		func(a netip.Addr) bool { return a.Is4() && a.IsPrivate() }, netip.Addr.IsPrivate, netip.Addr.Is6,
	} {
		if i := slices.IndexFunc(own, func(p netip.Prefix) bool { return suits(p.Addr()) }); i >= 0 {
			return own[i].Addr()
		}
	}
	return netip.Addr{}
}

// home tells the home network from the world.
type home struct {
	networks func() []netip.Prefix

	mu     sync.Mutex
	own    []netip.Prefix
	listed time.Time
}

func (h *home) contains(a netip.Addr) bool {
	switch {
	case a.IsPrivate() || a.IsLoopback() || a.IsLinkLocalUnicast():
		return true
	case a.Is4():
		return false // neighbours on a public IPv4 network are a provider's other customers
	}
	// With IPv6 a home has public addresses, and its provider changes them now and then.
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.listed) > 5*time.Second {
		h.own, h.listed = h.networks(), time.Now()
	}
	return slices.ContainsFunc(h.own, func(p netip.Prefix) bool {
		// DHCPv6 gives an address without its network, which is a /64 all the same.
		return netip.PrefixFrom(p.Addr(), 64).Contains(a)
	})
}

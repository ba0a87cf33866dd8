package lan

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/lan/dhcp"
)

// prepare comes before the link is raised.
func (l *link) prepare() error {
	set := func(family, name, value string) error {
		file, err := os.OpenFile(filepath.Join("/proc/sys/net", family, "conf", l.Name, name), os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrNotExist) { // a kernel without IPv6
			return nil
		} else if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.WriteString(value)
		return err
	}
	return errors.Join(
		// With IPv6 a router would give the box an address that the whole internet can dial.
		set("ipv6", "disable_ipv6", "1"),
		// With cable and Wi-Fi in one network, each speaks for its own address alone.
		set("ipv4", "arp_ignore", "1"),
		set("ipv4", "arp_announce", "2"),
		set("ipv4", "rp_filter", "0"),
		l.configure(dhcp.Lease{}),
	)
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 32)}
}

// configure gives the link this lease's address and routes, and no others. What stays the same is never absent.
func (l *link) configure(lease dhcp.Lease) error {
	device := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: l.Index, Name: l.Name}}
	held, err := netlink.AddrList(device, netlink.FAMILY_V4)
	for _, old := range held {
		if old.IPNet.String() != lease.Address.String() {
			err = errors.Join(err, netlink.AddrDel(device, &old)) // its routes go with it
		}
	}
	if !lease.Address.IsValid() {
		return err
	}
	own := lease.Address.Addr().AsSlice()
	err = errors.Join(err,
		netlink.AddrReplace(device, &netlink.Addr{IPNet: ipNet(lease.Address), Flags: unix.IFA_F_NOPREFIXROUTE}),
		netlink.RouteReplace(&netlink.Route{
			LinkIndex: l.Index, Priority: l.metric(), Src: own, Dst: ipNet(lease.Address.Masked()), Scope: netlink.SCOPE_LINK,
		}),
	)
	out := &netlink.Route{LinkIndex: l.Index, Priority: l.metric(), Src: own, Dst: ipNet(netip.PrefixFrom(netip.IPv4Unspecified(), 0))}
	if !lease.Gateway.IsValid() {
		_ = netlink.RouteDel(out) // there may be none
		return err
	}
	out.Gw = lease.Gateway.AsSlice()
	return errors.Join(err, netlink.RouteReplace(out))
}

//go:build slow

package lan

import (
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestAnAdapterThatIsPluggedInLaterGetsALeaseAndTellsNothing(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.ip("address add fd00:1::1/64 dev br0 nodad")
	server := r.dnsmasq("--dhcp-option=option:dns-server,192.168.1.1,127.0.0.1,192.168.1.53", "--enable-ra", "--dhcp-range=fd00:1::,ra-only")
	b := startBox(newMachine(t), `"Settings": {"network": {"time_servers": ["off"]}}`)
	b.troubled("no link", "no network socket")

	r.plug(b.machine, "usb0")
	address := b.at(r.net)
	has(t, b.ip("route"), "default via 192.168.1.1 dev usb0", "192.168.1.0/24 dev usb0")
	if got := b.read("/run/lan/resolv.conf"); !strings.HasSuffix(got, "\nnameserver 192.168.1.1\nnameserver 192.168.1.53\n") {
		t.Errorf("resolv.conf is %q", got)
	}
	r.resolves(address, b.names()[0], address)
	has(t, server.output(), "client provides name: "+b.names()[0])
	lacks(t, strings.ToLower(server.output()), "vendor class", "unseenet", "query[")
	lacks(t, b.ip("address show usb0"), "inet6")
	if open := strings.Fields(b.run("ss", "-Hlntuw0")); len(open) != 6 || open[4] != "0.0.0.0:5353" {
		t.Errorf("open are %q, and not mDNS alone", open)
	}

	b.ip("link delete usb0")
	b.troubled("no link", "no network socket")
	r.plug(b.machine, "usb0")
	address = b.at(r.net)
	r.resolves(address, b.names()[0], address)

	_ = b.orders.Close()
	if err := b.cmd.Wait(); err != nil {
		t.Errorf("at the end of its input: %v", err)
	}
	lacks(t, b.output(), "refused")
}

func TestABoxThatIsMovedToAnotherSubnetLeavesTheOldBehind(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	server := r.dnsmasq()
	b, port := r.plugBox("")
	b.at(r.net)

	r.ip("link set " + port + " down")
	b.troubled("no link", "No network cable")
	server.stop()
	r.renumber(2)
	r.dnsmasq()
	r.ip("link set " + port + " up")
	address := b.at(r.net)
	lacks(t, b.ip("address", "route")+b.read("/run/lan/resolv.conf"), "192.168.1.")
	has(t, b.ip("route"), "default via 192.168.2.1")
	r.avahi("router", "").resolves(b.names()[0], address)
}

func TestARouterThatStartsLongAfterTheBox(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	b, _ := r.plugBox("")
	if s := b.troubled("no address", "no router has given"); !s.Settling {
		t.Error("the box complains at once")
	}
	s := b.await("a link-local address", func(s status) bool { return len(s.Addresses) == 1 && !s.Settling })
	own := s.Addresses[0].Addr()
	if s.Trouble != "no address" || !own.IsLinkLocalUnicast() {
		t.Fatalf("without a router: %+v", s)
	}
	r.ip("address add 169.254.0.9/16 dev br0")
	r.resolves(own.String(), s.Name, own.String())

	r.dnsmasq()
	b.at(r.net)
	lacks(t, b.ip("address", "route"), "169.254")
}

func TestALeaseIsRenewedUntilTheRouterRefusesIt(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	const soon = "--dhcp-option=option:T1,5"
	server := r.dnsmasq(soon)
	b, _ := r.plugBox("")
	address := b.at(r.net)
	before := len(server.output())
	rig.Eventually(t, "a renewal", limit, func() bool { return strings.Contains(server.output()[before:], "DHCPACK") })
	lacks(t, server.output()[before:], "DHCPDISCOVER")
	has(t, b.ip("address"), address)

	// The owner pins the box to another address, between two renewals.
	server.stop()
	server = r.dnsmasq(soon, "--dhcp-host="+b.names()[0]+",192.168.1.77")
	b.at("192.168.1.77")
	has(t, server.output(), "DHCPNAK")
	lacks(t, b.ip("address", "route"), address)
}

func TestAnAddressThatAnotherMachineHasIsNotUsed(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	squatter := r.neighbour("100")
	server := r.dnsmasq("--dhcp-sequential-ip")
	b, _ := r.plugBox("")
	if address := b.at(r.net); address == "192.168.1.100" {
		t.Error("the box took its neighbour's address")
	}
	has(t, server.output(), "DHCPDECLINE")

	fixed, _ := r.plugBox(`"Settings": {"network": {"address": "192.168.1.100", "gateway": "192.168.1.1", "dns": ["192.168.1.53"]}}`)
	fixed.troubled("no address", "Another machine has the box's fixed address")
	squatter.ip("address flush eth0")
	fixed.at("192.168.1.100")
	has(t, fixed.ip("route"), "default via 192.168.1.1")
	has(t, fixed.read("/run/lan/resolv.conf"), "nameserver 192.168.1.53\n")
	lacks(t, server.output(), fixed.names()[0])
}

// The kernel here has no radio. wpa_supplicant's wired driver reads the same configuration, and joins an open network at once.
const openWiFi = `"wifi": {"name": "x\"\n}\n#", "country": "de", "hidden": true}`

func TestTheCableIsPreferredAndWiFiTakesOver(t *testing.T) {
	t.Parallel()
	r := newRouter(t, 1)
	r.dnsmasq()
	m := newMachine(t)
	r.plug(m, "wlan0")
	b := startBox(m, `"Settings": {`+openWiFi+`}`)
	overAir := b.at(r.net)
	port := r.plug(m, "eth0")
	s := b.await("two addresses", func(s status) bool { return len(s.Addresses) == 2 })
	has(t, b.ip("route get 192.168.1.1"), "dev eth0")
	has(t, b.ip("route get 198.51.100.1"), "dev eth0")
	peer := r.avahi("router", "")
	peer.resolves(s.Name, s.Addresses[0].Addr().String())

	r.ip("link set " + port + " down")
	b.at(overAir)
	has(t, b.ip("route get 198.51.100.1"), "dev wlan0")
	peer.resolves(s.Name, overAir)
	if names := b.names(); len(names) != 1 {
		t.Errorf("the box took its other link for a rival: %v", names)
	}
}

func TestAFixedAddressMovesToTheCable(t *testing.T) {
	t.Parallel()
	r, m := newRouter(t, 1), newMachine(t)
	r.plug(m, "wlan0")
	b := startBox(m, `"Settings": {`+openWiFi+`, "network": {"address": "192.168.1.9/24", "gateway": "192.168.1.1"}}`)
	b.at("192.168.1.9")
	r.plug(m, "eth0")
	rig.Eventually(t, "the cable has the address", limit, func() bool { return strings.Contains(b.ip("route"), "default via 192.168.1.1 dev eth0") })
	lacks(t, b.ip("address show wlan0"), "192.168.1.9")
	if slices.ContainsFunc(b.history(), func(s status) bool { return strings.Contains(s.Detail, "Another machine") }) {
		t.Error("the box took itself for another machine")
	}
}

//go:build slow

package browser_test

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// tunnelHome gives the namespace an address such as a home's router hands out, until the test ends.
func tunnelHome(p *tab, last byte) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	p.must(err)
	alias, err := unix.NewIfreq("lo:home")
	p.must(err)
	p.must(alias.SetInet4Addr([]byte{192, 168, 1, last}))
	p.must(unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
	p.t.Cleanup(func() {
		alias.SetUint16(0)
		_ = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, alias)
		_ = unix.Close(fd)
	})
}

func TestTunnelAddAndRevokeADevice(t *testing.T) {
	_, p := claimedBox(t, boxOptions{})
	tunnelHome(p, 20)
	p.visit("/settings/devices")
	p.check("devices-off")

	squatter, err := net.ListenPacket("udp", ":51820")
	p.must(err)
	defer squatter.Close()
	p.click("Turn the tunnel on")
	p.see("Another program on this machine uses port 51820")
	p.fill("UDP port", "51821")
	p.click("Turn the tunnel on")

	p.fill("Name of the device", "Kitchen <b>tablet</b>")
	p.click("Add device")
	p.see("Connect Kitchen <b>tablet</b>", "shown only once")
	name, file := p.download("Download")
	if name != "unseenet-2.conf" || !strings.Contains(string(file), "Endpoint = 192.168.1.20:51821\n") {
		t.Fatalf("%s:\n%s", name, file)
	}
	p.click("Done")
	p.lacks(regexp.MustCompile(`PrivateKey = \W*(.*)`).FindStringSubmatch(string(file))[1])
	p.fill("Name of the device", "My phone")
	p.click("Add device")
	p.check("devices-code")
	p.click("Done")

	tunnelHome(p, 21)
	p.fill("Name of the device", "my phone")
	p.click("Add device")
	p.see("A device has that name already", "the Endpoint should now be 192.168.1.21:51821")
	p.check("devices-refused")

	p.click("Revoke Kitchen")
	p.check("devices-revoke")
	p.click("Revoke the device")
	p.see("The device is revoked", "My phone")
	p.lacks("tablet</b>", "&lt;b&gt;")

	p.withoutScripts().click("Use from outside the home")
	p.see("does not hide where the box is")
	p.fill("name or address", "192.168.1.1")
	p.click("Allow use from outside")
	p.see("works only inside a home")
	p.fill("name or address", "https://Home.example.org/")
	p.click("Allow use from outside")
	p.see("Set up your router", "home.example.org:51821")
	p.check("devices-outside")
	p.click("Stop use from outside")

	p.click("Turn the tunnel off")
	p.check("devices-turn-off")
	p.click("Turn it off")
	p.see("The tunnel is off", "My phone")
}

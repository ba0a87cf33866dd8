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
	p.Must(err)
	alias, err := unix.NewIfreq("lo:home")
	p.Must(err)
	p.Must(alias.SetInet4Addr([]byte{192, 168, 1, last}))
	p.Must(unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
	p.t.Cleanup(func() {
		alias.SetUint16(0)
		_ = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, alias)
		_ = unix.Close(fd)
	})
}

func TestTunnelAddAndRevokeADevice(t *testing.T) {
	_, p := claimedBox(t, boxOptions{})
	tunnelHome(p, 20)
	p.Visit("/settings/devices")
	p.check("devices-off")

	squatter, err := net.ListenPacket("udp", ":51820")
	p.Must(err)
	defer squatter.Close()
	p.Click("Turn the tunnel on")
	p.See("Another program on this machine uses port 51820")
	p.Fill("UDP port", "51821")
	p.Click("Turn the tunnel on")

	p.Fill("Name of the device", "Kitchen <b>tablet</b>")
	p.Click("Add device")
	p.See("Connect Kitchen <b>tablet</b>", "shown only once")
	name, file := p.Download("Download")
	if name != "unseenet-2.conf" || !strings.Contains(string(file), "Endpoint = 192.168.1.20:51821\n") {
		t.Fatalf("%s:\n%s", name, file)
	}
	p.Click("Done")
	p.Lacks(regexp.MustCompile(`PrivateKey = \W*(.*)`).FindStringSubmatch(string(file))[1])
	p.Fill("Name of the device", "My phone")
	p.Click("Add device")
	p.check("devices-code")
	p.Click("Done")

	tunnelHome(p, 21)
	p.Fill("Name of the device", "my phone")
	p.Click("Add device")
	p.See("A device has that name already", "the Endpoint should now be 192.168.1.21:51821")
	p.check("devices-refused")

	p.Click("Revoke Kitchen")
	p.check("devices-revoke")
	p.Click("Revoke the device")
	p.See("The device is revoked", "My phone")
	p.Lacks("tablet</b>", "&lt;b&gt;")

	p.withoutScripts().Click("Use from outside the home")
	p.See("does not hide where the box is")
	p.Fill("name or address", "192.168.1.1")
	p.Click("Allow use from outside")
	p.See("works only inside a home")
	p.Fill("name or address", "https://Home.example.org/")
	p.Click("Allow use from outside")
	p.See("Set up your router", "home.example.org:51821")
	p.check("devices-outside")
	p.Click("Stop use from outside")

	p.Click("Turn the tunnel off")
	p.check("devices-turn-off")
	p.Click("Turn it off")
	p.See("The tunnel is off", "My phone")
}

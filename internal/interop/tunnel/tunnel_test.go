//go:build slow

package tunnel_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func TestTunnel(t *testing.T) {
	if err := unix.Access("/dev/net/tun", unix.R_OK|unix.W_OK); err != nil {
		t.Fatalf("/dev/net/tun: %v; Debian's WireGuard needs it, so run this suite as root", err)
	}
	l := newLAN(t)
	for name, test := range map[string]func(*testing.T, *lan){
		"page and node": pageAndNode, "roaming": roaming, "the box alone": theBoxAlone, "revoking": revoking,
		"killed": killed, "restart": restart, "port in use": portInUse, "outside": outside, "memory": memory,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

func connected(t *testing.T, l *lan) (*box, *host, file) {
	h := l.newHost(t)
	b := startBox(t)
	f := b.add("phone")
	h.up(f)
	return b, h, f
}

func (h *host) client(f file) *onntp.Client {
	c, err := onntp.Dial(h.t.Context(), func(_ context.Context, address string) (net.Conn, error) { return h.dial(address, patience) }, f.node, patience)
	must(h.t, err)
	h.t.Cleanup(func() { c.Close() })
	return c
}

func pageAndNode(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	phone := h.browser(f)
	if strings.Contains(phone.get(devices), "Your devices") {
		t.Error("a device is the owner without the password")
	}
	phone.post("/login", "password", password)
	if screen := phone.get(devices); !strings.Contains(screen, "Connected") || !strings.Contains(screen, "Last handshake just now") {
		t.Errorf("the list:\n%s", screen)
	}

	m := articletest.Manifest(t, articletest.Key("owner"), "alt.test", time.Now(), "")
	must(t, h.client(f).Post(m.Raw))
	h.session(f).ask("STAT "+m.ID.String(), "223 ")

	c, err := net.Dial("tcp", b.Addr)
	direct, tunnelled := greeted(t, c, err), h.session(f)
	for _, step := range [][3]string{
		{"CHECK <a@b>", "238 ", "480 "}, {"AUTHINFO USER friend", "381 ", "502 "}, {"AUTHINFO PASS secret", "281 ", "502 "},
		{"XUN-PEER " + articletest.Key("node").Public().String(), "383 ", "502 "},
	} {
		direct.ask(step[0], step[1])
		tunnelled.ask(step[0], step[2])
	}
	for _, secret := range []string{f.value(t, "PrivateKey"), f.value(t, "PresharedKey"), h.address(), "phone"} {
		if strings.Contains(b.Output(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

// roaming keeps one connection open throughout. The box is never told where the device is.
func roaming(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	s := h.session(f)
	h.wg("set %s listen-port 4321", h.tunnel)
	s.ask("DATE", "111 ")

	for _, step := range [][2]string{
		{fmt.Sprintf("192.168.77.%d/24", h.number+100), boxAtHome}, {h.address() + "/24", boxSecond4},
		{fmt.Sprintf("2001:db8:77::%d/64 nodad", h.number), boxSecond6},
	} {
		// Setting the endpoint also makes the device forget its old source address, as the apps do on a new network.
		endpoint := net.JoinHostPort(step[1], b.port)
		h.move(step[0])
		h.wg("set %s peer %s endpoint %s", h.tunnel, f.value(t, "PublicKey"), endpoint)
		s.ask("DATE", "111 ")
		if got := h.wg("show %s endpoints", h.tunnel); !strings.Contains(got, endpoint) {
			t.Errorf("asked at %s, the box answers from %s", endpoint, got)
		}
	}
}

func theBoxAlone(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	other, otherFile := l.newHost(t), b.add("other")
	other.up(otherFile)
	other.session(otherFile)
	other.listen(":2222")
	service, err := net.Listen("tcp", ":2222")
	must(t, err)
	defer service.Close()
	rig.Eventually(t, "the targets answer without the tunnel", patience, func() bool {
		return h.reaches(other.address()+":2222") && h.reaches(boxSecond4+":2222")
	})

	// Both devices do all that they can to be routed.
	inner, _, _ := net.SplitHostPort(f.node)
	otherInner := strings.TrimSuffix(otherFile.value(t, "Address"), "/32")
	for _, device := range []*host{h, other} {
		device.wg("set %s peer %s allowed-ips 0.0.0.0/0", device.tunnel, f.value(t, "PublicKey"))
		device.run("ip route add default dev %s", device.tunnel)
	}
	h.run("ip route add %s dev %s", other.address(), h.tunnel)
	h.run("ip route add %s dev %s", boxSecond4, h.tunnel)
	_, nodePort, _ := net.SplitHostPort(b.Addr)
	var tries sync.WaitGroup
	for _, target := range []string{
		other.address() + ":2222", otherInner + ":2222", boxSecond4 + ":2222", boxSecond4 + ":119", boxPublic + ":2222",
		inner + ":2222", inner + ":" + nodePort, inner + ":" + b.port,
	} {
		tries.Go(func() {
			if h.reaches(target) {
				t.Errorf("the device reaches %s", target)
			}
		})
	}
	tries.Wait()
	h.session(f)
}

func revoking(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	s := h.session(f)
	link := find(t, `href="(`+devices+`/revoke\?.*?)"`, b.owner.get(devices))
	address, err := url.Parse(link)
	must(t, err)
	b.owner.post(address.Path, "device", find(t, `name="device" value="(.*?)"`, b.owner.get(link)))
	if got, err := s.try("DATE", silence); err == nil {
		t.Errorf("the open connection goes on: %s", got)
	}
	if h.reaches(f.node) {
		t.Error("the device connects again")
	}
}

// restart is asked for through the tunnel, and the browser follows the answer without an error.
func restart(t *testing.T, l *lan) {
	_, h, f := connected(t, l)
	phone := h.browser(f)
	phone.post("/login", "password", password)
	if screen := phone.post("/settings/restart"); !strings.Contains(screen, "The box was restarted") {
		t.Errorf("the screen:\n%s", screen)
	}
}

// killed leaves the device alone: it finds out by itself that its session is gone, which takes WireGuard 15 s.
func killed(t *testing.T, l *lan) {
	b, h, f := connected(t, l)
	h.session(f)
	b.Kill()
	rig.AwaitClosed(t, b.Addr) // its child holds the folder too
	b.Process = rig.StartBox(t, b.Node)
	rig.Eventually(t, "the device is back", patience, func() bool { return h.reaches(f.node) })
	h.session(f).ask("DATE", "111 ")
	h.browser(f).get("/login")
}

func portInUse(t *testing.T, l *lan) {
	h, b := l.newHost(t), startBox(t)
	b.Stop()
	squatter, err := net.ListenPacket("udp", ":"+b.port)
	must(t, err)
	defer squatter.Close()
	b.Process = rig.StartBox(t, b.Node)
	b.owner.post("/login", "password", password)
	rig.Eventually(t, "the page names the cause", patience, func() bool {
		return strings.Contains(b.owner.get(devices), "Another program on this machine uses port "+b.port)
	})
	_, free, _ := net.SplitHostPort(b.Addr)
	b.owner.post(devices+"/on", "port", free)
	f := b.add("phone")
	h.up(f)
	h.session(f)
}

// outside has a public address reach the box as it would through a router that forwards the port.
func outside(t *testing.T, l *lan) {
	h, b := l.newHost(t), startBox(t)
	h.move(fmt.Sprintf("198.51.100.%d/24", h.number))
	b.owner.post(devices+"/outside", "host", boxPublic)
	f := b.add("traveller")
	b.owner.post(devices + "/home-only")
	h.up(f)
	if h.reaches(f.node) || find(t, `\t(\d+)\t`, h.wg("show %s transfer", h.tunnel)) != "0" {
		t.Fatal("the box answers a device outside")
	}

	b.owner.post(devices+"/outside", "host", boxPublic)
	s := h.session(f)
	b.owner.post(devices + "/home-only")
	if got, err := s.try("DATE", silence); err == nil {
		t.Errorf("the open connection goes on: %s", got)
	}

	h.move(h.address() + "/24")
	h.wg("set %s peer %s endpoint %s:%s", h.tunnel, f.value(t, "PublicKey"), boxAtHome, b.port)
	h.session(f)
}

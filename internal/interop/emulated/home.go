package emulated

import (
	"encoding/binary"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// Home is the network at the far end of one box's cable. Its router is the tests' namespace.
type Home struct {
	tap, dir string
	// Router and Lease are its own address and the only one that it gives out.
	Router, Lease string
	dnsmasq       *exec.Cmd
}

func newHome(t *testing.T, tap string) *Home {
	t.Helper()
	h := &Home{tap: tap, dir: t.TempDir()}
	ip(t, "tuntap", "add", "name", tap, "mode", "tap")
	ip(t, "link", "set", "dev", tap, "up")
	t.Cleanup(func() {
		h.stop()
		ip(t, "link", "delete", "dev", tap)
	})
	return h
}

func ip(t *testing.T, args ...string) {
	t.Helper()
	rig.Run(t, exec.Command("ip", args...))
}

// Serve turns a router on for 192.168.subnet.0, in place of any other.
func (h *Home) Serve(t *testing.T, subnet int) {
	t.Helper()
	h.stop()
	h.Router, h.Lease = fmt.Sprintf("192.168.%d.1", subnet), fmt.Sprintf("192.168.%d.50", subnet)
	ip(t, "-4", "address", "flush", "dev", h.tap)
	ip(t, "address", "add", h.Router+"/24", "dev", h.tap)
	h.dnsmasq = exec.Command("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--dhcp-authoritative",
		"--bind-interfaces", "--except-interface=lo", "--interface="+h.tap, "--dhcp-range="+h.Lease+","+h.Lease+",12h",
		"--dhcp-leasefile="+filepath.Join(h.dir, h.Lease))
	must(t, h.dnsmasq.Start())
}

func (h *Home) stop() {
	if h.dnsmasq != nil {
		_ = h.dnsmasq.Process.Kill() // it may have ended
		_ = h.dnsmasq.Wait()
	}
}

// ServeTime answers NTP at an address until the test ends. Debian's time servers would start on the host when installed.
func ServeTime(t *testing.T, host string) {
	t.Helper()
	conn, err := net.ListenPacket("udp4", host+":123")
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for request := make([]byte, 48); ; {
			_, from, err := conn.ReadFrom(request)
			if err != nil {
				return
			}
			// RFC 5905 section 7.3: version 4, a server of stratum 2, and then the reference, origin, receive and transmit times.
			const from1900 = 2208988800
			now := binary.BigEndian.AppendUint64(nil, uint64(time.Now().Unix()+from1900)<<32)
			_, _ = conn.WriteTo(slices.Concat([]byte{0x24, 2}, make([]byte, 14), now, request[40:], now, now), from) // the box asks again
		}
	}()
}

//go:build slow

package image_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

// home is the network at the far end of one box's cable. Its router forwards nothing.
type home struct {
	tap, dir string
	// router and lease are its own address and the only one that it gives out.
	router, lease string
	dnsmasq       *exec.Cmd
}

func newHome(t *testing.T, tap string) *home {
	t.Helper()
	h := &home{tap: tap, dir: t.TempDir()}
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

// serve turns a router on for 192.168.subnet.0, in place of any other.
func (h *home) serve(t *testing.T, subnet int) {
	t.Helper()
	h.stop()
	h.router, h.lease = fmt.Sprintf("192.168.%d.1", subnet), fmt.Sprintf("192.168.%d.50", subnet)
	ip(t, "-4", "address", "flush", "dev", h.tap)
	ip(t, "address", "add", h.router+"/24", "dev", h.tap)
	h.dnsmasq = exec.Command("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--dhcp-authoritative",
		"--bind-interfaces", "--except-interface=lo", "--interface="+h.tap, "--dhcp-range="+h.lease+","+h.lease+",12h",
		"--dhcp-leasefile="+filepath.Join(h.dir, h.lease))
	must(t, h.dnsmasq.Start())
}

func (h *home) stop() {
	if h.dnsmasq != nil {
		_ = h.dnsmasq.Process.Kill() // it may have ended
		_ = h.dnsmasq.Wait()
	}
}

// lookUp asks by multicast for a name under .local, and gives "" if nobody answers within a second.
func (h *home) lookUp(t *testing.T, name string) string {
	t.Helper()
	conn, err := net.ListenPacket("udp4", h.router+":0")
	must(t, err)
	defer conn.Close()
	message := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}}}
	packet, err := message.Pack()
	must(t, err)
	_, err = conn.WriteTo(packet, &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353})
	must(t, err)
	must(t, conn.SetReadDeadline(time.Now().Add(time.Second)))
	packet = make([]byte, 1500)
	size, _, err := conn.ReadFrom(packet)
	if os.IsTimeout(err) {
		return ""
	}
	must(t, message.Unpack(packet[:size]))
	for _, answer := range message.Answers {
		if a, ok := answer.Body.(*dnsmessage.AResource); ok {
			return netip.AddrFrom4(a.A).String()
		}
	}
	return ""
}

// openPorts tries every TCP port of the box.
func (h *home) openPorts() (open []int) {
	const atOnce = 32
	var mu sync.Mutex
	var all sync.WaitGroup
	for first := range atOnce {
		all.Go(func() {
			for port := first + 1; port < 1<<16; port += atOnce {
				if conn, err := net.DialTimeout("tcp4", net.JoinHostPort(h.lease, strconv.Itoa(port)), qemu.Patience); err == nil {
					_ = conn.Close()
					mu.Lock()
					open = append(open, port)
					mu.Unlock()
				}
			}
		})
	}
	all.Wait()
	slices.Sort(open)
	return open
}

// serveTime answers NTP at an address until the test ends. Debian's time servers would start on the host when installed.
func serveTime(t *testing.T, host string) {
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

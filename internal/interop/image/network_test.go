//go:build slow

package image_test

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"unseenet-box/internal/interop/qemu"
)

// lookUp asks by multicast for a name under .local, and gives "" if nobody answers within a second.
func (b *box) lookUp(t *testing.T, name string) string {
	t.Helper()
	conn, err := net.ListenPacket("udp4", b.Router+":0")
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
func (b *box) openPorts() (open []int) {
	const atOnce = 32
	var mu sync.Mutex
	var all sync.WaitGroup
	for first := range atOnce {
		all.Go(func() {
			for port := first + 1; port < 1<<16; port += atOnce {
				if conn, err := net.DialTimeout("tcp4", net.JoinHostPort(b.Lease, strconv.Itoa(port)), qemu.Patience); err == nil {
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

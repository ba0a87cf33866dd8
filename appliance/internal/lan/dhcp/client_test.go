package dhcp

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

var (
	ownMAC  = net.HardwareAddr{2, 0, 0, 0, 0, 7}
	routerA = netip.MustParseAddr("192.168.1.1")
	offered = netip.MustParsePrefix("192.168.1.100/24")
)

type asking struct {
	*dhcpv4.DHCPv4
	at time.Duration
	to netip.Addr
}

// scene is a link with a server, which sends what reply makes of its usual answer.
type scene struct {
	began time.Time

	mu     sync.Mutex
	reply  func(q asking, usual *dhcpv4.DHCPv4) *dhcpv4.DHCPv4
	taken  bool
	asked  []asking
	leases []Lease
}

func usual(q *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 {
	kind := dhcpv4.MessageTypeAck
	if q.MessageType() == dhcpv4.MessageTypeDiscover {
		kind = dhcpv4.MessageTypeOffer
	}
	m, _ := dhcpv4.NewReplyFromRequest(q, dhcpv4.WithMessageType(kind), dhcpv4.WithYourIP(offered.Addr().AsSlice()),
		dhcpv4.WithNetmask(net.CIDRMask(24, 32)), dhcpv4.WithLeaseTime(600), dhcpv4.WithOption(dhcpv4.OptRouter(routerA.AsSlice())),
		dhcpv4.WithOption(dhcpv4.OptServerIdentifier(routerA.AsSlice())))
	return m
}

func obliging(_ asking, m *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 { return m }
func mute(asking, *dhcpv4.DHCPv4) *dhcpv4.DHCPv4         { return nil }

func refusing(q asking, m *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 {
	if q.MessageType() == dhcpv4.MessageTypeRequest {
		m.UpdateOption(dhcpv4.OptMessageType(dhcpv4.MessageTypeNak))
	}
	return m
}

func (s *scene) Ask(_ context.Context, packet []byte, _, to netip.Addr, take func([]byte) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, err := dhcpv4.FromBytes(packet)
	if err != nil {
		return err
	}
	q := asking{m, time.Since(s.began), to}
	s.asked = append(s.asked, q)
	if m := s.reply(q, usual(m)); m != nil && q.MessageType() != dhcpv4.MessageTypeDecline {
		take(m.ToBytes())
	}
	return nil
}

func (s *scene) Claim(_ context.Context, a netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.taken || a != offered.Addr()
}

// pass lets time go by with this server, and returns what was asked meanwhile and the lease at the end.
func (s *scene) pass(d time.Duration, reply func(asking, *dhcpv4.DHCPv4) *dhcpv4.DHCPv4) ([]asking, Lease) {
	s.mu.Lock()
	s.reply, s.asked = reply, nil
	s.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked, s.leases[len(s.leases)-1]
}

func play(t *testing.T, script func(*testing.T, *scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{began: time.Now(), reply: mute, leases: []Lease{{}}}
		c := Client{Wire: s, MAC: ownMAC, Name: func() string { return "attic" }, Log: slog.New(slog.DiscardHandler), Use: func(l Lease) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.leases = append(s.leases, l)
		}}
		go func() {
			time.Sleep(time.Nanosecond) // the script goes first
			c.Run(t.Context())
		}()
		script(t, s)
	})
}

func TestALeaseIsRenewedThenReboundThenGivenUp(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		if _, lease := s.pass(time.Second, obliging); lease.Address != offered || lease.Gateway != routerA || !slices.Equal(lease.DNS, []netip.Addr{routerA}) {
			t.Fatalf("the lease is %+v", lease)
		}
		asked, lease := s.pass(598*time.Second, mute)
		var seconds []int
		for _, q := range asked {
			seconds = append(seconds, int(q.at.Seconds()))
			if (q.to == everybody) != (q.at >= 525*time.Second) || address(q.ClientIPAddr) != offered.Addr() || q.ServerIdentifier() != nil || q.RequestedIPAddress() != nil {
				t.Errorf("at %v to %v: %s", q.at, q.to, q.Summary())
			}
		}
		if want := []int{300, 412, 472, 525, 585}; !slices.Equal(seconds, want) || lease.Address != offered {
			t.Errorf("asked at %v, want %v; the lease is %+v", seconds, want, lease)
		}
		if asked, lease = s.pass(2*time.Second, mute); lease.Address.IsValid() || address(asked[0].RequestedIPAddress()) != offered.Addr() {
			t.Errorf("after its end the lease is %+v, and the box asks %s", lease, asked[0].Summary())
		}
	})
}

func TestAnotherServerMayRebindAndNoneInterruptsTheLease(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.pass(time.Second, obliging)
		other := netip.MustParseAddr("192.168.1.2")
		asked, _ := s.pass(24*time.Hour, func(_ asking, m *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 {
			m.UpdateOption(dhcpv4.OptServerIdentifier(other.AsSlice()))
			return m
		})
		if slices.ContainsFunc(s.leases[1:], func(l Lease) bool { return l.Address != offered }) || asked[len(asked)-1].to != other {
			t.Errorf("the leases were %+v", s.leases)
		}
	})
}

func TestARefusalEndsTheLeaseAndCausesNoStorm(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.pass(time.Second, obliging)
		if _, lease := s.pass(300*time.Second, refusing); lease.Address.IsValid() {
			t.Errorf("the box holds on to %+v", lease)
		}
		if asked, _ := s.pass(time.Hour, refusing); len(asked) > 2*int(time.Hour/longestWait)+10 {
			t.Errorf("%d packets in an hour", len(asked))
		}
	})
}

func TestALateRouterIsFoundSoonAndALinkLocalAddressServesMeanwhile(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		if _, lease := s.pass(time.Hour, mute); !lease.Address.Addr().IsLinkLocalUnicast() || lease.Gateway.IsValid() {
			t.Errorf("without a router the lease is %+v", lease)
		}
		if _, lease := s.pass(20*time.Second, obliging); lease.Address != offered {
			t.Errorf("with one it is %+v", lease)
		}
	})
}

func TestAnAddressInUseIsDeclined(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.taken = true
		asked, lease := s.pass(9*time.Second, obliging)
		if len(asked) != 3 || asked[2].MessageType() != dhcpv4.MessageTypeDecline || lease.Address.IsValid() {
			t.Errorf("asked %v, and took %+v", asked, lease)
		}
	})
}

func TestTheBoxSaysOnlyWhatAnyClientSays(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		asked, _ := s.pass(301*time.Second, obliging)
		if len(asked) != 3 {
			t.Fatalf("asked %v", asked)
		}
		for _, q := range asked {
			for code := range q.Options {
				if !slices.Contains([]uint8{12, 50, 53, 54, 55, 61}, code) {
					t.Errorf("option %d in %s", code, q.Summary())
				}
			}
		}
	})
}

func TestOffersThatCannotWorkAreRefused(t *testing.T) {
	yours := func(a string) dhcpv4.Modifier { return dhcpv4.WithYourIP(net.ParseIP(a)) }
	for name, spoil := range map[string]dhcpv4.Modifier{
		"no address": yours("0.0.0.0"), "loopback": yours("127.0.0.2"), "multicast": yours("224.0.0.251"), "reserved": yours("240.0.0.1"),
		"link-local": yours("169.254.1.1"), "the network": yours("192.168.1.0"), "broadcast": yours("192.168.1.255"), "the server's": yours("192.168.1.1"),
		"the whole internet": dhcpv4.WithNetmask(net.CIDRMask(1, 32)), "no neighbours": dhcpv4.WithNetmask(net.CIDRMask(32, 32)),
		"a mask with holes": dhcpv4.WithNetmask(net.IPv4Mask(255, 0, 255, 0)), "a short mask": dhcpv4.WithGeneric(dhcpv4.OptionSubnetMask, []byte{255}),
		"no server":         dhcpv4.WithoutOption(dhcpv4.OptionServerIdentifier),
		"another's request": func(m *dhcpv4.DHCPv4) { m.TransactionID[0]++ }, "another machine": dhcpv4.WithHwAddr(net.HardwareAddr{2, 0, 0, 0, 0, 8}),
		"a request": func(m *dhcpv4.DHCPv4) { m.OpCode = dhcpv4.OpcodeBootRequest },
	} {
		play(t, func(t *testing.T, s *scene) {
			asked, lease := s.pass(10*time.Second, func(_ asking, m *dhcpv4.DHCPv4) *dhcpv4.DHCPv4 {
				spoil(m)
				return m
			})
			if lease.Address.IsValid() || len(asked) != 3 {
				t.Errorf("%s: took %+v after %d packets", name, lease, len(asked))
			}
		})
	}
}

func TestOddTermsAreMadeSensible(t *testing.T) {
	m := usual(&dhcpv4.DHCPv4{})
	m.UpdateOption(dhcpv4.OptRouter(net.IPv4(10, 0, 0, 1), net.IPv4(192, 168, 1, 100), net.IPv4(192, 168, 1, 254)))
	m.UpdateOption(dhcpv4.OptNTPServers(net.IPv4(127, 0, 0, 1), net.IPv4bcast, net.IPv4(10, 0, 0, 2), net.IPv4(10, 0, 0, 2)))
	for seconds, want := range map[uint32][3]time.Duration{
		0:          {10 * time.Second, 17500 * time.Millisecond, 20 * time.Second},
		0xffffffff: {time.Hour, 65 * time.Minute, 0xffffffff * time.Second},
	} {
		dhcpv4.WithLeaseTime(seconds)(m)
		g, err := readGrant(m)
		if err != nil || g.Gateway.String() != "192.168.1.254" || len(g.NTP) != 1 || [3]time.Duration{g.renew, g.rebind, g.expires} != want {
			t.Errorf("for %d seconds: %+v, %v", seconds, g, err)
		}
	}
}

func FuzzReadGrant(f *testing.F) {
	f.Add(usual(&dhcpv4.DHCPv4{}).ToBytes())
	f.Add(slices.Concat(arpHead(), []byte{0, 2, 2, 0, 0, 0, 0, 9}, routerA.AsSlice(), make([]byte, 10)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if objects(packet, routerA, ownMAC) && !slices.Equal(packet[14:18], routerA.AsSlice()) {
			t.Error("an objection from another address")
		}
		m, err := dhcpv4.FromBytes(packet)
		if err != nil {
			return
		}
		g, err := readGrant(m)
		if err == nil && (!IsHost(g.Address) || g.Gateway.IsValid() && !IsNeighbour(g.Address, g.Gateway) ||
			len(g.DNS) > MaxServers || g.renew < soonestRenewal || g.rebind < g.renew || g.expires <= g.rebind) {
			t.Errorf("took %+v", g)
		}
	})
}

package tunnel

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailscale/wireguard-go/device"
	"github.com/tailscale/wireguard-go/tun"
	"github.com/tailscale/wireguard-go/tun/tuntest"
)

// These tests run WireGuard and the bind in simulated time, on a network in memory.

type datagram struct {
	from, to netip.AddrPort
	data     []byte
}

type wire struct {
	mu      sync.Mutex
	sockets map[netip.AddrPort]*memorySocket
	seen    []datagram
	// router may rewrite a datagram, or drop it.
	router func(*datagram) bool
}

func (w *wire) send(d datagram) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, d)
	if w.router != nil && !w.router(&d) {
		return
	}
	if s := w.sockets[d.to]; s != nil {
		select {
		case s.inbox <- d:
		default:
		}
	}
}

// sent gives the datagrams so far of one type, or of any for 0.
func (w *wire) sent(to netip.AddrPort, kind byte) []datagram {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.seen), func(d datagram) bool { return d.to != to || kind != 0 && d.data[0] != kind })
}

type memorySocket struct {
	wire   *wire
	at     netip.AddrPort
	inbox  chan datagram
	closed chan struct{}
}

func (w *wire) open(at netip.AddrPort) *memorySocket {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sockets[at] = &memorySocket{w, at, make(chan datagram, 4096), make(chan struct{})}
	return w.sockets[at]
}

func (s *memorySocket) ReadMsgUDPAddrPort(b, _ []byte) (int, int, int, netip.AddrPort, error) {
	select {
	case d := <-s.inbox:
		return copy(b, d.data), 0, 0, d.from, nil
	case <-s.closed:
		return 0, 0, 0, netip.AddrPort{}, net.ErrClosed
	}
}

func (s *memorySocket) WriteMsgUDPAddrPort(b, _ []byte, to netip.AddrPort) (int, int, error) {
	s.wire.send(datagram{s.at, to, bytes.Clone(b)})
	return len(b), 0, nil
}

func (s *memorySocket) Close() error { close(s.closed); return nil }

func field(file, name string) string {
	_, rest, _ := strings.Cut(file, "\n"+name+" = ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func keyField(t testing.TB, file, name string) (k Key) {
	t.Helper()
	must(t, k.UnmarshalText([]byte(field(file, name))))
	return k
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func anybody(netip.Addr) bool { return true }

// join does what an app does with a file. The slow suite has other people's programs do it.
func join(t testing.TB, file string, b *bind, inner tun.Device, endpoint netip.AddrPort) *wireguard {
	t.Helper()
	w, err := startWireGuard(b, inner, keyField(t, file, "PrivateKey"))
	must(t, err)
	box := member{Public: keyField(t, file, "PublicKey"), Preshared: keyField(t, file, "PresharedKey"), Address: netip.MustParsePrefix(field(file, "AllowedIPs")).Addr()}
	must(t, w.add(box))
	to := b.find(box.Public)
	to.mu.Lock()
	to.proven.to = endpoint
	to.mu.Unlock()
	must(t, w.device.IpcSet(fmt.Sprintf("public_key=%x\npersistent_keepalive_interval=%s\n", box.Public, field(file, "PersistentKeepalive"))))
	return w
}

var (
	boxAt      = netip.MustParseAddrPort("192.168.1.2:51820")
	phoneAt    = netip.MustParseAddrPort("192.168.1.3:40000")
	strangerAt = netip.MustParseAddrPort("192.168.1.66:40000")
)

type pair struct {
	*wire
	t                *testing.T
	state            state
	file             string
	box              *wireguard
	boxTUN, phoneTUN *tuntest.ChannelTUN
}

func newPair(t *testing.T) *pair {
	boxKey, _ := newKey(rand.Reader)
	phoneKey, _ := newKey(rand.Reader)
	phone := member{Public: phoneKey.public(), Preshared: Key{1}, Address: netip.MustParseAddr("10.70.0.2")}
	p := &pair{wire: &wire{sockets: map[netip.AddrPort]*memorySocket{}}, t: t, state: state{Private: boxKey, Box: netip.MustParseAddr("10.70.0.1"), Devices: []member{phone}}}
	p.file = p.state.invite(phone, phoneKey).File
	p.startBox()
	t.Cleanup(func() { p.box.close() })
	return p
}

func (p *pair) startBox() {
	var err error
	p.boxTUN = tuntest.NewChannelTUN()
	p.box, err = startWireGuard(newBind(p.open(boxAt), p.state.Private.public(), anybody), p.boxTUN.TUN(), p.state.Private)
	must(p.t, err)
	must(p.t, p.box.add(p.state.Devices[0]))
	synctest.Wait()
}

func (p *pair) startPhone() {
	p.phoneTUN = tuntest.NewChannelTUN()
	b := newBind(p.open(phoneAt), keyField(p.t, p.file, "PrivateKey").public(), anybody)
	p.t.Cleanup(join(p.t, p.file, b, p.phoneTUN.TUN(), boxAt).close)
	time.Sleep(time.Second)
}

func passes(from, to *tuntest.ChannelTUN, packet []byte) bool {
	from.Outbound <- packet
	select {
	case got := <-to.Inbound:
		return bytes.Equal(got, packet)
	case <-time.After(time.Second):
		return false
	}
}

func (p *pair) boxReachesPhone() bool {
	return passes(p.boxTUN, p.phoneTUN, tuntest.Ping(p.state.Devices[0].Address, p.state.Box))
}

func (p *pair) phoneReachesBox() bool {
	return passes(p.phoneTUN, p.boxTUN, tuntest.Ping(p.state.Box, p.state.Devices[0].Address))
}

// forgetfulNAT hides the phone, lets in only answers, and takes a new port once it has forgotten the old.
func forgetfulNAT() func(*datagram) bool {
	public := netip.MustParseAddrPort("198.51.100.1:1000")
	var used time.Time
	return func(d *datagram) bool {
		forgotten := time.Since(used) > 30*time.Second
		if d.from == phoneAt {
			if forgotten {
				public = netip.AddrPortFrom(public.Addr(), public.Port()+1)
			}
			d.from, used = public, time.Now()
			return true
		}
		ok := !forgotten && d.to == public
		d.to = phoneAt
		return ok
	}
}

func TestTenIdleMinutesBehindANATThatForgetsAfter30Seconds(t *testing.T) {
	for _, keptAlive := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			p := newPair(t)
			p.router = forgetfulNAT()
			if !keptAlive { // shows that the NAT does forget
				p.file = strings.Replace(p.file, "PersistentKeepalive = 25", "PersistentKeepalive = 0", 1)
			}
			p.startPhone()
			if !p.phoneReachesBox() {
				t.Fatal("no tunnel")
			}
			for range 5 { // at several points between two keepalives
				time.Sleep(10*time.Minute + 7*time.Second)
				if got := p.boxReachesPhone(); got != keptAlive {
					t.Fatalf("kept alive: %v; the box reaches the idle device: %v", keptAlive, got)
				}
			}
			if keptAlive && !p.phoneReachesBox() {
				t.Error("the idle device does not reach the box")
			}
		})
	}
}

// forge spoils an initiation's proof, and leaves it the device's name and a good MAC.
func (p *pair) forge(initiation []byte, index uint32) []byte {
	forged := bytes.Clone(initiation)
	binary.LittleEndian.PutUint32(forged[4:], index)
	forged[100] ^= 1 // in the timestamp
	var macs device.CookieGenerator
	macs.Init(device.NoisePublicKey(p.state.Private.public()))
	macs.AddMacs(forged)
	return forged
}

func TestReplaysAndForgeriesRedirectNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.startPhone()
		if !p.phoneReachesBox() {
			t.Fatal("no tunnel")
		}
		initiation := p.sent(boxAt, device.MessageInitiationType)[0].data
		data := p.sent(boxAt, device.MessageTransportType)[0].data
		spoilt := bytes.Clone(data)
		spoilt[8] += 9 // a counter that is no replay
		for name, packet := range map[string][]byte{
			"a replayed initiation": initiation, "a forged initiation": p.forge(initiation, 7), "replayed data": data, "forged data": spoilt,
		} {
			p.send(datagram{strangerAt, boxAt, packet})
			time.Sleep(time.Second)
			if !p.boxReachesPhone() || len(p.sent(strangerAt, 0)) > 0 {
				t.Errorf("%s turned the device's traffic", name)
			}
		}

		// A box that has restarted cannot know a replay, and answers it. Nothing more may follow.
		p.box.close()
		p.startBox()
		p.send(datagram{strangerAt, boxAt, initiation})
		synctest.Wait()
		p.boxTUN.Outbound <- tuntest.Ping(p.state.Devices[0].Address, p.state.Box)
		time.Sleep(20 * time.Second)
		if got := p.sent(strangerAt, 0); len(got) != 1 || got[0].data[0] != device.MessageResponseType {
			t.Errorf("the replayer got %d packets, want the one response", len(got))
		}
		if handshake, _ := p.box.bind.find(p.state.Devices[0].Public).times(); !handshake.IsZero() {
			t.Error("a replay counts as the device's handshake")
		}
	})
}

func TestAResponseGoesToTheInitiationThatItAnswers(t *testing.T) {
	b := &bind{devices: map[Key]*whereabouts{{1}: {}}}
	claim := func(from netip.AddrPort, index uint32) {
		(&arrival{route{to: from}, b, index}).InitiationMessagePublicKey(Key{1})
	}
	for i := range uint32(1000) {
		claim(strangerAt, 100+i)
	}
	claim(phoneAt, 7)
	claim(strangerAt, 7) // while the true one is being checked
	claim(strangerAt, 8)
	response := []byte{device.MessageResponseType, 0, 0, 0, 9, 9, 9, 9, 7, 0, 0, 0}
	if w := b.find(Key{1}); w.routeOf(response).to != phoneAt || len(w.claims) > maxClaims {
		t.Errorf("it goes to %v, and %d claims are kept", w.routeOf(response).to, len(w.claims))
	}
}

func TestADeviceGetsThroughAFloodOfHandshakesByCookie(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		forged := p.forge(append([]byte{device.MessageInitiationType}, make([]byte, device.MessageInitiationSize-1)...), 1)
		p.router = func(d *datagram) bool {
			if d.from == phoneAt { // the flood is always just ahead
				for range 2 * handshakeBurst {
					p.sockets[boxAt].inbox <- datagram{strangerAt, boxAt, forged}
				}
			}
			return true
		}
		p.startPhone()
		if len(p.sent(phoneAt, device.MessageCookieReplyType)) != 1 || len(p.sent(phoneAt, device.MessageResponseType)) != 0 {
			t.Fatal("the first try got no cookie")
		}
		time.Sleep(device.RekeyTimeout)
		if !p.phoneReachesBox() || !p.boxReachesPhone() {
			t.Error("the cookie did not let the device in")
		}
	})
}

func TestWhoLacksTheBoxsKeyGetsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		for kind := range byte(6) {
			for _, size := range []int{1, 31, 32, 64, 92, 148, 1400} {
				for range 2 * handshakeBurst {
					p.send(datagram{strangerAt, boxAt, append([]byte{kind}, make([]byte, size-1)...)})
				}
			}
		}
		p.startPhone()
		if !p.phoneReachesBox() || len(p.sent(strangerAt, 0)) > 0 {
			t.Error("junk was answered, or held up a device")
		}
	})
}

func TestTheWindowHoldsBackWhatIsTooMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, began := newWindow(), time.Now()
		first, junk := make([]byte, 1), make([]byte, 1)
		w.enter(first)
		for range 1000 {
			w.enter(junk)
		}
		for range windowSize - 2 {
			w.enter(make([]byte, 1))
		}
		time.AfterFunc(time.Millisecond, func() { w.deliver(first, func() { time.Sleep(time.Second) }) })
		for _, want := range []time.Duration{time.Millisecond + time.Second, time.Millisecond + time.Second + windowPatience} {
			if w.enter(make([]byte, 1)); time.Since(began) != want {
				t.Errorf("entered after %v, want %v", time.Since(began), want)
			}
		}
	})
}

func FuzzAdmit(f *testing.F) {
	for kind, size := range []int{32, 148, 92, 64, 32} {
		f.Add(append([]byte{byte(kind)}, make([]byte, size-1)...))
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		w := &wire{sockets: map[netip.AddrPort]*memorySocket{}}
		s := w.open(boxAt)
		b := newBind(s, Key{1}, anybody)
		defer b.doorman.close()
		last := append([]byte{device.MessageTransportType}, make([]byte, 31)...)
		s.inbox <- datagram{strangerAt, boxAt, packet}
		s.inbox <- datagram{phoneAt, boxAt, last}
		buffer := make([]byte, device.MaxMessageSize)
		if _, _, err := b.receive(buffer, nil); err != nil || buffer[0] < device.MessageCookieReplyType || len(w.seen) > 0 {
			t.Errorf("a handshake without the box's key was taken or answered: %v", err)
		}
	})
}

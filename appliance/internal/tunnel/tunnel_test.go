package tunnel

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"

	"unseenet-box/appliance/internal/records"
)

const patience = 30 * time.Second

var loopback = netip.MustParseAddr("127.0.0.1")

// box is a tunnel on loopback. Its page echoes, and so does its node after the first two lines.
type box struct {
	*Tunnel
	t       *testing.T
	options Options
	dir     string
	port    uint16
	stop    func()
	// closed has an entry for each connection that the page or the node saw end.
	closed chan struct{}
	ending atomic.Bool

	lock     sync.Mutex
	networks []netip.Prefix
	noPeer   string // the node's answer, or empty if it is down
}

func occupy(t *testing.T, port uint16) (*net.UDPConn, uint16) {
	c, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback, port)))
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c, uint16(c.LocalAddr().(*net.UDPAddr).Port)
}

func newBox(t *testing.T) *box {
	b := &box{t: t, dir: filepath.Join(t.TempDir(), "records"), closed: make(chan struct{}, 1000), noPeer: "290 ok", networks: []netip.Prefix{netip.MustParsePrefix("192.168.1.2/24")}}
	log := slog.New(slog.DiscardHandler)
	folder, err := records.Open(records.Options{Dir: b.dir, Random: rand.Reader, Log: log})
	must(t, err)
	b.options = Options{Records: folder, Node: b.node, Ending: b.ending.Load, Host: loopback, Now: time.Now, Random: rand.Reader, Log: log, Networks: func() []netip.Prefix {
		b.lock.Lock()
		defer b.lock.Unlock()
		return b.networks
	}}
	b.start()
	t.Cleanup(func() {
		_ = b.TurnOff() // spares the wait for connections to end
		b.stop()
	})
	return b
}

// on tries again if another test took the port in between.
func (b *box) on() *box {
	eventually(b.t, "a port is free", func() bool {
		c, port := occupy(b.t, 0)
		_ = c.Close()
		b.port = port
		return b.TurnOn(port) == nil
	})
	return b
}

func (b *box) start() {
	tunnel := New(b.options)
	tunnel.tend()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { tunnel.Run(ctx) })
	running.Go(func() {
		for c, err := tunnel.Listener().Accept(); err == nil; c, err = tunnel.Listener().Accept() {
			go b.echo(c, c)
		}
	})
	b.Tunnel, b.stop = tunnel, func() { cancel(); running.Wait() }
}

func (b *box) echo(c net.Conn, from io.Reader) {
	_, _ = io.Copy(c, from)
	_ = c.Close()
	b.closed <- struct{}{}
}

func (b *box) node(context.Context) (net.Conn, error) {
	b.lock.Lock()
	answer := b.noPeer
	b.lock.Unlock()
	if answer == "" {
		return nil, errors.New("down")
	}
	ours, theirs := net.Pipe()
	go func() {
		in := bufio.NewReader(ours)
		_, _ = io.WriteString(ours, "200 hello\r\n")
		if first, _ := in.ReadString('\n'); first == "XUN-NOPEER\r\n" {
			_, _ = io.WriteString(ours, answer+"\r\n")
		}
		b.echo(ours, in)
	}()
	return theirs, nil
}

func (b *box) awaitClosed(n int) {
	b.t.Helper()
	for range n {
		select {
		case <-b.closed:
		case <-time.After(patience):
			b.t.Fatal("a connection stays open on the box")
		}
	}
}

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	for began := time.Now(); !cond(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatal("never: ", what)
		}
	}
}

type phone struct {
	t     *testing.T
	stack *netstack
	box   netip.Addr
	stuck *sync.RWMutex
	close func()
}

func (b *box) invite(name string) Invitation {
	b.t.Helper()
	invitation, err := b.Add(name)
	must(b.t, err)
	return invitation
}

func (b *box) phone(i Invitation) *phone {
	udp, err := listenUDP(netip.AddrPortFrom(loopback, 0))
	must(b.t, err)
	stuck := new(sync.RWMutex)
	bind := newBind(stuckSocket{udp, stuck}, i.Private.public(), anybody)
	inner, err := newNetstack(netip.MustParsePrefix(field(i.File, "Address")).Addr(), bind.in, bind.out, func(r *tcp.ForwarderRequest) { r.Complete(true) })
	must(b.t, err)
	w := join(b.t, i.File, bind, inner, netip.AddrPortFrom(loopback, b.port))
	p := &phone{b.t, inner, b.Status().Box, stuck, sync.OnceFunc(func() { w.close(); inner.destroy() })}
	b.t.Cleanup(p.close)
	return p
}

func (p *phone) dial(port uint16, limit time.Duration) (*gonet.TCPConn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	c, err := gonet.DialContextTCP(ctx, p.stack.stack, tcpip.FullAddress{Addr: tcpip.AddrFrom4(p.box.As4()), Port: port}, ipv4.ProtocolNumber)
	if err == nil {
		_ = c.SetDeadline(time.Now().Add(patience))
	}
	return c, err
}

// talk sends a line, and checks all that comes back up to its echo.
func (p *phone) talk(port uint16, before string) *gonet.TCPConn {
	p.t.Helper()
	c, err := p.dial(port, patience)
	must(p.t, err)
	_, _ = io.WriteString(c, "ping\n")
	got := make([]byte, len(before+"ping\n"))
	if _, err := io.ReadFull(c, got); string(got) != before+"ping\n" {
		p.t.Fatalf("got %q, %v", got, err)
	}
	return c
}

func TestADeviceReachesThePageAndTheNodeAlone(t *testing.T) {
	b := newBox(t).on()
	p := b.phone(b.invite("phone"))
	p.talk(pagePort, "")
	p.talk(nodePort, "200 hello\r\n")
	for _, port := range []uint16{22, 443, 1119, b.port} {
		if _, err := p.dial(port, patience); err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("port %d: %v", port, err)
		}
	}
	if d := b.Status().Devices[0]; !d.Connected || time.Since(d.Handshake) > patience {
		t.Errorf("status: %+v", d)
	}
}

func TestRFC0064Section2_2_NoDeviceReachesANodeThatMightTakeItForAPeer(t *testing.T) {
	b := newBox(t).on()
	p := b.phone(b.invite("phone"))
	for answer, want := range map[string]string{"": nodeIsDown, "500 unknown command": nodeIsDown, "400 too many connections": "400 too many connections\r\n"} {
		b.lock.Lock()
		b.noPeer = answer
		b.lock.Unlock()
		c, err := p.dial(nodePort, patience)
		must(t, err)
		if got, err := io.ReadAll(c); string(got) != want || err != nil {
			t.Errorf("the node says %q: got %q, %v", answer, got, err)
		}
	}
}

func TestRevokingCutsOneDeviceAtOnce(t *testing.T) {
	b := newBox(t).on()
	lost, kept := b.invite("lost"), b.invite("kept")
	p, other := b.phone(lost), b.phone(kept).talk(pagePort, "")
	p.talk(pagePort, "")
	p.talk(nodePort, "200 hello\r\n")

	must(t, b.Revoke(lost.Private.public()))
	b.awaitClosed(2)
	heir := b.invite("heir")
	if field(heir.File, "Address") != field(lost.File, "Address") {
		t.Error("the address is not used again")
	}
	b.phone(heir).talk(pagePort, "")
	if _, err := p.dial(pagePort, 200*time.Millisecond); err == nil {
		t.Error("the revoked device connects")
	}
	_, _ = other.Write([]byte("x"))
	if _, err := other.Read(make([]byte, 1)); err != nil {
		t.Error("another device was cut: ", err)
	}
	if _, err := b.Recall(lost.Private); !errors.Is(err, ErrNoDevice) || !errors.Is(b.Revoke(lost.Private.public()), ErrNoDevice) {
		t.Error("the revoked device is still known")
	}
}

// A browser follows the answer to a restart at once. It tries again after silence, and gives up after a reset.
func TestAConnectionAfterARestartWasAskedForGetsNoAnswer(t *testing.T) {
	b := newBox(t).on()
	p := b.phone(b.invite("phone"))
	p.talk(pagePort, "")
	b.ending.Store(true)
	if _, err := p.dial(pagePort, 300*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want silence", err)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	b := newBox(t).on()
	var last *gonet.TCPConn
	var p *phone
	for i := range maxConnections / maxConnectionsPerDevice {
		p = b.phone(b.invite(fmt.Sprint("greedy ", i)))
		for range maxConnectionsPerDevice {
			last = p.talk(pagePort, "")
		}
		if _, err := p.dial(pagePort, patience); err == nil {
			t.Fatal("a device got one too many")
		}
	}
	late := b.phone(b.invite("late"))
	if _, err := late.dial(pagePort, patience); err == nil {
		t.Fatal("the tunnel took one too many")
	}
	_ = last.Close()
	eventually(t, "a place is given back", func() bool { _, err := late.dial(pagePort, patience); return err == nil })
}

// stuckSocket is one whose line takes nothing.
type stuckSocket struct {
	socket
	stuck *sync.RWMutex
}

func (s stuckSocket) WriteMsgUDPAddrPort(b, oob []byte, to netip.AddrPort) (int, int, error) {
	s.stuck.RLock()
	defer s.stuck.RUnlock()
	return s.socket.WriteMsgUDPAddrPort(b, oob, to)
}

func TestPacketsForASlowLineWaitOutsideWireGuard(t *testing.T) {
	b := newBox(t).on()
	p := b.phone(b.invite("phone")) // it is built of the box's own parts
	var conns []net.Conn
	for range maxConnectionsPerDevice {
		conns = append(conns, p.talk(pagePort, ""))
	}
	p.stuck.Lock()
	defer p.stuck.Unlock()
	// Until a packet is stuck on the line, a starved process would take those in the window for dropped.
	_, _ = conns[0].Write([]byte{0})
	eventually(t, "a packet is stuck", func() bool {
		p.stack.out.mu.Lock()
		defer p.stack.out.mu.Unlock()
		return p.stack.out.delivering > 0
	})
	for _, c := range conns {
		_, _ = c.Write(make([]byte, 8*mtu))
	}
	for range 4 {
		time.Sleep(windowPatience)
		// Without the window all would be inside by now.
		if waiting := p.stack.link.NumQueued(); waiting < 2*windowSize {
			t.Fatalf("only %d packets wait", waiting)
		}
	}
}

func TestRFC0064Section5_OffUntilTurnedOnAndThenNothingIsLeft(t *testing.T) {
	b := newBox(t)
	if names, _ := b.options.Records.Names(); b.link != nil || b.Status().On || len(names) > 0 {
		t.Fatal("a new box has a tunnel")
	}
	if _, err := b.Add("phone"); err == nil {
		t.Error("a device was added while it is off")
	}
	invitation := b.on().invite("phone")
	p := b.phone(invitation)
	p.talk(pagePort, "")
	p.talk(nodePort, "200 hello\r\n")
	must(t, b.TurnOff())
	b.awaitClosed(2)
	p.close()
	eventually(t, "its goroutines end", func() bool {
		stacks := make([]byte, 1<<20)
		return !regexp.MustCompile(`gvisor|wireguard-go|\*porter`).Match(stacks[:runtime.Stack(stacks, true)])
	})
	c, _ := occupy(t, b.port)
	_ = c.Close()
	b.on().phone(invitation).talk(pagePort, "")
}

func TestTheRecordOutlastsARestartAndHasNoDevicesKey(t *testing.T) {
	b := newBox(t).on()
	must(t, b.AllowOutside("home.example.org"))
	invitation := b.invite("phone")
	b.invite("never used")
	b.phone(invitation).talk(pagePort, "")
	b.tend()
	if d := New(b.options).Status().Devices; d[0].Handshake.IsZero() || !d[1].Handshake.IsZero() || d[0].Connected {
		t.Errorf("after a pulled plug: %+v", d)
	}
	b.stop()
	b.start()
	b.phone(invitation).talk(pagePort, "")
	if again, err := b.Recall(invitation.Private); err != nil || again != invitation || !b.allowed(netip.MustParseAddr("203.0.113.9")) {
		t.Errorf("the invitation or the choice changed: %v", err)
	}
	if raw, err := b.options.Records.Read("tunnel"); err != nil || strings.Contains(string(raw), invitation.Private.Text()) {
		t.Errorf("the record holds the device's private key, or: %v", err)
	}
}

func TestHandshakesDoNotWearTheCard(t *testing.T) {
	b := newBox(t).on()
	invitation := b.invite("phone")
	b.phone(invitation).talk(pagePort, "")
	b.tend()
	saved := b.savedAt
	w := b.link.wireguard.bind.find(invitation.Private.public())
	w.mu.Lock()
	w.handshake = w.handshake.Add(2 * time.Minute)
	w.mu.Unlock()
	b.tend()
	if b.savedAt != saved {
		t.Error("a second handshake was written")
	}
}

func TestAPortInUseStopsNothing(t *testing.T) {
	b := newBox(t).on()
	invitation := b.invite("phone")
	_, taken := occupy(t, 0)
	if err := b.TurnOn(taken); err == nil || !strings.Contains(err.Error(), "another program") || b.Status().Port != b.port {
		t.Fatalf("moving to a port in use: %v", err)
	}
	b.stop()
	squatter, _ := occupy(t, b.port)
	b.start()
	if s := b.Status(); !s.On || s.Problem == nil || !strings.Contains(s.Problem.Error(), "choose another port") {
		t.Fatalf("status: %+v", s)
	}
	_ = squatter.Close()
	b.tend()
	must(t, b.Status().Problem)
	b.phone(invitation).talk(pagePort, "")
}

func TestACardThatTakesNothingStillLetsTheOwnerShutOut(t *testing.T) {
	b := newBox(t).on()
	invitation := b.invite("lost")
	b.phone(invitation).talk(pagePort, "")
	must(t, os.Rename(b.dir, b.dir+".away"))
	must(t, os.WriteFile(b.dir, nil, 0o600))

	if _, err := b.Add("new"); err == nil || b.AllowOutside("home.example.org") == nil || b.outside.Load() {
		t.Error("the tunnel was widened without a record of it")
	}
	if err := b.Revoke(invitation.Private.public()); err == nil || !b.Status().Unsaved || len(b.Status().Devices) > 0 {
		t.Errorf("revoking: %v", err)
	}
	b.awaitClosed(1)

	must(t, os.Remove(b.dir))
	must(t, os.Rename(b.dir+".away", b.dir))
	b.tend()
	if b.Status().Unsaved || len(New(b.options).Status().Devices) > 0 {
		t.Error("it was not saved once it could be")
	}
}

func TestAnUnreadableRecordIsLeftUntilTheOwnerActs(t *testing.T) {
	b := newBox(t)
	b.stop()
	must(t, b.options.Records.Write("tunnel", []byte("{")))
	b.start()
	if s := b.Status(); s.On || s.Problem == nil {
		t.Errorf("status: %+v", s)
	}
	b.stop()
	if raw, _ := b.options.Records.Read("tunnel"); string(raw) != "{" {
		t.Error("it was overwritten")
	}
	b.start()
	must(t, b.on().Status().Problem)
}

func TestDevicesFilesAndLimits(t *testing.T) {
	b := newBox(t).on()
	first := b.invite(" Zoë's\tphone\n[Peer] ")
	if first.Device != "Zoë's phone [Peer]" || strings.Contains(first.File, "phone") || field(first.File, "AllowedIPs") != b.Status().Box.String()+"/32" ||
		field(first.File, "Endpoint") != fmt.Sprint("192.168.1.2:", b.port) {
		t.Errorf("%q:\n%s", first.Device, first.File)
	}
	for _, name := range []string{"", " \u200b", "zoë's PHONE [peer]", "a\x00", "a\u202eb", "a\xff", strings.Repeat("é", maxName+1)} {
		if _, err := b.Add(name); !errors.As(err, new(Mistake)) {
			t.Errorf("%q: %v", name, err)
		}
	}

	b.lock.Lock()
	b.networks = nil
	b.lock.Unlock()
	if _, err := b.Add("unplugged"); err == nil || !strings.Contains(err.Error(), "cable") {
		t.Errorf("without a network: %v", err)
	}
	must(t, b.AllowOutside("[2001:db8::1]:4500"))
	must(t, b.TurnOff())
	b.mu.Lock()
	b.state.On = true
	for i := range maxDevices - 2 {
		b.state.Devices = append(b.state.Devices, member{Public: Key{byte(i)}, Address: b.state.Devices[i].Address.Next()})
	}
	b.mu.Unlock()
	last := b.invite("last")
	if !regexp.MustCompile(`^[a-zA-Z0-9_=+.-]{1,15}\.conf$`).MatchString(last.FileName) || field(last.File, "Endpoint") != "[2001:db8::1]:4500" ||
		field(last.File, "PresharedKey") == field(first.File, "PresharedKey") {
		t.Errorf("%s:\n%s", last.FileName, last.File)
	}
	if _, err := b.Add("one more"); !errors.As(err, new(Mistake)) {
		t.Errorf("one too many: %v", err)
	}
}

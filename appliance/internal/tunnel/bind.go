package tunnel

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/tailscale/wireguard-go/conn"
	"github.com/tailscale/wireguard-go/device"
	"golang.org/x/sys/unix"
)

// socket is what a bind needs of a *net.UDPConn.
type socket interface {
	ReadMsgUDPAddrPort(b, oob []byte) (n, oobn, flags int, from netip.AddrPort, err error)
	WriteMsgUDPAddrPort(b, oob []byte, to netip.AddrPort) (n, oobn int, err error)
	Close() error
}

// listenUDP opens one socket for IPv4 and IPv6. It learns to which address each packet came: the
// answer must come from the same, or the sender's firewall drops it.
func listenUDP(at netip.AddrPort) (*net.UDPConn, error) {
	c, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	level, option := unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO
	if c.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Is4() {
		level, option = unix.IPPROTO_IP, unix.IP_PKTINFO
	}
	var setErr error
	raw, err := c.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { setErr = unix.SetsockoptInt(int(fd), level, option, 1) })
	}
	// Packets wait here while the window is full.
	if err = errors.Join(err, setErr, c.SetReadBuffer(1<<20)); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// bind is wireguard-go's way to a socket that is already open. It takes one packet at a time,
// since each place in a batch costs 64 KiB.
type bind struct {
	socket  socket
	allowed func(netip.Addr) bool // for packets in both directions
	doorman *doorman
	in, out *window

	mu      sync.RWMutex
	opened  bool
	devices map[Key]*whereabouts
}

func newBind(s socket, box Key, allowed func(netip.Addr) bool) *bind {
	return &bind{socket: s, allowed: allowed, doorman: newDoorman(box), in: newWindow(), out: newWindow(), devices: map[Key]*whereabouts{}}
}

func (b *bind) BatchSize() int       { return 1 }
func (b *bind) SetMark(uint32) error { return nil }

func (b *bind) Open(port uint16) ([]conn.ReceiveFunc, uint16, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened = true
	control := make([]byte, unix.CmsgSpace(unix.SizeofInet6Pktinfo))
	return []conn.ReceiveFunc{func(buffers [][]byte, sizes []int, from []conn.Endpoint) (_ int, err error) {
		if sizes[0], from[0], err = b.receive(buffers[0], control); err != nil {
			return 0, err
		}
		return 1, nil
	}}, port, nil
}

// Close is also called before Open.
func (b *bind) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.opened {
		return nil
	}
	b.opened = false
	return b.socket.Close()
}

func (b *bind) receive(buffer, control []byte) (int, conn.Endpoint, error) {
	for {
		n, controlSize, _, from, err := b.socket.ReadMsgUDPAddrPort(buffer, control)
		if err != nil {
			return 0, nil, err
		}
		from = netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
		if n < device.MinMessageSize || !b.allowed(from.Addr()) {
			continue
		}
		back := route{from, string(control[:controlSize])}
		if b.admit(buffer[:n], back) {
			return n, &arrival{back, b, firstIndex(buffer)}, nil
		}
	}
}

func (b *bind) admit(packet []byte, back route) bool {
	switch kind, size := binary.LittleEndian.Uint32(packet), len(packet); {
	case kind == device.MessageInitiationType && size == device.MessageInitiationSize,
		kind == device.MessageResponseType && size == device.MessageResponseSize:
		ok, cookieReply := b.doorman.admit(packet, back.to)
		if cookieReply != nil {
			_ = b.write(cookieReply, back)
		}
		return ok
	case kind == device.MessageTransportType, kind == device.MessageCookieReplyType:
		b.in.enter(packet)
		return true
	}
	return false
}

func (b *bind) Send(buffers [][]byte, to conn.Endpoint, offset int) (err error) {
	for _, buffer := range buffers {
		switch packet := buffer[offset:]; to := to.(type) {
		case *whereabouts:
			b.out.deliver(buffer, func() { err = b.write(packet, to.routeOf(packet)) })
		case *arrival: // a cookie reply
			err = b.write(packet, to.route)
		default:
			err = conn.ErrWrongEndpointType
		}
	}
	return err
}

// write drops what has nowhere to go: the box never looks for a device.
func (b *bind) write(packet []byte, r route) error {
	if !r.to.IsValid() || !b.allowed(r.to.Addr()) {
		return nil
	}
	_, _, err := b.socket.WriteMsgUDPAddrPort(packet, []byte(r.via), r.to)
	return err
}

// ParseEndpoint takes a device's public key where others take an address.
func (b *bind) ParseEndpoint(text string) (conn.Endpoint, error) {
	var key Key
	if err := key.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.devices[key] = &whereabouts{}
	return b.devices[key], nil
}

func (b *bind) find(key Key) *whereabouts {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.devices[key]
}

func (b *bind) forget(key Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.devices, key)
}

package tunnel

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/tailscale/wireguard-go/tun"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

const (
	// mtu passes every path that IPv6 may take, and mobile networks' own tunnels.
	mtu = 1280
	// socketBuffer is what a connection may hold in each direction.
	socketBuffer  = 64 << 10
	outboundQueue = 1024
)

// netstack is a TCP/IP stack inside the process, as wireguard-go's tun.Device. It has one address, and no
// other interface, no forwarding and no UDP: the kernel never sees a device's packet, so none can be routed on.
// wireguard-go's own wrapper of it offers no way to bound buffers or to cut connections.
type netstack struct {
	stack   *stack.Stack
	link    *channel.Endpoint
	in, out *window
	events  chan tun.Event
	open    context.Context
	shut    context.CancelFunc
}

func newNetstack(address netip.Addr, in, out *window, accept func(*tcp.ForwarderRequest)) (*netstack, error) {
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	n := &netstack{stack: s, link: channel.New(outboundQueue, mtu, ""), in: in, out: out, events: make(chan tun.Event)}
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s, socketBuffer, maxConnections, accept).HandlePacket)
	set := func(o tcpip.SettableTransportProtocolOption) tcpip.Error {
		return s.SetTransportProtocolOption(tcp.ProtocolNumber, o)
	}
	own := tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: tcpip.AddrFrom4(address.As4()).WithPrefix()}
	for _, err := range []tcpip.Error{
		set(new(tcpip.TCPSACKEnabled(true))),
		set(&tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: socketBuffer, Max: socketBuffer}),
		set(&tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: socketBuffer, Max: socketBuffer}),
		// WireGuard lets no old duplicate in, and a connection in this state is no longer counted.
		set(new(tcpip.TCPTimeWaitTimeoutOption(100 * time.Millisecond))),
		// With RACK, this stack has stalled for many seconds after a burst of losses.
		set(new(tcpip.TCPRecovery(0))),
		s.CreateNIC(1, n.link),
		s.AddProtocolAddress(1, own, stack.AddressProperties{}),
	} {
		if err != nil {
			s.Destroy()
			return nil, fmt.Errorf("setting up the tunnel's network: %s", err)
		}
	}
	s.AddRoute(tcpip.Route{Destination: header.IPv4EmptySubnet, NIC: 1})
	n.open, n.shut = context.WithCancel(context.Background())
	return n, nil
}

func (n *netstack) Name() (string, error)    { return "tunnel", nil }
func (n *netstack) File() *os.File           { return nil }
func (n *netstack) MTU() (int, error)        { return mtu, nil }
func (n *netstack) BatchSize() int           { return 1 }
func (n *netstack) Events() <-chan tun.Event { return n.events }

// Read gives WireGuard the next packet for a device.
func (n *netstack) Read(buffers [][]byte, sizes []int, offset int) (int, error) {
	packet := n.link.ReadContext(n.open)
	if packet.IsNil() {
		return 0, os.ErrClosed
	}
	defer packet.DecRef()
	n.out.enter(buffers[0])
	sizes[0] = 0
	for _, part := range packet.AsSlices() {
		sizes[0] += copy(buffers[0][offset+sizes[0]:], part)
	}
	return 1, nil
}

// Write takes devices' packets. WireGuard has checked that each bears its sender's address.
func (n *netstack) Write(buffers [][]byte, offset int) (int, error) {
	for _, b := range buffers {
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(b[offset:])})
		n.in.deliver(b, func() { n.link.InjectInbound(ipv4.ProtocolNumber, packet) })
		packet.DecRef()
	}
	return len(buffers), nil
}

// Close ends Read. The stack itself goes in destroy, once nothing writes to it.
func (n *netstack) Close() error {
	n.shut()
	close(n.events)
	return nil
}

func (n *netstack) destroy() {
	n.stack.Destroy()
	n.link.Close()
}

// cut resets the connections of all devices in a prefix, those that are opening or closing too.
// It gives the resets a moment to leave, so that programs on a device need not wait to learn of it.
func (n *netstack) cut(devices netip.Prefix) {
	found := false
	for _, e := range n.stack.RegisteredEndpoints() {
		if e, ok := e.(tcpip.Endpoint); ok {
			if info, ok := e.Info().(*stack.TransportEndpointInfo); ok && devices.Contains(remote(info.ID)) {
				e.Abort()
				found = true
			}
		}
	}
	if found {
		time.Sleep(2 * windowPatience)
	}
}

func remote(id stack.TransportEndpointID) netip.Addr {
	address, _ := netip.AddrFromSlice(id.RemoteAddress.AsSlice())
	return address
}

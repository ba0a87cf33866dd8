package dhcp

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"
)

const (
	maxPacket = 1500
	// RFC 5227 would take seven seconds, at every start. A machine that is there answers in less than one.
	probes, probeWait = 3, 300 * time.Millisecond
)

// Interface is a real Wire. It has a socket open only while it waits for an answer.
type Interface net.Interface

// Ask is that of Wire.
func (i *Interface) Ask(ctx context.Context, message []byte, from, to netip.Addr, take func([]byte) bool) error {
	conn, err := i.open(ctx, from)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.WriteTo(message, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, dhcpv4.ServerPort))); err != nil {
		return err
	}
	return read(ctx, conn, take)
}

func (i *Interface) open(ctx context.Context, from netip.Addr) (net.PacketConn, error) {
	if !from.IsValid() {
		return nclient4.NewRawUDPConn(i.Name, dhcpv4.ClientPort)
	}
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var bound error
		err := raw.Control(func(fd uintptr) { bound = unix.BindToDevice(int(fd), i.Name) })
		return errors.Join(err, bound)
	}}
	return config.ListenPacket(ctx, "udp4", ":68") // a refusal comes by broadcast
}

func read(ctx context.Context, conn net.PacketConn, take func([]byte) bool) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for buffer := make([]byte, maxPacket); ; {
		n, _, err := conn.ReadFrom(buffer)
		if err != nil || take(buffer[:n]) {
			return err
		}
	}
}

// Claim probes for the address and then announces it (RFC 5227). Where it cannot ask, the address counts as free.
func (i *Interface) Claim(ctx context.Context, a netip.Addr) bool {
	conn, err := packet.Listen((*net.Interface)(i), packet.Datagram, unix.ETH_P_ARP, nil)
	if err != nil {
		return true
	}
	defer conn.Close()
	ask := func(sender netip.Addr) {
		request := slices.Concat(arpHead(), []byte{0, 1}, i.HardwareAddr, sender.AsSlice(), make([]byte, 6), a.AsSlice())
		_, _ = conn.WriteTo(request, &packet.Addr{HardwareAddr: nclient4.BroadcastMac})
	}
	for range probes {
		ask(netip.IPv4Unspecified())
		_ = conn.SetReadDeadline(time.Now().Add(probeWait))
		if read(ctx, conn, func(arp []byte) bool { return objects(arp, a, i.HardwareAddr) }) == nil {
			return false
		}
	}
	ask(a)
	return true
}

// arpHead says: Ethernet, IPv4, and the lengths of their addresses.
func arpHead() []byte { return []byte{0, 1, 8, 0, 6, 4} }

// objects is true of an ARP packet in which another machine speaks as a.
func objects(arp []byte, a netip.Addr, own net.HardwareAddr) bool {
	return len(arp) >= 28 && bytes.HasPrefix(arp, arpHead()) && !bytes.Equal(arp[8:14], own) && bytes.Equal(arp[14:18], a.AsSlice())
}

// Package mdns answers to one name under .local, with its IPv4 address and no service. Sections are RFC 6762's.
package mdns

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	dns "golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"
)

const maxPacket = 9000 // section 17

// Link is an interface with its address.
type Link struct {
	Index   int
	Address netip.Prefix
}

// Run answers to label on the links that it was last sent, until ctx ends. rename gives another label after a conflict.
func Run(ctx context.Context, label string, links <-chan []Link, rename func(old string) string) error {
	udp, err := net.ListenUDP("udp4", &net.UDPAddr{Port: port})
	if err != nil {
		return fmt.Errorf("opening the port of mDNS: %w", err)
	}
	defer udp.Close()
	conn := ipv4.NewPacketConn(udp)
	if err := errors.Join(
		conn.SetControlMessage(ipv4.FlagInterface|ipv4.FlagDst, true),
		conn.SetMulticastLoopback(false), conn.SetMulticastTTL(255), conn.SetTTL(255), // section 11
	); err != nil {
		return fmt.Errorf("preparing the port of mDNS: %w", err)
	}
	datagrams := make(chan datagram)
	go receive(ctx, conn, datagrams)

	r := newResponder(label, func(on Link, to netip.AddrPort, m dns.Message) {
		if packet, err := m.Pack(); err == nil { // a link may go at any moment, and whoever asks will ask again
			_, _ = conn.WriteTo(packet, &ipv4.ControlMessage{IfIndex: on.Index, Src: on.Address.Addr().AsSlice()}, net.UDPAddrFromAddrPort(to))
		}
	}, rename)
	var joined []Link
	for {
		var due <-chan time.Time
		if again := r.act(time.Now()); !again.IsZero() {
			due = time.After(time.Until(again))
		}
		select {
		case <-ctx.Done():
			r.goodbye()
			return nil
		case now := <-links:
			join(conn, joined, now)
			joined = now
			r.setLinks(now, time.Now())
		case d := <-datagrams:
			r.hear(d, time.Now())
		case <-due:
		}
	}
}

// join fails only for a link that has gone meanwhile.
func join(conn *ipv4.PacketConn, before, now []Link) {
	for _, l := range before {
		if !slices.Contains(now, l) {
			_ = conn.LeaveGroup(&net.Interface{Index: l.Index}, net.UDPAddrFromAddrPort(group))
		}
	}
	for _, l := range now {
		if !slices.Contains(before, l) {
			_ = conn.JoinGroup(&net.Interface{Index: l.Index}, net.UDPAddrFromAddrPort(group))
		}
	}
}

func receive(ctx context.Context, conn *ipv4.PacketConn, datagrams chan<- datagram) {
	for buffer := make([]byte, maxPacket); ctx.Err() == nil; {
		n, how, from, err := conn.ReadFrom(buffer)
		sender, ok := from.(*net.UDPAddr)
		if err != nil || how == nil || !ok {
			continue
		}
		at := sender.AddrPort()
		select {
		case datagrams <- datagram{how.IfIndex, netip.AddrPortFrom(at.Addr().Unmap(), at.Port()), how.Dst.Equal(group.Addr().AsSlice()), bytes.Clone(buffer[:n])}:
		case <-ctx.Done():
		}
	}
}

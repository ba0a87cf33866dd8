// Package dhcp gets an address for one link and keeps it (RFC 2131), or takes a link-local one meanwhile (RFC 3927).
// All its times are on the monotonic clock, so setting the date ends no lease.
package dhcp

import (
	"bytes"
	"context"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"unseenet-box/internal/idle"
)

const (
	// The wait for an answer doubles. It stays short, since after a power cut the router starts long after the box.
	firstWait, longestWait = 2 * time.Second, 8 * time.Second
	// The wait before a lease that is held is asked for again.
	shortestRetry, longestRetry = time.Minute, 5 * time.Minute
	requestTries                = 3
	afterDecline                = 10 * time.Second // RFC 2131 section 3.1
	linkLocalAfter              = 10 * time.Second
)

var everybody = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// Wire is one link.
type Wire interface {
	// Ask sends a packet, from no address if from is invalid, and hands what comes to take
	// until that is satisfied or ctx ends.
	Ask(ctx context.Context, packet []byte, from, to netip.Addr, take func([]byte) bool) error
	// Claim is false if another machine has the address.
	Claim(ctx context.Context, a netip.Addr) bool
}

// Client is for one link, from when it comes up until it goes down.
type Client struct {
	Wire Wire
	MAC  net.HardwareAddr
	// Name is what the router lists the box as.
	Name func() string
	// Last is an address to ask for again.
	Last netip.Addr
	// Use is told of every lease, and of the zero Lease when one is lost.
	Use func(Lease)
	Log *slog.Logger
}

// Run returns when ctx ends. It gives no lease back, so that the box has the same address after a restart.
func (c *Client) Run(ctx context.Context) {
	for {
		g, since, ok := c.obtain(ctx)
		for ; ok; g, since, ok = c.extend(ctx, g, since) {
			c.Last = g.Address.Addr()
			c.Use(g.Lease)
		}
		if ctx.Err() != nil {
			return
		}
		c.Use(Lease{})
	}
}

// obtain asks until it has a lease, or ctx ends.
func (c *Client) obtain(ctx context.Context) (grant, time.Time, bool) {
	began, linkLocal := time.Now(), false
	for round, wait := 0, firstWait; ctx.Err() == nil; round, wait = round+1, min(2*wait, longestWait) {
		if !linkLocal && time.Since(began) >= linkLocalAfter {
			linkLocal = c.takeLinkLocal(ctx, round)
		}
		next := time.Now().Add(wait + rand.N(wait/4))
		discover := c.message(dhcpv4.MessageTypeDiscover, began)
		// Some servers cannot reach a machine without an address but by broadcast, and some access points drop broadcasts.
		if round%2 == 1 {
			discover.SetBroadcast()
		}
		if c.Last.IsValid() {
			discover.UpdateOption(dhcpv4.OptRequestedIPAddress(c.Last.AsSlice()))
		}
		if offer, got := c.ask(ctx, discover, everybody, next, netip.Addr{}); got == granted {
			since := time.Now()
			g, got := c.request(ctx, discover, offer)
			if got == granted && c.Wire.Claim(ctx, g.Address.Addr()) {
				return g, since, ctx.Err() == nil
			}
			if c.Last = (netip.Addr{}); got == granted && ctx.Err() == nil {
				c.decline(ctx, g)
			}
		}
		sleepUntil(ctx, next)
	}
	return grant{}, began, false
}

func (c *Client) request(ctx context.Context, discover *dhcpv4.DHCPv4, offer grant) (g grant, got answer) {
	request := c.message(dhcpv4.MessageTypeRequest, time.Now(), offer.named()...)
	request.TransactionID, request.Flags, request.NumSeconds = discover.TransactionID, discover.Flags, discover.NumSeconds
	for try := 0; try < requestTries && got == silence; try++ {
		g, got = c.ask(ctx, request, everybody, time.Now().Add(firstWait), offer.server)
	}
	return g, got
}

func (c *Client) decline(ctx context.Context, g grant) {
	c.Log.Warn("the router gave an address that another machine has", "address", g.Address.Addr())
	decline := c.message(dhcpv4.MessageTypeDecline, time.Now(), g.named()...)
	decline.DeleteOption(dhcpv4.OptionParameterRequestList)
	decline.DeleteOption(dhcpv4.OptionHostName)
	until := time.Now().Add(afterDecline)
	c.ask(ctx, decline, everybody, until, g.server)
	sleepUntil(ctx, until)
}

func (g grant) named() []dhcpv4.Option {
	return []dhcpv4.Option{dhcpv4.OptRequestedIPAddress(g.Address.Addr().AsSlice()), dhcpv4.OptServerIdentifier(g.server.AsSlice())}
}

// extend renews with the lease's server, and later with any. It is false once the lease is refused or over.
func (c *Client) extend(ctx context.Context, old grant, since time.Time) (grant, time.Time, bool) {
	rebind, expires := since.Add(old.rebind), since.Add(old.expires)
	sleepUntil(ctx, since.Add(old.renew))
	for began := time.Now(); ctx.Err() == nil && time.Now().Before(expires); {
		now, to, from, end := time.Now(), everybody, netip.Addr{}, expires
		if now.Before(rebind) {
			to, from, end = old.server, old.server, rebind
		}
		request := c.message(dhcpv4.MessageTypeRequest, began)
		request.ClientIPAddr = old.Address.Addr().AsSlice()
		left := end.Sub(now)
		switch g, got := c.ask(ctx, request, to, now.Add(min(max(left/2, shortestRetry), longestRetry, left)), from); {
		case got == granted && g.Address.Addr() == old.Address.Addr():
			return g, now, true
		case got != silence:
			return grant{}, now, false
		}
	}
	return grant{}, since, false
}

// takeLinkLocal lets a computer at the other end of the cable reach the page. The first choice is the same at every start.
func (c *Client) takeLinkLocal(ctx context.Context, round int) bool {
	n := crc32.Update(uint32(round), crc32.IEEETable, c.MAC) % (254 * 256)
	a := netip.AddrFrom4([4]byte{169, 254, byte(1 + n/256), byte(n)})
	if !c.Wire.Claim(ctx, a) {
		return false
	}
	c.Use(Lease{Address: netip.PrefixFrom(a, 16)})
	return true
}

// message has no vendor class, and asks for what any client asks for.
func (c *Client) message(kind dhcpv4.MessageType, began time.Time, more ...dhcpv4.Option) *dhcpv4.DHCPv4 {
	m := &dhcpv4.DHCPv4{
		OpCode: dhcpv4.OpcodeBootRequest, HWType: 1, ClientHWAddr: c.MAC,
		NumSeconds: uint16(min(time.Since(began)/time.Second, 0xffff)),
		Options: dhcpv4.OptionsFromList(append(more,
			dhcpv4.OptMessageType(kind),
			dhcpv4.OptClientIdentifier(append([]byte{1}, c.MAC...)),
			dhcpv4.OptHostName(c.Name()),
			dhcpv4.OptParameterRequestList(dhcpv4.OptionSubnetMask, dhcpv4.OptionRouter, dhcpv4.OptionDomainNameServer, dhcpv4.OptionNTPServers),
		)...),
	}
	for i := range m.TransactionID {
		m.TransactionID[i] = byte(rand.Uint32())
	}
	return m
}

type answer int

const (
	silence answer = iota
	granted
	refused
)

// ask waits for the first sound answer to m, from server if that is valid. Without one it returns no sooner than until.
func (c *Client) ask(ctx context.Context, m *dhcpv4.DHCPv4, to netip.Addr, until time.Time, server netip.Addr) (g grant, got answer) {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	want, from := dhcpv4.MessageTypeAck, address(m.ClientIPAddr)
	if m.MessageType() == dhcpv4.MessageTypeDiscover {
		want = dhcpv4.MessageTypeOffer
	}
	var unsound error
	err := c.Wire.Ask(ctx, m.ToBytes(), from, to, func(packet []byte) bool {
		reply, err := dhcpv4.FromBytes(packet)
		switch {
		case err != nil || reply.OpCode != dhcpv4.OpcodeBootReply || reply.TransactionID != m.TransactionID || !bytes.Equal(reply.ClientHWAddr, c.MAC):
		case server.IsValid() && reply.ServerIdentifier() != nil && address(reply.ServerIdentifier()) != server:
		case reply.MessageType() == dhcpv4.MessageTypeNak && want == dhcpv4.MessageTypeAck:
			got = refused
		case reply.MessageType() == want:
			if g, unsound = readGrant(reply); unsound == nil {
				got = granted
			}
		}
		return got != silence
	})
	if unsound != nil {
		c.Log.Warn("refused what a DHCP server offered", "why", unsound)
	}
	if err != nil && ctx.Err() == nil {
		c.Log.Warn("cannot ask for an address", "why", err)
	}
	if got == silence {
		<-ctx.Done()
	}
	return g, got
}

func sleepUntil(ctx context.Context, t time.Time) { idle.Sleep(ctx, time.Until(t)) }

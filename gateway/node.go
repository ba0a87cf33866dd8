package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/socks"
	"unseenet-box/internal/torconf"
)

// greetingTime is what a node that is reached without Tor has to show that it lives.
const greetingTime = 15 * time.Second

var errHidden = errors.New("the node on this host is a hidden one, and a gateway beside it would give its place away (UN-RFC 0023 section 6.3); " +
	"run the gateway on another host, or beside a box in the Community role")

// connect does no I/O. It calls refuse if the node turns out to be hidden.
func connect(o Options, refuse func(error)) (*home.Client, error) {
	c := o.Config
	how := home.Options{
		Address: c.Node, Key: o.Keys.Gateway.private(), ChainFile: config.ChainFile(c.GatewayKey), Floor: c.PowBits,
		Name: config.Title(c), About: c.Policy, Now: o.Now, Random: o.Random, Log: o.Log,
	}
	switch {
	case c.SocksPort != "":
		port, err := torconf.ParseEndpoint(c.SocksPort)
		if err != nil {
			return nil, fmt.Errorf("[unseenet] socks_port %w", err)
		}
		dial, err := socks.At(port, o.Random)
		if err != nil {
			return nil, err
		}
		how.Dial = heldBack(dial, o.Clock)
	case o.DialNode != nil:
		how.Dial = heldBack(o.DialNode, o.Clock)
	case !onntp.IsOnion(c.Node):
		how.Dial = heldBack(inspected(refuse), o.Clock)
	}
	return home.Connect(how)
}

// inspected looks at the node before each connection, for it may have been replaced.
func inspected(refuse func(error)) onntp.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		here := false
		probe, err := onntp.Dial(ctx, func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := onntp.Direct(ctx, address)
			if err == nil {
				near, far := conn.LocalAddr().(*net.TCPAddr).IP, conn.RemoteAddr().(*net.TCPAddr).IP
				here = far.IsLoopback() || far.Equal(near)
			}
			return conn, err
		}, address, greetingTime)
		if err != nil {
			return nil, err
		}
		_, hidden := probe.Capability(onntp.HiddenCapability)
		if probe.Close(); hidden && here {
			refuse(errHidden)
			return nil, errHidden
		}
		return onntp.Direct(ctx, address)
	}
}

// heldBack lets nothing reach the node while the clock is in doubt, whichever part has signed it.
func heldBack(dial onntp.Dialer, clock func() error) onntp.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err != nil {
			return nil, err
		}
		return clockedConn{conn, clock}, nil
	}
}

type clockedConn struct {
	net.Conn
	clock func() error
}

func (c clockedConn) Write(data []byte) (int, error) {
	if err := c.clock(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

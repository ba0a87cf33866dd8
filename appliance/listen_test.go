package appliance

import (
	"net"
	"net/netip"
	"testing"
)

// caller is a listener with one connection, which only says where it is from.
type caller struct {
	net.Listener
	conn *connFrom
}

type connFrom struct {
	net.Conn
	from   netip.Addr
	closed bool
}

func (c *connFrom) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.from, 40000))
}
func (c *connFrom) Close() error { c.closed = true; return nil }

func (l caller) Accept() (net.Conn, error) {
	if l.conn.closed {
		return nil, net.ErrClosed
	}
	return l.conn, nil
}

func TestASharedNodeLetsOnlyTheHomeIn(t *testing.T) {
	for from, want := range map[string]bool{
		"127.0.0.1": true, "192.168.1.7": true, "::ffff:10.0.0.7": true, "fd00::7": true, "fe80::7": true,
		"203.0.113.7": false, "::ffff:203.0.113.7": false, "100.64.0.7": false, "2001:db8::7": false,
	} {
		conn := &connFrom{from: netip.MustParseAddr(from)}
		if _, err := (homeListener{caller{conn: conn}}).Accept(); (err == nil) != want || conn.closed == want {
			t.Errorf("%s: %v, and it is closed: %v", from, err, conn.closed)
		}
	}
}

package port

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"unseenet-box/appliance/internal/web"
)

const (
	// Each way has its own maxConnections, so that a crowd on the LAN leaves the others open. A browser opens six.
	maxConnections = 96
	maxPerAddress  = 24
	// tlsHandshake is the first octet of TLS, and of no HTTP.
	tlsHandshake = 0x16
)

// addressOf gives the zero Addr for a socket's.
func addressOf(hostPort string) netip.Addr {
	at, _ := netip.ParseAddrPort(hostPort)
	return at.Addr().Unmap().WithZone("")
}

func wayOf(listener web.Via, remote string) web.Via {
	if listener == web.ViaLAN && addressOf(remote).IsLoopback() {
		return web.ViaLoopback
	}
	return listener
}

// listener caps the connections, and tells TLS from plain HTTP on one port.
type listener struct {
	net.Listener
	via    web.Via
	secure *tls.Config
	sorted chan net.Conn
	// ended is closed once err is set.
	ended chan struct{}
	err   error

	mu   sync.Mutex
	open map[*conn]struct{}
}

func newListener(inner net.Listener, via web.Via, secure *tls.Config) *listener {
	l := &listener{Listener: inner, via: via, secure: secure, sorted: make(chan net.Conn), ended: make(chan struct{}), open: map[*conn]struct{}{}}
	go l.take()
	return l
}

func (l *listener) take() {
	defer close(l.ended)
	for {
		inner, err := l.Listener.Accept()
		if passing, ok := errors.AsType[*net.OpError](err); ok && passing.Temporary() { // such as no file descriptor left
			time.Sleep(100 * time.Millisecond)
			continue
		}
		if l.err = err; err != nil {
			return
		}
		if c := l.admit(inner); c != nil {
			go l.sort(c)
		} else {
			_ = inner.Close()
		}
	}
}

func (l *listener) admit(inner net.Conn) *conn {
	remote := inner.RemoteAddr().String()
	c := &conn{Conn: inner, listener: l, via: wayOf(l.via, remote), from: addressOf(remote)}
	l.mu.Lock()
	defer l.mu.Unlock()
	var onWay, fromAddress int
	for other := range l.open {
		if other.via == c.via {
			onWay++
		}
		if other.from == c.from && (c.via == web.ViaLAN || c.via == web.ViaTunnel) {
			fromAddress++
		}
	}
	if onWay >= maxConnections || fromAddress >= maxPerAddress {
		return nil
	}
	l.open[c] = struct{}{}
	return c
}

func (l *listener) sort(c *conn) {
	first := make([]byte, 1)
	_ = c.SetReadDeadline(time.Now().Add(headPatience))
	if _, err := io.ReadFull(c.Conn, first); err != nil {
		_ = c.Close()
		return
	}
	c.unread = first
	var sorted net.Conn = c
	if first[0] == tlsHandshake {
		sorted = tls.Server(c, l.secure)
	}
	select {
	case l.sorted <- sorted:
	case <-l.ended:
		_ = c.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.sorted:
		return c, nil
	case <-l.ended:
		return nil, l.err
	}
}

type conn struct {
	net.Conn
	listener *listener
	via      web.Via
	from     netip.Addr
	unread   []byte
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// Write lets a download take as long as it keeps moving.
func (c *conn) Write(p []byte) (written int, err error) {
	const piece = 32 << 10
	for written < len(p) && err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(stallPatience))
		var n int
		n, err = c.Conn.Write(p[written:min(written+piece, len(p))])
		written += n
	}
	return written, err
}

// CloseWrite lets the server's refusal of an upload arrive before the connection is reset.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

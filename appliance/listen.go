package appliance

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"unseenet-box/internal/onntp"
)

// endpoint is the value of --listen or --http.
type endpoint struct{ Flag, Host, Port string }

func parseEndpoint(flag, address, example string) (endpoint, error) {
	// unseenet-node splits at the last colon, and so takes IPv6 without brackets.
	colon := strings.LastIndexByte(address, ':')
	e := endpoint{flag, strings.Trim(address[:max(colon, 0)], "[]"), address[colon+1:]}
	if _, err := strconv.ParseUint(e.Port, 10, 16); colon < 0 || err != nil || onntp.IsOnion(e.Host) {
		return e, fmt.Errorf("%s %.80q is no address of this machine with a port up to 65535; write it like %s", flag, address, example)
	}
	return e, nil
}

func (e endpoint) String() string { return net.JoinHostPort(e.Host, e.Port) }

func (e endpoint) loopback() bool {
	ip, err := netip.ParseAddr(e.Host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(e.Host, "localhost")
}

func (e endpoint) listen() (net.Listener, error) {
	l, err := net.Listen("tcp", e.String())
	switch {
	case err == nil:
		return l, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is in use by another program; stop that, or give %s another port", e, e.Flag)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on %s; give %s a port above 1023", e, e.Flag)
	}
	return nil, fmt.Errorf("cannot listen on %s (%w); give %s an address of this machine", e, err, e.Flag)
}

// homeListener turns away whoever is not on this machine or in the home's own network.
type homeListener struct{ net.Listener }

func (l homeListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if from, ok := conn.RemoteAddr().(*net.TCPAddr); ok && (from.IP.IsLoopback() || from.IP.IsPrivate() || from.IP.IsLinkLocalUnicast()) {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// fromHere is the address at which this machine's clients reach a listener.
func fromHere(address string) string {
	at, err := netip.ParseAddrPort(address)
	if err == nil && at.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port()).String()
	}
	return address
}

package server

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket adds reads and writes that never wait. They report no errors: a caller
// that got nowhere goes on to the waiting kind, which does.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil if Conn is not the kernel's
}

func newSocket(conn net.Conn) socket {
	s := socket{Conn: conn}
	if kernel, ok := conn.(syscall.Conn); ok {
		if raw, err := kernel.SyscallConn(); err == nil {
			s.raw = raw
		}
	}
	// Left to grow, the receive buffers of a flood use up the kernel's memory for
	// TCP, and it then drops everybody's packets.
	s.set(unix.SOL_SOCKET, unix.SO_RCVBUF, maxUnread)
	s.limitUnsent(maxUnsent)
	return s
}

// limitUnsent keeps the kernel from taking megabytes of answers for a client that
// never reads. A Unix socket refuses the option, and needs none.
func (s socket) limitUnsent(octets int) { s.set(unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, octets) }

func (s socket) set(level, option, value int) {
	if s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), level, option, value) })
	}
}

func (s socket) readNow(p []byte) (n int) {
	if s.raw != nil {
		_ = s.raw.Read(func(fd uintptr) bool {
			n, _ = unix.Read(int(fd), p)
			return true
		})
	}
	return max(n, 0)
}

func (s socket) writeNow(p []byte) (n int) {
	if s.raw != nil {
		_ = s.raw.Write(func(fd uintptr) bool {
			n, _ = unix.Write(int(fd), p)
			return true
		})
	}
	return max(n, 0)
}

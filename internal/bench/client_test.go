//go:build slow

package bench

import (
	"bytes"
	"context"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/onntp"
)

// client can also move a load in bulk, and leave the parsing until the measuring is over.
// A client that lags costs the server more, since that is then woken more often.
type client struct {
	*onntp.Client
	wire *wire
}

func dial(ctx context.Context, address string) (*client, error) {
	w := new(wire)
	c, err := onntp.Dial(ctx, func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := onntp.Direct(ctx, address)
		w.Conn = conn
		return w, err
	}, address, patience)
	return &client{c, w}, err
}

type wire struct {
	net.Conn
	// ahead has been received, and not yet read.
	ahead bytes.Buffer
}

func (w *wire) Read(p []byte) (int, error) {
	if w.ahead.Len() > 0 {
		return w.ahead.Read(p)
	}
	return w.Conn.Read(p)
}

// Write has the answer acknowledged at once. Otherwise one that is written in two parts takes 40 ms more.
func (w *wire) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if raw, err := w.Conn.(*net.TCPConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
	return n, err
}

// pour sends at once. Whoever reads the answers finds a broken connection, or a server that stalls.
func (w *wire) pour(commands []byte) {
	_ = w.SetWriteDeadline(time.Time{})
	_, _ = w.Conn.Write(commands)
}

// exchange sends commands, and receives all their answers. A DATE marks the end.
func (w *wire) exchange(commands []byte) error {
	const mark, tail = "\r\n111 ", len("\r\n111 yyyymmddhhmmss\r\n")
	go w.pour(append(commands, "DATE\r\n"...))
	for piece := make([]byte, 256<<10); !bytes.HasPrefix(w.ahead.Bytes()[max(0, w.ahead.Len()-tail):], []byte(mark)); {
		_ = w.SetReadDeadline(time.Now().Add(patience))
		n, err := w.Conn.Read(piece)
		if w.ahead.Write(piece[:n]); err != nil {
			return err
		}
	}
	return nil
}

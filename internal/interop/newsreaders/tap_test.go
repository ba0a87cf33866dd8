//go:build slow

package newsreaders_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"unseenet-box/internal/interop/rig"
)

// tap passes connections on to a box, and notes what is said to it. The box itself logs none of that.
type tap struct {
	addr string

	mu   sync.Mutex
	said strings.Builder
}

func startTap(t *testing.T, box string) *tap {
	t.Helper()
	w := &tap{addr: rig.FreeAddr(t)}
	l, err := net.Listen("tcp", w.addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for reader, err := l.Accept(); err == nil; reader, err = l.Accept() {
			go w.pass(reader, box)
		}
	}()
	return w
}

func (w *tap) pass(reader net.Conn, box string) {
	defer reader.Close()
	conn, err := net.Dial("tcp", box)
	if err != nil {
		return
	}
	defer conn.Close()
	go func() { _, _ = io.Copy(reader, conn) }()
	_, _ = io.Copy(conn, io.TeeReader(reader, w))
}

func (w *tap) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.said.Write(p)
}

func (w *tap) commands() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.said.String()
}

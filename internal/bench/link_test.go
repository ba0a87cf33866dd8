//go:build slow

package bench

import (
	"bytes"
	"net"
	"testing"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/interop/rig"
)

// link leads to a server. It delays what it carries, and does not limit its rate.
type link struct {
	*net.TCPListener
	to        string
	roundTrip time.Duration
	// holdAt, if set, is a command that is never passed on. held is told when it comes.
	holdAt string
	held   chan struct{}
}

func newLink(t testing.TB, to string, roundTrip time.Duration) *link {
	listener, err := net.Listen("tcp", rig.FreeAddr(t))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return &link{TCPListener: listener.(*net.TCPListener), to: to, roundTrip: roundTrip, held: make(chan struct{}, 1)}
}

// awaitCall returns at the first connection. Nothing is carried until open is called.
func (l *link) awaitCall(t testing.TB) (open func()) {
	t.Helper()
	must(t, l.SetDeadline(time.Now().Add(patience)))
	first, err := l.Accept()
	if err != nil {
		t.Fatalf("the node never called: %v", err)
	}
	must(t, l.SetDeadline(time.Time{}))
	return func() {
		go func() {
			for near := first; err == nil; near, err = l.Accept() {
				l.join(near)
			}
		}()
	}
}

func (l *link) join(near net.Conn) {
	far, err := net.Dial("tcp", l.to)
	if err != nil {
		_ = near.Close()
		return
	}
	go rig.Delay(holding{near, l}, far, l.roundTrip/2)
	go rig.Delay(far, near, l.roundTrip/2)
}

// holding reads all but the link's holdAt.
type holding struct {
	near net.Conn
	*link
}

func (h holding) Read(p []byte) (int, error) {
	for {
		n, err := h.near.Read(p)
		if h.holdAt == "" || !bytes.Contains(p[:n], []byte(h.holdAt)) {
			return n, err
		}
		idle.Wake(h.held)
	}
}

//go:build slow

package bench

import (
	"bytes"
	"net"
	"testing"
	"time"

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
	go l.carry(near, far, l.holdAt)
	go l.carry(far, near, "")
}

func (l *link) carry(from, to net.Conn, holdAt string) {
	type piece struct {
		data []byte
		due  time.Time
	}
	onTheWay := make(chan piece, 4096)
	defer close(onTheWay)
	go func() {
		for p := range onTheWay {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction finds a broken connection
		}
		_ = to.Close()
	}()
	buffer := make([]byte, 256<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if holdAt == "" || !bytes.Contains(buffer[:n], []byte(holdAt)) {
			onTheWay <- piece{bytes.Clone(buffer[:n]), time.Now().Add(l.roundTrip / 2)}
			continue
		}
		select {
		case l.held <- struct{}{}:
		default:
		}
	}
}

//go:build slow

package peering_test

import (
	"net"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// cable leads from an address of its own to a node. It can be cut, and be slow.
type cable struct {
	addr string
	// latency is one way.
	latency time.Duration

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func newCable(t testing.TB, to string, latency time.Duration) *cable {
	c := &cable{addr: rig.FreeAddr(t), latency: latency}
	l, err := net.Listen("tcp", c.addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close(); c.setCut(true) })
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			c.join(near, to)
		}
	}()
	return c
}

func (c *cable) join(near net.Conn, to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.cut {
		if far, err := net.Dial("tcp", to); err == nil {
			c.conns = append(c.conns, near, far)
			go rig.Delay(near, far, c.latency)
			go rig.Delay(far, near, c.latency)
			return
		}
	}
	_ = near.Close()
}

func (c *cable) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut = cut; cut {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
		c.conns = nil
	}
}

package peering

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
)

// network joins nodes in memory, and keeps every line that a caller sends.
type network struct {
	t *testing.T
	// latency is one way. Without it nothing is buffered, so any deadlock shows.
	latency time.Duration

	mu        sync.Mutex
	listeners map[string]*listener
	dials     map[string][]time.Time
	lines     map[string][]sentLine
	// cutAt ends the connection on which a caller sends a line for which it is true.
	cutAt  func(line string) bool
	relays sync.WaitGroup
}

type sentLine struct {
	text string
	at   time.Time
}

// simulate runs a test on a clock of its own.
func simulate(t *testing.T, test func(t *testing.T, n *network)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t, listeners: map[string]*listener{}, dials: map[string][]time.Time{}, lines: map[string][]sentLine{}}
		t.Cleanup(n.relays.Wait)
		test(t, n)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// within lets time pass until cond holds.
func within(t *testing.T, limit time.Duration, what string, cond func() bool) {
	t.Helper()
	for start := time.Now(); !cond(); pass(limit / 200) {
		if time.Since(start) > limit {
			t.Fatalf("not within %s: %s", limit, what)
		}
	}
}

type listener struct {
	calls  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
func (l *listener) Close() error   { l.once.Do(func() { close(l.closed) }); return nil }
func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.calls:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (n *network) listen(address string) *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[address] = &listener{calls: make(chan net.Conn), closed: make(chan struct{})}
	return n.listeners[address]
}

func (n *network) dialer(from string) func(context.Context, string) (net.Conn, error) {
	return func(_ context.Context, to string) (net.Conn, error) {
		route := from + ">" + to
		n.mu.Lock()
		l := n.listeners[to]
		n.dials[route] = append(n.dials[route], time.Now())
		n.mu.Unlock()
		if l == nil {
			return nil, errors.New("no such host")
		}
		near, far := net.Pipe()
		if n.latency > 0 {
			inner, outer := net.Pipe()
			n.delay(far, inner)
			n.delay(inner, far)
			far = outer
		}
		select {
		case l.calls <- far:
			return &tap{Conn: near, network: n, route: route}, nil
		case <-l.closed:
			return nil, errors.Join(errors.New("connection refused"), near.Close(), far.Close())
		}
	}
}

// delay carries octets one way, late.
func (n *network) delay(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	n.relays.Go(func() {
		defer close(packets)
		for buffer := make([]byte, 64<<10); ; {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{bytes.Clone(buffer[:size]), time.Now().Add(n.latency)}
		}
	})
	n.relays.Go(func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	})
}

// tap is the caller's end of a connection.
type tap struct {
	net.Conn
	network *network
	route   string
	partial []byte
}

func (c *tap) Write(p []byte) (int, error) {
	keep, cut := c.record(p)
	written, err := c.Conn.Write(p[:keep])
	if !cut {
		return written, err
	}
	time.Sleep(time.Second + 2*c.network.latency) // for the answers to what came before
	return written, errors.Join(net.ErrClosed, c.Close())
}

// record gives how much of p comes before a cut.
func (c *tap) record(p []byte) (keep int, cut bool) {
	n := c.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for piece := range bytes.Lines(p) {
		c.partial = append(c.partial, piece...)
		if line, whole := strings.CutSuffix(string(c.partial), "\r\n"); whole {
			c.partial = nil
			n.lines[c.route] = append(n.lines[c.route], sentLine{line, time.Now()})
			if n.cutAt != nil && n.cutAt(line) {
				return keep, true
			}
		}
		keep += len(piece)
	}
	return keep, false
}

func (n *network) cut(at func(line string) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cutAt = at
}

// sent gives the lines with a prefix that went along a route like "a>b".
func (n *network) sent(route, prefix string) (lines []sentLine) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, line := range n.lines[route] {
		if strings.HasPrefix(line.text, prefix) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (n *network) count(route, command string, a *article.Article) int {
	return len(n.sent(route, command+" "+a.ID.String()))
}

func (n *network) dialled(route string) []time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dials[route]
}

// forget clears the record.
func (n *network) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.lines)
	clear(n.dials)
}

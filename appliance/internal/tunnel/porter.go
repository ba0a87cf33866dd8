package tunnel

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// The only two ports inside the tunnel. They are the usual ones, so that an address needs none.
const (
	pagePort = 80
	nodePort = 119
)

const (
	maxConnections          = 128
	maxConnectionsPerDevice = 32
	// A phone that went to sleep or lost its network holds its connections no longer than this.
	maxSilence = 5 * time.Minute
)

// porter takes the devices' connections, counts them, and leads each to the page or to the node.
type porter struct {
	o    Options
	page *listener
	ctx  context.Context
	stop context.CancelFunc

	mu     sync.Mutex
	guests map[netip.Addr]*guest
	total  int
}

type guest struct {
	ctx         context.Context // ends when the device is revoked
	dismiss     context.CancelFunc
	connections int
}

func newPorter(o Options, page *listener) *porter {
	p := &porter{o: o, page: page, guests: map[netip.Addr]*guest{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

func (p *porter) close() { p.stop() }

// linger gives connections a moment to end, so that the answer to a request for a restart still arrives.
func (p *porter) linger() {
	for began := time.Now(); time.Since(began) < time.Second; time.Sleep(10 * time.Millisecond) {
		p.mu.Lock()
		none := p.total == 0
		p.mu.Unlock()
		if none {
			return
		}
	}
}

func (p *porter) welcome(device netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := &guest{}
	g.ctx, g.dismiss = context.WithCancel(p.ctx)
	p.guests[device] = g
}

func (p *porter) dismiss(device netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g := p.guests[device]; g != nil {
		g.dismiss()
		delete(p.guests, device)
	}
}

// seat gives nil if the device may not have another connection.
func (p *porter) seat(device netip.Addr) *guest {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.guests[device]
	if g == nil || g.ctx.Err() != nil {
		return nil
	}
	if g.connections >= maxConnectionsPerDevice || p.total >= maxConnections {
		p.o.Log.Warn("too many connections in the tunnel; turned one away. Close some programs on your devices")
		return nil
	}
	g.connections++
	p.total++
	return g
}

func (p *porter) unseat(g *guest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.connections--
	p.total--
}

// accept runs in a goroutine of its own for each connection, and returns when the stack is done with it.
func (p *porter) accept(r *tcp.ForwarderRequest) {
	if p.o.Ending() || p.page.ctx.Err() != nil {
		r.Complete(false) // the box is restarting: unanswered, the device tries again by itself
		return
	}
	id := r.ID()
	var g *guest
	if id.LocalPort == pagePort || id.LocalPort == nodePort {
		g = p.seat(remote(id))
	}
	if g == nil {
		r.Complete(true)
		return
	}
	defer p.unseat(g)

	var events waiter.Queue
	entry, over := waiter.NewChannelEntry(waiter.EventHUp)
	events.EventRegister(&entry)
	e, err := r.CreateEndpoint(&events)
	r.Complete(err != nil)
	if err != nil {
		return
	}
	e.SocketOptions().SetKeepAlive(true)
	_ = e.SetSockOpt(new(tcpip.KeepaliveIdleOption(maxSilence / 2)))
	_ = e.SetSockOpt(new(tcpip.TCPUserTimeoutOption(maxSilence)))

	c := gonet.NewTCPConn(&events, e)
	if id.LocalPort == nodePort {
		p.relay(g.ctx, c)
	} else {
		p.page.offer(g.ctx, c)
	}
	select {
	case <-over:
	case <-g.ctx.Done():
		e.Abort()
	}
}

// listener is the page's end of the tunnel. It lasts while the tunnel is turned on and off.
type listener struct {
	waiting chan net.Conn
	ctx     context.Context
	stop    context.CancelFunc
}

func newListener() *listener {
	l := &listener{waiting: make(chan net.Conn)}
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *listener) offer(ctx context.Context, c net.Conn) {
	select {
	case l.waiting <- c:
		return
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
	_ = c.Close()
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.waiting:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.stop()
	return nil
}

func (l *listener) Addr() net.Addr { return &net.TCPAddr{Port: pagePort} }

//go:build slow

package usenet

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"unseenet-box/gateway/internal/network/networktest"
	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/onntp"
)

// tap stands between a gateway and INN, with TLS on both sides, and makes the troubles.
type tap struct {
	address string
	trouble atomic.Int64

	mu    sync.Mutex
	lines []*line
}

type line struct {
	gateway, server net.Conn
	mute, cutOff    atomic.Bool
}

func (l *line) close() { _, _ = l.gateway.Close(), l.server.Close() }

func startTap(t *testing.T, s *inn.Server) *tap {
	pair, err := tls.LoadX509KeyPair(s.CertFile, filepath.Join(s.Dir, "etc/key.pem"))
	must(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	must(t, err)
	p := &tap{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); p.set(networktest.Down) })
	go func() {
		for {
			gateway, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := tls.Dial("tcp", s.TLSAddr, &tls.Config{RootCAs: s.Roots})
			if err != nil {
				_ = gateway.Close()
				continue
			}
			l := &line{gateway: gateway, server: server}
			p.mu.Lock()
			p.lines = append(p.lines, l)
			p.mu.Unlock()
			go p.passCommands(l)
			go l.passAnswers()
		}
	}()
	return p
}

func (p *tap) has(trouble networktest.Trouble) bool { return p.trouble.Load() == int64(trouble) }

func (p *tap) dial(ctx context.Context, _ string) (net.Conn, error) {
	if p.has(networktest.Down) {
		return nil, errors.New("no route")
	}
	return onntp.Direct(ctx, p.address)
}

func (p *tap) set(trouble networktest.Trouble) {
	p.trouble.Store(int64(trouble))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.lines {
		switch trouble {
		case networktest.Down:
			l.close()
		case networktest.Silent:
			l.mute.Store(true)
		}
	}
}

func (p *tap) passCommands(l *line) {
	defer l.close()
	for r := bufio.NewReader(l.gateway); ; {
		text, err := r.ReadString('\n')
		switch {
		case err != nil:
			return
		case l.mute.Load():
		case text == "POST\r\n" && p.has(networktest.RateLimit):
			_, _ = io.WriteString(l.gateway, "340 go on\r\n")
			_, _ = onntp.ReadBlock(r, nil, maxArticle)
			_, _ = io.WriteString(l.gateway, "441 Posting limit reached\r\n")
		default:
			l.cutOff.Store(text == ".\r\n" && p.has(networktest.LostAnswer))
			_, _ = io.WriteString(l.server, text) // a failure ends passAnswers
		}
	}
}

func (l *line) passAnswers() {
	defer l.close()
	for buffer := make([]byte, 16<<10); ; {
		n, err := l.server.Read(buffer)
		if err != nil || l.cutOff.Load() {
			return
		}
		_, _ = l.gateway.Write(buffer[:n]) // a failure ends passCommands
	}
}

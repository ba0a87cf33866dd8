//go:build slow

package gateway_test

import (
	"bufio"
	"io"
	"net"
	"sync"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

// hook is handed an article that a gateway posts. It gives the answer, or "" to let the node give it.
type hook func(*article.Article) (answer string)

// tap stands between a gateway and its node. A gateway that posts waits for as long as the hook runs.
type tap struct {
	addr, node string

	mu     sync.Mutex
	hook   hook
	posted []*article.Article
}

func startTap(t *testing.T, node string) *tap {
	p := &tap{node: node}
	p.addr = listen(t, p.serve)
	return p
}

// listen serves each connection to a new address, until the test ends.
func listen(t *testing.T, serve func(net.Conn)) (addr string) {
	listener, err := net.Listen("tcp", rig.FreeAddr(t))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func (p *tap) set(h hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = h
}

// posts counts the articles that were offered for a group, whatever came of them.
func (p *tap) posts(group string) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.posted {
		if a.Group == group {
			count++
		}
	}
	return count
}

// offers counts the articles with that text, whatever came of them.
func (p *tap) offers(text string) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.posted {
		if firstLine(a.Body) == text {
			count++
		}
	}
	return count
}

func (p *tap) serve(client net.Conn) {
	defer client.Close()
	node, err := net.Dial("tcp", p.node)
	if err != nil {
		return
	}
	defer node.Close()
	// The tap asks for an article itself, so it drops the node's asking.
	go func() {
		defer client.Close()
		for answers := bufio.NewReader(node); ; {
			line, err := answers.ReadString('\n')
			if err != nil {
				return
			} else if line != "340 send article\r\n" {
				_, _ = io.WriteString(client, line) // its reader notices
			}
		}
	}()
	for commands := bufio.NewReader(client); err == nil; {
		var line string
		if line, err = commands.ReadString('\n'); line == "POST\r\n" {
			err = p.take(commands, client, node)
		} else if err == nil {
			_, err = io.WriteString(node, line)
		}
	}
}

func (p *tap) take(commands *bufio.Reader, client, node net.Conn) error {
	_, _ = io.WriteString(client, "340 send it\r\n") // the read notices
	raw, err := onntp.ReadBlock(commands, nil, article.MaxSize)
	if err != nil {
		return err
	}
	a, err := article.Reread(raw)
	if err != nil {
		return err
	}
	p.mu.Lock()
	hook := p.hook
	p.posted = append(p.posted, a)
	p.mu.Unlock()
	if hook != nil {
		if answer := hook(a); answer != "" {
			_, err = io.WriteString(client, answer+"\r\n")
			return err
		}
	}
	_, _ = io.WriteString(node, "POST\r\n") // the next write notices
	return onntp.WriteBlock(node, raw)
}

package tunnel

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"time"

	"unseenet-box/internal/onntp"
)

const (
	nodePatience = 30 * time.Second
	nodeIsDown   = "400 the box's node is not running; its page says why\r\n"
)

// relay joins a device to the node, and closes both ends.
func (p *porter) relay(ctx context.Context, device net.Conn) {
	defer device.Close()
	node, err := p.o.Node(ctx)
	if err != nil {
		_, _ = io.WriteString(device, nodeIsDown)
		return
	}
	defer node.Close()
	defer context.AfterFunc(ctx, func() { _, _ = node.Close(), device.Close() })()

	answers := bufio.NewReader(node)
	greeting, ok := renouncePeering(node, answers)
	if _, err := io.WriteString(device, greeting); err != nil || !ok {
		return
	}
	go func() {
		// A client that has said all may still be waiting for answers.
		_, err := io.Copy(node, device)
		if half, ok := node.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			_ = node.Close()
		}
	}()
	_, _ = io.Copy(device, answers)
}

// renouncePeering speaks before the device can, so that no key or password makes it a peer, and no setting
// lets it feed (UN-RFC 0064 section 2.2). It gives the device's first line, and whether more may follow.
func renouncePeering(node net.Conn, answers *bufio.Reader) (greeting string, ok bool) {
	_ = node.SetDeadline(time.Now().Add(nodePatience))
	defer func() { _ = node.SetDeadline(time.Time{}) }()
	read := func() string {
		line, err := onntp.ReadLine(answers, nil, onntp.MaxLine)
		if err != nil {
			return nodeIsDown
		}
		return string(line) + "\r\n"
	}
	if greeting = read(); !strings.HasPrefix(greeting, "2") {
		return greeting, false
	}
	_, _ = io.WriteString(node, "XUN-NOPEER\r\n")
	switch answer := read(); {
	case strings.HasPrefix(answer, "290 "):
		return greeting, true
	case strings.HasPrefix(answer, "400 "):
		return answer, false
	}
	return nodeIsDown, false
}

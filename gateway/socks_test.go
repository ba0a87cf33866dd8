package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

// answerSOCKS takes a request with a password for a name (RFC 1928, RFC 1929), and gives the name.
func answerSOCKS(conn net.Conn) string {
	take := func(n int) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(conn, data) // the name is then wrong
		return data
	}
	counted := func(before int) []byte { return take(int(take(before + 1)[before])) }
	counted(1)
	_, _ = conn.Write([]byte{5, 2})
	counted(1)
	counted(0)
	_, _ = conn.Write([]byte{1, 0})
	name := counted(4)
	take(2)
	_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	return string(name)
}

func TestWithASocksPortTheNodeIsReachedThroughItAlone(t *testing.T) {
	n := hometest.NewNode(t, "")
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = port.Close() }()
	var mu sync.Mutex
	var names []string
	go func() {
		for near, err := port.Accept(); err == nil; near, err = port.Accept() {
			name := answerSOCKS(near)
			mu.Lock()
			names = append(names, name)
			mu.Unlock()
			if far, err := n.Dial(t.Context(), ""); err == nil {
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			}
		}
	}()
	o := options(t, n)
	o.Config.SocksPort = port.Addr().String()
	o.DialNode = func(context.Context, string) (net.Conn, error) { return nil, errors.New("dialled directly") }
	findInbox := func() error {
		_, err := n.Connect(articletest.Key("reader")).Manifest(t.Context(), manifest.GroupID(manifest.InboxName, o.Keys.Gateway.public()))
		return err
	}
	doubting, doubt := o, errors.New("it is 1970")
	doubting.Clock = func() error { return doubt }
	if err := Once(t.Context(), doubting); !errors.Is(err, doubt) || findInbox() == nil {
		t.Errorf("the clock is in doubt, and the gateway was not held back: %v", err)
	}
	if err := Once(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	err = findInbox()
	mu.Lock()
	defer mu.Unlock()
	if err != nil || !slices.Equal(slices.Compact(names), []string{"node"}) {
		t.Errorf("after asking for %q, the inbox: %v", names, err)
	}
}

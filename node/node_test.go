package node_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// open makes a node that takes what articletest signs. more is added to its node.toml.
func open(t *testing.T, dir, more string, now func() time.Time) *node.Node {
	t.Helper()
	settings, _, err := node.ParseSettings([]byte(articletest.CheapNode + more))
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Open(node.Options{
		Dir: dir, Settings: settings, Software: "test", Now: now, Dial: onntp.Direct, Random: rand.Reader,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	return n
}

// serve serves on loopback until stop is called or the test ends.
func serve(t *testing.T, n *node.Node) (c *onntp.Client, stop func()) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := n.Serve(ctx, l); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	if c, err = onntp.Dial(ctx, onntp.Direct, l.Addr().String(), time.Minute); err != nil {
		t.Fatal(err)
	}
	return c, stop
}

func TestOperatorsMistakesAreNamed(t *testing.T) {
	n := open(t, t.TempDir(), "", time.Now)
	_, dropErr := n.DropGroup("alt.test")
	_, undropErr := n.UndropGroup("alt.test@abcd")
	if blobErr := n.RefuseBlob("blob1:short", ""); dropErr == nil || undropErr == nil || blobErr == nil {
		t.Error(dropErr, undropErr, blobErr)
	}
}

//go:build slow

package stress_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// visit is one connection of a crowd. It calls inPlace once it is doing its worst.
type visit func(conn net.Conn, inPlace func())

// gather starts n connections, which share the visits among them, and returns when they are
// in place. When a visit returns, its connection is made again, until the test ends.
func gather(t *testing.T, addr string, n int, visits ...visit) {
	t.Helper()
	var placed atomic.Int64
	var crowd sync.WaitGroup
	t.Cleanup(crowd.Wait)
	for i := range n {
		inPlace := sync.OnceFunc(func() { placed.Add(1) })
		crowd.Go(func() {
			for ctx := t.Context(); ctx.Err() == nil; {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
				if err != nil {
					continue
				}
				// A small buffer makes the box wait sooner, and spares the machine's memory.
				_ = conn.(*net.TCPConn).SetReadBuffer(32 << 10)
				_ = conn.(*net.TCPConn).SetWriteBuffer(128 << 10)
				unhook := context.AfterFunc(ctx, func() { _ = conn.Close() })
				visits[i%len(visits)](conn, inPlace)
				unhook()
				_ = conn.Close()
			}
		})
	}
	rig.Eventually(t, "the crowd is in place", time.Minute, func() bool { return placed.Load() == int64(n) })
}

// stall says its piece, and then neither reads nor writes.
func stall(t *testing.T, text string) visit {
	piece := []byte(text)
	return func(conn net.Conn, inPlace func()) {
		// The box may stop reading, and the rest then waits in the kernel or here.
		defer time.AfterFunc(time.Second, inPlace).Stop()
		_, _ = conn.Write(piece)
		inPlace()
		<-t.Context().Done()
	}
}

// flood says an opening and then the same again and again, and throws all answers away.
func flood(opening, again string) visit {
	piece := []byte(strings.Repeat(again, max(1, (16<<10)/len(again))))
	return func(conn net.Conn, inPlace func()) {
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		_, err := io.WriteString(conn, opening)
		for inPlace(); err == nil; {
			_, err = conn.Write(piece)
		}
	}
}

// stage uploads so much of a blob, if it is let, and then stalls.
func stage(t *testing.T, command string, part []byte) visit {
	return func(conn net.Conn, inPlace func()) {
		_, _ = io.WriteString(conn, command)
		inPlace()
		r := bufio.NewReader(conn)
		_, _ = r.ReadString('\n')
		if answer, _ := r.ReadString('\n'); strings.HasPrefix(answer, "345") {
			_, _ = conn.Write(part)
		}
		<-t.Context().Done()
	}
}

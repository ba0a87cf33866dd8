// Package control is the socket of a running gateway: one JSON value in, and one out.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"unseenet-box/internal/socket"
)

const (
	version = 1
	// maxAnswer has room for the record of half a million exports.
	maxRequest, maxAnswer = 2 << 20, 256 << 20
	patience              = 10 * time.Second
)

// ErrNotRunning is a socket at which nobody listens.
var ErrNotRunning = errors.New("the gateway is not running")

type envelope[T any] struct {
	Version int    `json:"v"`
	Body    T      `json:"body"`
	Failure string `json:"failure,omitempty"`
}

// Listener is an open socket.
type Listener struct {
	socket net.Listener
	path   string
}

// Listen takes the place of any socket that a crash left. The caller holds the journal, so no other gateway listens there.
func Listen(path string) (*Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path) // listening says so if it is still there
	}
	l, err := socket.Listen(path, 0o600)
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot make its socket %s; keep state in a folder that it may write to: %w", path, err)
	}
	return &Listener{l, path}, nil
}

// Serve answers until ctx ends, and then removes the socket. A request ends when its caller hangs up.
func Serve[Q, A any](ctx context.Context, l *Listener, do func(context.Context, Q) (A, error)) {
	context.AfterFunc(ctx, func() { _ = l.socket.Close() })
	var callers sync.WaitGroup
	for ctx.Err() == nil {
		if conn, err := l.socket.Accept(); err == nil {
			callers.Go(func() { answer(ctx, conn, do) })
			continue
		}
		select { // file descriptors may have run out, for now
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	callers.Wait()
	_ = os.Remove(l.path) // or else the next start does
}

func answer[Q, A any](ctx context.Context, conn net.Conn, do func(context.Context, Q) (A, error)) {
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
	var request envelope[Q]
	result := envelope[A]{Version: version}
	if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&request) != nil || request.Version != version {
		result.Failure = fmt.Sprintf("the running gateway cannot read the request, which may have %d MiB at most; if it is of another release, restart it", maxRequest>>20)
	} else {
		_ = conn.SetReadDeadline(time.Time{})
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		var err error
		if result.Body, err = do(ctx, request.Body); err != nil {
			result.Failure = err.Error()
		}
	}
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(result) // nobody is left to tell of a failure
}

// Ask waits for the answer as long as ctx allows.
func Ask[Q, A any](ctx context.Context, path string, request Q) (none A, err error) {
	conn, err := socket.Dial(ctx, path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return none, ErrNotRunning
	} else if err != nil {
		return none, fmt.Errorf("the gateway's socket %s cannot be reached; run this as the gateway's user: %w", path, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = json.NewEncoder(conn).Encode(envelope[Q]{Version: version, Body: request}) // if it stopped reading, its answer says why
	var result envelope[A]
	if err := json.NewDecoder(io.LimitReader(conn, maxAnswer)).Decode(&result); err != nil {
		return none, fmt.Errorf("the gateway gave no answer; it is safe to try again: %w", errors.Join(ctx.Err(), err))
	}
	if result.Failure != "" {
		return result.Body, errors.New(result.Failure)
	}
	return result.Body, nil
}

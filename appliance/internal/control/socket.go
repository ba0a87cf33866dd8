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
	"path/filepath"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/socket"
)

const (
	socketName = "control.sock"
	// maxMessage bounds a request, and maxAnswer has room for every peer's status. Each is one JSON value.
	maxMessage, maxAnswer = 64 << 10, 4 << 20
	// patience is how long a caller may take to send or to read.
	patience = 10 * time.Second
)

// ErrNotRunning is a folder in which no node listens.
var ErrNotRunning = errors.New("the node is not running")

// Folder is where in dir the socket lies. On the firmware that is the node's, and the rest of dir is not.
func Folder(dir string) string { return filepath.Join(dir, "node") }

// Listener is an open control socket.
type Listener struct {
	// Exporter, if it is set before Serve, answers OpenExport.
	Exporter Exporter

	socket net.Listener
	path   string
}

// Listen opens the socket in dir, in place of any that a crash left. The caller has claimed the folder.
func Listen(dir string) (*Listener, error) {
	l := &Listener{path: filepath.Join(Folder(dir), socketName)}
	if err := os.Mkdir(Folder(dir), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := os.Remove(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var err error
	if l.socket, err = socket.Listen(l.path, 0o600); err != nil {
		return nil, err
	}
	return l, nil
}

// Serve answers until ctx ends, then finishes the commands in hand and removes the socket.
func (l *Listener) Serve(ctx context.Context, do func(Request) Answer) {
	context.AfterFunc(ctx, func() { _ = l.socket.Close() })
	var callers sync.WaitGroup
	for ctx.Err() == nil {
		conn, err := l.socket.Accept()
		if err == nil {
			callers.Go(func() { l.answer(ctx, conn, do) })
			continue
		}
		idle.Sleep(ctx, 100*time.Millisecond) // readers may have taken every file descriptor, for now
	}
	callers.Wait()
	_ = os.Remove(l.path) // or else the next start does
}

// answer has nobody to tell of a caller that has gone.
func (l *Listener) answer(ctx context.Context, conn net.Conn, do func(Request) Answer) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	var request Request
	result := Answer{Failure: fmt.Sprintf("the box could not read the command, which may have %d KiB at most", maxMessage>>10)}
	if json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&request) == nil {
		if request.Action == export && l.Exporter.Export != nil {
			l.Exporter.send(ctx, conn)
			return
		}
		result = do(request)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(result)
}

func dial(ctx context.Context, dir string) (net.Conn, error) {
	conn, err := socket.Dial(ctx, filepath.Join(Folder(dir), socketName))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	return conn, nil
}

// Ask has the node that listens in dir carry out a request, and waits as long as ctx allows.
func Ask(ctx context.Context, dir string, request Request) (Answer, error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return Answer{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = json.NewEncoder(conn).Encode(request) // if the node stopped reading, its answer says why
	var result Answer
	if err := json.NewDecoder(io.LimitReader(conn, maxAnswer)).Decode(&result); err != nil {
		return Answer{}, fmt.Errorf("the node gave no answer (%w); it is safe to try again", err)
	}
	return result, result.Err()
}

// Package socket has Unix sockets in folders of any depth. The kernel takes names of at most 107 octets.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Listen opens a socket at a path that is free. Its file stays after Close.
func Listen(path string, mode fs.FileMode) (l net.Listener, err error) {
	// Linux gives the file the mode of the socket, so there is no moment in which others may connect.
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var err error
		return errors.Join(raw.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), uint32(mode)) }), err)
	}}
	if l, err = byShortName(context.Background(), path, config.Listen); err != nil {
		return nil, err
	}
	// The short name means nothing by then.
	l.(*net.UnixListener).SetUnlinkOnClose(false)
	if err := os.Chmod(path, mode); err != nil { // the umask may have taken some away
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return byShortName(ctx, path, new(net.Dialer).DialContext)
}

func byShortName[T any](ctx context.Context, path string, use func(ctx context.Context, network, name string) (T, error)) (none T, err error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

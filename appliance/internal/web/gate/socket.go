package gate

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"unseenet-box/internal/socket"
)

const (
	socketName = "page.sock"
	linkPath   = "/claim/link"
)

// ErrNoPage is a folder whose box is stopped, or runs without a page.
var ErrNoPage = errors.New("the box is not running, or runs with --http off")

// ListenSocket opens the way in for commands, to be served with web.ViaSocket. Only the mode of the runtime
// folder guards it. The caller has claimed the folder. The socket's file stays, until the next start replaces it.
func ListenSocket(runtime string) (net.Listener, error) {
	if err := os.Remove(filepath.Join(runtime, socketName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return socket.Listen(filepath.Join(runtime, socketName), 0o600)
}

// Client asks the box whose runtime folder this is, as its owner, at addresses like http://localhost/metrics.
// Its errors may be ErrNoPage. A box that is locked answers 423, and one that is starting 503, each with a line of text.
func Client(runtime string) *http.Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := socket.Dial(ctx, filepath.Join(runtime, socketName))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			err = ErrNoPage
		}
		return conn, err
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// AskInvitation has the running box make an Invitation.
func AskInvitation(ctx context.Context, runtime string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+linkPath, nil)
	if err != nil {
		return "", err
	}
	response, err := Client(runtime).Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // without the made-up address
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if err == nil && response.StatusCode != http.StatusOK {
		return "", errors.New(strings.TrimSpace(string(text)))
	}
	return string(text), err
}

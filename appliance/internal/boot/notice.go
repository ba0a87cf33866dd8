package boot

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/port"
	"unseenet-box/internal/machine"
)

// NoticeCommand is the hidden command that leads to ServeNotice.
const NoticeCommand = "notice"

// showNotice waits, and meanwhile has the page's address say why the box does not serve, if that is known.
func (b *box) showNotice(ctx context.Context, length time.Duration) {
	ctx, stop := context.WithTimeout(ctx, length)
	defer stop()
	// Nobody would see one that is shorter.
	if failure := b.scene().failure; failure != "" && length > 10*time.Second {
		cmd := command(ctx, NoticeCommand)
		cmd.Stdin, cmd.WaitDelay = strings.NewReader(failure), time.Second
		b.runChild(confine.Run(), cmd, toConsole)
	}
	<-ctx.Done()
}

// ServeNotice shows a text on the page's ports until ctx ends. It is a process of its own, so that root reads nothing from the network.
func ServeNotice(ctx context.Context, from io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(from, statusSize))
	if err != nil {
		return err
	}
	server := port.Server{Log: slog.New(slog.DiscardHandler)}
	server.HostName, _ = os.Hostname() // without one, the addresses still work
	certificate, err := port.LoadCertificate(&machine.RecordInMemory{}, rand.Reader, server.Log)
	if err != nil {
		return err
	}
	server.Certificate.Store(certificate)
	server.Show(notice(text))
	ports, ctx := errgroup.WithContext(ctx)
	for _, address := range []string{":443", ":80"} {
		ports.Go(func() error {
			l, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			return server.Serve(ctx, l, web.ViaLAN)
		})
	}
	return ports.Wait()
}

type notice string

func (n notice) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, string(n), http.StatusServiceUnavailable)
}

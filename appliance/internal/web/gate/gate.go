// Package gate stands between the network and the screens.
package gate

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"unseenet-box/appliance/internal/web"
)

// Server outlives restarts, resets and restores.
type Server struct{ shown atomic.Pointer[http.Handler] }

// Show serves a handler from now on. With nil, visitors are asked to wait.
func (s *Server) Show(h http.Handler) { s.shown.Store(&h) }

// Serve answers on l until ctx ends, and closes it. With web.ViaLAN, a visitor from loopback counts as such.
func (s *Server) Serve(ctx context.Context, l net.Listener, via web.Via) error {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := s.shown.Load(); h != nil && *h != nil {
			(*h).ServeHTTP(w, web.WithViewer(r, web.Viewer{Via: via, Owner: true, Reader: true, Ready: true}))
			return
		}
		web.Fail(w, r, http.StatusServiceUnavailable, "The box is starting", "Try again in a moment.")
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

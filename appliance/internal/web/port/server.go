// Package port is the page's server: its ways in, TLS, and the guards that hold whoever is asking.
package port

import (
	"bytes"
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/web"
)

//go:embed *.html
var files embed.FS

const (
	// headPatience is for the first octet, for the handshake and for a request's head, each.
	headPatience = 10 * time.Second
	idlePatience = 30 * time.Second
	maxHeader    = 32 << 10
	// changePatience is how long requests and a change of the handler wait for each other.
	changePatience = 3 * time.Second
)

// Server outlives restarts, resets and restores. The zero Server works, without TLS.
type Server struct {
	// HostName is the machine's. It and Log are set before Serve.
	HostName    string
	Log         *slog.Logger
	Certificate atomic.Pointer[Certificate]

	// renamed is the name that the firmware has on the home's network, which may change.
	renamed atomic.Pointer[string]

	mu    sync.Mutex
	shown *showing
	// resumed is closed by the next Show, if a request waits for one.
	resumed chan struct{}
}

// Rename has the page served under name.local, in place of HostName. It ignores "".
func (s *Server) Rename(name string) {
	if name != "" {
		s.renamed.Store(new(strings.ToLower(name)))
	}
}

// LocalName is like "name.local", or "" before Rename.
func (s *Server) LocalName() string {
	if name := s.renamed.Load(); name != nil {
		return *name + ".local"
	}
	return ""
}

// showing is one handler, with the requests that it has in hand.
type showing struct {
	handler  http.Handler
	life     context.Context
	end      context.CancelFunc
	requests sync.WaitGroup
}

// Show serves a handler from now on. With nil, visitors are asked to wait. It cancels the last
// handler's requests and waits for them, so that none writes into a box that is being replaced.
func (s *Server) Show(h http.Handler) {
	s.mu.Lock()
	old := s.shown
	if s.shown = nil; h != nil {
		s.shown = &showing{handler: h}
		s.shown.life, s.shown.end = context.WithCancel(context.Background())
		if s.resumed != nil {
			close(s.resumed)
			s.resumed = nil
		}
	}
	s.mu.Unlock()
	if old != nil {
		old.end()
		ctx, finished := context.WithTimeout(context.Background(), changePatience)
		go func() { old.requests.Wait(); finished() }()
		<-ctx.Done()
	}
}

// enter counts a request in, or else gives something to wait on.
func (s *Server) enter() (*showing, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown != nil {
		s.shown.requests.Add(1)
	} else if s.resumed == nil {
		s.resumed = make(chan struct{})
	}
	return s.shown, s.resumed
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	shown, resumed := s.enter()
	if shown == nil && !isStatic(r) {
		select {
		case <-resumed:
			shown, _ = s.enter()
		case <-time.After(changePatience):
		}
	}
	if shown == nil {
		askToWait(w, r)
		return
	}
	defer shown.requests.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(shown.life, cancel)()
	shown.handler.ServeHTTP(w, r.WithContext(ctx))
}

func askToWait(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Retry-After", "2")
	switch {
	case isStatic(r):
		web.NewRoutes().ServeHTTP(w, r)
	case web.ViewerOf(r).Via == web.ViaSocket:
		http.Error(w, "the box is starting; try again in a moment", http.StatusServiceUnavailable)
	case !Safe(r):
		web.Fail(w, r, http.StatusServiceUnavailable, "The box is starting", "Nothing was saved. Try again in a moment.")
	default:
		r.Header.Del("Cookie") // a form's message is for the screen that follows
		frame := web.Frame{Title: "The box is starting", Status: http.StatusServiceUnavailable, Live: 1}
		web.NewScreen[struct{}](files, "starting.html").Show(w, r, frame, struct{}{})
	}
}

// Serve answers on l until ctx ends, and closes it. With web.ViaLAN, a visitor from loopback counts as such.
func (s *Server) Serve(ctx context.Context, l net.Listener, via web.Via) error {
	secure := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if c := s.Certificate.Load(); c != nil {
			return &c.pair, nil
		}
		return nil, errors.New("there is no certificate")
	}}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.guard(w, web.WithViewer(r, web.Viewer{Via: wayOf(via, r.RemoteAddr)}))
		}),
		ReadHeaderTimeout: headPatience, IdleTimeout: idlePatience, MaxHeaderBytes: maxHeader,
		ErrorLog: log.New(panics{s.Log}, "", 0),
	}
	stopped := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		// The request that ends a way in may have come by it, and still gets its answer.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	})
	err := server.Serve(newListener(l, via, secure))
	if stop() {
		return errors.Join(err, server.Close())
	}
	<-stopped
	return nil
}

// panics logs those, and drops the server's other complaints: they name visitors, and each browser's first handshake fails.
type panics struct{ log *slog.Logger }

func (p panics) Write(line []byte) (int, error) {
	if rest, ok := bytes.CutPrefix(line, []byte("http: panic serving ")); ok && p.log != nil {
		_, cause, _ := bytes.Cut(rest, []byte(": "))
		p.log.Error("a screen failed; this is a fault in the box's program", "error", string(cause))
	}
	return len(line), nil
}

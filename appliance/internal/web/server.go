// Package web serves the box's page. It learns of groups only as an ONNTP client.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/onntp"
)

//go:embed home.html static
var files embed.FS

const (
	// askLimit is how long a visitor waits for a node that does not answer.
	askLimit = 5 * time.Second
	// maxAsking keeps visitors from using up the node's connections.
	maxAsking = 2
	maxHeader = 32 << 10
)

// Facts do not change while the box runs.
type Facts struct {
	Name, Version, NodeKey string
	Locked                 bool
	// Shared is true if other machines can reach the node.
	Shared bool
	Peers  int
	// Tor says in a sentence how Tor is. It is nil without.
	Tor func() string
}

// Options are what the page is made from.
type Options struct {
	Facts
	Node    func() supervise.Status
	Measure func(context.Context) (control.Answer, error)
	Dial    onntp.Dialer
	Now     func() time.Time
	Log     *slog.Logger
}

// Page is an http.Handler.
type Page struct {
	http.Handler
	options  Options
	template *template.Template
	asking   chan struct{}
}

// New serves nothing until Serve.
func New(o Options) *Page {
	p := &Page{
		options:  o,
		template: template.Must(template.New("home.html").Funcs(formats(o.Now)).ParseFS(files, "home.html")),
		asking:   make(chan struct{}, maxAsking),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", p.serveHome)
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	p.Handler = guard(mux)
	return p
}

// Serve answers on l until ctx ends.
func (p *Page) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler:        p,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   askLimit + 10*time.Second,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: maxHeader,
		ErrorLog:       slog.NewLogLogger(p.options.Log.Handler(), slog.LevelWarn),
	}
	// No request changes anything, so none needs to be waited for.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (p *Page) serveHome(w http.ResponseWriter, r *http.Request) {
	page := 1
	if text := r.URL.Query().Get("page"); text != "" {
		var err error
		if page, err = strconv.Atoi(text); err != nil || page < 1 || page > maxGroups/groupsPerPage {
			http.Error(w, "There is no such page of groups. Start again at /.", http.StatusNotFound)
			return
		}
	}
	var html bytes.Buffer
	if err := p.template.Execute(&html, p.home(r.Context(), page)); err != nil {
		p.options.Log.Error("the page cannot be drawn", "error", err)
		http.Error(w, "The page cannot be drawn. The box's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = html.WriteTo(w) // the visitor may have left
}

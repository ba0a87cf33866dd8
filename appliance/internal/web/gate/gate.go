// Package gate stands between the network and the screens: it knows who owns the box, and who is asking.
package gate

import (
	"embed"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/port"
	"unseenet-box/hw"
	"unseenet-box/internal/vault"
)

//go:embed *.html
var files embed.FS

// Server outlives restarts, resets and restores, and with it the sessions.
type Server struct {
	port.Server
	sessions sessions
}

// Options are what a Gate is made from.
type Options struct {
	// Server has its certificate already.
	Server  *Server
	Routes  *web.Routes
	Records *records.Folder
	Board   hw.Board
	// SetUp tells whether the setup is finished, and Locked whether the box needs a passphrase to start.
	SetUp, Locked func() bool
	// Origins are the page's addresses, like "https://192.168.1.7:8119".
	Origins func() []string
	// Cost is that of a lock. A password's hash takes no more.
	Cost   vault.Cost
	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// Gate serves the routes to those who may use them, for one life of a box with its keys open.
type Gate struct {
	o Options
	// Describe may add to the viewer of each request. It is set before the first.
	Describe func(*http.Request, *web.Viewer)

	passwordTries, codeTries *throttle.Throttle
	hand                     hand
	hashing                  sync.Mutex

	// saving lets one change of these go on at a time.
	saving   sync.Mutex
	password atomic.Pointer[password]
	access   atomic.Pointer[access]
}

// New adds its own screens to the routes.
func New(o Options) (*Gate, error) {
	g := &Gate{o: o, passwordTries: throttle.New(o.Now), codeTries: throttle.New(o.Now)}
	if err := errors.Join(g.loadPassword(), g.loadAccess()); err != nil {
		return nil, err
	}
	g.provideCode()
	g.addClaim()
	g.addLogin()
	g.addAccess()
	return g, nil
}

// Claimed is true if the box has an owner, even one whose password a damaged card has lost.
func (g *Gate) Claimed() bool {
	p := g.password.Load()
	return p.Hash != nil || p.lost || g.o.SetUp()
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := g.o.Routes.Find(r)
	v := g.viewer(r)
	r = web.WithViewer(r, v)
	switch to := g.detour(r, route.Access, v); {
	case route.Access == web.Tool && !v.Owner && !g.hasToken(r):
		askForToken(w)
	case to != "":
		http.Redirect(w, r, to, http.StatusSeeOther)
	case port.Bound(w, r, route.Limit):
		g.o.Routes.ServeHTTP(w, r)
	}
}

func (g *Gate) viewer(r *http.Request) web.Viewer {
	v := web.Viewer{Via: web.ViewerOf(r).Via, Ready: g.o.SetUp()}
	v.Owner = v.Via == web.ViaSocket || g.session(r).owner
	v.Reader = v.Owner || v.Ready && g.access.Load().OpenReading
	if g.Describe != nil {
		g.Describe(r, &v)
	}
	return v
}

// detour is where a browser must go before it gets what it asks for, or empty.
func (g *Gate) detour(r *http.Request, need web.Access, v web.Viewer) string {
	setup := strings.HasPrefix(r.URL.Path+"/", "/setup/")
	switch {
	case need == web.Anyone, need == web.Tool, v.Via == web.ViaSocket:
		return ""
	case !g.Claimed() && !g.session(r).holds:
		return "/claim"
	case !g.Claimed(), v.Owner && !v.Ready:
		if setup {
			return ""
		}
		return "/setup"
	case v.Owner && setup:
		return "/"
	case v.Owner, need == web.Reader && v.Reader:
		return ""
	case r.URL.Path == "/" && v.Reader:
		return "/read/"
	case r.URL.Path == "/" || !port.Safe(r):
		return "/login"
	}
	return "/login?next=" + url.QueryEscape(r.URL.RequestURI())
}

package desk

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"unseenet-box/appliance/internal/web"
)

// viewerHeader carries what the desk's screens need to know of a request.
const viewerHeader = "X-Desk-Viewer"

type viewer struct {
	web.Viewer
	TLS bool
}

// Proxy passes a request under /me/ on to the desk, or to ended if that is gone. The caller has checked whose it is.
func (r *Remote) Proxy(w http.ResponseWriter, request *http.Request, ended http.HandlerFunc) {
	who, _ := json.Marshal(viewer{web.ViewerOf(request), request.TLS != nil}) // it has only numbers and booleans
	proxy := httputil.ReverseProxy{
		Transport: r.screens,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", "peer"
			p.Out.Header.Set(viewerHeader, string(who))
			// A desk parses what is on a stranger's stick, so it is not shown the owner's login.
			p.Out.Header.Del("Authorization")
			p.Out.Header.Del("Cookie")
			for _, cookie := range p.In.CookiesNamed(web.MessageCookie) {
				p.Out.AddCookie(cookie)
			}
		},
		ModifyResponse: readAhead,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { ended(w, request) },
		ErrorLog:       slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	r.requests.Add(1)
	defer r.requests.Add(-1)
	proxy.ServeHTTP(w, request)
}

// readAhead takes a whole screen before any of it is passed on. A desk that dies in the middle
// of one then gives the page that says so, and not a broken connection. Larger files are streamed.
func readAhead(answer *http.Response) error {
	const largestScreen = 1 << 20
	start, err := io.ReadAll(io.LimitReader(answer.Body, largestScreen))
	answer.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), answer.Body), answer.Body}
	return err
}

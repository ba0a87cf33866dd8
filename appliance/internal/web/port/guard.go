package port

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"unseenet-box/appliance/internal/web"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Safe is true of a request that changes nothing.
func Safe(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func isStatic(r *http.Request) bool { return Safe(r) && strings.HasPrefix(r.URL.Path, "/static/") }

// guard keeps other sites from reading, framing or driving the page, and secrets off the open network.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	// There is no Strict-Transport-Security: with it, browsers refuse a self-signed certificate for good.
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer, forms would send "Origin: null", and in the tunnel browsers send no other sign of their site.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("X-DNS-Prefetch-Control", "off")
	h.Set("Cache-Control", "no-store")
	pace(w, r)
	switch {
	case !s.ownHost(r):
		h.Set("Connection", "close")
		http.Error(w, "This page is not served under that name. Open it by the machine's own address or name.", http.StatusForbidden)
	case web.ViewerOf(r).Via == web.ViaLAN && r.TLS == nil:
		leadToTLS(w, r)
	case new(http.CrossOriginProtection).Check(r) != nil:
		web.Fail(w, r, http.StatusForbidden, "Another site sent this", "Nothing was changed. The box takes orders only from its own page.")
	default:
		s.dispatch(w, r)
	}
}

// ownHost refuses a name that somebody else's DNS could point here. Any port
// will do, and loopback's names on any way, since the visitor may come through a forwarded port.
func (s *Server) ownHost(r *http.Request) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
	if ip, err := netip.ParseAddr(name); err == nil {
		local := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		return ip.IsLoopback() || ip.Unmap().WithZone("") == addressOf(local.String())
	}
	full := strings.ToLower(s.HostName)
	short, _, _ := strings.Cut(full, ".")
	own := full != "" && (name == full || name == short || name == short+".local")
	return name == "localhost" || own && !strings.HasSuffix(name, ".onion")
}

// leadToTLS looks at no body, cookie or token.
func leadToTLS(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close")
	secure := url.URL{Scheme: "https", Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	switch {
	case isStatic(r):
		web.NewRoutes().ServeHTTP(w, r)
	case !Safe(r):
		http.Error(w, "Nothing is taken without encryption. Use https://"+r.Host+"/", http.StatusForbidden)
	case r.URL.Path == "/": // a newcomer who meets the browser's warning unprepared turns back
		r.Header.Del("Cookie")
		web.NewScreen[string](files, "plain.html").Show(w, r, web.Frame{Title: "Go on with encryption"}, secure.String())
	default:
		http.Redirect(w, r, secure.String(), http.StatusTemporaryRedirect)
	}
}

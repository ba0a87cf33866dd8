package port

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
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
		http.Error(w, "This page is not served under that name."+wayIn(r), http.StatusForbidden)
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
	name := hostOf(r)
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.IsLoopback() || ip.Unmap().WithZone("") == dialled(r).Addr()
	}
	full := cmp.Or(s.LocalName(), strings.ToLower(s.HostName))
	short, _, _ := strings.Cut(full, ".")
	// Home routers give these endings, under which nobody can register a name. fritz.box is not one: it is a public domain.
	ending, named := strings.CutPrefix(name, short)
	atHome := named && slices.Contains([]string{"", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain"}, ending)
	return name == "localhost" || full != "" && (name == full || atHome) && !strings.HasSuffix(name, ".onion")
}

func hostOf(r *http.Request) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
}

func dialled(r *http.Request) netip.AddrPort {
	local := r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
	at, _ := netip.ParseAddrPort(local) // a socket has none
	return netip.AddrPortFrom(addressOf(local), at.Port())
}

// wayIn names the address that the visitor has just dialled. One who comes by an onion name has not, and must not learn it.
func wayIn(r *http.Request) string {
	at, scheme := dialled(r), "http"
	if !at.IsValid() || strings.HasSuffix(hostOf(r), ".onion") {
		return ""
	} else if web.ViewerOf(r).Via == web.ViaLAN {
		scheme = "https"
	}
	return " Open " + scheme + "://" + at.String() + "/ instead."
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

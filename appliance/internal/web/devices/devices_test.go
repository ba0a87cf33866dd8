package devices

import (
	"context"
	"crypto/rand"
	"html"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/tunnel"
	"unseenet-box/appliance/internal/web"
)

type page struct {
	t      *testing.T
	routes *web.Routes
	tunnel *tunnel.Tunnel
	// from is the address in the tunnel that requests come from, if they do.
	from netip.Addr
}

func newPage(t *testing.T) *page {
	log := slog.New(slog.DiscardHandler)
	folder, err := records.Open(records.Options{Dir: t.TempDir(), Random: rand.Reader, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	p := &page{t: t, routes: web.NewRoutes(), tunnel: tunnel.New(tunnel.Options{
		Records: folder, Host: netip.MustParseAddr("127.0.0.1"), Now: time.Now, Random: rand.Reader, Log: log,
		Networks: func() []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix("192.168.1.2/24")} },
	})}
	Add(p.routes, Options{Tunnel: p.tunnel, Now: time.Now})
	t.Cleanup(func() {
		ended, end := context.WithCancel(context.Background())
		end()
		p.tunnel.Run(ended)
	})
	return p
}

func (p *page) on() *page {
	for range 10 { // another test may take the port in between
		c, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil || c.Close() != nil {
			p.t.Fatal(err)
		}
		if p.ask("POST", "/on", "port", strconv.Itoa(c.LocalAddr().(*net.UDPAddr).Port)).Code == http.StatusSeeOther {
			return p
		}
	}
	p.t.Fatal("the tunnel does not start")
	return nil
}

func (p *page) ask(method, path, name, value string) *httptest.ResponseRecorder {
	form := url.Values{name: {value}}.Encode()
	r := httptest.NewRequest(method, address+path, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if method == http.MethodGet {
		r.URL.RawQuery = form
	}
	viewer := web.Viewer{Owner: true, Ready: true}
	if p.from.IsValid() {
		viewer.Via, r.RemoteAddr = web.ViaTunnel, netip.AddrPortFrom(p.from, 1234).String()
	}
	w := httptest.NewRecorder()
	p.routes.ServeHTTP(w, web.WithViewer(r, viewer))
	return w
}

func (p *page) want(w *httptest.ResponseRecorder, status int, words ...string) {
	p.t.Helper()
	for _, word := range append(words, "") {
		if w.Code != status || !strings.Contains(html.UnescapeString(w.Body.String()), word) {
			p.t.Fatalf("want %d and %q, got %d:\n%s", status, word, w.Code, w.Body)
		}
	}
}

func TestEveryScreenIsTheOwnersAndNoGetChangesAnything(t *testing.T) {
	p := newPage(t).on()
	p.ask("POST", "/add", "name", "phone")
	key := p.tunnel.Status().Devices[0].Public.Text()
	for pattern, route := range p.routes.All() {
		if _, path, ours := strings.Cut(pattern, " "+address); ours {
			if route.Access != web.Owner {
				t.Errorf("%s is open to others", pattern)
			}
			p.ask("GET", path, "device", key)
		}
	}
	if s := p.tunnel.Status(); !s.On || len(s.Devices) != 1 {
		t.Errorf("status: %+v", s)
	}
}

func TestRFC0064Section3_ThePageSaysThatTheLocationIsNotHidden(t *testing.T) {
	p := newPage(t)
	for _, path := range []string{"", "/outside"} {
		p.want(p.ask("GET", path, "", ""), http.StatusOK, "does not hide where the box is", "could link")
	}
}

func TestTheFileIsOnlyForWhoSawTheCode(t *testing.T) {
	p := newPage(t).on()
	shown := p.ask("POST", "/add", "name", "phone")
	key := html.UnescapeString(regexp.MustCompile(`name="key" value="(.*?)"`).FindStringSubmatch(shown.Body.String())[1])
	file := p.ask("POST", "/file", "key", key)
	p.want(file, http.StatusOK, "PrivateKey = "+key)
	if shown.Header().Get("Cache-Control") != "no-store" || file.Header().Get("Cache-Control") != "no-store" {
		t.Error("a browser may keep the key")
	}
	public := p.tunnel.Status().Devices[0].Public.Text()
	for _, other := range []string{"", "junk", public} {
		p.want(p.ask("POST", "/file", "key", other), http.StatusUnprocessableEntity, "no such device")
	}
	p.want(p.ask("POST", "/add", "name", "phone"), http.StatusUnprocessableEntity, "has that name already") // the page is reloaded
	p.want(p.ask("POST", "/revoke", "device", public), http.StatusSeeOther)
	p.want(p.ask("POST", "/file", "key", key), http.StatusUnprocessableEntity, "no such device")
}

func TestRefusalsKeepWhatWasTyped(t *testing.T) {
	p := newPage(t)
	p.want(p.ask("POST", "/add", "name", "phone"), http.StatusUnprocessableEntity, "The tunnel is off; turn it on first")
	p.want(p.ask("POST", "/on", "port", "5182o"), http.StatusUnprocessableEntity, `value="5182o"`, "A port is a number")
	p.want(p.ask("POST", "/outside", "host", "box.local"), http.StatusUnprocessableEntity, `value="box.local"`, "only inside a home")
}

func TestWhoWouldCutTheirOwnWayIsWarned(t *testing.T) {
	p := newPage(t).on()
	p.ask("POST", "/add", "name", "mine")
	p.ask("POST", "/add", "name", "other")
	devices := p.tunnel.Status().Devices
	p.from = devices[0].Address
	p.want(p.ask("GET", "/off", "", ""), http.StatusOK, "You are using the tunnel now")
	for i, d := range devices {
		if warned := strings.Contains(p.ask("GET", "/revoke", "device", d.Public.Text()).Body.String(), "You are using"); warned != (i == 0) {
			t.Errorf("revoking %s: warned is %v", d.Name, warned)
		}
	}
}

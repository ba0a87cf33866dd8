package download

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/onntp"
)

var (
	onion   = strings.Repeat("a", 56) + ".onion"
	content = bytes.Repeat([]byte("0123456789"), 2000)
)

// pipes are a server that only the client's dialer leads to.
type pipes struct {
	arrived chan net.Conn
	closed  chan struct{}
	mu      sync.Mutex
	dialled []string
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p *pipes) Close() error   { close(p.closed); return nil }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.arrived:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) dial(_ context.Context, address string) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialled = append(p.dialled, address)
	near, far := net.Pipe()
	p.arrived <- far
	return near, nil
}

func fetch(c Client, address string) ([]byte, error) {
	file, err := c.Open(context.Background(), address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func fetchFrom(t *testing.T, handler http.HandlerFunc) (got []byte, dialled []string, err error) {
	synctest.Test(t, func(*testing.T) {
		p := &pipes{arrived: make(chan net.Conn), closed: make(chan struct{})}
		server := &http.Server{Handler: handler}
		go func() { _ = server.Serve(p) }()
		defer server.Close()
		got, err = fetch(Client{Tor: p.dial, Limit: 1 << 20}, "http://"+onion+"/update")
		dialled = p.dialled
	})
	return got, dialled, err
}

func serve(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// breaking sends at most 1,500 octets on a connection, and then hangs up or falls silent.
type breaking struct {
	http.ResponseWriter
	silent <-chan struct{}
}

func (b breaking) Write(p []byte) (int, error) {
	n, _ := b.ResponseWriter.Write(p[:min(len(p), 1500)])
	if b.ResponseWriter.(http.Flusher).Flush(); n < len(p) && b.silent != nil {
		<-b.silent
	}
	return n, io.ErrClosedPipe
}

func TestATransferThatBreaksOrStallsIsTakenUpAgain(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"breaks": func(w http.ResponseWriter, r *http.Request) { serve(breaking{w, nil}, r) },
		"stalls": func(w http.ResponseWriter, r *http.Request) { serve(breaking{w, r.Context().Done()}, r) },
	} {
		if got, dialled, err := fetchFrom(t, handler); err != nil || !bytes.Equal(got, content) || len(dialled) != 14 {
			t.Errorf("%s: %d octets in %d tries: %v", name, len(got), len(dialled), err)
		}
	}
}

func TestARequestTellsNothingOfTheBox(t *testing.T) {
	other := strings.Repeat("b", 56) + ".onion"
	got, dialled, err := fetchFrom(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Del("Connection"); len(r.Header) > 0 {
			t.Errorf("%s got the headers %v", r.Host, r.Header)
		}
		if r.Host == onion {
			http.SetCookie(w, &http.Cookie{Name: "box", Value: "7"})
			http.Redirect(w, r, "http://"+other+"/file", http.StatusFound)
		} else {
			serve(w, r)
		}
	})
	if err != nil || !bytes.Equal(got, content) || !slices.Equal(dialled, []string{onion + ":80", other + ":80"}) {
		t.Errorf("%d octets from %v: %v", len(got), dialled, err)
	}
}

func TestEachFailureIsNamedWithoutTheAddress(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	lead := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"no file at":        status(http.StatusNotFound),
		"through Tor":       status(http.StatusForbidden),
		"error 503":         status(http.StatusServiceUnavailable),
		"begin with https":  lead("http://files.example/update"),
		"home network":      lead("https://printer.local/"),
		"without end":       lead("/again"),
		"web page":          func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Are you human?") },
		"stopped answering": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"over 1 MiB":        func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", strconv.Itoa(1<<20+1)) },
		"is no update":      func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) },
		"a part of a file":  func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Range"); serve(breaking{w, nil}, r) },
		"could not be taken up": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				panic(http.ErrAbortHandler)
			}
			serve(breaking{w, nil}, r)
		},
	} {
		_, dialled, err := fetchFrom(t, handler)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), onion) || len(slices.Compact(dialled)) != 1 {
			t.Errorf("want %q, got %v after dialling %v", want, err, dialled)
		}
	}
}

func TestHTTPSNeedsAGoodCertificateAndTor(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	const address = "https://example.com/update" // the name in that server's certificate, which only this dialer hears
	c := Client{Limit: 1 << 20, Roots: x509.NewCertPool(), Tor: func(ctx context.Context, _ string) (net.Conn, error) {
		return onntp.Direct(ctx, server.Listener.Addr().String())
	}}
	if _, err := fetch(c, address); err == nil || !strings.Contains(err.Error(), "certificate is not valid") {
		t.Errorf("an unknown certificate: %v", err)
	}
	c.Roots.AddCert(server.Certificate())
	if got, err := fetch(c, address); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d octets: %v", len(got), err)
	}
	c.Tor = func(context.Context, string) (net.Conn, error) { return nil, onntp.ErrTorDown }
	if _, err := fetch(c, address); !errors.Is(err, onntp.ErrTorDown) {
		t.Errorf("without Tor: %v", err)
	}
}

func TestAddressesAsPeoplePasteThem(t *testing.T) {
	const clean = "https://files.example/a%20b.unseenet-update?v=1"
	for typed, want := range map[string]string{
		clean: clean, " " + clean + "\r\n": clean, "<" + clean + ">": clean, "“" + clean + "”": clean, "\ufeff" + clean + "\u200b": clean,
		"HTTPS" + clean[5:]: clean, clean[8:]: clean, clean + "#top": clean,
		onion + "/u": "http://" + onion + "/u", onion + ":8080/u": "http://" + onion + ":8080/u", "https://" + onion: "https://" + onion,
	} {
		if got, err := Address(typed); err != nil || got != want {
			t.Errorf("%q gives %q, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]string{
		"http://files.example/u": "https://", "ftp://" + onion: "https://", "file:///u": "https://", "http://" + onion + ".example/": "https://",
		"https://ann:pw@files.example/": "password", "https:///u": "lacks its server", "https://files.example:70000/": "port",
		"https://192.168.1.2/u": "home network", "https://[::1]/": "home network", "nas/u": "home network",
		"https://files.example/a b": "without spaces", clean + strings.Repeat("x", maxAddress): "2,000",
	} {
		if _, err := Address(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: %v", typed, err)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("https://files.example/u")
	f.Add(onion + ":80/u?a#b")
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := Address(typed)
		if err != nil {
			return
		}
		request, err := http.NewRequest(http.MethodGet, address, nil)
		if err != nil || request.URL.Scheme != "https" && !onntp.IsOnion(request.URL.Hostname()) {
			t.Fatalf("%q became %q (%v)", typed, address, err)
		}
	})
}

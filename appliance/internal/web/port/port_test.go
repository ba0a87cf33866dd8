package port

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/machine"
)

const (
	phone = "192.0.2.20"
	own   = "192.0.2.7:8119"
)

// wire is a network in memory, on which a visitor has any address and time is simulated.
type wire struct {
	*Server
	t       *testing.T
	arrived chan net.Conn
	closed  chan struct{}
	once    sync.Once
	served  atomic.Int32
	log     bytes.Buffer
}

type wireConn struct {
	net.Conn
	from string
}

func (c wireConn) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(own)) }
func (c wireConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(c.from), 1))
}

func (w *wire) Addr() net.Addr { return wireConn{}.LocalAddr() }
func (w *wire) Close() error   { w.once.Do(func() { close(w.closed) }); return nil }
func (w *wire) Accept() (net.Conn, error) {
	select {
	case c := <-w.arrived:
		return c, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

func newCertificate(t *testing.T, store machine.Record) *Certificate {
	c, err := LoadCertificate(store, rand.Reader, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// onWire serves a handler that tells the way and the size of the body, which may have a megabyte at /upload.
func onWire(t *testing.T, via web.Via, test func(*testing.T, *wire)) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{Server: &Server{HostName: "Attic.example.org"}, t: t, arrived: make(chan net.Conn), closed: make(chan struct{})}
		w.Log = slog.New(slog.NewTextHandler(&w.log, nil))
		w.Certificate.Store(newCertificate(t, &machine.RecordInMemory{}))
		w.Show(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			limit := int64(web.FormLimit)
			if r.URL.Path == "/upload" {
				limit = 1 << 20
			}
			if Bound(out, r, limit) {
				w.served.Add(1)
				n, err := io.Copy(io.Discard, r.Body)
				_, _ = fmt.Fprintf(out, "via %d, %d octets, %v", web.ViewerOf(r).Via, n, err)
			}
		}))
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- w.Serve(ctx, w, via) }()
		defer func() {
			if stop(); <-ended != nil {
				t.Error("the server did not end cleanly")
			}
			time.Sleep(time.Hour) // every connection must time out by itself
		}()
		test(t, w)
	})
}

func (w *wire) dial(from string) net.Conn {
	near, far := net.Pipe()
	w.arrived <- wireConn{far, from}
	return near
}

func (w *wire) dialTLS(from string) net.Conn {
	return tls.Client(w.dial(from), &tls.Config{InsecureSkipVerify: true})
}

// ask sends a request line, header lines and whatever body gives.
func (w *wire) ask(c net.Conn, body io.Reader, lines ...string) (status int, header http.Header, text string) {
	w.t.Helper()
	defer c.Close()
	lines[0] += " HTTP/1.1"
	request := io.Reader(strings.NewReader(strings.Join(lines, "\r\n") + "\r\n\r\n"))
	if body != nil {
		request = io.MultiReader(request, body)
	}
	go func() { _, _ = io.Copy(c, request) }()
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	all, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(all)
}

func TestOnePortTakesSecretsFromTheLANOnlyOverTLS(t *testing.T) {
	onWire(t, web.ViaLAN, func(t *testing.T, w *wire) {
		if status, header, _ := w.ask(w.dial(phone), nil, "GET /read/a%2Fb?page=2", "Host: "+own); status != 307 || header.Get("Location") != "https://"+own+"/read/a%2Fb?page=2" {
			t.Errorf("a plain GET: %d %v", status, header)
		}
		if _, _, text := w.ask(w.dial(phone), nil, "GET /", "Host: attic.local"); !strings.Contains(text, `href="https://attic.local/"`) {
			t.Errorf("the plain start: %s", text)
		}
		// The body is never sent, so an answer shows that it was not waited for.
		began := time.Now()
		if status, _, _ := w.ask(w.dial(phone), nil, "POST /login", "Host: "+own, "Content-Length: 20"); status != 403 || time.Since(began) > 10*time.Second {
			t.Errorf("a plain POST: %d after %v", status, time.Since(began))
		}
		if w.served.Load() > 0 {
			t.Error("plain HTTP reached a screen")
		}
		for want, c := range map[web.Via]net.Conn{web.ViaLAN: w.dialTLS(phone), web.ViaLoopback: w.dial("::ffff:127.0.0.1")} {
			_, header, text := w.ask(c, strings.NewReader("a=b"), "POST /login", "Host: "+own, "Content-Length: 3", "X-Forwarded-For: 127.0.0.1")
			if text != fmt.Sprintf("via %d, 3 octets, <nil>", want) || header.Get("Cache-Control") != "no-store" ||
				!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") || header.Get("Strict-Transport-Security") != "" {
				t.Errorf("way %d: %s, %v", want, text, header)
			}
		}
	})
}

func TestARebindingNameIsRefusedAndTheBoxsOwnWork(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		for host, want := range map[string]int{
			own: 200, "192.0.2.7": 200, "localhost:9": 200, "[::1]:80": 200, "ATTIC": 200, "attic.local.:443": 200, "attic.example.org": 200,
			"attic.lan": 200, "attic.home.arpa": 200, "attic.fritz.box": 403, "attics.lan": 403, "attic.lan.other.example": 403,
			"other.example": 403, "attic.other.example": 403, "localhost.other.example": 403, "other.local": 403, "192.0.2.8": 403,
			"0.0.0.0:8119": 403, "": 403, strings.Repeat("a", 56) + ".onion": 403,
		} {
			if status, _, _ := w.ask(w.dial(phone), nil, "POST /claim", "Host: "+host, "Origin: http://"+host); status != want {
				t.Errorf("%q: %d", host, status)
			}
		}
	})
}

func TestARefusedNameIsToldTheAddressThatWorksUnlessItIsAnOnion(t *testing.T) {
	onWire(t, web.ViaLAN, func(t *testing.T, w *wire) {
		for host, told := range map[string]bool{"attic.fritz.box": true, "abc.onion": false, "ABC.ONION.:80": false} {
			if _, _, page := w.ask(w.dial(phone), nil, "GET /", "Host: "+host); strings.Contains(page, "https://"+own+"/") != told {
				t.Errorf("%s: %s", host, page)
			}
		}
	})
}

func TestAnOnionNameIsRefusedEvenAsTheMachinesOwn(t *testing.T) {
	r, _ := http.NewRequest(http.MethodGet, "http://abc.onion/", nil)
	if (&Server{HostName: "abc.onion"}).ownHost(r) {
		t.Error("it is taken")
	}
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		for _, sign := range []string{
			"Origin: https://other.example", "Origin: null", "Origin: http://192.0.2.7:8000", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		} {
			for _, method := range []string{"POST", "PUT", "DELETE"} {
				if status, _, _ := w.ask(w.dial(phone), nil, method+" /settings", "Host: "+own, sign); status != 403 || w.served.Load() > 0 {
					t.Errorf("%s with %s: %d", method, sign, status)
				}
			}
		}
		if status, _, _ := w.ask(w.dial(phone), nil, "GET /", "Host: "+own, "Sec-Fetch-Site: cross-site"); status != 200 {
			t.Errorf("a link from elsewhere: %d", status)
		}
	})
}

// drip gives piece octets after each pause.
type drip struct {
	left, piece int
	pause       time.Duration
}

func (d *drip) Read(p []byte) (int, error) {
	if d.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(d.pause)
	n := min(d.left, d.piece, len(p))
	d.left -= n
	return n, nil
}

func TestBodiesAreBoundedInSizeAndPace(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		chunk := fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", web.FormLimit+1, strings.Repeat("a", web.FormLimit+1))
		for name, c := range map[string]struct {
			path, header string
			body         io.Reader
			want         string
		}{
			"too long":                {"/", "Content-Length: 262145", nil, "262 kB at most"},
			"too long, undeclared":    {"/", "Transfer-Encoding: chunked", strings.NewReader(chunk), "262 kB at most"},
			"a form that stops":       {"/", "Content-Length: 10", strings.NewReader("a=b"), "did not arrive whole"},
			"an upload of minutes":    {"/upload", "Content-Length: 1000000", &drip{1000000, 2000, time.Second}, "1000000 octets, <nil>"},
			"an upload that trickles": {"/upload", "Content-Length: 1000000", &drip{100, 1, 10 * time.Second}, "timeout"},
		} {
			if _, _, text := w.ask(w.dial(phone), c.body, "POST "+c.path, "Host: "+own, c.header); !strings.Contains(text, c.want) {
				t.Errorf("%s: %s", name, text)
			}
		}
		if n := w.served.Load(); n != 2 {
			t.Errorf("%d reached the handler", n)
		}
	})
}

func TestASlowHandlerAndASlowDownloadFinishButAStalledOneEnds(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		results := make(chan error, 1)
		w.Show(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			Bound(out, r, web.FormLimit)
			time.Sleep(10 * time.Minute)
			err := r.Context().Err()
			if err == nil {
				_, err = out.Write(make([]byte, 1<<20))
			}
			results <- err
		}))
		for _, reads := range []bool{true, false} {
			c := w.dial(phone)
			_, _ = io.WriteString(c, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\na")
			for n := int64(1); reads && n > 0; time.Sleep(10 * time.Second) {
				n, _ = io.CopyN(io.Discard, c, 16<<10)
			}
			if err := <-results; (err == nil) != reads {
				t.Errorf("a visitor who reads (%v): %v", reads, err)
			}
		}
	})
}

func TestACrowdLeavesRoomForOthersAndIsSentAway(t *testing.T) {
	onWire(t, web.ViaLAN, func(t *testing.T, w *wire) {
		answered := func(from string) bool {
			status, _, _ := w.ask(w.dialTLS(from), nil, "GET /", "Host: "+own)
			synctest.Wait()
			return status == 200
		}
		for range maxPerAddress {
			w.dial("192.0.2.66")
		}
		if answered("192.0.2.66") || !answered(phone) {
			t.Error("one address has no cap of its own")
		}
		for i := range maxConnections {
			_, _ = w.dial(fmt.Sprint("192.0.2.", 100+i)).Write([]byte{"G\x16"[i%2]})
		}
		if answered(phone) || !answered("127.0.0.1") {
			t.Error("the LAN has no cap of its own")
		}
		if time.Sleep(2 * headPatience); !answered(phone) || w.log.Len() > 0 {
			t.Errorf("silent visitors stay, or are logged: %s", &w.log)
		}
	})
}

func TestAChangeOfHandlerWaitsForRequestsAndTheyForIt(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		var finished atomic.Bool
		w.Show(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			time.Sleep(time.Second)
			finished.Store(true)
		}))
		go w.ask(w.dial(phone), nil, "GET /", "Host: "+own)
		synctest.Wait()
		if w.Show(nil); !finished.Load() {
			t.Error("a request of the old box is still at work")
		}
		if status, _, text := w.ask(w.dial(phone), nil, "GET /", "Host: "+own); status != 503 || !strings.Contains(text, "The box is starting") {
			t.Errorf("between two lives: %d", status)
		}
		if _, header, _ := w.ask(w.dial(phone), nil, "GET /", "Host: "+own, "Cookie: said=U2F2ZWQu"); header.Get("Set-Cookie") != "" {
			t.Error("the wait has used up a form's message")
		}
		time.AfterFunc(time.Second, func() { w.Show(http.NotFoundHandler()) })
		if status, _, _ := w.ask(w.dial(phone), nil, "GET /", "Host: "+own); status != 404 {
			t.Errorf("across a short restart: %d", status)
		}
	})
}

func TestAScreenThatPanicsIsLoggedWithoutItsVisitor(t *testing.T) {
	onWire(t, web.ViaTunnel, func(t *testing.T, w *wire) {
		w.Show(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a slip") }))
		w.ask(w.dial(phone), nil, "GET /", "Host: "+own)
		if log := w.log.String(); !strings.Contains(log, "a slip") || strings.Contains(log, phone) {
			t.Error(log)
		}
	})
}

func TestTheCertificateIsTheBoxsOwnSaysNothingAndNeverExpires(t *testing.T) {
	store := machine.RecordFile{Path: filepath.Join(t.TempDir(), "page.pem"), Format: "certificate 1"}
	c, other := newCertificate(t, store), newCertificate(t, machine.RecordFile{Path: filepath.Join(store.Path, "no", "room")})
	if c.Fingerprint() != newCertificate(t, store).Fingerprint() || c.Fingerprint() == other.Fingerprint() || c.Seal("a") == other.Seal("a") {
		t.Error("it is not kept, or not unique")
	}
	leaf, roots := c.pair.Leaf, x509.NewCertPool()
	roots.AddCert(leaf)
	for _, year := range []int{2001, 2037, 2140} {
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "localhost", CurrentTime: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}); err != nil {
			t.Errorf("in %d: %v", year, err)
		}
	}
	if bytes.Contains(bytes.ToLower(leaf.Raw), []byte("seenet")) || leaf.IsCA || leaf.PublicKeyAlgorithm != x509.ECDSA || leaf.SerialNumber.Cmp(other.pair.Leaf.SerialNumber) == 0 {
		t.Errorf("%+v", leaf)
	}
}

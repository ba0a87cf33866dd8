package gate

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/port"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
)

const (
	origin = "https://192.0.2.7:8119"
	secret = "correct horse"
)

// box is a gate before one route of each kind, with a clock that the test moves.
type box struct {
	*Gate
	t         *testing.T
	server    Server
	handler   http.Handler
	dir, boot string
	now       time.Time
	setUp     bool
	log       bytes.Buffer
	visitors  int
}

func newBox(t *testing.T, boot string) *box {
	b := &box{t: t, dir: filepath.Join(t.TempDir(), "records"), boot: boot, now: time.Unix(1e9, 0)}
	c, err := port.LoadCertificate(&machine.RecordInMemory{}, rand.Reader, nil)
	b.must(err)
	b.server.Certificate.Store(c)
	b.restart()
	return b
}

func (b *box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) pass(d time.Duration) { b.now = b.now.Add(d) }

func (b *box) restart() {
	log, routes := slog.New(slog.NewTextHandler(&b.log, nil)), web.NewRoutes()
	kept, err := records.Open(records.Options{Dir: b.dir, Random: rand.Reader, Log: log})
	b.must(err)
	for path, access := range map[string]web.Access{"/{$}": web.Owner, "/settings": web.Owner, "/setup": web.Owner, "/setup/restore": web.Owner, "/read/": web.Reader, "/metrics": web.Tool} {
		routes.Handle(path, access, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "private") })
	}
	routes.Handle("POST /setup/password", web.Owner, func(w http.ResponseWriter, r *http.Request) { b.must(b.SetPassword(w, r, r.FormValue("password"))) })
	b.Gate, err = New(Options{
		Server: &b.server, Routes: routes, Records: kept, Board: new(hwtest.Board).Hardware(b.boot),
		SetUp: func() bool { return b.setUp }, Locked: func() bool { return false }, Origins: func() []string { return []string{origin} },
		Cost: vault.Cost{Passes: 1, KiB: 8}, Now: func() time.Time { return b.now }, Random: rand.Reader, Log: log,
	})
	b.must(err)
	b.handler = b.Gate
}

// jam leaves nowhere to write a record.
func (b *box) jam() {
	b.must(os.RemoveAll(b.dir))
	b.must(os.WriteFile(b.dir, nil, 0o600))
}

func (b *box) key() string {
	links, err := b.links()
	b.must(err)
	return strings.TrimPrefix(links[0], origin+"/claim?key=")
}

// owner claims the box, and finishes its setup.
func (b *box) owner() *visitor {
	v := b.visitor()
	v.post("/claim", "key", b.key())
	v.post("/setup/password", "password", secret)
	b.setUp = true
	return v
}

// visitor is a browser at an address of its own.
type visitor struct {
	*box
	jar    http.CookieJar
	from   string
	via    web.Via
	header http.Header
}

func (b *box) visitor() *visitor {
	jar, _ := cookiejar.New(nil)
	b.visitors++
	return &visitor{box: b, jar: jar, from: fmt.Sprintf("[2001:db8::%x]:1", b.visitors), header: http.Header{}}
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

func (v *visitor) send(method, path string, form url.Values) answer {
	r := httptest.NewRequest(method, origin+path, strings.NewReader(form.Encode()))
	r.RemoteAddr, r.Header = v.from, v.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, c := range v.jar.Cookies(r.URL) {
		r.AddCookie(c)
	}
	w := httptest.NewRecorder()
	v.handler.ServeHTTP(w, web.WithViewer(r, web.Viewer{Via: v.via}))
	v.jar.SetCookies(r.URL, (&http.Response{Header: w.Header()}).Cookies())
	return answer{w, v.t}
}

func (v *visitor) get(path string) answer { return v.send(http.MethodGet, path, nil) }

func (v *visitor) post(path string, pairs ...string) answer {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return v.send(http.MethodPost, path, form)
}

func (v *visitor) logIn(password string) answer { return v.post("/login", "password", password) }

func (a answer) leadsTo(path string) {
	a.t.Helper()
	if to := a.Header().Get("Location"); to != path || a.Code != http.StatusSeeOther {
		a.t.Errorf("%d to %q, and not to %s\n%s", a.Code, to, path, a.Body)
	}
}

func (a answer) says(status int, words string) {
	a.t.Helper()
	if a.Code != status || !strings.Contains(a.Body.String(), words) {
		a.t.Errorf("%d to %q, and not %d with %q\n%s", a.Code, a.Header().Get("Location"), status, words, a.Body)
	}
}

//go:build slow

package tunnel_test

import (
	"bufio"
	"context"
	"html"
	"io"
	"mime"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

const (
	devices  = "/settings/devices"
	password = "correct horse battery"
	// Anybody may feed this node, and one may log in as a peer: except through the tunnel.
	config = articletest.CheapNode + `require_peer_auth = false

[[peer]]
name = "friend"
address = "127.0.0.1:1"
password = "secret"
groups = "!*"
pull = ""
`
)

// browser is a person at the page.
type browser struct {
	t    *testing.T
	base string
	http.Client
}

func newBrowser(t *testing.T, base string, dial func(address string) (net.Conn, error)) *browser {
	jar, _ := cookiejar.New(nil)
	return &browser{t, strings.TrimSuffix(base, "/"), http.Client{Jar: jar, Timeout: patience, Transport: &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) { return dial(address) }, DisableKeepAlives: true,
	}}}
}

// ask gets a screen, or posts the names and values to it.
func (b *browser) ask(method, path string, form ...string) (http.Header, string) {
	b.t.Helper()
	values := url.Values{}
	for i := 0; i < len(form); i += 2 {
		values.Set(form[i], form[i+1])
	}
	request, err := http.NewRequest(method, b.base+path, strings.NewReader(values.Encode()))
	must(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Origin", b.base)
	response, err := b.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s %s: %s, %v\n%s", method, path, response.Status, err, body)
	}
	return response.Header, string(body)
}

func (b *browser) get(path string) string {
	b.t.Helper()
	_, body := b.ask(http.MethodGet, path)
	return body
}

func (b *browser) post(path string, form ...string) string {
	b.t.Helper()
	_, body := b.ask(http.MethodPost, path, form...)
	return body
}

func find(t *testing.T, pattern, text string) string {
	t.Helper()
	return html.UnescapeString(rig.Find(t, pattern, text))
}

// box is claimed, and has its tunnel on. Its owner sits at the machine itself.
type box struct {
	*rig.Process
	t     *testing.T
	owner *browser
	port  string
}

func startBox(t *testing.T) *box {
	page := rig.FreeAddr(t)
	b := &box{t: t, Process: rig.StartBox(t, rig.Node{Config: config, Plain: true, Args: []string{"--http", page}})}
	b.owner = newBrowser(t, "http://"+page, func(address string) (net.Conn, error) { return net.Dial("tcp", address) })
	b.claim()
	_, b.port, _ = net.SplitHostPort(page)
	b.owner.post(devices+"/on", "port", b.port)
	return b
}

func (b *box) claim() {
	rig.Eventually(b.t, "the box prints its link", patience, func() bool { return strings.Contains(b.Output(), "/claim?key=") })
	b.owner.post("/claim", "key", find(b.t, `/claim\?key=(\S+)`, b.Output()))
	b.owner.post("/setup/password", "password", password, "again", password)
	b.owner.post("/setup/role", "role", "home")
	b.owner.post("/setup/lock", "mode", "unattended")
	b.owner.post("/setup/carry", "carry", "all")
	b.owner.post("/setup/join")
}

// file is what the page gave for a device, with the addresses that it named.
type file struct{ name, text, page, node string }

func (b *box) add(name string) file {
	b.t.Helper()
	screen := b.owner.post(devices+"/add", "name", name)
	header, text := b.owner.ask(http.MethodPost, devices+"/file", "key", find(b.t, `name="key" value="(.*?)"`, screen))
	_, attachment, err := mime.ParseMediaType(header.Get("Content-Disposition"))
	must(b.t, err)
	return file{attachment["filename"], text, find(b.t, `>(http://10\..*?)<`, screen), find(b.t, `>(10\.[\d.]+:119)<`, screen)}
}

func (f file) value(t *testing.T, name string) string { return find(t, name+` = (.*)`, f.text) }

func (h *host) browser(f file) *browser {
	return newBrowser(h.t, f.page, func(address string) (net.Conn, error) { return h.dial(address, patience) })
}

// session is one ONNTP connection.
type session struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func greeted(t *testing.T, c net.Conn, err error) *session {
	t.Helper()
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	s := &session{c, t, bufio.NewReader(c)}
	s.ask("", "200 ")
	return s
}

func (h *host) session(f file) *session {
	h.t.Helper()
	c, err := h.dial(f.node, patience)
	return greeted(h.t, c, err)
}

func (s *session) try(command string, limit time.Duration) (string, error) {
	_ = s.SetDeadline(time.Now().Add(limit))
	if _, err := io.WriteString(s, command+"\r\n"); err != nil {
		return "", err
	}
	return s.in.ReadString('\n')
}

func (s *session) ask(command, want string) {
	s.t.Helper()
	if got, err := s.try(command, patience); !strings.HasPrefix(got, want) {
		s.t.Fatalf("%s: got %q, %v; want %s", command, got, err, want)
	}
}

package emulated

import (
	"bytes"
	"crypto/x509"
	"html"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

// Visitor is a browser in a box's home.
type Visitor struct {
	*http.Client
	box *Box
	// Certificate is the last that the page showed.
	Certificate *x509.Certificate
}

// NewVisitor is not logged in.
func NewVisitor(t *testing.T, b *Box) *Visitor {
	client := rig.Visitor(t)
	client.Timeout = qemu.Patience
	// A handshake costs an emulated board much.
	transport := client.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.IdleConnTimeout = false, 3*time.Second
	return &Visitor{Client: client, box: b}
}

// At is the whole address of a path.
func (v *Visitor) At(path string) string { return "https://" + v.box.Lease + path }

// Answers tries a new connection.
func (v *Visitor) Answers() bool {
	v.CloseIdleConnections()
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(v.box.Lease, "443"), 500*time.Millisecond)
	if err != nil {
		return false
	}
	_ = conn.Close()
	response, err := v.Get(v.At("/"))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	v.Certificate = response.TLS.PeerCertificates[0]
	return response.StatusCode == http.StatusOK
}

// Page gives a screen, unescaped.
func (v *Visitor) Page(t *testing.T, path string) string {
	t.Helper()
	response, err := v.Get(v.At(path))
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return html.UnescapeString(string(page))
}

// Submit takes names and values in turn.
func (v *Visitor) Submit(t *testing.T, path string, form ...string) string {
	t.Helper()
	values := url.Values{}
	for i := 0; i < len(form); i += 2 {
		values.Set(form[i], form[i+1])
	}
	page, _ := rig.Send(t, v.Client, v.At(path), values)
	return html.UnescapeString(page)
}

// Farewell sends a form that ends the box, and does not ask for the page that follows, which may come too late.
func (v *Visitor) Farewell(t *testing.T, path string) {
	t.Helper()
	once := *v.Client
	once.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := once.PostForm(v.At(path), nil)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusSeeOther {
		t.Fatalf("%s: %s", path, response.Status)
	}
}

// Await asks once a second, as the page's own script does, until a screen has the words.
func (v *Visitor) Await(t *testing.T, path, words string) (page string) {
	t.Helper()
	defer func() {
		if !strings.Contains(page, words) {
			t.Logf("%s says: %s", path, Text(page))
		}
	}()
	var asked time.Time
	v.box.Await(t, path+" says "+words, func() bool {
		if time.Since(asked) > time.Second {
			page, asked = v.Page(t, path), time.Now()
		}
		return strings.Contains(page, words)
	})
	return page
}

// Upload does not fail the test, since the power may be cut under it.
func (v *Visitor) Upload(path string, file []byte) (status int, page string, err error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "file") // a buffer takes all
	_, _ = part.Write(file)
	_ = form.Close()
	response, err := v.Post(v.At(path), form.FormDataContentType(), &body)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, html.UnescapeString(string(answer)), err
}

// SetUp takes the five steps after a claim, for a Home box.
func (v *Visitor) SetUp(t *testing.T, bridges string) {
	t.Helper()
	v.Submit(t, "/setup/password", "password", rig.Password, "again", rig.Password)
	v.Submit(t, "/setup/role", "role", "home")
	v.Submit(t, "/setup/lock", "mode", "unattended")
	v.Submit(t, "/setup/carry", "carry", "all")
	v.Submit(t, "/setup/join", "bridges", bridges)
}

// LogIn is the owner's.
func (v *Visitor) LogIn(t *testing.T) {
	t.Helper()
	v.Submit(t, "/login", "password", rig.Password)
}

// Text is a page's words.
func Text(page string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " ")
}

// Says wants all the words on a page.
func Says(t *testing.T, page string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(page, w) {
			t.Errorf("%q is not in: %s", w, Text(page))
		}
	}
}

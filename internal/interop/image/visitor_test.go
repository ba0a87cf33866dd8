//go:build slow

package image_test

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

// visitor is a browser in a box's home.
type visitor struct {
	*http.Client
	box *box
	// certificate is the last that the page showed.
	certificate *x509.Certificate
}

func newVisitor(t *testing.T, b *box) *visitor {
	client := rig.Visitor(t)
	client.Timeout = qemu.Patience
	// A handshake costs an emulated board much.
	transport := client.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.IdleConnTimeout = false, 3*time.Second
	return &visitor{Client: client, box: b}
}

func (v *visitor) at(path string) string { return "https://" + v.box.lease + path }

func (v *visitor) answers() bool {
	v.CloseIdleConnections()
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(v.box.lease, "443"), 500*time.Millisecond)
	if err != nil {
		return false
	}
	_ = conn.Close()
	response, err := v.Get(v.at("/"))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	v.certificate = response.TLS.PeerCertificates[0]
	return response.StatusCode == http.StatusOK
}

func (v *visitor) get(t *testing.T, path string) string {
	t.Helper()
	response, err := v.Get(v.at(path))
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return html.UnescapeString(string(page))
}

// post takes names and values in turn.
func (v *visitor) post(t *testing.T, path string, form ...string) string {
	t.Helper()
	values := url.Values{}
	for i := 0; i < len(form); i += 2 {
		values.Set(form[i], form[i+1])
	}
	page, _ := rig.Send(t, v.Client, v.at(path), values)
	return html.UnescapeString(page)
}

// await asks once a second, as the page's own script does, until a screen has the words.
func (v *visitor) await(t *testing.T, path, words string) (page string) {
	t.Helper()
	defer func() {
		if !strings.Contains(page, words) {
			t.Logf("%s says: %s", path, text(page))
		}
	}()
	var asked time.Time
	v.box.Await(t, path+" says "+words, func() bool {
		if time.Since(asked) > time.Second {
			page, asked = v.get(t, path), time.Now()
		}
		return strings.Contains(page, words)
	})
	return page
}

// upload does not fail the test, since the power may be cut under it.
func (v *visitor) upload(path string, file []byte) (status int, page string, err error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "file") // a buffer takes all
	_, _ = part.Write(file)
	_ = form.Close()
	response, err := v.Post(v.at(path), form.FormDataContentType(), &body)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, html.UnescapeString(string(answer)), err
}

// setUp takes the five steps after a claim. Tor gets a bridge at the router, where none listens, and so dials nothing else.
func (v *visitor) setUp(t *testing.T) {
	t.Helper()
	v.post(t, "/setup/password", "password", rig.Password, "again", rig.Password)
	v.post(t, "/setup/role", "role", "home")
	v.post(t, "/setup/lock", "mode", "unattended")
	v.post(t, "/setup/carry", "carry", "all")
	v.post(t, "/setup/join", "bridges", v.box.router+":9001 "+strings.Repeat("AB", 20))
}

func (v *visitor) logIn(t *testing.T) {
	t.Helper()
	v.post(t, "/login", "password", rig.Password)
}

// text is a page's words.
func text(page string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " ")
}

func find(t *testing.T, pattern, in string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(in)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, in)
	}
	return match[1]
}

func says(t *testing.T, page string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(page, w) {
			t.Errorf("%q is not in: %s", w, text(page))
		}
	}
}

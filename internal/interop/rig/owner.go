package rig

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
)

// Password is that of every page that SetUp has claimed.
const Password = "correct horse battery"

// Visitor is a browser without a window: it keeps cookies, and goes on past the warning of a certificate.
func Visitor(t testing.TB) *http.Client {
	jar, _ := cookiejar.New(nil)
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Jar: jar, Transport: transport, Timeout: time.Minute}
}

// Send posts a form, follows the redirects, and fails the test unless they end well. It gives the last page and its path.
func Send(t testing.TB, visitor *http.Client, address string, form url.Values) (page, path string) {
	t.Helper()
	Eventually(t, "the box has started", startLimit, func() bool {
		response, err := visitor.PostForm(address, form)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		page, path = string(body), response.Request.URL.Path
		if response.Request.Method == http.MethodPost && response.Header.Get("Retry-After") != "" && response.StatusCode == http.StatusServiceUnavailable {
			return false // nothing was saved
		}
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s (%v)\n%s", address, response.Status, err, body)
		}
		return true
	})
	return page, path
}

// SetUp claims the box at base with a link's key or the card's code, and leaves each step as it is offered.
// It gives the owner, logged in.
func SetUp(t testing.TB, base string, proof url.Values) *http.Client {
	t.Helper()
	owner := Visitor(t)
	Send(t, owner, base+"/claim", proof)
	page, path := Send(t, owner, base+"/setup/password", url.Values{"password": {Password}, "again": {Password}})
	for range 4 {
		page, path = Send(t, owner, base+path, asOffered(page))
	}
	if path != "/" {
		t.Fatalf("the setup ends at %s", path)
	}
	return owner
}

// asOffered is what a page's inputs hold.
func asOffered(page string) url.Values {
	form := url.Values{}
	root, _ := html.Parse(strings.NewReader(page))
	for element := range root.Descendants() {
		has := map[string]string{"value": "on"}
		for _, a := range element.Attr {
			has[a.Key] = a.Val
		}
		_, checked := has["checked"]
		if element.Data == "input" && (checked || has["type"] == "text" && has["value"] != "on") {
			form.Set(has["name"], has["value"])
		}
	}
	return form
}

// Claim waits for the link of a new box that runs with its page, and calls SetUp.
func (p *Process) Claim(t testing.TB) *http.Client {
	t.Helper()
	var link []string
	Eventually(t, "the box prints its link", time.Minute, func() bool {
		link = regexp.MustCompile(`(http\S+)/claim\?key=(\w+)\n`).FindStringSubmatch(p.Output())
		return link != nil
	})
	return SetUp(t, link[1], url.Values{"key": {link[2]}})
}

package appliance

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/interop/rig"
)

// opened gives who may use a route. It is written out here, so that no slip in a screen's package opens one.
func opened(pattern string) web.Access {
	_, path, _ := strings.Cut(pattern, "/")
	switch {
	case slices.Contains([]string{
		"/", "GET /static/{file}", "GET /home.css", "GET /setup.css", "GET /login", "POST /login", "POST /logout", "/unlock",
		"GET /claim", "POST /claim", "POST /claim/link", "GET /claim/wait", "POST /claim/wait", "GET /claim/password", "POST /claim/password",
		"GET /sticks", "POST /sticks", "GET /sticks/new", "POST /sticks/new", "GET /sticks/restore", "POST /sticks/restore", "/me/",
	}, pattern):
		return web.Anyone
	case strings.HasPrefix(pattern, "GET /api/v1/"), pattern == "GET /metrics":
		return web.Tool
	case strings.HasPrefix(path, "read/"), strings.HasPrefix(pattern, "GET /reminders"):
		return web.Reader
	}
	return web.Owner
}

// walk is a visit to every route of a station.
type walk struct {
	testHost
	s    *station
	base string
}

// ask follows no redirect, and takes headers as names and values in turn.
func (w walk) ask(visitor http.Client, method, path string, headers ...string) (answer http.Response, page string) {
	w.t.Helper()
	form := url.Values{"password": {"a guess of mine"}, "again": {"a guess of mine"}, "name": {"mine"}, "reading": {"open"}, "lan": {"on"}}
	request, err := http.NewRequest(method, w.base+path, strings.NewReader(form.Encode()))
	w.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	visitor.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := visitor.Do(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.must(err)
	if policy := response.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		w.t.Errorf("%s %s has the policy %q", method, path, policy)
	}
	return *response, string(body)
}

// kept changes with any key or record that is written.
func (w walk) kept() (all string) {
	w.must(filepath.WalkDir(w.box.Data, func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains(w.dir.Keys(), path) || filepath.Dir(path) == w.dir.Records() {
			content, _ := os.ReadFile(path)
			all += fmt.Sprintf("%s %x\n", path, content)
		}
		return nil
	}))
	return all
}

// all has strangers sent to door, where it takes more than the open levels.
func (w walk) all(owner *http.Client, door string, open ...web.Access) {
	before := w.kept()
	private := regexp.MustCompile(`ed25519:|\.onion|attic|` + regexp.QuoteMeta(w.listen.String()) + "|" + regexp.QuoteMeta(w.box.Data))
	for pattern, route := range w.s.routes.All() {
		methods, path := []string{"GET", "POST", "PUT", "DELETE"}, pattern
		if method, rest, ok := strings.Cut(pattern, " "); ok {
			methods, path = []string{method}, rest
		}
		path = regexp.MustCompile(`\{.+?\}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x")
		if pattern == "/" {
			path = "/nowhere"
		}
		for _, method := range methods {
			response, page := w.ask(*rig.Visitor(w.t), method, path)
			to, _, _ := strings.Cut(response.Header.Get("Location"), "?")
			switch {
			case private.MatchString(page):
				w.t.Errorf("%s %s shows a stranger %s", method, path, private.FindString(page))
			case slices.Contains(open, route.Access):
			case route.Access == web.Tool && response.StatusCode == http.StatusUnauthorized:
			case route.Access != web.Tool && response.StatusCode == http.StatusSeeOther && (to == door || path == "/" && to == "/read/"):
			default:
				w.t.Errorf("%s %s gives a stranger %s %s", method, path, response.Status, to)
			}
			signs := [][]string{{"Host", "other.example", "Origin", "http://other.example"}}
			if method == "GET" {
				w.ask(*owner, method, path+"?name=mine&reading=open&lan=on", "Sec-Fetch-Site", "cross-site")
			} else {
				signs = append(signs, []string{"Origin", "https://other.example"}, []string{"Origin", "null"}, []string{"Sec-Fetch-Site", "same-site"})
			}
			for _, sign := range signs {
				if response, _ := w.ask(*owner, method, path, sign...); response.StatusCode != http.StatusForbidden {
					w.t.Errorf("%s %s with the owner's cookie and %q: %s", method, path, sign, response.Status)
				}
			}
		}
	}
	if w.kept() != before || w.s.ending() {
		w.t.Error("the box was changed")
	}
}

func TestNoRouteServesAStrangerOrAnotherSite(t *testing.T) {
	h := newTestHost(t)
	s, _ := h.begin()
	w := walk{h, s, h.page.origins()[0]}
	for pattern, route := range s.routes.All() {
		if route.Access != opened(pattern) {
			t.Errorf("%s has the level %d", pattern, route.Access)
		}
	}
	t.Log(len(s.routes.All()), "routes")
	_, err := s.saveSettings(t.Context(), func([]byte) ([]byte, error) { return []byte("[node]\nname = 'attic'\n"), nil })
	h.must(err)
	w.all(rig.Visitor(t), "/claim", web.Anyone)

	invitation, err := s.gate.Invitation()
	h.must(err)
	_, key, _ := strings.Cut(invitation, "key=")
	owner := rig.SetUp(t, w.base, url.Values{"key": {key}})
	w.all(owner, "/login", web.Anyone)

	rig.Send(t, owner, w.base+"/settings/access/reading", url.Values{"reading": {"open"}})
	w.all(owner, "/login", web.Anyone, web.Reader)
	if _, page := w.ask(*owner, "GET", "/settings/file"); !strings.Contains(page, "attic") {
		t.Error("the owner was not logged in throughout")
	}
}

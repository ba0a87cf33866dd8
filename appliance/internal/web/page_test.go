package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

func options(status supervise.Status) Options {
	return Options{
		Facts: Facts{Name: "<b>attic</b>"}, Dial: onntp.Direct, Now: time.Now, Log: slog.New(slog.DiscardHandler),
		Node:    func() supervise.Status { return status },
		Measure: measures(control.Answer{Usage: node.Usage{DiskBytes: 2e6, FreeBytes: 3e9}}),
	}
}

func measures(answer control.Answer) func(context.Context) (control.Answer, error) {
	return func(context.Context) (control.Answer, error) { return answer, nil }
}

// withGroups runs a node that has a group for each set of manifest fields, and gives its address.
func withGroups(t *testing.T, fields ...string) string {
	t.Helper()
	settings, _, _ := node.ParseSettings([]byte(articletest.CheapNode))
	n, err := node.Open(node.Options{
		Dir: t.TempDir(), Settings: settings, Now: time.Now, Dial: onntp.Direct, Random: rand.Reader, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = n.Serve(t.Context(), l) })
	t.Cleanup(func() { serving.Wait(); _ = n.Close() })
	client, err := onntp.Dial(t.Context(), onntp.Direct, l.Addr().String(), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for i, f := range fields {
		if err := client.Post(articletest.Manifest(t, articletest.Key("owner"), fmt.Sprintf("alt.g%03d", i+1), time.Now(), f).Raw); err != nil {
			t.Fatal(err)
		}
	}
	return l.Addr().String()
}

func request(o Options, method, url string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	New(o).ServeHTTP(w, r)
	return w
}

// shows checks a page for texts that it must have or, after "!", must not.
func shows(t *testing.T, o Options, path string, texts ...string) {
	t.Helper()
	page := request(o, http.MethodGet, "http://127.0.0.1:8119"+path).Body.String()
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(page, text) == absent {
			t.Fatalf("%q: absent should be %v in\n%s", text, absent, page)
		}
	}
}

func TestStrangersTextStaysText(t *testing.T) {
	address := withGroups(t, `"title":"<script>alert(1)</script>"`, `"title":"left\u202eright"`, `"title":"`+strings.Repeat("å", 5000)+`"`)
	shows(t, options(supervise.Status{Address: address}), "/", "The box is up", "2.0 MB", "3.0 GB", "node-add "+address,
		"&lt;b&gt;attic", "!<b>", "&lt;script&gt;alert(1)", "!<script", "leftright", ">"+strings.Repeat("å", maxTitle)+"…<")
}

func TestGroupsArePaged(t *testing.T) {
	o := options(supervise.Status{Address: withGroups(t, make([]string, 2*groupsPerPage+1)...)})
	shows(t, o, "/", "alt.g001", "alt.g050", "!alt.g051", "1 to 50", "?page=2", "!Previous")
	shows(t, o, "/?page=2", "!alt.g050", "alt.g051", "alt.g100", "!alt.g101", "?page=1", "?page=3")
	shows(t, o, "/?page=3", "alt.g101", "101 to 101", "!Next")
	shows(t, o, "/?page=4", "The list ends before this page")
	for _, page := range []string{"0", "-1", "x", "99999999999999999999"} {
		shows(t, o, "/?page="+page, "no such page")
	}
}

func TestEachStateIsExplained(t *testing.T) {
	hourAgo := time.Now().Add(-time.Hour)
	shows(t, options(supervise.Status{}), "/", "The box is starting", "This box is unattended", "thief")
	shows(t, options(supervise.Status{Why: "the <disk> is gone", Since: hourAgo}), "/", "The node is down", "the &lt;disk&gt; is gone", "for 1 hour,")

	o := options(supervise.Status{Address: withGroups(t), Why: "it crashed", Ended: hourAgo})
	o.Locked = true
	shows(t, o, "/", "The box is up", "1 hour ago: it crashed", "no groups yet", "This box is locked", "!thief")
	o.Measure = measures(control.Answer{Sources: []node.SourceStatus{{Title: "<far>", State: "failing", Cause: "it hung up"}}})
	shows(t, o, "/", "hand them its posts", "&lt;far&gt;", "failing: it hung up")
	o.Measure = measures(control.Answer{Usage: node.Usage{Full: true}})
	shows(t, o, "/", "its disk is full", "!Sources")
	o.Measure = measures(control.Answer{Clock: clock.Status{Machine: time.Unix(0, 0), Doubt: clock.BeforeBuild}})
	shows(t, o, "/", "its clock is in doubt", "1 January 1970")
	o.Dial = func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }
	shows(t, o, "/", "The node is not answering", net.ErrClosed.Error())
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	o := options(supervise.Status{})
	for url, want := range map[string]int{
		"http://127.0.0.1:8119/": 200, "http://localhost:9000/": 200, "http://[::1]:8119/": 200, "http://LOCALHOST/static/style.css": 200,
		"http://other.example/": 403, "http://127.0.0.1.other.example:8119/": 403, "http://localhost.other.example/static/style.css": 403,
		"http://192.0.2.1:8119/": 403, "http://localhost/home.html": 404, "http://localhost/static/": 404,
	} {
		w := request(o, http.MethodGet, url, "Origin: "+url)
		if w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d, %v", url, w.Code, w.Header())
		}
	}
	if w := request(o, http.MethodPost, "http://localhost/", "Origin: http://other.example"); w.Code != http.StatusForbidden {
		t.Errorf("a post from another site gets %d", w.Code)
	}
}

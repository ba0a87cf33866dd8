package desk

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestADeskThatDiesInMidAnswerGivesTheLastPage(t *testing.T) {
	large := strings.Repeat("a file ", 1<<18)
	ours, theirs := net.Pipe()
	defer serveOver(theirs, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/me/file" {
			_, _ = io.WriteString(w, large)
			return
		}
		_, _ = io.WriteString(w, "half a screen")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}).Close()
	screens, err := callOver(ours)
	if err != nil {
		t.Fatal(err)
	}
	remote := &Remote{screens: screens}
	for path, want := range map[string]string{"/me/": "it has ended", "/me/file": large} {
		page := httptest.NewRecorder()
		remote.Proxy(page, httptest.NewRequest(http.MethodGet, path, nil), func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "it has ended")
		})
		if got := page.Body.String(); got != want {
			t.Errorf("%s gave %d octets: %.20q", path, len(got), got)
		}
	}
}

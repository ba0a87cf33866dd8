//go:build slow

package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// liveSite has the box's script on /waiting, a live screen that becomes /next once change returns.
// The screen asks for /noticed when the script has dealt with that.
func liveSite(t *testing.T, change func(*http.Request)) (*http.ServeMux, *tab) {
	site := http.NewServeMux()
	site.Handle("/live.js", http.FileServer(http.Dir("../../../appliance/internal/web/static")))
	site.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "The next screen") })
	site.HandleFunc("/waiting", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Live") != "" {
			change(r)
			http.Redirect(w, r, "/next", http.StatusSeeOther)
			return
		}
		fmt.Fprint(w, `<!doctype html><script src="/live.js" defer></script><body data-every="0.01"><a href="/chosen">Go on</a><script>
			DOMParser = class extends DOMParser { constructor() { super(); setTimeout(() => navigator.sendBeacon("/noticed")) } }</script>`)
	})
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return site, openTab(t, server.URL)
}

func TestALiveScreenLetsASlowLinkArrive(t *testing.T) {
	clicked, noticed := make(chan struct{}), make(chan struct{})
	await := func(r *http.Request, event chan struct{}) {
		select {
		case <-event:
		case <-r.Context().Done():
		}
	}
	asking := make(chan struct{})
	site, p := liveSite(t, func(r *http.Request) {
		close(asking)
		await(r, clicked)
	})
	site.HandleFunc("/noticed", func(http.ResponseWriter, *http.Request) { close(noticed) })
	site.HandleFunc("/chosen", func(w http.ResponseWriter, r *http.Request) {
		close(clicked)
		await(r, noticed)
		fmt.Fprint(w, "The chosen screen")
	})
	p.Visit("/waiting")
	<-asking
	p.Click("Go on")
	if text := p.Text(); text != "The chosen screen" {
		t.Errorf("the link led to %q", text)
	}
}

// Every journey leaves live screens, at any moment of their own change.
func TestAVisitArrivesFromAScreenThatIsChanging(t *testing.T) {
	site, p := liveSite(t, func(*http.Request) {})
	site.HandleFunc("/chosen", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "The chosen screen", http.StatusGone) })
	for round := range 40 {
		p.Visit("/waiting")
		for range round % 20 {
			p.Text()
		}
		if status, text := p.Visit("/chosen"), p.Text(); status != http.StatusGone || text != "The chosen screen\n" {
			t.Fatalf("round %d ended with %d, on %q", round, status, text)
		}
	}
}

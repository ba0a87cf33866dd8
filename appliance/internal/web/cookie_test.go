package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestACookieIsGoodOnlyWhereItWasSet(t *testing.T) {
	const stick Cookie = "stick"
	for set, name := range map[string]string{"https://box.local": "__Host-stick", "http://box.local": "stick", "http://box.local:8119": "stick8119"} {
		w := httptest.NewRecorder()
		stick.Set(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, set, nil), "secret", 0)
		given, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
		if err != nil || given.Name != name || given.MaxAge != 0 {
			t.Fatalf("%s gives %v (%v)", set, given, err)
		}
		for _, shown := range []string{set, "https://box.local:8119"} {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, shown, nil)
			if r.AddCookie(given); (stick.Of(r) == "secret") != (shown == set) {
				t.Errorf("set at %s and shown at %s, it is %q", set, shown, stick.Of(r))
			}
		}
	}
}

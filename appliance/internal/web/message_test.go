package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestALongMessageIsCutBetweenLetters(t *testing.T) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	Done(w, r, "/", strings.Repeat("€", 1000))
	r.Header.Set("Cookie", w.Header().Get("Set-Cookie"))
	if got := takeMessage(w, r); got != strings.Repeat("€", 666) {
		t.Errorf("the message is %q", got)
	}
}

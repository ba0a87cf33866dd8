package desktest

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/web"
)

// Browser keeps cookies and follows redirects. It passes no gate, so it reaches the owner's screens too.
type Browser struct {
	h      *Home
	client *http.Client
	// Desk is the one that it unlocked last, and Stick that one's.
	Desk  *desk.Desk
	Stick *Stick
	// Polling makes its requests those of live.js.
	Polling bool
}

// Browser gives one that has unlocked nothing.
func (h *Home) Browser() *Browser {
	jar, err := cookiejar.New(nil)
	h.Must(err)
	b := &Browser{h: h}
	b.client = &http.Client{Jar: jar, Transport: b}
	return b
}

// RoundTrip hands a request to the screens.
func (b *Browser) RoundTrip(out *http.Request) (*http.Response, error) {
	address := *out.URL
	address.Fragment = "" // a browser keeps it to itself
	r := httptest.NewRequestWithContext(out.Context(), out.Method, address.String(), out.Body)
	r.Header, r.RemoteAddr = out.Header.Clone(), fmt.Sprintf("%p", b)
	if b.Polling {
		r.Header.Set("X-Live", "1")
	}
	viewer := web.Viewer{Via: web.ViaLoopback, Ready: true}
	b.h.describe(r, &viewer)
	w := httptest.NewRecorder()
	b.h.routes.ServeHTTP(w, web.WithViewer(r, viewer))
	response := w.Result()
	response.Request = out
	return response, nil
}

// Page is an answer. Path is where the redirects led.
type Page struct {
	h          *Home
	Status     int
	Path, HTML string
	Header     http.Header
}

func (b *Browser) page(response *http.Response, err error) Page {
	b.h.Helper()
	b.h.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.h.Must(err)
	return Page{b.h, response.StatusCode, response.Request.URL.Path, string(body), response.Header}
}

// Get takes a path.
func (b *Browser) Get(path string) Page {
	b.h.Helper()
	return b.page(b.client.Get("http://box.test" + path))
}

// Post sends a form of names and values in turn.
func (b *Browser) Post(path string, fields ...string) Page {
	b.h.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return b.page(b.client.PostForm("http://box.test"+path, form))
}

// Says fails the test unless the page has all the words, once its entities are undone.
func (p Page) Says(words ...string) Page {
	p.h.Helper()
	for _, w := range words {
		if !strings.Contains(html.UnescapeString(p.HTML), w) {
			p.h.Fatalf("%s (%d) lacks %q:\n%s", p.Path, p.Status, w, p.HTML)
		}
	}
	return p
}

// Lacks fails the test if the page's source has any of the words.
func (p Page) Lacks(words ...string) Page {
	p.h.Helper()
	for _, w := range words {
		if strings.Contains(p.HTML, w) {
			p.h.Fatalf("%s has %q:\n%s", p.Path, w, p.HTML)
		}
	}
	return p
}

// Unlock types a passphrase for a stick that is in.
func (b *Browser) Unlock(s *Stick, passphrase string) Page {
	b.h.Helper()
	return b.Furnish(s, "/sticks", "passphrase", passphrase)
}

// Furnish sends a form that is about a stick, and leads to its desk if all goes well.
func (b *Browser) Furnish(s *Stick, path string, fields ...string) Page {
	b.h.Helper()
	page := b.Post(path, append(fields, "stick", fmt.Sprint(s.number))...)
	if strings.HasPrefix(page.Path, "/me/") {
		b.Desk, b.Stick = b.h.last.Load(), s
	}
	return page
}

// Open plugs the stick in unless it is in, unlocks it in a new browser, and waits until it has been docked.
func (h *Home) Open(s *Stick) *Browser {
	h.Helper()
	if s.Plugged == nil {
		s.Plug()
	}
	h.Until("the desk is free", func() bool {
		now := h.Queue.View("") // once, or a paired stick could get the desk between two looks
		return !now.Busy && !slices.ContainsFunc(now.Sticks, func(v sticks.View) bool {
			return v.State == sticks.Waiting || v.Number == s.number && v.State == sticks.Looking
		})
	})
	b := h.Browser()
	if page := b.Unlock(s, Passphrase); b.Desk == nil {
		h.Fatalf("the stick was not unlocked:\n%s", page.HTML)
	}
	return b.Settle()
}

// Settle waits until the desk has no work left.
func (b *Browser) Settle() *Browser {
	b.h.Helper()
	b.h.Until("the desk rests", func() bool {
		phase := b.Desk.Overview().Phase
		return phase != desk.Working && b.Stick.View().Phase == phase
	})
	return b
}

// Eject presses the page's button, waits until the desk has ended, and gives /sticks. The stick is still in.
func (b *Browser) Eject() Page {
	b.h.Helper()
	b.Post("/me/eject")
	b.h.Until("the desk has ended", func() bool { return b.Stick.View().State != sticks.Open })
	return b.Get("/sticks")
}

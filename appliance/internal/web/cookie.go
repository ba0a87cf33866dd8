package web

import (
	"net/http"
	"net/url"
	"time"
)

// A Cookie is the name of a secret that a browser holds.
type Cookie string

// on holds the port, for browsers share cookies between the ports of a host, and two boxes may run on one.
func (c Cookie) on(r *http.Request) string {
	name := string(c) + (&url.URL{Host: r.Host}).Port()
	if r.TLS != nil {
		return "__Host-" + name // plain HTTP cannot plant it
	}
	return name
}

// Of gives "" if the browser has none.
func (c Cookie) Of(r *http.Request) string {
	if cookie, err := r.Cookie(c.on(r)); err == nil {
		return cookie.Value
	}
	return ""
}

// Set with no value removes it. With no life, it ends with the browser.
func (c Cookie) Set(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	setCookie(w, r, c.on(r), value, life)
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life / time.Second),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil,
	})
}

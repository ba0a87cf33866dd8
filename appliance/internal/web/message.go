package web

import (
	"encoding/base64"
	"net/http"
	"strings"
)

const messageCookie = "said"

// Done ends a form that worked: it leads to a screen, which shows the message once.
// The message passes through a cookie, so it is short and holds nothing private.
func Done(w http.ResponseWriter, r *http.Request, to, message string) {
	const longest = 2000 // browsers keep 4,096 octets of a cookie
	if message != "" {
		message = strings.ToValidUTF8(message[:min(len(message), longest)], "")
		setMessage(w, r, base64.RawURLEncoding.EncodeToString([]byte(message)), 120)
	}
	http.Redirect(w, r, to, http.StatusSeeOther)
}

func takeMessage(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(messageCookie)
	if err != nil || Polling(r) {
		return ""
	}
	setMessage(w, r, "", -1)
	message, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // at worst it is empty
	return string(message)
}

func setMessage(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: messageCookie, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil,
	})
}

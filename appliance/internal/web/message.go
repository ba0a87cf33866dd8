package web

import (
	"encoding/base64"
	"net/http"
	"strings"
	"time"
)

// MessageCookie has one name everywhere, since a desk sets it from behind a proxy.
const MessageCookie = "said"

// Done ends a form that worked: it leads to a screen, which shows the message once.
// The message passes through a cookie, so it is short and holds nothing private.
func Done(w http.ResponseWriter, r *http.Request, to, message string) {
	const longest = 2000 // browsers keep 4,096 octets of a cookie
	if message != "" {
		message = strings.ToValidUTF8(message[:min(len(message), longest)], "")
		setCookie(w, r, MessageCookie, base64.RawURLEncoding.EncodeToString([]byte(message)), 2*time.Minute)
	}
	http.Redirect(w, r, to, http.StatusSeeOther)
}

func takeMessage(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(MessageCookie)
	if err != nil || Polling(r) {
		return ""
	}
	setCookie(w, r, MessageCookie, "", 0)
	message, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // at worst it is empty
	return string(message)
}

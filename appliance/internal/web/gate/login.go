package gate

import (
	"net/http"
	"net/url"
	"strings"

	"unseenet-box/appliance/internal/web"
)

type loginView struct {
	Password    web.Field
	Next        string
	Fingerprint string
}

func (g *Gate) addLogin() {
	screen := web.NewScreen[loginView](files, "login.html", "parts.html")
	login := func(w http.ResponseWriter, r *http.Request) {
		frame := web.Frame{Title: "Log in"}
		view := loginView{
			Password: web.Field{Name: "password", Label: "Password", Type: "password", Autocomplete: "current-password", Required: true},
			Next:     ownPath(r.FormValue("next")), Fingerprint: g.o.Server.fingerprintFor(r),
		}
		switch {
		case !g.Claimed():
			view.Next = "/claim"
		case r.Method == http.MethodPost:
			p := g.password.Load()
			err := g.check(r, p, r.PostFormValue("password"))
			if err == nil {
				err = g.logIn(w, r, p)
			}
			if err != nil {
				view.Password.Problem = err.Error()
				screen.Show(w, r, refused(frame, "You are not logged in.", err), view)
				return
			}
		case !web.ViewerOf(r).Owner:
			screen.Show(w, r, frame, view)
			return
		}
		web.Done(w, r, view.Next, "")
	}
	g.o.Routes.Handle("GET /login", web.Anyone, login)
	g.o.Routes.Handle("POST /login", web.Anyone, login)
	g.o.Routes.Handle("POST /logout", web.Anyone, g.logOut)
	g.o.Routes.Handle("/unlock", web.Anyone, func(w http.ResponseWriter, r *http.Request) { web.Done(w, r, "/", "") })
}

func (g *Gate) logOut(w http.ResponseWriter, r *http.Request) {
	own := digestOf(sessionSecret(r))
	g.o.Server.sessions.end(func(key digest, _ session) bool { return key == own })
	sessionCookie.Set(w, r, "", cookieLife)
	web.Done(w, r, "/login", "You are logged out.")
}

// ownPath gives next if it stays on this page, however a browser reads it.
func ownPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return next
}

// fingerprintFor is empty for a browser that has not seen the certificate.
func (s *Server) fingerprintFor(r *http.Request) string {
	if r.TLS == nil {
		return ""
	}
	return s.Certificate.Load().Fingerprint()
}

package gate

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/port"
)

type unlockView struct {
	Passphrase  web.Field
	Fingerprint string
}

// Locked is all of the page while the keys are shut, and with them the password and the tokens.
// It calls open for one passphrase at a time.
func (s *Server) Locked(now func() time.Time, open func(passphrase string) (right bool, err error)) http.Handler {
	tries, screen := throttle.New(now), web.NewScreen[unlockView](files, "unlock.html", "parts.html")
	unlock := func(w http.ResponseWriter, r *http.Request) {
		frame, view := web.Frame{Title: "The box is locked"}, unlockView{
			Passphrase:  web.Field{Name: "passphrase", Label: "Passphrase", Type: "password", Required: true},
			Fingerprint: s.fingerprintFor(r),
		}
		if r.Method == http.MethodPost {
			err := tries.Try(r.Context(), s.guesser(r), func() (bool, error) { return open(r.PostFormValue("passphrase")) })
			if err == nil {
				web.Done(w, r, "/", "The box is unlocked.")
				return
			}
			if errors.Is(err, throttle.ErrWrong) {
				err = refusal("That is not the passphrase. It is the one that locks the box, not the page's password.")
			}
			frame, view.Passphrase.Problem = refused(frame, "The box is still locked.", err), err.Error()
		}
		screen.Show(w, r, frame, view)
	}
	routes := web.NewRoutes()
	routes.Handle("GET /unlock", web.Anyone, unlock)
	routes.Handle("POST /unlock", web.Anyone, unlock)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case web.ViewerOf(r).Via == web.ViaSocket || r.Header.Get("Authorization") != "":
			http.Error(w, "the box is locked; give its passphrase on its page", http.StatusLocked)
		case path == "/metrics" || strings.HasPrefix(path, "/api/"):
			askForToken(w)
		case path != "/unlock" && !strings.HasPrefix(path, "/static/"):
			http.Redirect(w, r, "/unlock", http.StatusSeeOther)
		case port.Bound(w, r, web.FormLimit):
			routes.ServeHTTP(w, r)
		}
	})
}

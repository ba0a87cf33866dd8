package updates

import (
	"errors"
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/updates"
)

// trusting is what trust.html shows.
type trusting struct {
	Publisher      updates.Publisher
	List, Password web.Field
}

// trust asks for the password again, since a publisher can make the box run anything.
func (s screens) trust(w http.ResponseWriter, r *http.Request) {
	_ = s.Refresh(r.Context()) // the last answer will do
	f := web.Frame{Title: "Whose updates", Section: web.Settings, Back: web.Link{To: path, Text: "Updates"}}
	page := trusting{
		Publisher: s.View().Publisher,
		List:      web.Field{Name: "list", Label: "The publisher's key list, or one public key", Type: "textarea", Help: "Paste all of it."},
		Password:  web.PasswordField(),
	}
	if r.Method == http.MethodPost {
		list, said := r.PostFormValue("list"), "Compare the fingerprint below with the one that the publisher gives."
		if page.List.Value = list; r.PostFormValue("nobody") != "" {
			list, said = updates.Nobody, "The box now takes nobody's updates."
		}
		if err := s.CheckPassword(r, r.PostFormValue("password")); err != nil {
			page.Password.Problem = err.Error()
		} else if err := s.follow(r, list); err != nil {
			page.List.Problem = err.Error()
		} else {
			web.Done(w, r, path, said)
			return
		}
		f.Problem = "nothing was changed; the cause is marked below"
	}
	web.NewScreen[trusting](files, "trust.html", "publisher.html").Show(w, r, f, page)
}

func (s screens) follow(r *http.Request, list string) error {
	if strings.TrimSpace(list) == "" {
		return errors.New("paste the key list here")
	}
	return s.Trust(r.Context(), list)
}

package settings

import (
	"net/http"

	"unseenet-box/appliance/internal/web"
)

// erasing is the screen of a reset, or of a change of role, which is one too.
type erasing struct {
	State
	// To is the role that the box would get, or "" for a factory reset.
	To       string
	Password web.Field
}

func (p *pages) reset(w http.ResponseWriter, r *http.Request) {
	p.erase(w, r, "Factory reset", erasing{State: p.State()}, p.Reset)
}

func (p *pages) role(w http.ResponseWriter, r *http.Request) {
	data := erasing{State: p.State(), To: "Community"}
	if data.Community {
		data.To = "Home"
	}
	p.erase(w, r, "Home or Community", data, p.ChangeRole)
}

func (p *pages) erase(w http.ResponseWriter, r *http.Request, title string, data erasing, do func() error) {
	f := frame(title)
	data.Password = web.PasswordField()
	if r.Method == http.MethodPost {
		// The node key tells which box the question was about, so that a form sent twice does not erase the next one.
		if r.PostFormValue("box") != data.NodeKey {
			f.Problem = "nothing was erased, for the box has been reset or restored since you opened this page; read it again"
		} else if err := p.CheckPassword(r, r.PostFormValue("password")); err != nil {
			f.Problem, data.Password.Problem = "nothing was erased; the cause is marked below", err.Error()
		} else if err := do(); err != nil {
			f.Problem = "nothing was erased: " + err.Error()
		} else {
			web.Done(w, r, "/", "")
			return
		}
	}
	show(w, r, "reset.html", f, data)
}
